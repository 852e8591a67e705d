/* What the files of the extension seedwell._native share. It moves values between Python and the
 * library, and the classes of the package give it a friendly face. */
#ifndef SW_API_PYTHON_NATIVE_NATIVE_H
#define SW_API_PYTHON_NATIVE_NATIVE_H

#define PY_SSIZE_T_CLEAN
#include <Python.h>

#define NPY_NO_DEPRECATED_API NPY_1_7_API_VERSION
#define PY_ARRAY_UNIQUE_SYMBOL seedwell_numpy
#ifndef IMPORTS_NUMPY
#define NO_IMPORT_ARRAY
#endif
#include <numpy/arrayobject.h>

#include <seedwell/client.h>
#include <seedwell/observers.h>
#include <seedwell/op.h>
#include <seedwell/plan.h>

extern PyTypeObject source_type, draw_type, engine_type, cursor_type, stream_type;

/* The most threads that a kernel uses unless its call says otherwise. */
extern int default_threads;

/* A smaller call ends within microseconds, and winning the GIL back can take milliseconds. */
enum {
    LEAST_ELEMENTS_WITHOUT_GIL = 4096
};

/* Each prepares its file, adds any constants to the module, and is false after an exception. */
bool backward_init(PyObject *module);
bool calls_init(PyObject *module);
bool methods_init(PyObject *module);
bool observers_init(PyObject *module);
bool ops_init(PyObject *module);
bool sites_init(PyObject *module);
bool tensors_init(PyObject *module);

typedef struct module_function {
    PyMethodDef rows[2]; /* a method table, with its closing row */
    struct module_function *next;
} module_function;

extern module_function *module_functions;

/* Starts the body of a function of the module, which takes the tuple `args`. */
#define DEFINE(name)                                                                   \
    static PyObject *py_##name(PyObject *, PyObject *);                                \
    __attribute__((constructor)) static void add_##name(void)                          \
    {                                                                                  \
        static module_function f = {.rows = {{#name, py_##name, METH_VARARGS, NULL}}}; \
        f.next = module_functions;                                                     \
        module_functions = &f;                                                         \
    }                                                                                  \
    static PyObject *py_##name(PyObject *Py_UNUSED(module), PyObject *args)

/* Calls a function in one of the package's Python modules, with arguments as for Py_BuildValue. */
PyObject *package_call(const char *module, const char *function, const char *format, ...);

/* ---- Errors. Each raises the exception that seedwell.errors has for the status. ---- */

void raise_status(sw_status status, const char *format, ...);

static inline bool succeeded(sw_status status, const sw_error *error)
{
    if (status)
        raise_status(status, "%s", error->message);
    return !status;
}

/* ---- Converters for PyArg_ParseTuple's "O&" ---- */

/* Raises TypeError unless it is a tuple, which PyArg_ParseTuple takes for granted. */
bool is_tuple(PyObject *object, const char *meaning);

int to_u64(PyObject *object, void *out);
int to_u32(PyObject *object, void *out);

typedef struct maybe_u64 {
    const uint64_t *given; /* NULL for None, or else it points at `value` */
    uint64_t value;
} maybe_u64;

int to_maybe_u64(PyObject *object, void *out);

/* From the bytes of a path, or None for NULL. */
int to_path(PyObject *object, void *out);

/* From the tuple (key, reuse, state_index), each of which may be None. */
typedef struct request {
    sw_request fields;
    uint32_t state_index;
} request;

int to_request(PyObject *object, void *out);
int to_client(PyObject *object, void *out);
int to_optional_client(PyObject *object, void *out);
int to_engine(PyObject *object, void *out);
int to_plan(PyObject *object, void *out);
int to_bundle(PyObject *object, void *out);

/* Takes the plan over. */
PyObject *plan_to_python(sw_plan *plan);

/* From a tuple, each of whose items `convert` reads. Once all arguments have been read, the caller
 * must call items_free. */
typedef struct item_list {
    size_t item_bytes;
    int (*convert)(PyObject *object, void *out);
    void *each;
    size_t count;
} item_list;

#define ITEMS_OF(type, converter)                          \
    {                                                      \
        .item_bytes = sizeof(type), .convert = (converter) \
    }

int to_items(PyObject *object, void *out);

static inline void items_free(item_list *list)
{
    PyMem_Free(list->each);
}

/* From a Python or NumPy integer, exactly. */
bool integer_read(PyObject *object, sw_arg *out);

/* ---- Results ---- */

static inline PyObject *none_if(bool has_succeeded)
{
    return has_succeeded ? Py_NewRef(Py_None) : NULL;
}

/* A string from text that the library allocated, which this frees. NULL gives NULL. */
PyObject *text_take(char *text);

/* The pair (words, position) that to_engine reads. */
PyObject *engine_to_python(const sw_engine *engine);

/* The fields of a seedwell.Item that one seed has. */
PyObject *item_to_python(const sw_item *item);

/* A number, or None for an argument that is absent or a tensor. */
PyObject *arg_to_python(sw_arg arg);

/* ---- Calls into the library ---- */

/* Makes a Stream this process's to draw from. Raises ReuseError if another copy has it. */
bool stream_claim(PyObject *stream);

/* The `show` of a meter that lets Ctrl-C end long work. */
sw_status hear_signals(void *user, uint64_t done, uint64_t total, sw_error *error);

/* Shows observers the caller's line during one call, and may let other threads run. */
typedef struct gil_scope {
    sw_error error;
    PyThreadState *thread;
    PyCodeObject *code; /* owns the site's file name */
    sw_site site;
    const sw_site *outer_site;
} gil_scope;

void gil_scope_begin(gil_scope *t, bool releases_gil);
/* False if it has raised the GIL scope's error. */
bool gil_scope_end(gil_scope *t, sw_status status);

/* Each calls `function` with these arguments and then an sw_error, and is false if it has raised
 * that error. WITHOUT_GIL makes the call in a GIL scope. */
#define WITH_GIL(function, ...)                                     \
    __extension__({                                                 \
        sw_error call_error;                                        \
        succeeded(function(__VA_ARGS__, &call_error), &call_error); \
    })
#define WITHOUT_GIL(function, ...)                                            \
    __extension__({                                                           \
        gil_scope call_scope;                                                 \
        gil_scope_begin(&call_scope, true);                                   \
        gil_scope_end(&call_scope, function(__VA_ARGS__, &call_scope.error)); \
    })

/* Takes over `element`. After a failure, `*list` is NULL. */
static inline void append(PyObject **list, PyObject *element)
{
    if (!element || PyList_Append(*list, element) < 0)
        Py_CLEAR(*list);
    Py_XDECREF(element);
}

static inline int to_text(PyObject *object, void *out)
{
    return PyArg_Parse(object, "s", out);
}

#endif
