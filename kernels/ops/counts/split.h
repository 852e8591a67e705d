/* Multinomial and multivariate hypergeometric counts. What both devices share.
 *
 * A row's total is split down a binary tree. The node that divides the categories at `middle` has
 * `middle & -middle` of them on its left and up to as many on its right, and is the row's element
 * `middle` of the draw. So no remainder is ever subtracted, and a level's nodes are independent. */
#ifndef SW_KERNELS_OPS_COUNTS_SPLIT_H
#define SW_KERNELS_OPS_COUNTS_SPLIT_H

#include "kernels/cuda/cursor.h"
#include "kernels/ops/batches/batch.h"
#include "kernels/ops/laws/plan.h"

#ifdef __cplusplus
extern "C" {
#endif

/* The constants of these ops' kernels. */
typedef struct __attribute__((may_alias)) split_plan {
    bool is_urn;          /* the categories have sizes, and not weights */
    bool is_shared;       /* by all rows */
    sw_dtype dtype;       /* of the categories */
    sw_dtype total_dtype; /* or SW_NO_DTYPE for a number */
    uint64_t total;       /* that number */
} split_plan;

/* The two sides of each node, by its middle. A side is a weight's bits, or an integer. */
typedef struct split_table {
    uint64_t *lefts, *rights;
} split_table;

DEVICE_FN uint64_t split_read(const char *from, sw_dtype dtype)
{
    int size = dtype_bytes(dtype);
#ifdef __CUDACC__
    return size == 8   ? *(const uint64_t *)from
           : size == 4 ? *(const uint32_t *)from
           : size == 2 ? *(const uint16_t *)from
                       : *(const uint8_t *)from;
#else
    uint64_t bits = 0;
    if (size == 8)
        memcpy(&bits, from, 8);
    else
        memcpy(&bits, from, size < 4 ? size : 4);
    return bits;
#endif
}

DEVICE_FN uint64_t split_leaf(const split_plan *plan, const row_map *rows, const row_place *place,
                              uint64_t k)
{
    uint64_t bits = split_read(row_address(rows, place, TRACK_IN, k), plan->dtype);
    return plan->is_urn ? law_whole_of(plan->dtype, bits)
                        : sw_f64_bits(law_real_of(plan->dtype, bits));
}

DEVICE_FN uint64_t split_total(const split_plan *plan, const row_map *rows, const row_place *place)
{
    if (!plan->total_dtype)
        return plan->total;
    return law_whole_of(plan->total_dtype,
                        split_read(row_address(rows, place, TRACK_SECOND, 0), plan->total_dtype));
}

/* Fills in a node whose children are done. `rights` starts as the leaves, and until a place is a
 * middle it holds the sum of the subtree that begins there. */
DEVICE_FN void split_join(bool is_urn, split_table table, uint64_t first, uint64_t middle)
{
    uint64_t left = table.lefts[middle] = table.rights[first], right = table.rights[middle];
    table.rights[first] =
        is_urn ? left + right : sw_f64_bits(sw_f64_from_bits(left) + sw_f64_from_bits(right));
}

/* Whether a row's colours sum to at least its sample, and to less than 2^63. */
DEVICE_FN bool split_urn_is_good(const split_plan *plan, const row_map *rows, uint64_t length,
                                 uint64_t row)
{
    row_place place = row_locate(rows, row);
    uint64_t sum = 0, tops = 0;
    for (uint64_t k = 0; k < length; k++) {
        uint64_t size = split_leaf(plan, rows, &place, k);
        sum += size;
        tops |= size | sum;
    }
    return tops >> 63 == 0 && split_total(plan, rows, &place) <= sum;
}

/* An item is an element of the tables, or in the last pass of the output. */
typedef struct split_job {
    draw_source source;
    row_map rows;
    divisor length;
    split_plan plan;
    uint64_t half; /* of the nodes to join; 0 to read the leaves */
    uint64_t table_count;
    split_table tables;
    uint64_t *input_check; /* for split_check_urns, whose item and place are a row */
} split_job;

DEVICE_EXTERN const device_kernel split_check_urns, split_sum, draw_split;

sw_status split_execute_cpu(const kernel *self, const sw_call *call, sw_error *error);
sw_status split_execute_cuda(const kernel *self, const sw_call *call, sw_error *error);

/* Both give the first row that is not good, or INPUT_CHECK_GOOD. */
uint64_t split_find_bad_urn_cpu(const split_plan *plan, const batch *rows);
sw_status split_find_bad_urn_cuda(const split_plan *plan, const sw_call *call, const batch *rows,
                                  uint64_t *row, sw_error *error);

#ifdef __cplusplus
}
#endif

#endif
