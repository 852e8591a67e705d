/* Compiled once for each instruction set. */
#define INTERLEAVE_FOR_ME
#include "kernels/cpu/interleave.h"

#include "kernels/ops/random/tile.h"

#include "kernels/cpu/lanes.h"
#include "kernels/cpu/philox.h"

#include <seedwell/maths/kernels.h>

#include <sys/param.h>

enum {
    TILE_VALUES = TILE_BLOCKS * sizeof(sw_block), /* at most one for each byte */
    MARK_WORDS = TILE_VALUES / 8 + SW_LANES64,
    BURST = 6,
    RETRY_BATCH = 128,
    VALUE_BYTES = TILE_BLOCKS * 2 * sizeof(sw_block), /* that wait for a converter */
    CARRIED_STEPS = 32, /* that go through one pass of a sampler before the next */
    WAYS = 4            /* steps in flight together, since one is a long chain of operations */
};

/* One attempt at `count` values, rounded up to whole steps. Lists the places of those left pending,
 * in order, and returns how many they are. */
typedef size_t sweeper(const sw_native_constants *c, unsigned attempt, size_t count,
                       const char *fields, const char *in, char *values, uint16_t *pending);

/* A bit for each of up to 64 words that is not zero. It reads whole registers. */
SW_INLINE uint64_t find_marked(const uint64_t *marks, size_t words)
{
    uint64_t marked = 0;
    for (size_t at = 0; at < words; at += SW_LANES64)
        marked |= sw_lane_signs64(sw_lane_mask64(sw_lane_load64(marks + at, 0) != 0)) << at;
    return marked;
}

/* Lists the set bits of `marks`, in which each step of `step` values has a whole number of bytes.
 * How many a word has cannot be predicted, so empty words go first, and the others each give
 * `burst` places at a time, real or not. */
SW_INLINE size_t list_marks(uint64_t *marks, size_t size, unsigned step, int burst,
                            uint16_t *places)
{
    size_t words = (size + 7) / 8, listed = 0;
    memset((char *)marks + size, 0, sizeof(sw_lane_u64));
    for (size_t first = 0; first < words; first += 64) {
        uint64_t marked = find_marked(marks + first, MIN(words - first, 64));
        for (; marked; marked &= marked - 1) {
            size_t at = first + __builtin_ctzll(marked);
            uint64_t word = marks[at];
            uint16_t *next = places + listed;
            listed += __builtin_popcountll(word);
            do {
                SW_UNROLL
                for (int k = 0; k < burst; k++, word &= word - 1) {
                    unsigned bit = at * 64 + __builtin_ctzll(word | (uint64_t)1 << 63);
                    *next++ = (uint16_t)(step < 8 ? bit / 8 * step + bit % 8 : bit);
                }
            } while (word);
        }
    }
    return listed;
}

SW_INLINE size_t steps_in(sw_sampler_info s, size_t count)
{
    return (count - 1) / (s.lanes * s.field_values) + 1;
}

SW_INLINE size_t mark_bytes_of(sw_sampler_info s)
{
    return (s.lanes * s.field_values + 7) / 8;
}

/* The marked among the first `count` values. */
SW_INLINE size_t list_pending(sw_sampler_info s, uint64_t *marks, size_t count, uint16_t *pending)
{
    size_t listed = list_marks(marks, steps_in(s, count) * mark_bytes_of(s),
                               s.lanes * s.field_values, s.field_bytes <= 2 ? 2 : BURST, pending);
    while (listed && pending[listed - 1] >= count)
        listed--;
    return listed;
}

#define CUT(name) (1u << SW_CUT_##name)
#define IS_EITHER(name) (s.function == sw_sample_##name##32 || s.function == sw_sample_##name##64)

/* Where a sampler's chain is cut into passes. */
SW_INLINE unsigned cuts_of(sw_sampler_info s)
{
    if (SW_LANES32 < 8)
        return 0;
    if (IS_EITHER(gumbel) || IS_EITHER(normal) || IS_EITHER(truncnorm_normal))
        return CUT(EXPONENTIAL);
    if (IS_EITHER(lognormal) || IS_EITHER(poisson_series))
        return CUT(EXPONENTIAL) | CUT(NORMAL);
    if (IS_EITHER(gamma) || IS_EITHER(gamma_small))
        return (s.value_bytes == 4 ? CUT(EXPONENTIAL) : 0) | CUT(NORMAL) | CUT(BUDGET) |
               (IS_EITHER(gamma_small) ? CUT(DEBT) : 0);
    if (IS_EITHER(truncnorm_exp))
        return CUT(BUDGET);
    return s.function == sw_sample_lognormal16 ? CUT(NORMAL) : 0;
}

/* One loop over the steps of a sweep. */
typedef struct pass {
    sw_sampler_step first;
    unsigned loads, stores;                   /* cuts; a pass that stores one gives no values */
    sw_lane_u32 (*carried)[2 * SW_CUT_COUNT]; /* by step, modulo CARRIED_STEPS */
    char *marks;
} pass;

SW_INLINE uint64_t take_step(sw_sampler_info s, pass p, size_t k)
{
    size_t step = s.lanes * s.field_values;
    sw_sampler_step at = p.first;
    sw_lane_u32 unwanted[2];
    at.fields = (const char *)at.fields + k * s.lanes * s.field_bytes;
    at.in = s.input_bytes ? (const char *)at.in + k * step * s.input_bytes : NULL;
    at.values = p.stores ? (char *)unwanted : (char *)at.values + k * step * s.value_bytes;
#if SW_LANES32 > 1
    at.loads = p.loads;
    at.stores = p.stores;
    at.carried = p.loads || p.stores ? p.carried[k % CARRIED_STEPS] : NULL;
#endif
    uint64_t mark = s.function(at);
    return s.retries && !p.stores ? mark : 0;
}

/* Takes whole groups of `ways` steps. The marks of a group are stored together if they fit. */
SW_INLINE uint64_t take_steps(sw_sampler_info s, pass p, size_t ways, size_t begin, size_t end)
{
    size_t mark_bytes = mark_bytes_of(s), together = MIN(ways, 8 / mark_bytes);
    uint64_t any = 0, marks = 0;
    for (size_t group = begin / ways; group < end / ways; group++) {
        SW_UNROLL
        for (size_t w = 0; w < ways; w++) {
            size_t k = group * ways + w, place = w % together;
            marks = (place ? marks : 0) | take_step(s, p, k) << 8 * mark_bytes * place;
            if (s.retries && !p.stores && place == together - 1) {
                memcpy(p.marks + (k - place) * mark_bytes, &marks, together * mark_bytes);
                any |= marks;
            }
        }
    }
    return any;
}

SW_INLINE uint64_t take_passes(sw_sampler_info s, pass p, size_t begin, size_t end)
{
    SW_UNROLL
    for (int cut = 0; cut < SW_CUT_COUNT; cut++) {
        if ((p.stores = cuts_of(s) & 1u << cut))
            take_steps(s, p, WAYS, begin, end);
        p.loads |= p.stores;
    }
    p.stores = 0;
    return take_steps(s, p, WAYS, begin, end);
}

SW_INLINE size_t sweep(sw_sampler_info s, const sw_native_constants *c, unsigned attempt,
                       size_t count, const char *fields, const char *in, char *values,
                       uint16_t *pending)
{
    size_t steps = steps_in(s, count), k = 0;
    uint64_t marks[MARK_WORDS], any = 0;
    sw_lane_u32 carried[CARRIED_STEPS][2 * SW_CUT_COUNT];
    pass p = {{.c = c, .attempt = attempt, .fields = fields, .in = in, .values = values},
              .carried = carried,
              .marks = (char *)marks};
    size_t grouped = SW_LANES32 > 1 && s.lanes <= SW_LANES32 ? steps - steps % WAYS : 0;
    for (size_t end; k < grouped; k = end) {
        end = cuts_of(s) ? MIN(grouped, k + CARRIED_STEPS) : grouped;
        any |= take_passes(s, p, k, end);
    }
    any |= take_steps(s, p, 1, k, steps);
    return s.retries && any ? list_pending(s, marks, count, pending) : 0;
}

/* Makes one more attempt at the values in `places`, packed into full registers.
 * Lists those still pending in `left`, which may be `places` or lie before it. */
SW_INLINE size_t retry(sw_sampler_info s, sweeper *sweep_all, const tile *t, unsigned attempt,
                       char *values, const uint16_t *places, size_t count, uint16_t *left)
{
    _Alignas(64) char fields[RETRY_BATCH * sizeof(sw_block)], inputs[RETRY_BATCH * 8];
    _Alignas(64) char fresh[RETRY_BATCH * 16];
    _Alignas(64) sw_block words[RETRY_BATCH];
    _Alignas(64) uint64_t blocks[RETRY_BATCH];
    uint16_t pending[2 * RETRY_BATCH + BURST], still[RETRY_BATCH + 1];

    size_t last_step = (count - 1) / s.lanes * s.lanes;
    memset(fields + last_step * s.field_bytes, 0, s.lanes * s.field_bytes);
    memset(inputs + last_step * s.input_bytes, 0, s.lanes * s.input_bytes);
    memset(blocks + (count - 1) / SW_LANES32 * SW_LANES32, 0, SW_LANES32 * sizeof *blocks);

    unsigned per_block = sw_sampler_block_values(s);
    for (size_t k = 0; k < count; k++) {
        size_t at = places[k] / per_block, within = places[k] % per_block;
        uint64_t index = (t->blocks ? t->blocks[at] : t->first_block + at) * per_block + within;
        blocks[k] = (uint64_t)attempt << SW_ATTEMPT_SHIFT | (index - within % s.field_values);
        if (s.input_bytes)
            memcpy(inputs + k * s.input_bytes, t->in + places[k] * s.input_bytes, s.input_bytes);
    }
    ISA_NAME(philox_pick)(t->seed, t->offset / 4, blocks, count, words);
    for (size_t k = 0; k < count; k++)
        memcpy(fields + k * s.field_bytes, &words[k], s.field_bytes);

    size_t again = sweep_all(t->c, attempt, count * s.field_values, fields, inputs, fresh, pending);
    for (size_t k = 0; k < count; k++) {
        size_t slot = k * s.field_values + places[k] % s.field_values;
        memcpy(values + places[k] * s.value_bytes, fresh + slot * s.value_bytes, s.value_bytes);
    }
    size_t kept = 0;
    for (size_t k = 0; k < again; k++) {
        uint16_t place = places[pending[k] / s.field_values];
        still[kept] = place;
        kept += place % s.field_values == pending[k] % s.field_values;
    }
    memcpy(left, still, kept * sizeof *left);
    return kept;
}

/* Retries until each of the values in `places` is settled. */
SW_INLINE void settle(sw_sampler_info s, sweeper *sweep_all, const tile *t, char *values,
                      uint16_t *places, size_t pending)
{
    for (unsigned attempt = 1; pending && attempt <= SW_LAST_ATTEMPT; attempt++) {
        size_t kept = 0;
        for (size_t done = 0; done < pending; done += RETRY_BATCH) {
            size_t some = MIN(pending - done, RETRY_BATCH);
            kept += retry(s, sweep_all, t, attempt, values, places + done, some, places + kept);
        }
        pending = kept;
    }
}

SW_INLINE void make_blocks(const tile *t, size_t first, size_t count, void *out)
{
    if (t->blocks)
        ISA_NAME(philox_pick)(t->seed, t->offset / 4, t->blocks + first, count, out);
    else
        ISA_NAME(philox_fill_padded)(t->seed, t->offset / 4, t->first_block + first, count, out);
}

/* Makes `count` values, of which the first `wanted` are settled. A retry takes about as long for
 * one value as for dozens, so the pending wait for those of later passes. */
SW_INLINE void sample(sw_sampler_info s, sweeper *sweep_all, const tile *t, size_t count,
                      size_t wanted, char *values)
{
    if (s.function == sw_sample_bits && !t->blocks) {
        ISA_NAME(philox_fill)
        (t->seed, t->offset / 4, t->first_block, count / sizeof(sw_block), values);
        return;
    }
    _Alignas(64) sw_block words[TILE_BLOCKS + PHILOX_PADDING];
    uint16_t places[RETRY_BATCH + TILE_VALUES + BURST];
    size_t per_block = sw_sampler_block_values(s), pending = 0;
    for (size_t done = 0, some; done < count; done += some) {
        some = MIN(count - done, TILE_BLOCKS * per_block);
        make_blocks(t, done / per_block, some / per_block, words);
        size_t more = sweep_all(t->c, 0, MIN(some, wanted - done), (const char *)words,
                                s.input_bytes ? t->in + done * s.input_bytes : NULL,
                                values + done * s.value_bytes, places + pending);
        if (!s.retries)
            continue;
        for (size_t k = pending; k < pending + more; k++)
            places[k] += done;
        pending += more;
        if (pending >= RETRY_BATCH || done + some == count) {
            settle(s, sweep_all, t, values, places, pending);
            pending = 0;
        }
    }
}

/* Each sampler and converter is compiled once, however many kernels use it. */

#define SAMPLER(name, step_lanes, field_bytes, field_values, value_bytes, ...)                    \
    enum {                                                                                        \
        STEP_##name = (step_lanes) * (field_values),                                              \
        BLOCK_##name = sizeof(sw_block) / (field_bytes) * (field_values),                         \
        BUFFERED_##name = VALUE_BYTES / (BLOCK_##name * (value_bytes)) /* blocks */               \
    };                                                                                            \
    __attribute__((noinline)) static size_t sweep_##name(                                         \
        const sw_native_constants *restrict c, unsigned attempt, size_t count,                    \
        const char *restrict fields, const char *restrict in, char *restrict values,              \
        uint16_t *restrict pending)                                                               \
    {                                                                                             \
        return sweep(sw_sampler_of_##name(), c, attempt, count, fields, in, values, pending);     \
    }                                                                                             \
    __attribute__((noinline)) static void tile_##name(const tile *t, size_t count, size_t wanted, \
                                                      char *values)                               \
    {                                                                                             \
        sample(sw_sampler_of_##name(), sweep_##name, t, count, wanted, values);                   \
    }
SW_NATIVE_SAMPLERS(SAMPLER)

#define CONVERTER(name, lanes)                                                             \
    static void convert_all_##name(const sw_native_constants *restrict c, size_t count,    \
                                   const char *restrict values, const char *in, char *out) \
    {                                                                                      \
        sw_convert_##name((sw_converter_run){c, count, values, in, out});                  \
    }
SW_NATIVE_CONVERTERS(CONVERTER)

#define LARGER(a, b) ((int)(a) > (int)(b) ? (int)(a) : (int)(b))
#define STEP_OF(elements, sampler_name, converter)                                               \
    (LARGER(LARGER(STEP_##sampler_name, SW_CONVERTER_LANES_##converter), BLOCK_##sampler_name) / \
     (BLOCK_##sampler_name / (elements)))

/* A sweep skips whole steps that are spare, and those must not be left for the converter to read.
 */
#define RUNNER(name, elements, in_bytes, out_bytes, sampler_name, converter)                  \
    static void run_##name(const tile *t)                                                     \
    {                                                                                         \
        _Alignas(64) char values[VALUE_BYTES];                                                \
        size_t each = BLOCK_##sampler_name / (elements), count = t->count * each;             \
        tile_##sampler_name(                                                                  \
            t, count,                                                                         \
            count - (STEP_OF(elements, sampler_name, converter) * each == STEP_##sampler_name \
                         ? t->spare * each                                                    \
                         : 0),                                                                \
            SW_CONVERTER_LANES_##converter != 0 ? values : t->out);                           \
        convert_all_##converter(t->c, count, values, t->in, t->out);                          \
    }
SW_NATIVE_SAMPLED_KERNELS(RUNNER)

#define ENTRY(name, elements, in_bytes, out_bytes, sampler_name, converter) \
    {run_##name,                                                            \
     elements,                                                              \
     in_bytes,                                                              \
     out_bytes,                                                             \
     STEP_OF(elements, sampler_name, converter),                            \
     SW_CONVERTER_LANES_##converter != 0                                    \
         ? MIN((int)BUFFERED_##sampler_name, (int)TILE_MOST_BLOCKS)         \
         : TILE_MOST_BLOCKS},
tile_table ISA_NAME(tile_kernels) = {SW_NATIVE_SAMPLED_KERNELS(ENTRY)};
