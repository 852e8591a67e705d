/* The language of steps.h for the CPU. Include it first in a file that is compiled once for each
 * instruction set. */
#ifndef SW_KERNELS_OPS_LAWS_COLUMNS_H
#define SW_KERNELS_OPS_LAWS_COLUMNS_H

#define INTERLEAVE_FOR_ME
#include "kernels/cpu/interleave.h"

#include "kernels/cpu/lanes.h"

#include "kernels/ops/laws/steps.h"
#include "kernels/ops/laws/tile.h"

#include <assert.h>

enum {
    LAW_WAYS = SW_LANES64 > 1 ? 2 : 1, /* registers in flight, since a step is one long chain */
    LAW_PAD = LAW_WAYS * SW_LANES64    /* columns hold a multiple of this */
};

/* One step over `count` elements, a multiple of LAW_PAD. */
typedef struct law_pass {
    size_t count;
    const law_column *in;
    double *out; /* the outputs, one after another */
    const uint64_t *blocks;
    unsigned attempt;
    uint64_t *pending; /* a bit for each element, all clear at first */
} law_pass;

typedef struct law_step {
    void (*sweep)(const law_pass *pass);
    int inputs, outputs;
} law_step;

/* Gives the outputs, one after another. */
const double *ISA_NAME(law_settle)(law_tile *t, unsigned stage, const law_step *step,
                                   const law_column *in);
law_column ISA_NAME(law_where)(law_tile *t, law_column mask, law_function *law,
                               law_column otherwise, const law_column *in);
/* Gives the words, and the normals if there is a place for them. */
law_column ISA_NAME(law_halves)(law_tile *t, uint64_t first_block, law_column *normals);
bool ISA_NAME(law_find_any)(const law_tile *t, law_column mask);
law_column ISA_NAME(law_repeat)(law_tile *t, double x);
law_column ISA_NAME(law_read_whole)(law_tile *t, int param);

SW_INLINE size_t law_padded(size_t count)
{
    return (count + LAW_PAD - 1) & ~(size_t)(LAW_PAD - 1);
}

SW_INLINE double *law_take_room(law_tile *t, size_t count)
{
    double *room = t->free;
    t->free += count;
    assert(t->free <= t->end);
    return room;
}

/* These three are inline and copy only the columns in use, because small calls would notice. */
SW_INLINE law_columns law_outputs(const law_step *step, const double *out, size_t count,
                                  size_t mask)
{
    law_columns made;
    SW_UNROLL
    for (int j = 0; j < LAW_WIDTH; j++)
        made.at[j] = (law_column){j < step->outputs ? out + j * count : NULL, mask};
    return made;
}

SW_INLINE law_columns law_apply(law_tile *t, const law_step *step, law_columns given)
{
    law_column in[LAW_WIDTH];
    size_t mask = 0;
    SW_UNROLL
    for (int i = 0; i < LAW_WIDTH; i++)
        if (i < step->inputs)
            mask |= (in[i] = given.at[i]).mask;
    size_t count = mask ? law_padded(t->count) : LAW_PAD;
    double *out = law_take_room(t, count * step->outputs);
    step->sweep(&(law_pass){.count = count, .in = in, .out = out});
    return law_outputs(step, out, count, mask);
}

SW_INLINE law_columns law_sample(law_tile *t, unsigned stage, const law_step *step,
                                 law_columns given)
{
    law_column in[LAW_WIDTH];
    SW_UNROLL
    for (int i = 0; i < LAW_WIDTH; i++)
        if (i == 0 || i < step->inputs)
            in[i] = given.at[i];
    return law_outputs(step, ISA_NAME(law_settle)(t, stage, step, in), law_padded(t->count),
                       SIZE_MAX);
}

SW_INLINE law_columns law_pairs(law_tile *t, unsigned stage, unsigned attempt, bool with_normals)
{
    law_column normals = {0};
    law_column words = ISA_NAME(law_halves)(t, law_block_number(stage, attempt, 0),
                                            with_normals ? &normals : NULL);
    return LAW_LIST(normals, words);
}

#define LAW_APPLY(t, map, ...) law_apply(t, &map##_step, LAW_LIST(__VA_ARGS__))
#define LAW_SAMPLE(t, stage, draw, ...) law_sample(t, stage, &draw##_step, LAW_LIST(__VA_ARGS__))
#define LAW_WHERE(t, mask, law, otherwise, ...) \
    ISA_NAME(law_where)(t, mask, law##_law, otherwise, LAW_LIST(__VA_ARGS__).at)
#define law_words(t, stage) law_pairs(t, stage, 0, false).at[1]
#define law_normals(t, stage) law_pairs(t, stage, 0, true).at[0]
#define law_first(constant) ((constant).values[0])
#define law_anywhere ISA_NAME(law_find_any)
#define law_constant ISA_NAME(law_repeat)
#define law_whole ISA_NAME(law_read_whole)

typedef void law_map_lanes(LAW_MAP_PARAMETERS);
typedef law_word law_draw_lanes(LAW_DRAW_PARAMETERS);

/* A file may define LAW_ROUNDS as 2, to keep twice LAW_WAYS registers in flight while that many are
 * left. That gains about a tenth, and triples the code of each step. */
#ifndef LAW_ROUNDS
#define LAW_ROUNDS 1
#endif

/* `ways` registers from element k. One of `map` and `draw` is NULL. */
SW_INLINE void law_sweep_at(const law_pass *pass, size_t k, int ways, int inputs, int outputs,
                            law_map_lanes *map, law_draw_lanes *draw)
{
    law_real in[LAW_WIDTH], out[LAW_ROUNDS * LAW_WAYS][LAW_WIDTH];
    uint64_t pending = 0;
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        size_t at = k + w / LAW_WAYS * LAW_PAD;
        SW_UNROLL
        for (int i = 0; i < inputs; i++)
            in[i] = sw_lane_from_bits64(
                sw_lane_load64(pass->in[i].values + (at & pass->in[i].mask), w % LAW_WAYS));
        if (map) {
            map(in, out[w]);
            continue;
        }
        law_word a, b;
        sw_lane_unzip64(sw_lane_load64(pass->blocks + 2 * k, 2 * w),
                        sw_lane_load64(pass->blocks + 2 * k, 2 * w + 1), &a, &b);
        law_word marks = draw(a, b, pass->attempt, in, out[w]);
        pending |= sw_lane_signs64(marks) << w * SW_LANES64;
    }
    SW_UNROLL
    for (int j = 0; j < outputs; j++) {
        SW_UNROLL
        for (int w = 0; w < ways; w++)
            sw_lane_store64(pass->out + j * pass->count + k, w, sw_lane_bits64(out[w][j]));
    }
    if (draw)
        pass->pending[k / 64] |= pending << k % 64;
}

SW_INLINE void law_sweep(const law_pass *shared, int inputs, int outputs, law_map_lanes *map,
                         law_draw_lanes *draw)
{
    law_pass pass = *shared; /* copies, which the stores cannot alias */
    law_column from[LAW_WIDTH];
    SW_UNROLL
    for (int i = 0; i < inputs; i++)
        from[i] = pass.in[i];
    pass.in = from;

    size_t k = 0, stride = LAW_ROUNDS * LAW_PAD;
    for (; SW_FOR_SPEED && LAW_ROUNDS > 1 && LAW_WAYS > 1 && k + stride <= pass.count; k += stride)
        law_sweep_at(&pass, k, LAW_ROUNDS * LAW_WAYS, inputs, outputs, map, draw);
    for (; k < pass.count; k += LAW_PAD)
        law_sweep_at(&pass, k, LAW_WAYS, inputs, outputs, map, draw);
}

#define LAW_STEP(name, inputs, outputs, map, draw)                                      \
    static LAW_UNUSED __attribute__((noinline)) void name##_sweep(const law_pass *pass) \
    {                                                                                   \
        law_sweep(pass, inputs, outputs, map, draw);                                    \
    }                                                                                   \
    static LAW_UNUSED const law_step name##_step = {name##_sweep, inputs, outputs};

#define LAW_MAP(name, inputs, outputs)                  \
    SW_INLINE void name##_lanes(LAW_MAP_PARAMETERS);    \
    LAW_STEP(name, inputs, outputs, name##_lanes, NULL) \
    SW_INLINE void name##_lanes(LAW_MAP_PARAMETERS)

#define LAW_DRAW(name, inputs, outputs)                   \
    SW_INLINE law_word name##_lanes(LAW_DRAW_PARAMETERS); \
    LAW_STEP(name, inputs, outputs, NULL, name##_lanes)   \
    SW_INLINE law_word name##_lanes(LAW_DRAW_PARAMETERS)

/* The qualifier of a function of columns. */
#define LAW_FN SW_INLINE
#define LAW(name) static LAW_UNUSED law_column name##_law(LAW_PARAMETERS)

/* Defines this instruction set's table of a family, from its list. */
#define LAW_ENTRY(name) name##_law,
#define LAW_TABLE(family, list)                \
    extern law_table ISA_NAME(family##_table); \
    law_table ISA_NAME(family##_table) = {list(LAW_ENTRY)};

#endif
