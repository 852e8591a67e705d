/* Splitting on the CPU: a group of rows at a time, so that even the roots fill registers. */
#include "kernels/ops/counts/split.h"

#include "kernels/cuda/input_check.h"
#include "kernels/ops/batches/shares.h"
#include "kernels/ops/counts/cpu.h"

#include <sys/param.h>

enum {
    GROUP_ELEMENTS = 2048,
    SPARSE_RATIO = 8, /* nodes for each trial, from which a branch on empty nodes pays */
};

typedef struct group {
    const share *part;
    const split_plan *plan;
    uint64_t length, rows;
    uint64_t greatest_total;   /* among the rows */
    uint64_t firsts[LAW_TILE]; /* each row's first element of the draw */
    uint64_t *counts;          /* each subtree's, at its first category */
    split_table tables;
    split_tile splits;
    uint64_t places[LAW_TILE]; /* of their totals in `counts` */
} group;

static uint64_t rows_in_group(const batch *rows)
{
    return MIN(MIN(MAX(GROUP_ELEMENTS / rows->length, 1), LAW_TILE), rows->map.items);
}

static split_table table_of(const group *g, uint64_t row)
{
    uint64_t first = g->plan->is_shared ? 0 : row * g->length;
    return (split_table){g->tables.lefts + first, g->tables.rights + first};
}

static void fill_table(const group *g, const row_place *place, split_table table)
{
    for (uint64_t k = 0; k < g->length; k++)
        table.rights[k] = split_leaf(g->plan, &g->part->rows->map, place, k);
    for (uint64_t half = 1; half < g->length; half *= 2)
        for (uint64_t middle = half; middle < g->length; middle += 2 * half)
            split_join(g->plan->is_urn, table, middle - half, middle);
}

static void finish_splits(group *g, size_t count, uint64_t half)
{
    split_tile *s = &g->splits;
    uint64_t *restrict counts = g->counts;
    if (!(s->count = count))
        return;
    ISA_CHOOSE(split_run)(g->part->seed, g->part->offset, g->plan->is_urn, s);
    for (size_t k = 0; k < count; k++) {
        uint64_t place = g->places[k], left = s->lefts[k];
        counts[place + half] = s->totals[k] - left;
        counts[place] = left;
    }
}

/* Nodes with nothing to split are left out. */
static void split_level(group *restrict g, uint64_t half)
{
    const uint64_t length = g->length, rows = g->rows, table_step = g->plan->is_shared ? 0 : length;
    const uint64_t *counts = g->counts, *lefts = g->tables.lefts, *rights = g->tables.rights;
    split_tile *s = &g->splits;
    const bool is_sparse = g->greatest_total < length / (2 * half * SPARSE_RATIO);
    size_t count = 0;
    for (uint64_t middle = half; middle < length; middle += 2 * half) {
        uint64_t place = middle - half, node = middle;
        for (uint64_t row = 0; row < rows; row++, place += length, node += table_step) {
            uint64_t total = counts[place];
            if (is_sparse && !total)
                continue;
            s->indices[count] = g->firsts[row] + middle;
            s->totals[count] = total;
            s->lefts[count] = lefts[node];
            s->rights[count] = rights[node];
            g->places[count] = place;
            if ((count += total != 0) == LAW_TILE) {
                finish_splits(g, count, half);
                count = 0;
            }
        }
    }
    finish_splits(g, count, half);
}

static void store_row(char *out, int64_t stride, const uint64_t *counts, uint64_t length)
{
    if (stride == sizeof *counts)
        memcpy(out, counts, length * sizeof *counts);
    else
        for (uint64_t k = 0; k < length; k++)
            share_store(out + (int64_t)k * stride, counts[k], sizeof *counts);
}

static void split_rows(const share *part)
{
    const row_map *map = &part->rows->map;
    uint64_t most = rows_in_group(part->rows), length = part->rows->length;
    char *outs[LAW_TILE];
    group g;
    g.part = part;
    g.plan = part->context;
    g.length = length;
    g.counts = part->memory;
    g.tables.lefts = g.counts + most * length;
    g.tables.rights = g.tables.lefts + (g.plan->is_shared ? 1 : most) * length;
    for (uint64_t first = part->begin, rows; first < part->end; first += rows) {
        g.rows = rows = MIN(part->end - first, most);
        g.greatest_total = 0;
        memset(g.counts, 0, rows * length * sizeof *g.counts);
        for (uint64_t row = 0; row < rows; row++) {
            row_place place = row_locate(map, first + row);
            if (!g.plan->is_shared || first + row == part->begin)
                fill_table(&g, &place, table_of(&g, row));
            g.firsts[row] = place.at[TRACK_INDEX] * length;
            g.counts[row * length] = split_total(g.plan, map, &place);
            g.greatest_total = MAX(g.greatest_total, g.counts[row * length]);
            outs[row] = row_address(map, &place, TRACK_OUT, 0);
        }
        for (uint64_t half = ((uint64_t)1 << (63 - __builtin_clzll(2 * length - 1))) / 2; half;
             half /= 2)
            split_level(&g, half);
        for (uint64_t row = 0; row < rows; row++)
            store_row(outs[row], map->strides[0][TRACK_OUT], g.counts + row * length, length);
    }
}

sw_status split_execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    const split_plan *plan = (const split_plan *)self->constants;
    if (!sw_tensor_count(call->out))
        return shares_run_none(self, call, error);
    RETURN_IF_ERROR(self->check_inputs(self, call, error));
    batch rows;
    batch_of(call, &rows);
    uint64_t most = rows_in_group(&rows), tables = plan->is_shared ? 1 : most;
    share_task task = {split_rows, plan, 4 * rows.length,
                       (most + 2 * tables) * rows.length * sizeof(uint64_t)};
    return shares_run(self, call, &rows, task, error);
}

uint64_t split_find_bad_urn_cpu(const split_plan *plan, const batch *rows)
{
    for (uint64_t row = 0; row < rows->map.items; row++)
        if (!split_urn_is_good(plan, &rows->map, rows->length, row))
            return row;
    return INPUT_CHECK_GOOD;
}
