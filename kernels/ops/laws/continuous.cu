#include "kernels/ops/laws/single.h"

#include "kernels/ops/laws/rejection.h"
#include "kernels/ops/laws/simple.h"

LAW_KERNEL(simple_laws, SIMPLE_LAWS)
LAW_KERNEL(rejection_laws, REJECTION_LAWS)
