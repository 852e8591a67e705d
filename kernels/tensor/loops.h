/* The CPU's inner loops, of which each instruction set has a copy. */
#ifndef SW_TENSOR_LOOPS_H
#define SW_TENSOR_LOOPS_H

#include "cpu/per_isa.h"
#include "tensor/element.h"

enum {
    LOOP_BLOCK = 64 /* elements: loops take whole blocks, so they need no code for a remainder */
};

typedef struct loop_input {
    const char *data;
    size_t step_bytes; /* from one block to the next; 0 repeats the block */
} loop_input;

/* `out` may be an input, if their elements have one size. Nothing need be aligned. */
typedef void tensor_loop(char *out, const loop_input *in, size_t blocks);

typedef struct tensor_loops {
    tensor_loop *act[ELEMENT_ACTION_COUNT][SW_DTYPE_COUNT];
    tensor_loop *cast[SW_DTYPE_COUNT][SW_DTYPE_COUNT]; /* [from][to]; see loop_of_cast */
} tensor_loops;

/* NULL if the cast must go through loop_hub(from). Integers wrap, so the target's sign is moot. */
static inline tensor_loop *loop_of_cast(const tensor_loops *loops, sw_dtype to, sw_dtype from)
{
    bool wraps = from <= SW_I64 && dtype_in(to, SW_SIGNED_DTYPES);
    return loops->cast[from][wraps ? dtype_of_size(dtype_bytes(to)) : to];
}

/* A dtype that reaches every other, and by way of which `from` gives the same results. */
static inline sw_dtype loop_hub(sw_dtype from)
{
    if (dtype_in(from, SW_INTEGER_DTYPES))
        return from == SW_U32 ? SW_I64 : SW_I32;
    return from == SW_COMPLEX128 ? SW_F64 : SW_F32;
}

ISA_DECLARE(const tensor_loops, tensor_loops);

#endif
