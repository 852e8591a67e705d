/* Compiled once for each instruction set. */
#define LAW_ROUNDS 2
#include "kernels/ops/laws/columns.h"

#include "kernels/ops/laws/rejection.h"
#include "kernels/ops/laws/simple.h"

LAW_TABLE(simple_laws, SIMPLE_LAWS)
LAW_TABLE(rejection_laws, REJECTION_LAWS)
