/* The loops that seedwell.random needs beside the ops. Arrays are NumPy's. */
#include "api/python/native/calls.h"
#include "api/python/native/tensors.h"

#include <seedwell/laws.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a list's items are moved as words");

/* Makes the last value what the others leave of 1. False if NumPy would refuse the row. */
static bool complete_row(double *row, npy_intp length)
{
    double sum = 0, lost = 0; /* Kahan's sum */
    for (npy_intp k = 0; k < length; k++) {
        if (!(row[k] >= 0 && row[k] <= 1))
            return false;
        double term = (k < length - 1 ? row[k] : 0) - lost, total = sum + term;
        lost = total - sum - term;
        sum = total;
    }
    row[length - 1] = sum < 1 ? 1 - sum : 0;
    return sum <= 1 + 1e-12;
}

/* The `pvals` of NumPy's multinomial, as a new array of weights. */
DEFINE(complete_probabilities)
{
    PyObject *given;
    if (!PyArg_ParseTuple(args, "O", &given))
        return NULL;
    PyArrayObject *rows = (PyArrayObject *)PyArray_FROM_OTF(
        given, NPY_FLOAT64, NPY_ARRAY_CARRAY | NPY_ARRAY_ENSURECOPY | NPY_ARRAY_ENSUREARRAY);
    if (!rows)
        return NULL;
    npy_intp count = PyArray_SIZE(rows);
    npy_intp length = count && PyArray_NDIM(rows) ? PyArray_DIM(rows, PyArray_NDIM(rows) - 1) : 0;
    bool ok = length > 0;
    for (npy_intp at = 0; ok && at < count; at += length)
        ok = complete_row((double *)PyArray_DATA(rows) + at, length);
    if (ok)
        return (PyObject *)rows;
    Py_DECREF(rows);
    return PyErr_Format(PyExc_ValueError, "pvals are not probabilities");
}

enum {
    MOST_SHORT_ROW = 256
};

/* One short row of NumPy's multinomial, on the next draw of a Calls. Such a call would spend as
 * long on making its arrays in Python as on the op. Gives None for any other `pvals`. */
DEFINE(multinomial_row)
{
    PyObject *calls, *given;
    long long trials;
    if (!PyArg_ParseTuple(args, "O!LO", &calls_type, &calls, &trials, &given))
        return NULL;
    PyArrayObject *pvals =
        (PyArrayObject *)PyArray_FROM_OTF(given, NPY_FLOAT64, NPY_ARRAY_IN_ARRAY);
    if (!pvals)
        return NULL;
    double row[MOST_SHORT_ROW];
    npy_intp length = PyArray_SIZE(pvals);
    bool is_short = PyArray_NDIM(pvals) == 1 && length > 0 && length <= MOST_SHORT_ROW;
    if (is_short)
        memcpy(row, PyArray_DATA(pvals), length * sizeof *row);
    Py_DECREF(pvals);
    if (!is_short || !complete_row(row, length))
        Py_RETURN_NONE;

    static const sw_op *multinomial;
    multinomial = multinomial ? multinomial : sw_op_find("multinomial");
    PyObject *counts = PyArray_SimpleNew(1, &length, NPY_INT64);
    if (!counts)
        return NULL;
    sw_tensor weights = sw_vector_of(row, SW_F64, length);
    sw_tensor out = sw_vector_of(PyArray_DATA((PyArrayObject *)counts), SW_I64, length);
    sw_call call = {
        .op = multinomial, .out = &out, .args = {sw_arg_tensor(&weights), sw_arg_int(trials)}};
    if (!calls_run_or_raise(calls, &call))
        Py_CLEAR(counts);
    return counts;
}

/* Replaces each of `count` words, which is a place among `items`, by the word at that place. */
static void gather(uint64_t *words, npy_intp count, const char *items, npy_intp stride_bytes)
{
#pragma GCC unroll 8
    for (npy_intp i = 0; i < count; i++)
        memcpy(&words[i], items + (npy_intp)words[i] * stride_bytes, sizeof *words);
}

/* The same for an array of places that are all in range, and a vector of 8-byte numbers. It is
 * twice as fast as `take`, and needs no second array. */
DEFINE(gather_in_place)
{
    PyArrayObject *places, *items;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &places, &PyArray_Type, &items))
        return NULL;
    if (PyArray_TYPE(places) != NPY_INT64 || !PyArray_ISCARRAY(places) || PyArray_NDIM(items) != 1)
        return PyErr_Format(PyExc_SystemError,
                            "gather_in_place takes contiguous int64 and a vector");
    gather(PyArray_DATA(places), PyArray_SIZE(places), PyArray_DATA(items),
           PyArray_STRIDE(items, 0));
    Py_RETURN_NONE;
}

static bool is_vector_of_words(PyObject *object)
{
    PyArrayObject *array = (PyArrayObject *)object;
    return PyArray_Check(object) && PyArray_NDIM(array) == 1 && PyArray_SIZE(array) &&
           PyArray_ISNUMBER(array) && PyArray_ITEMSIZE(array) == sizeof(uint64_t);
}

/* NumPy's choice(items, count) on the next numbers of a Calls, which is a bootstrap's inner loop.
 * Gives None unless `items` is a vector of 8-byte numbers and `count` a positive int. */
DEFINE(resample)
{
    PyObject *calls, *given, *size;
    if (!PyArg_ParseTuple(args, "O!OO", &calls_type, &calls, &given, &size))
        return NULL;
    int overflow;
    npy_intp count = PyLong_CheckExact(size) ? PyLong_AsLongAndOverflow(size, &overflow) : 0;
    if (count < 1 || !is_vector_of_words(given))
        Py_RETURN_NONE;

    static const sw_op *randint;
    randint = randint ? randint : sw_op_find("randint");
    PyArrayObject *items = (PyArrayObject *)given;
    PyObject *dtype = Py_NewRef((PyObject *)PyArray_DESCR(items));
    PyObject *picks = PyArray_SimpleNewFromDescr(1, &count, (PyArray_Descr *)dtype);
    if (!picks)
        return NULL;
    sw_tensor out = sw_vector_of(PyArray_DATA((PyArrayObject *)picks), SW_I64, count);
    sw_call call = {
        .op = randint, .out = &out, .args = {sw_arg_int(0), sw_arg_int(PyArray_SIZE(items))}};
    if (calls_run_or_raise(calls, &call))
        gather(out.data, count, PyArray_DATA(items), PyArray_STRIDE(items, 0));
    else
        Py_CLEAR(picks);
    return picks;
}

/* Gives a vector of objects the order of `places`, which is a permutation and is overwritten. No
 * reference count changes, so the objects themselves are never read. */
DEFINE(reorder_objects)
{
    PyArrayObject *places, *items;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &places, &PyArray_Type, &items))
        return NULL;
    npy_intp count = PyArray_SIZE(places);
    if (PyArray_TYPE(places) != NPY_INT64 || !PyArray_ISCARRAY(places) ||
        PyArray_TYPE(items) != NPY_OBJECT || PyArray_NDIM(items) != 1 ||
        PyArray_SIZE(items) != count)
        return PyErr_Format(PyExc_SystemError,
                            "reorder_objects takes contiguous int64 and as many objects");
    uint64_t *words = PyArray_DATA(places);
    char *first = PyArray_DATA(items);
    npy_intp stride_bytes = PyArray_STRIDE(items, 0);
    gather(words, count, first, stride_bytes);
    for (npy_intp i = 0; i < count; i++)
        memcpy(first + i * stride_bytes, &words[i], sizeof *words);
    Py_RETURN_NONE;
}

/* Gives a list that is not empty the order of `choose` on the next draw of a Calls. */
DEFINE(shuffle_list)
{
    PyObject *calls, *list;
    if (!PyArg_ParseTuple(args, "O!O!", &calls_type, &calls, &PyList_Type, &list))
        return NULL;
    static const sw_op *choose;
    choose = choose ? choose : sw_op_find("choose");
    Py_ssize_t count = PyList_GET_SIZE(list);
    uint64_t *order = PyMem_Malloc(count * sizeof *order);
    if (!order)
        return PyErr_NoMemory();
    sw_tensor out = sw_vector_of(order, SW_I64, count);
    sw_call call = {.op = choose, .out = &out, .args = {sw_arg_int(count)}};
    bool ok = calls_run_or_raise(calls, &call);
    if (ok && count == PyList_GET_SIZE(list)) {
        gather(order, count, (char *)PySequence_Fast_ITEMS(list), sizeof *order);
        memcpy((void *)PySequence_Fast_ITEMS(list), order, count * sizeof *order);
    } else if (ok) {
        PyErr_SetString(PyExc_RuntimeError, "the list changed its size during the shuffle");
        ok = false;
    }
    PyMem_Free(order);
    return none_if(ok);
}

/* Fills the first array with a factor of the second, and returns the residual. */
DEFINE(covariance_factor)
{
    PyObject *factor, *covariance;
    view out, in;
    double residual;
    if (!PyArg_ParseTuple(args, "O!O!", &PyArray_Type, &factor, &PyArray_Type, &covariance) ||
        !view_open(&out, factor, "the factor", true) || !view_open(&in, covariance, "cov", false))
        return NULL;
    gil_scope t;
    gil_scope_begin(&t, sw_tensor_count(&in.tensor) >= LEAST_ELEMENTS_WITHOUT_GIL);
    sw_status status = sw_covariance_factor(&out.tensor, &in.tensor, &residual, &t.error);
    return gil_scope_end(&t, status) ? PyFloat_FromDouble(residual) : NULL;
}

/* The names of an op's parameters, in order. */
DEFINE(op_parameters)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    const sw_op *op = sw_op_find(name);
    if (!op)
        return PyErr_Format(PyExc_ValueError, "there is no op %s", name);
    PyObject *names = PyList_New(0);
    for (int i = 0; names && i < op->param_count; i++)
        append(&names, PyUnicode_FromString(op->params[i].name));
    return names;
}
