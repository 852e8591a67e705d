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

/* A loop for every pair of dtypes would grow with the square of their number. Instead these reach
 * every dtype, and each of the others reaches bool and its hub. */
enum {
    LOOP_HUBS = 1 << SW_BOOL | 1 << SW_I32 | 1 << SW_U64 | 1 << SW_I64 | 1 << SW_F32 | 1 << SW_F64
};

/* The first stop on the way from one dtype to another. It changes no result. */
SW_INLINE sw_dtype loop_next_stop(sw_dtype to, sw_dtype from)
{
    unsigned both = SW_DTYPE_BIT(to) | SW_DTYPE_BIT(from);
    if (dtype_in(from, LOOP_HUBS) || to == SW_BOOL || both == SW_COMPLEX_DTYPES)
        return to;
    if (dtype_in(from, SW_INTEGER_DTYPES))
        return from == SW_U32 ? SW_I64 : SW_I32;
    return from == SW_COMPLEX128 ? SW_F64 : SW_F32;
}

typedef struct tensor_loops {
    tensor_loop *act[ELEMENT_ACTION_COUNT][SW_DTYPE_COUNT];
    tensor_loop *cast[SW_DTYPE_COUNT][SW_DTYPE_COUNT]; /* [from][to], where that is one stop */
} tensor_loops;

ISA_DECLARE(const tensor_loops, tensor_loops);

#endif
