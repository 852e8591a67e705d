/* What the CUDA kernels of choosing and shuffling take. */
#ifndef SW_KERNELS_OPS_ORDER_KERNELS_H
#define SW_KERNELS_OPS_ORDER_KERNELS_H

#include "kernels/cuda/cursor.h"
#include "kernels/ops/order/key.h"
#include "kernels/ops/order/order.h"

/* A step of some row. Those whose targets have the same hash are chained, in any order. */
typedef struct step_link {
    uint64_t target;
    uint64_t next; /* in this step's chain */
    uint64_t head; /* of the chain whose hash is this step's number */
} step_link;

#define NO_STEP UINT64_MAX

enum {
    ORDER_CLEAR, /* an item is a link */
    ORDER_LINK,  /* likewise */
    ORDER_WRITE, /* an item is an element of the output */
    ORDER_PASSES
};

/* The kernel shuffle_in_turn takes a row as its item, and has neither passes nor links. */
typedef struct order_job {
    draw_source source;
    row_map rows;
    divisor length;
    order_plan plan;
    int pass, out_bytes;
    bool moves_input; /* or else the items are their own numbers */
    uint64_t link_count;
    step_link *links;
} order_job;

/* An item is a category of a row. Each pass merges pairs of sorted runs, from `from` to `to`, and
 * keeps no more of a run than the output has room for. */
typedef struct weighted_job {
    draw_source source;
    row_map rows;
    divisor categories;
    uint64_t length;
    uint64_t run; /* categories in each run so far, a power of two; 0 to make the keys */
    sw_dtype dtype;
    int out_bytes;
    ranked *from, *to;
} weighted_job;

DEVICE_EXTERN const device_kernel shuffle_in_turn, shuffle_at_once, draw_weighted;

#endif
