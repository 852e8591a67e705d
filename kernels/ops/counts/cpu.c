/* The discrete laws on the CPU. Compiled once for each instruction set. */
#include "kernels/ops/laws/columns.h"

#include "kernels/ops/counts/cpu.h"
#include "kernels/ops/counts/search.h"

SW_INLINE law_real load_lanes(law_column column, size_t at, int way)
{
    return as_real(sw_lane_load64(column.values + (at & column.mask), way & column.mask));
}

/* Searches from element `at` while whole groups of registers are left, and returns where it ended.
 */
SW_INLINE size_t search_groups(search_kind kind, int laws, int ways, const law_pass *pass,
                               size_t at)
{
    for (; at + ways * SW_LANES64 <= pass->count; at += ways * SW_LANES64) {
        law_real law[SEARCH_MOST_WAYS][4] = {0}, uniforms[SEARCH_MOST_WAYS];
        law_word counts[SEARCH_MOST_WAYS];
        SW_UNROLL
        for (int w = 0; w < ways; w++) {
            uniforms[w] = count_fraction(as_word(load_lanes(pass->in[0], at, w)));
            SW_UNROLL
            for (int i = 0; i <= (int)kind; i++)
                law[w][i] = load_lanes(pass->in[1 + i], at, w);
        }
        search(kind, laws, ways, law, uniforms, counts);
        SW_UNROLL
        for (int w = 0; w < ways; w++)
            sw_lane_store64(pass->out + at, w, counts[w]);
    }
    return at;
}

SW_INLINE void search_sweep(search_kind kind, const law_pass *pass)
{
    size_t varies = 0, done = 0;
    for (int i = 0; i <= (int)kind; i++)
        varies |= pass->in[1 + i].mask;
    if (SW_LANES64 > 1)
        done = varies ? search_groups(kind, 4, 4, pass, 0)
                      : search_groups(kind, 1, SEARCH_MOST_WAYS, pass, 0);
    search_groups(kind, LAW_WAYS, LAW_WAYS, pass, done);
}

#define SEARCH_STEP(name, kind)                    \
    static void name##_sweep(const law_pass *pass) \
    {                                              \
        search_sweep(kind, pass);                  \
    }                                              \
    static const law_step name##_step = {name##_sweep, 2 + (kind), 1};
SEARCH_STEP(search_rate, SEARCH_RATE)
SEARCH_STEP(search_trials, SEARCH_TRIALS)
SEARCH_STEP(search_urn, SEARCH_URN)

/* When most lanes are wanted, running all costs less than packing those. */
static law_column count_widen(law_tile *t, law_column mask)
{
    size_t set = 0;
    for (size_t k = 0; k < (t->count & mask.mask); k += SW_LANES64)
        set += __builtin_popcountll(sw_lane_signs64(sw_lane_load64(mask.values + k, 0)));
    return 2 * set > t->count ? law_constant(t, -1) : mask;
}

#include "kernels/ops/counts/laws.h"

LAW_TABLE(count_laws, COUNT_LAWS)

static law_column column_of(uint64_t *words, size_t count)
{
    for (size_t k = count; k % LAW_PAD; k++)
        words[k] = words[0];
    return (law_column){(const double *)words, SIZE_MAX};
}

void ISA_NAME(split_run)(uint64_t seed, uint64_t offset, bool is_urn, split_tile *splits)
{
    _Alignas(64) double room[LAW_COLUMNS * LAW_TILE];
    law_tile t = {.seed = seed,
                  .offset = offset,
                  .count = splits->count,
                  .indices = splits->indices,
                  .free = room,
                  .end = room + sizeof room / sizeof *room};
    law_column p[] = {column_of(splits->totals, t.count), column_of(splits->lefts, t.count),
                      column_of(splits->rights, t.count)};
    law_column lefts = is_urn ? split_urn_law(&t, p) : split_trials_law(&t, p);
    memcpy(splits->lefts, lefts.values, t.count * sizeof *splits->lefts);
}
