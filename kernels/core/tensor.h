/* Small questions about tensors, inline because every call asks them. */
#ifndef SW_KERNELS_CORE_TENSOR_H
#define SW_KERNELS_CORE_TENSOR_H

#include <seedwell/tensor.h>

static inline bool dtype_is_valid(sw_dtype dtype)
{
    return (unsigned)dtype - SW_BOOL < SW_DTYPE_COUNT - SW_BOOL;
}

static inline bool dtype_is_in(sw_dtype dtype, unsigned set)
{
    return dtype_is_valid(dtype) && set & SW_DTYPE_BIT(dtype);
}

static inline size_t dtype_size(sw_dtype dtype)
{
    static const uint8_t sizes[SW_DTYPE_COUNT] = {
        [SW_BOOL] = 1, [SW_U8] = 1,  [SW_I8] = 1,  [SW_U16] = 2,       [SW_I16] = 2,
        [SW_U32] = 4,  [SW_I32] = 4, [SW_U64] = 8, [SW_I64] = 8,       [SW_F16] = 2,
        [SW_BF16] = 2, [SW_F32] = 4, [SW_F64] = 8, [SW_COMPLEX64] = 8, [SW_COMPLEX128] = 16};
    return sizes[dtype];
}

/* As sw_tensor_count. The limit also holds for the other axes of an empty shape. */
static inline int64_t shape_count(int ndim, const int64_t *shape)
{
    if ((unsigned)ndim > SW_MAX_DIMS)
        return -1;
    int64_t count = 1;
    bool empty = false;
    for (int axis = 0; axis < ndim; axis++) {
        if (shape[axis] == 0)
            empty = true;
        else if (shape[axis] < 0 || __builtin_mul_overflow(count, shape[axis], &count))
            return -1;
    }
    return count > SW_MAX_ELEMENTS ? -1 : empty ? 0 : count;
}

/* For a tensor whose shape is in range. */
static inline bool tensor_is_row_major(const sw_tensor *tensor)
{
    int64_t stride = 1;
    for (int axis = tensor->ndim - 1; axis >= 0; axis--) {
        if (tensor->strides[axis] != stride && tensor->shape[axis] != 1)
            return false;
        stride *= tensor->shape[axis];
    }
    return true;
}

/* Widens the shape of `result` as NumPy does, and spoils its strides. It ignores lengths that
 * clash. */
void shape_broadcast_into(sw_tensor *result, const sw_tensor *input);

/* Part of an error message. */
typedef struct phrase {
    char text[192];
} phrase;

phrase dtypes_phrase(unsigned set);                  /* "f16, f32 or f64" */
phrase shape_phrase(int ndim, const int64_t *shape); /* "[8, 1024]", for at most SW_MAX_DIMS */

#endif
