/* Seeds in a NumPy array. A seed's "line" is its row, from 1. */
#include "api/seedfiles/seed_list.h"

#include "generator/base/fail.h"
#include "kernels/npy/npy.h"

#include <inttypes.h>
#include <math.h>

static sw_status add_float(double value, double exact_below, size_t row, seed_list *out,
                           sw_error *error)
{
    if (isnan(value))
        out->blanks++;
    else if (value != trunc(value))
        return sw_fail(error, SW_INVALID, "row %zu: %g is not a whole number", row, value);
    else if (fabs(value) >= exact_below)
        return sw_fail(error, SW_INVALID,
                       "row %zu: %.0f went through floating point and has lost digits: save the "
                       "seeds as integers",
                       row, value);
    else
        seed_list_add(out, (uint64_t)(int64_t)value, (uint32_t)row);
    return SW_OK;
}

static sw_status add_element(const sw_tensor *array, size_t index, size_t row, seed_list *out,
                             sw_error *error)
{
    if (array->dtype == SW_F64)
        return add_float(((const double *)array->data)[index], 0x1p53, row, out, error);
    if (array->dtype == SW_F32)
        return add_float(((const float *)array->data)[index], 0x1p24, row, out, error);
    size_t size = sw_dtype_size(array->dtype);
    uint64_t value = 0, sign = (uint64_t)(npy_kind(array->dtype) == 'i') << (8 * size - 1);
    memcpy(&value, (const uint8_t *)array->data + index * size, size);
    seed_list_add(out, (value ^ sign) - sign, (uint32_t)row);
    return SW_OK;
}

static sw_status check_choice(const column_choice *choice, size_t rows, size_t width,
                              sw_error *error)
{
    bool fits = choice->count ? choice->by_place : rows < 2 || width < 2;
    for (size_t i = 0; fits && i < choice->count; i++)
        fits = choice->places[i] < width;
    if (fits || column_choice_is_all(choice))
        return SW_OK;
    return sw_fail(error, SW_INVALID,
                   "the array has %zu rows of %zu: choose with --column NUMBER[,NUMBER...] or "
                   "--column all",
                   rows, width);
}

static sw_status read_array(const sw_tensor *array, const column_choice *choice, seed_list *out,
                            sw_error *error)
{
    if (!strchr("iu", npy_kind(array->dtype)) && array->dtype != SW_F64 && array->dtype != SW_F32)
        return sw_fail(error, SW_INVALID, "the array holds %s: save the seeds as integers",
                       sw_dtype_name(array->dtype));
    size_t rows = array->ndim ? (size_t)array->shape[0] : 1, width = 1;
    for (int axis = 1; axis < array->ndim; axis++)
        width *= (size_t)array->shape[axis];
    RETURN_IF_ERROR(check_choice(choice, rows, width, error));
    out->is_exact = true;
    size_t taken = choice->by_place ? choice->count : width;
    for (size_t row = 0; taken && row < rows; row++)
        for (size_t i = 0; i < taken; i++)
            RETURN_IF_ERROR(add_element(array,
                                        row * width + (choice->by_place ? choice->places[i] : i),
                                        row + 1, out, error));
    if (choice->by_place)
        seed_list_describe(out, "the column%s %s of ", plural(taken),
                           column_choice_list(choice).text);
    seed_list_describe(out, "an array of %s, whose rows count as lines",
                       sw_dtype_name(array->dtype));
    return SW_OK;
}

sw_status seeds_from_npy(span bytes, const column_choice *choice, seed_list *out, sw_error *error)
{
    FILE *file = fmemopen((void *)bytes.data, bytes.size, "r");
    if (!file)
        return sw_fail_no_memory(error);
    sw_tensor array;
    sw_status status = npy_read(file, INPUT_MAX_BYTES, &array, error);
    if (!status) {
        status = read_array(&array, choice, out, error);
        sw_npy_free(&array);
    }
    fclose(file);
    return status;
}
