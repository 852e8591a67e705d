/* All the discrete laws. Before this, a device defines the steps of search.h, and
 * count_widen(t, mask): that mask or one that is set everywhere, whichever is quicker to use. */
#ifndef SW_KERNELS_OPS_COUNTS_LAWS_H
#define SW_KERNELS_OPS_COUNTS_LAWS_H

#include "kernels/ops/counts/binomial.h"
#include "kernels/ops/counts/hypergeometric.h"
#include "kernels/ops/counts/integers.h"
#include "kernels/ops/counts/poisson.h"
#include "kernels/ops/counts/tails.h"

#endif
