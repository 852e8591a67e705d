/* A view of memory that the caller owns: what every kernel reads and writes. */
#ifndef SEEDWELL_TENSOR_H
#define SEEDWELL_TENSOR_H

#include <seedwell/status.h>

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef enum sw_dtype {
    SW_NO_DTYPE = 0, /* asks sw_call_infer for the op's default */
    SW_BOOL,         /* one byte; any byte but zero is true */
    SW_U8,
    SW_I8,
    SW_U16,
    SW_I16,
    SW_U32,
    SW_I32,
    SW_U64,
    SW_I64,
    SW_F16,
    SW_BF16,
    SW_F32,
    SW_F64,
    SW_COMPLEX64,
    SW_COMPLEX128,
    SW_DTYPE_COUNT
} sw_dtype;

/* A set of dtypes has one bit for each. */
#define SW_DTYPE_BIT(dtype) (1u << (dtype))
enum {
    SW_UNSIGNED_DTYPES = 1 << SW_U8 | 1 << SW_U16 | 1 << SW_U32 | 1 << SW_U64,
    SW_SIGNED_DTYPES = 1 << SW_I8 | 1 << SW_I16 | 1 << SW_I32 | 1 << SW_I64,
    SW_INTEGER_DTYPES = SW_UNSIGNED_DTYPES | SW_SIGNED_DTYPES,
    SW_FLOAT_DTYPES = 1 << SW_F16 | 1 << SW_BF16 | 1 << SW_F32 | 1 << SW_F64,
    SW_COMPLEX_DTYPES = 1 << SW_COMPLEX64 | 1 << SW_COMPLEX128,
    SW_REAL_DTYPES = 1 << SW_BOOL | SW_INTEGER_DTYPES | SW_FLOAT_DTYPES,
    SW_ALL_DTYPES = SW_REAL_DTYPES | SW_COMPLEX_DTYPES
};

/* "f32", "bf16", "complex64" and so on. */
SW_API const char *sw_dtype_name(sw_dtype dtype);

/* Takes those names, and NumPy's ("float32", "uint8"). */
SW_API sw_status sw_dtype_parse(const char *name, sw_dtype *out, sw_error *error);

/* Bytes in one element, or 0 for what is not a dtype. */
SW_API size_t sw_dtype_size(sw_dtype dtype);

typedef enum sw_device_type {
    SW_CPU = 0,
    SW_CUDA
} sw_device_type;

/* Where memory lives, and so where a kernel runs. All zeros is the CPU. */
typedef struct sw_device {
    sw_device_type type;
    int index;
} sw_device;

/* Takes "cpu", "cuda" and "cuda:N". */
SW_API sw_status sw_device_parse(const char *name, sw_device *out, sw_error *error);

enum {
    SW_MAX_DIMS = 8
};

/* No tensor, whole or sharded, holds more elements than this. */
#define SW_MAX_ELEMENTS ((int64_t)1 << 56)

typedef struct sw_tensor {
    void *data; /* element (0, ..., 0), at any alignment on the CPU */
    sw_device device;
    sw_dtype dtype;
    int ndim;
    int64_t shape[SW_MAX_DIMS];
    int64_t strides[SW_MAX_DIMS]; /* in elements; they may be negative, and zero in an input */
} sw_tensor;

/* A contiguous row-major CPU tensor. Kernels refuse it if `ndim` or `shape` is out of range. */
SW_API sw_tensor sw_tensor_of(void *data, sw_dtype dtype, int ndim, const int64_t *shape);

/* The same with one axis. */
SW_API sw_tensor sw_vector_of(void *data, sw_dtype dtype, int64_t count);

/* The number of elements, or -1 if the shape is negative or past a limit. */
SW_API int64_t sw_tensor_count(const sw_tensor *tensor);

SW_API bool sw_tensor_is_contiguous(const sw_tensor *tensor);

/* These take a DLPack `DLTensor *`, untyped so that this header does not need dlpack.h.
 * The exported one points into `tensor` for its shape and strides. */
SW_API sw_status sw_tensor_from_dlpack(const void *dl_tensor, sw_tensor *out, sw_error *error);
SW_API sw_status sw_tensor_to_dlpack(sw_tensor *tensor, void *dl_tensor, sw_error *error);

#endif
