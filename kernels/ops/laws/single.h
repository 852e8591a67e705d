/* The language of steps.h for a CUDA thread, which takes one element at a time. */
#ifndef SW_KERNELS_OPS_LAWS_SINGLE_H
#define SW_KERNELS_OPS_LAWS_SINGLE_H

#undef NDEBUG /* an assertion is the only way to refuse inside a graph */
#include "kernels/cuda/access.h"
#include "kernels/cuda/input_check.h"
#include "kernels/ops/laws/cuda.h"
#include "kernels/ops/laws/steps.h"

#include <seedwell/philox.h>

typedef double law_column;

typedef struct law_columns {
    law_column at[LAW_WIDTH];
} law_columns;

typedef struct law_tile {
    const law_plan *plan;
    uint64_t seed, offset, index;
    uint64_t elements[SW_MAX_ARGS]; /* the bits of each tensor's */
} law_tile;

DEVICE_FN void law_block(const law_tile *t, uint64_t number, law_word *a, law_word *b)
{
    sw_block block = sw_philox_block(t->seed, t->offset, number);
    *a = block.words[0] | (uint64_t)block.words[1] << 32;
    *b = block.words[2] | (uint64_t)block.words[3] << 32;
}

DEVICE_FN law_columns law_pairs(const law_tile *t, unsigned stage, unsigned attempt,
                                bool with_normals)
{
    law_word a, b;
    law_real z[2] = {0};
    law_block(t, law_block_number(stage, attempt, t->index / 2), &a, &b);
    if (with_normals)
        sw_lane_normals64(a, b, z);
    return LAW_LIST(t->index % 2 ? z[1] : z[0], sw_f64_from_bits(t->index % 2 ? b : a));
}

#define law_words(t, stage) law_pairs(t, stage, 0, false).at[1]
#define law_normals(t, stage) law_pairs(t, stage, 0, true).at[0]
#define law_first(constant) (constant)
#define law_anywhere(t, mask) (sw_f64_bits(mask) >> 63 != 0)

DEVICE_FN law_column law_whole(const law_tile *t, int param)
{
    sw_dtype dtype = t->plan->dtypes[param];
    return sw_f64_from_bits(dtype ? law_whole_of(dtype, t->elements[param])
                                  : t->plan->wholes[param]);
}

#define law_constant(t, x) ((void)(t), (double)(x))
#define LAW_APPLY(t, map, ...) ((void)(t), map##_apply(LAW_LIST(__VA_ARGS__)))
#define LAW_SAMPLE(t, stage, draw, ...) draw##_sample(t, stage, LAW_LIST(__VA_ARGS__))
#define LAW_WHERE(t, mask, law, otherwise, ...) \
    (sw_f64_bits(mask) >> 63 ? law##_on(t, LAW_LIST(__VA_ARGS__)) : (otherwise))

#define LAW_FN DEVICE_FN LAW_UNUSED

#define LAW_MAP(name, inputs, outputs)              \
    LAW_FN void name##_lanes(LAW_MAP_PARAMETERS);   \
    LAW_FN law_columns name##_apply(law_columns in) \
    {                                               \
        law_columns out = {{0}};                    \
        name##_lanes(in.at, out.at);                \
        return out;                                 \
    }                                               \
    LAW_FN void name##_lanes(LAW_MAP_PARAMETERS)

#define LAW_DRAW(name, inputs, outputs)                                                 \
    LAW_FN law_word name##_lanes(LAW_DRAW_PARAMETERS);                                  \
    LAW_FN law_columns name##_sample(const law_tile *t, unsigned stage, law_columns in) \
    {                                                                                   \
        law_columns out = {{0}};                                                        \
        DEVICE_ROLLED                                                                   \
        for (unsigned attempt = 0; attempt < LAW_ATTEMPTS; attempt++) {                 \
            law_word a, b;                                                              \
            law_block(t, law_block_number(stage, attempt, t->index), &a, &b);           \
            if (!(name##_lanes(a, b, attempt, in.at, out.at) >> 63))                    \
                break;                                                                  \
        }                                                                               \
        return out;                                                                     \
    }                                                                                   \
    LAW_FN law_word name##_lanes(LAW_DRAW_PARAMETERS)

#define LAW(name)                                            \
    LAW_FN law_column name##_law(LAW_PARAMETERS);            \
    LAW_FN law_column name##_on(law_tile *t, law_columns in) \
    {                                                        \
        return name##_law(t, in.at);                         \
    }                                                        \
    LAW_FN law_column name##_law(LAW_PARAMETERS)

DEVICE_FN void law_store(char *to, sw_dtype dtype, law_column result)
{
    store_bits(to, dtype_bytes(dtype), law_element_of(dtype, sw_f64_bits(result)));
}

DEVICE_FN void law_refuse(uint64_t *input_check, uint64_t rule, uint64_t item)
{
    assert(input_check && "a parameter is out of range");
    input_check_record(input_check, rule << LAW_RULE_SHIFT | item);
}

DEVICE_FN void law_read_params(const law_job *job, uint64_t item, law_tile *t, law_column *p)
{
    row_place place = row_locate(&job->params, item);
    DEVICE_UNROLL
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        sw_dtype dtype = job->plan.dtypes[i];
        p[i] = job->plan.reals[i];
        if (dtype) {
            t->elements[i] =
                load_bits(row_address(&job->params, &place, i, place.item), dtype_bytes(dtype));
            p[i] = law_real_of(dtype, t->elements[i]);
        }
    }
}

/* Defines a family's kernel, from its list. All its laws share the code for loads and stores. */
#define LAW_CASE(name)              \
    case LAW_##name:                \
        result = name##_law(&t, p); \
        break;
#define LAW_KERNEL(family, list)                                                                   \
    DEVICE_KERNEL(family##_kernel, law_job)                                                        \
    {                                                                                              \
        law_tile t = {&job->plan, 0, 0, 0, {0}};                                                   \
        if (!draw_source_read(&job->source, &t.seed, &t.offset))                                   \
            return;                                                                                \
        DEVICE_ROLLED                                                                              \
        for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {         \
            law_column p[SW_MAX_ARGS], result = 0;                                                 \
            row_place place = row_locate(&job->rows, item);                                        \
            t.index = row_index(&job->rows, &place);                                               \
            law_read_params(job, item, &t, p);                                                     \
            switch (job->plan.number) {                                                            \
                list(LAW_CASE) default : break;                                                    \
            }                                                                                      \
            if (!job->is_check)                                                                    \
                law_store(row_address(&job->rows, &place, TRACK_OUT, place.item), job->plan.dtype, \
                          result);                                                                 \
            else if (result != 0)                                                                  \
                law_refuse(job->input_check, SW_MAX_ARGS - 1 + (uint64_t)result, item);            \
        }                                                                                          \
    }

#endif
