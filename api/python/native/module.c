/* The module itself, its errors and the conversions of plain values. */
#define IMPORTS_NUMPY
#include "api/python/native/native.h"

module_function *module_functions;

PyObject *package_call(const char *module, const char *function, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *args = Py_VaBuildValue(format, values);
    va_end(values);
    PyObject *home = args ? PyImport_ImportModule(module) : NULL;
    PyObject *name = home ? PyUnicode_InternFromString(function) : NULL;
    PyObject *callable = name ? PyObject_GetAttr(home, name) : NULL;
    PyObject *result = callable ? PyObject_CallObject(callable, args) : NULL;
    Py_XDECREF(callable);
    Py_XDECREF(name);
    Py_XDECREF(home);
    Py_XDECREF(args);
    return result;
}

void raise_status(sw_status status, const char *format, ...)
{
    va_list values;
    va_start(values, format);
    PyObject *message = PyUnicode_FromFormatV(format, values);
    va_end(values);
    PyObject *error =
        package_call("seedwell.errors", "of_status", "(sN)", sw_status_name(status), message);
    if (error)
        PyErr_SetObject((PyObject *)Py_TYPE(error), error);
    Py_XDECREF(error);
}

static int to_natural(PyObject *object, int bits, uint64_t *out)
{
    PyObject *integer = PyNumber_Index(object);
    if (!integer)
        return 0;
    *out = PyLong_AsUnsignedLongLong(integer);
    Py_DECREF(integer);
    if (!PyErr_Occurred() && *out <= UINT64_MAX >> (64 - bits))
        return 1;
    PyErr_Clear();
    raise_status(SW_INVALID, "%R is outside 0 to 2**%d - 1", object, bits);
    return 0;
}

int to_u64(PyObject *object, void *out)
{
    return to_natural(object, 64, out);
}

int to_u32(PyObject *object, void *out)
{
    uint64_t value;
    if (!to_natural(object, 32, &value))
        return 0;
    *(uint32_t *)out = (uint32_t)value;
    return 1;
}

int to_maybe_u64(PyObject *object, void *out)
{
    maybe_u64 *maybe = out;
    maybe->given = object == Py_None ? NULL : &maybe->value;
    return !maybe->given || to_u64(object, &maybe->value);
}

int to_path(PyObject *object, void *out)
{
    *(const char **)out = NULL;
    return object == Py_None || PyArg_Parse(object, "y", out);
}

bool is_tuple(PyObject *object, const char *meaning)
{
    if (!PyTuple_Check(object))
        PyErr_Format(PyExc_TypeError, "expected %s, not %s", meaning, Py_TYPE(object)->tp_name);
    return PyTuple_Check(object);
}

int to_engine(PyObject *object, void *out)
{
    sw_engine *engine = out;
    PyObject *words;
    if (!is_tuple(object, "an engine's state, the pair (words, position)") ||
        !PyArg_ParseTuple(object, "O!O&", &PyTuple_Type, &words, to_u32, &engine->position))
        return 0;
    bool is_whole = PyTuple_GET_SIZE(words) == SW_ENGINE_WORDS;
    for (int i = 0; is_whole && i < SW_ENGINE_WORDS; i++)
        if (!to_u64(PyTuple_GET_ITEM(words, i), &engine->words[i]))
            return 0;
    if (is_whole && sw_engine_is_valid(engine))
        return 1;
    raise_status(SW_INVALID, "an engine has 312 words, not all zero, and a position up to 312");
    return 0;
}

int to_items(PyObject *object, void *out)
{
    item_list *list = out;
    Py_ssize_t count = object ? PyTuple_Size(object) : -1; /* NULL: a later argument was refused */
    bool ok =
        count >= 0 && ((list->each = PyMem_Calloc(count, list->item_bytes)) || PyErr_NoMemory());
    for (list->count = 0; ok && list->count < (size_t)count; list->count++)
        ok = list->convert(PyTuple_GET_ITEM(object, list->count),
                           (char *)list->each + list->count * list->item_bytes);
    if (!ok)
        items_free(list);
    return ok ? Py_CLEANUP_SUPPORTED : 0;
}

sw_status hear_signals(void *Py_UNUSED(user), uint64_t Py_UNUSED(done), uint64_t Py_UNUSED(total),
                       sw_error *Py_UNUSED(error))
{
    PyGILState_STATE gil = PyGILState_Ensure();
    bool is_interrupted = PyErr_Occurred() || PyErr_CheckSignals();
    PyGILState_Release(gil);
    return is_interrupted ? SW_UNAVAILABLE : SW_OK;
}

PyObject *text_take(char *text)
{
    PyObject *string =
        text ? PyUnicode_DecodeUTF8(text, (Py_ssize_t)strlen(text), "surrogateescape") : NULL;
    free(text);
    return string;
}

PyObject *engine_to_python(const sw_engine *engine)
{
    PyObject *words = PyTuple_New(SW_ENGINE_WORDS);
    for (int i = 0; words && i < SW_ENGINE_WORDS; i++) {
        PyObject *word = PyLong_FromUnsignedLongLong(engine->words[i]);
        PyTuple_SET_ITEM(words, i, word);
        if (!word)
            Py_CLEAR(words);
    }
    return Py_BuildValue("NI", words, engine->position);
}

PyObject *arg_to_python(sw_arg arg)
{
    switch (arg.kind) {
    case SW_ARG_REAL:
        return PyFloat_FromDouble(arg.real);
    case SW_ARG_INT:
        return PyLong_FromLongLong(arg.integer);
    case SW_ARG_UINT:
        return PyLong_FromUnsignedLongLong(arg.natural);
    default:
        Py_RETURN_NONE;
    }
}

PyMODINIT_FUNC PyInit__native(void);

PyMODINIT_FUNC PyInit__native(void)
{
    static PyModuleDef definition = {PyModuleDef_HEAD_INIT, .m_name = "seedwell._native",
                                     .m_size = -1};
    static bool (*const parts[])(PyObject *) = {backward_init, observers_init, sites_init,
                                                tensors_init,  ops_init,       calls_init,
                                                methods_init};
    static PyTypeObject *const types[] = {&source_type, &draw_type, &engine_type, &cursor_type,
                                          &stream_type};
    import_array();
    PyObject *module = PyModule_Create(&definition);
    if (module && (PyModule_AddStringConstant(module, "VERSION", SW_VERSION) ||
                   PyModule_AddIntConstant(module, "DRAW_COST", SW_DRAW_COST)))
        Py_CLEAR(module);
    for (module_function *f = module_functions; module && f; f = f->next)
        if (PyModule_AddFunctions(module, f->rows))
            Py_CLEAR(module);
    for (size_t i = 0; module && i < Py_ARRAY_LENGTH(types); i++)
        if (PyModule_AddType(module, types[i]))
            Py_CLEAR(module);
    for (size_t i = 0; module && i < Py_ARRAY_LENGTH(parts); i++)
        if (!parts[i](module))
            Py_CLEAR(module);
    return module;
}
