#include "kernels/npy/npy.h"

#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "kernels/core/heap.h"

#include <seedwell/observers.h>
#include <seedwell/tensor_ops.h>

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_HEADER_BYTES = 10000 /* NumPy's own limit */
};

typedef struct npy_header {
    sw_dtype dtype;
    bool big_endian, fortran_order;
    int ndim;
    int64_t shape[SW_MAX_DIMS];
} npy_header;

static sw_status fail_header(sw_error *error)
{
    return sw_fail(error, SW_CORRUPT, "its .npy header is damaged");
}

static sw_status read_exactly(FILE *file, void *out, size_t size_bytes, sw_error *error)
{
    if (fread(out, 1, size_bytes, file) == size_bytes)
        return SW_OK;
    return ferror(file) ? sw_fail(error, SW_IO, "%s", strerror(errno))
                        : sw_fail(error, SW_CORRUPT, "the file is cut short");
}

/* Steps over spaces, and then over `word` if it is next. */
static bool take(const char **at, const char *word)
{
    *at += strspn(*at, " \t\r\n");
    bool found = strncmp(*at, word, strlen(word)) == 0;
    *at += found ? strlen(word) : 0;
    return found;
}

/* Steps over a string's opening quote, which Python 2 could write as u'. */
static bool take_quote(const char **at)
{
    return take(at, "'") || take(at, "u'");
}

/* The spellings that numpy.dtype reads on 64-bit Linux, beside a kind and a size. */
static const char *const dtype_aliases[SW_DTYPE_COUNT] = {
    [SW_BOOL] = " ? bool bool_ ",
    [SW_U8] = " B uint8 ubyte ",
    [SW_I8] = " b int8 byte ",
    [SW_U16] = " H uint16 ushort ",
    [SW_I16] = " h int16 short ",
    [SW_U32] = " I uint32 uintc ",
    [SW_I32] = " i int32 intc ",
    [SW_U64] = " L Q N P uint64 uint ulong ulonglong uintp ",
    [SW_I64] = " l q n p int64 int int_ long longlong intp ",
    [SW_F16] = " e float16 half ",
    [SW_BF16] = " bfloat16 ",
    [SW_F32] = " f float32 single ",
    [SW_F64] = " d float64 float double ",
    [SW_COMPLEX64] = " F complex64 csingle ",
    [SW_COMPLEX128] = " D complex128 complex cdouble "};

static sw_dtype dtype_spelled(const char *name, size_t size)
{
    char word[16];
    if (size == 0 || size + 3 > sizeof word || memchr(name, ' ', size))
        return SW_NO_DTYPE;
    snprintf(word, sizeof word, " %.*s ", (int)size, name);
    uint64_t element_bytes = 0;
    text_to_u64(name + 1, size - 1, &element_bytes);
    for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++)
        if ((npy_kind(dtype) == *name && sw_dtype_size(dtype) == element_bytes) ||
            strstr(dtype_aliases[dtype], word))
            return dtype;
    return SW_NO_DTYPE;
}

static sw_status parse_descr(const char **at, npy_header *header, sw_error *error)
{
    bool is_text = take_quote(at);
    size_t size = strcspn(*at, "'"), order = size && strchr("<>|=", **at);
    if (is_text && !(*at)[size])
        return fail_header(error);
    if (is_text && (header->dtype = dtype_spelled(*at + order, size - order))) {
        header->big_endian = **at == '>';
        *at += size + 1;
        return SW_OK;
    }
    return sw_fail(error, SW_UNSUPPORTED,
                   "it holds objects, text, dates, records, long doubles or an unknown dtype; save "
                   "an array of plain numbers, such as a.astype('float32')");
}

static sw_status parse_shape(const char **at, npy_header *header, sw_error *error)
{
    if (!take(at, "("))
        return fail_header(error);
    for (header->ndim = 0; !take(at, ")"); header->ndim++) {
        size_t digits = strspn(*at, "0123456789");
        uint64_t length;
        if (!text_to_u64(*at, digits, &length) || length > INT64_MAX)
            return fail_header(error);
        if (header->ndim == SW_MAX_DIMS)
            return sw_fail(error, SW_TOO_LARGE, "it has more than %d axes", SW_MAX_DIMS);
        header->shape[header->ndim] = (int64_t)length;
        *at += digits;
        take(at, "L"); /* Python 2 wrote long integers so */
        take(at, ",");
    }
    return SW_OK;
}

static sw_status parse_header(char *text, npy_header *header, sw_error *error)
{
    for (char *quote = text; (quote = strchr(quote, '"'));)
        *quote = '\'';
    const char *at = text;
    bool has_order = false;
    *header = (npy_header){.ndim = -1};
    sw_status status = take(&at, "{") ? SW_OK : fail_header(error);
    while (status == SW_OK && !take(&at, "}")) {
        if (!take_quote(&at))
            return fail_header(error);
        if (take(&at, "descr'") && take(&at, ":")) {
            status = parse_descr(&at, header, error);
        } else if (take(&at, "shape'") && take(&at, ":")) {
            status = parse_shape(&at, header, error);
        } else if (take(&at, "fortran_order'") && take(&at, ":")) {
            header->fortran_order = take(&at, "True");
            has_order = header->fortran_order || take(&at, "False");
        } else {
            status = fail_header(error);
        }
        take(&at, ",");
    }
    if (status == SW_OK && (!header->dtype || header->ndim < 0 || !has_order))
        return fail_header(error);
    return status;
}

static sw_status read_header(FILE *file, npy_header *header, sw_error *error)
{
    unsigned char lead[8] = {0};
    if (fread(lead, 1, sizeof lead, file) < sizeof lead && ferror(file))
        return sw_fail(error, SW_IO, "%s", strerror(errno));
    if (memcmp(lead, "PK", 2) == 0)
        return sw_fail(error, SW_INVALID,
                       "it is a zip archive, such as .npz or .pt; save one array with numpy.save");
    if (memcmp(lead, NPY_MAGIC, 6) != 0)
        return sw_fail(error, SW_INVALID, "it is not a .npy file; write one with numpy.save");
    if (lead[6] < 1 || lead[6] > 3)
        return sw_fail(error, SW_UNSUPPORTED, ".npy version %d is not known", lead[6]);

    uint32_t size_bytes = 0;
    char text[MAX_HEADER_BYTES + 1];
    RETURN_IF_ERROR(read_exactly(file, &size_bytes, lead[6] == 1 ? 2 : 4, error));
    if (size_bytes > MAX_HEADER_BYTES)
        return fail_header(error);
    text[size_bytes] = '\0';
    sw_status status = read_exactly(file, text, size_bytes, error);
    return status == SW_OK ? parse_header(text, header, error) : status;
}

static void swap_bytes(const sw_tensor *tensor)
{
    size_t width = sw_dtype_size(tensor->dtype);
    if (SW_DTYPE_BIT(tensor->dtype) & SW_COMPLEX_DTYPES)
        width /= 2;
    unsigned char *number = tensor->data, *end = number + tensor_size_bytes(tensor);
    for (; number < end; number += width) {
        for (size_t low = 0, high = width - 1; low < high; low++, high--) {
            unsigned char byte = number[low];
            number[low] = number[high];
            number[high] = byte;
        }
    }
}

/* In Fortran order the first axis moves fastest. A cast reorders the elements, as integers of their
 * width where there are such, so that every bit stays. */
static sw_status read_transposed(FILE *file, const sw_tensor *tensor, sw_error *error)
{
    static const sw_dtype by_width[] = {
        [1] = SW_U8, [2] = SW_U16, [4] = SW_U32, [8] = SW_U64, [16] = SW_COMPLEX128};
    sw_tensor to = *tensor;
    to.dtype = by_width[sw_dtype_size(tensor->dtype)];
    sw_tensor from = to;
    for (int axis = 0; axis < from.ndim; axis++)
        from.strides[axis] = axis ? from.strides[axis - 1] * from.shape[axis - 1] : 1;
    if (!(from.data = heap_new(tensor_size_bytes(tensor))))
        return sw_fail_no_memory(error);
    sw_status status = read_exactly(file, from.data, tensor_size_bytes(tensor), error);
    bool was_muted = sw_observers_mute(true);
    if (status == SW_OK)
        status = sw_cast(&to, &from, NULL, error);
    sw_observers_mute(was_muted);
    free(from.data);
    return status;
}

sw_status npy_read(FILE *file, uint64_t limit_bytes, sw_tensor *out, sw_error *error)
{
    npy_header header;
    RETURN_IF_ERROR(read_header(file, &header, error));
    sw_tensor tensor = sw_tensor_of(NULL, header.dtype, header.ndim, header.shape);
    bool is_transposed = header.fortran_order && sw_tensor_count(&tensor) > 0;
    if (sw_tensor_count(&tensor) < 0 ||
        tensor_size_bytes(&tensor) > limit_bytes / (is_transposed ? 2 : 1))
        return sw_fail(error, SW_TOO_LARGE,
                       "its array needs more than the %" PRIu64 " bytes of memory that are left",
                       limit_bytes);
    tensor.data = heap_new(tensor_size_bytes(&tensor));
    if (!tensor.data)
        return sw_fail_no_memory(error);

    sw_status status = is_transposed
                           ? read_transposed(file, &tensor, error)
                           : read_exactly(file, tensor.data, tensor_size_bytes(&tensor), error);
    if (status == SW_OK && fgetc(file) != EOF)
        status = sw_fail(error, SW_CORRUPT, "more data follows the array; save one array a file");
    if (status != SW_OK) {
        free(tensor.data);
        return status;
    }
    if (header.big_endian)
        swap_bytes(&tensor);
    *out = tensor;
    return SW_OK;
}

sw_status npy_read_path(const char *path, uint64_t limit_bytes, sw_tensor *out, sw_error *error)
{
    FILE *file = fopen(path, "rbe");
    if (!file)
        return sw_fail(error, SW_IO, "cannot read %s: %s", path, strerror(errno));
    sw_status status = npy_read(file, limit_bytes, out, error);
    fclose(file);
    if (status != SW_OK)
        return sw_fail(error, status, "cannot read %s: %s", path, error ? error->message : "");
    return SW_OK;
}

sw_status sw_npy_read(const char *path, sw_tensor *out, sw_error *error)
{
    return npy_read_path(path, heap_limit(0), out, error);
}

void sw_npy_free(sw_tensor *tensor)
{
    if (!tensor)
        return;
    free(tensor->data);
    tensor->data = NULL;
}
