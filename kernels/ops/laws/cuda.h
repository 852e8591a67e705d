/* What the laws' CUDA kernels take. */
#ifndef SW_KERNELS_OPS_LAWS_CUDA_H
#define SW_KERNELS_OPS_LAWS_CUDA_H

#include "kernels/cuda/cursor.h"
#include "kernels/cuda/rows.h"
#include "kernels/ops/laws/plan.h"

/* A bad element's place: which rule it breaks, above its row-major index. A parameter's range has
 * the parameter's number, and the rules that join parameters follow. */
enum {
    LAW_RULE_SHIFT = 56
};

/* An item is an element. */
typedef struct law_job {
    draw_source source;
    row_map rows;   /* TRACK_OUT and TRACK_INDEX */
    row_map params; /* a track for each */
    law_plan plan;
    bool is_check; /* the law gives the number of a broken rule, and nothing is written */
    uint64_t *input_check;
} law_job;

/* An item is an element, and track 0 its address. */
typedef struct law_range_job {
    row_map rows;
    sw_dtype dtype;
    law_range range;
    uint64_t param;
    uint64_t *input_check;
} law_range_job;

DEVICE_EXTERN const device_kernel law_check_range;

#endif
