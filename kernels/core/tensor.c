#include "kernels/core/tensor.h"

#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <limits.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

static const struct {
    const char *name, *numpy_name;
} dtype_names[SW_DTYPE_COUNT] = {
    [SW_NO_DTYPE] = {"none", "none"},
    [SW_BOOL] = {"bool", "bool"},
    [SW_U8] = {"u8", "uint8"},
    [SW_I8] = {"i8", "int8"},
    [SW_U16] = {"u16", "uint16"},
    [SW_I16] = {"i16", "int16"},
    [SW_U32] = {"u32", "uint32"},
    [SW_I32] = {"i32", "int32"},
    [SW_U64] = {"u64", "uint64"},
    [SW_I64] = {"i64", "int64"},
    [SW_F16] = {"f16", "float16"},
    [SW_BF16] = {"bf16", "bfloat16"},
    [SW_F32] = {"f32", "float32"},
    [SW_F64] = {"f64", "float64"},
    [SW_COMPLEX64] = {"complex64", "complex64"},
    [SW_COMPLEX128] = {"complex128", "complex128"},
};

const char *sw_dtype_name(sw_dtype dtype)
{
    return dtype_names[dtype_is_valid(dtype) ? dtype : SW_NO_DTYPE].name;
}

size_t sw_dtype_size(sw_dtype dtype)
{
    return dtype_is_valid(dtype) ? dtype_size(dtype) : 0;
}

phrase dtypes_phrase(unsigned set)
{
    phrase list = {""};
    size_t used = 0;
    for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++) {
        if (!(set & SW_DTYPE_BIT(dtype)))
            continue;
        const char *joint = !used ? "" : set >> dtype == 1 ? " or " : ", ";
        used += snprintf(list.text + used, sizeof list.text - used, "%s%s", joint,
                         sw_dtype_name(dtype));
    }
    return list;
}

phrase shape_phrase(int ndim, const int64_t *shape)
{
    phrase list = {"["};
    size_t used = 1;
    for (int axis = 0; axis < ndim; axis++)
        used += snprintf(list.text + used, sizeof list.text - used, "%s%lld", axis ? ", " : "",
                         (long long)shape[axis]);
    list.text[used] = ']';
    return list;
}

void shape_broadcast_into(sw_tensor *result, const sw_tensor *input)
{
    sw_tensor wide = input->ndim > result->ndim ? *input : *result;
    const sw_tensor *narrow = input->ndim > result->ndim ? result : input;
    int64_t *lengths = wide.shape + wide.ndim - narrow->ndim;
    for (int axis = 0; axis < narrow->ndim; axis++)
        if (lengths[axis] == 1)
            lengths[axis] = narrow->shape[axis];
    wide.dtype = result->dtype;
    *result = wide;
}

sw_status sw_dtype_parse(const char *name, sw_dtype *out, sw_error *error)
{
    for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++) {
        if (!strcasecmp(name, dtype_names[dtype].name) ||
            !strcasecmp(name, dtype_names[dtype].numpy_name)) {
            *out = dtype;
            return SW_OK;
        }
    }
    return sw_fail(error, SW_INVALID, "there is no dtype \"%.40s\": use %s", name,
                   dtypes_phrase(SW_ALL_DTYPES).text);
}

sw_status sw_device_parse(const char *name, sw_device *out, sw_error *error)
{
    uint64_t index = 0;
    if (!strcasecmp(name, "cpu")) {
        *out = (sw_device){SW_CPU, 0};
        return SW_OK;
    }
    if (!strcasecmp(name, "cuda") ||
        (!strncasecmp(name, "cuda:", 5) && text_to_u64(name + 5, strlen(name + 5), &index) &&
         index <= INT_MAX)) {
        *out = (sw_device){SW_CUDA, (int)index};
        return SW_OK;
    }
    return sw_fail(error, SW_INVALID, "kernels cannot run on \"%.40s\": use cpu or cuda:N", name);
}

sw_tensor sw_tensor_of(void *data, sw_dtype dtype, int ndim, const int64_t *shape)
{
    sw_tensor tensor = {.data = data, .dtype = dtype, .ndim = ndim};
    uint64_t stride = 1; /* wraps only for a shape that kernels refuse */
    for (int axis = ndim <= SW_MAX_DIMS ? ndim - 1 : -1; axis >= 0; axis--) {
        tensor.shape[axis] = shape[axis];
        tensor.strides[axis] = (int64_t)stride;
        stride *= (uint64_t)shape[axis];
    }
    return tensor;
}

sw_tensor sw_vector_of(void *data, sw_dtype dtype, int64_t count)
{
    return (sw_tensor){.data = data, .dtype = dtype, .ndim = 1, .shape = {count}, .strides = {1}};
}

int64_t sw_tensor_count(const sw_tensor *tensor)
{
    return shape_count(tensor->ndim, tensor->shape);
}

bool sw_tensor_is_contiguous(const sw_tensor *tensor)
{
    int64_t count = sw_tensor_count(tensor);
    return count == 0 || (count > 0 && tensor_is_row_major(tensor));
}
