/* The loops that seedwell.random needs beside the ops. Arrays are NumPy's. */
#include "api/python/native/tensors.h"

static bool is_plain(PyArrayObject *array, int type)
{
    if (PyArray_TYPE(array) == type && PyArray_ISCARRAY(array) && PyArray_NDIM(array))
        return true;
    PyErr_SetString(PyExc_TypeError, "expected a contiguous array of another dtype");
    return false;
}

/* Makes each row's last value what the others leave of 1, as NumPy's multinomial does. False if
 * NumPy would refuse a row. The sum is compensated, and in a fixed order. */
DEFINE(complete_probabilities)
{
    PyArrayObject *array;
    if (!PyArg_ParseTuple(args, "O!", &PyArray_Type, &array) || !is_plain(array, NPY_FLOAT64))
        return NULL;
    npy_intp length = PyArray_DIM(array, PyArray_NDIM(array) - 1);
    double *row = PyArray_DATA(array), *end = row + PyArray_SIZE(array);
    for (; row < end; row += length) {
        double sum = 0, lost = 0;
        for (npy_intp k = 0; k < length; k++) {
            if (!(row[k] >= 0 && row[k] <= 1))
                Py_RETURN_FALSE;
            double term = (k < length - 1 ? row[k] : 0) - lost, total = sum + term;
            lost = total - sum - term;
            sum = total;
        }
        if (sum > 1 + 1e-12)
            Py_RETURN_FALSE;
        row[length - 1] = sum < 1 ? 1 - sum : 0;
    }
    Py_RETURN_TRUE;
}

/* items[:] = [items[i] for i in order], where `order` is a permutation. It overwrites `order`. */
DEFINE(reorder_list)
{
    PyObject *list;
    PyArrayObject *array;
    if (!PyArg_ParseTuple(args, "O!O!", &PyList_Type, &list, &PyArray_Type, &array) ||
        !is_plain(array, NPY_INTP))
        return NULL;
    npy_intp *order = PyArray_DATA(array), count = PyArray_SIZE(array);
    if (count != PyList_GET_SIZE(list))
        return PyErr_Format(PyExc_ValueError, "the list changed its size during the shuffle");
    PyObject **items = PySequence_Fast_ITEMS(list);
    for (npy_intp i = 0; i < count; i++)
        memcpy(&order[i], &items[order[i]], sizeof *order);
    memcpy(items, order, count * sizeof *order);
    Py_RETURN_NONE;
}

/* The names of an op's parameters, in order. */
DEFINE(op_parameters)
{
    const char *name;
    if (!PyArg_ParseTuple(args, "s", &name))
        return NULL;
    const sw_op *op = sw_op_find(name);
    PyObject *names = op ? PyTuple_New(op->param_count)
                         : PyErr_Format(PyExc_ValueError, "there is no op %s", name);
    for (int i = 0; names && i < op->param_count; i++) {
        PyObject *text = PyUnicode_FromString(op->params[i].name);
        PyTuple_SET_ITEM(names, i, text);
        if (!text)
            Py_CLEAR(names);
    }
    return names;
}
