/* What the CPU and the device both need to run a law: its numbers, and how elements are read. */
#ifndef SW_KERNELS_OPS_LAWS_PLAN_H
#define SW_KERNELS_OPS_LAWS_PLAN_H

#include "kernels/core/floats.h"

#include <seedwell/maths/sampler.h>
#include <seedwell/op.h>

enum {
    LAW_STAGES = 4,
    LAW_ATTEMPTS = (SW_LAST_ATTEMPT + 1) / LAW_STAGES, /* the last one's value stands */
    LAW_WIDTH = 8                                      /* a step's most inputs, and outputs */
};

/* Makes an enumerator of each law in a family's list. */
#define LAW_NUMBER(name) LAW_##name,

typedef struct __attribute__((may_alias)) law_plan {
    const struct law_spec *spec; /* for the host only */
    int number;                  /* of the law, in its family */
    int param_count;
    sw_dtype dtypes[SW_MAX_ARGS]; /* of each tensor, or SW_NO_DTYPE for a number */
    double reals[SW_MAX_ARGS];    /* each number, or NaN for one that is absent */
    uint64_t wholes[SW_MAX_ARGS]; /* the same modulo 2^64, if it is whole */
    sw_dtype dtype;               /* of the output */
    double greatest;              /* that dtype's greatest finite value, rounded down */
    double least, epsilon;        /* of a float dtype: its least value above 0, and its gap at 1 */
} law_plan;

/* The values that a parameter may have, both ends included. */
typedef struct law_range {
    double least, greatest;
    bool is_whole;
    const char *rule; /* as in "alpha must be above 0" */
} law_range;

SW_INLINE bool law_range_holds(const law_range *range, double x)
{
    return x >= range->least && x <= range->greatest && (!range->is_whole || floor(x) == x);
}

/* The block that an attempt reads. */
SW_INLINE uint64_t law_block_number(unsigned stage, unsigned attempt, uint64_t index)
{
    return (uint64_t)(stage * LAW_ATTEMPTS + attempt) << SW_ATTEMPT_SHIFT | index;
}

/* The element with these bits, rounded to f64. Both zeros give +0. */
SW_INLINE double law_real_of(sw_dtype dtype, uint64_t bits)
{
    if (dtype == SW_F64)
        return sw_f64_from_bits(bits) + 0.0;
    if (dtype_in(dtype, SW_FLOAT_DTYPES))
        return (double)element_f32(dtype, element_of(bits)) + 0.0;
    return dtype == SW_U64 ? (double)bits : (double)element_integer(dtype, element_of(bits));
}

/* The element with these bits, modulo 2^64. A float outside -2^63 to 2^64 gives 0. */
SW_INLINE uint64_t law_whole_of(sw_dtype dtype, uint64_t bits)
{
    if (!dtype_in(dtype, SW_FLOAT_DTYPES))
        return (uint64_t)element_integer(dtype, element_of(bits));
    double x = law_real_of(dtype, bits);
    if (x >= 0)
        return x < 0x1p64 ? (uint64_t)x : 0;
    return x >= -0x1p63 ? (uint64_t)(int64_t)x : 0;
}

/* From a law's result, which is an f64 or an integer, to the bits of an element. */
SW_INLINE uint64_t law_element_of(sw_dtype dtype, uint64_t result)
{
    bool is_narrow = dtype == SW_F32 || dtype_is_half(dtype);
    return is_narrow ? float_encode(dtype, sw_f64_from_bits(result)) : result;
}

#endif
