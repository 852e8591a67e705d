/* Noticing PyTorch's backward passes, in which activation checkpointing runs a block again. */
#include "api/python/native/sources.h"

/* From seedwell._pytorch: a function, and what it answers outside a backward pass. */
static PyObject *ask;
static long answer_outside;

static PyObject *torch_name;
static Py_ssize_t modules_seen; /* so that a program without PyTorch pays for no look-up */

DEFINE(watch_backward)
{
    PyObject *function;
    if (!PyArg_ParseTuple(args, "Ol", &function, &answer_outside))
        return NULL;
    Py_XSETREF(ask, Py_NewRef(function));
    Py_RETURN_NONE;
}

int backward_is_running(void)
{
    if (!ask)
        return 0;
    PyObject *answer = PyObject_CallNoArgs(ask);
    long number = answer ? PyLong_AsLong(answer) : -1;
    Py_XDECREF(answer);
    return PyErr_Occurred() ? -1 : number != answer_outside;
}

int backward_look_afresh(void)
{
    if (ask)
        return backward_is_running();
    PyObject *modules = PyImport_GetModuleDict();
    if (PyDict_GET_SIZE(modules) == modules_seen)
        return 0;
    modules_seen = PyDict_GET_SIZE(modules);
    PyObject *torch = PyDict_GetItem(modules, torch_name);
    if (torch && PyModule_Check(torch)) {
        PyObject *watcher = PyImport_ImportModule("seedwell._pytorch");
        if (!watcher)
            return -1;
        Py_DECREF(watcher);
    }
    return backward_is_running();
}

bool backward_lets_move(bool *is_set_back, const char *what)
{
    int is_running = backward_look_afresh();
    if (is_running <= 0 || *is_set_back) {
        *is_set_back &= is_running > 0;
        return is_running >= 0;
    }
    PyObject *answer = package_call("seedwell._pytorch", "is_recomputing", "()");
    bool may_move = answer == Py_False;
    if (answer == Py_True)
        raise_status(SW_CONFLICT,
                     "a recomputed block would get other numbers from this %s than it had: draw "
                     "outside the block, or from at(step) or child(step) inside it",
                     what);
    Py_XDECREF(answer);
    return may_move;
}

bool backward_init(PyObject *Py_UNUSED(module))
{
    return (torch_name = PyUnicode_InternFromString("torch")) != NULL;
}
