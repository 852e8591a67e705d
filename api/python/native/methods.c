/* The type Method: one of NumPy's elementwise samplers as a call of an op.
 *
 * It does the ordinary calls itself. Any other, wrong or merely odd, goes as it came to the Python
 * function `otherwise`, before any numbers have been taken. So only that function words errors. */
#include "api/python/native/calls.h"
#include "api/python/native/tensors.h"

#include <math.h>

/* A call's arguments are sorted into slots: the law's parameters, and then these. */
enum {
    MOST_PARAMETERS = 3,
    SIZE = MOST_PARAMETERS,
    DTYPE,
    OUT,
    ENDPOINT,
    METHOD, /* picks one of NumPy's algorithms, and so means nothing here */
    SLOT_COUNT
};

static const char *const option_names[SLOT_COUNT] = {[SIZE] = "size",
                                                     [DTYPE] = "dtype",
                                                     [OUT] = "out",
                                                     [ENDPOINT] = "endpoint",
                                                     [METHOD] = "method"};

/* Beside the op's own checks, NumPy refuses -0.0 where it wants no negative number, and it has
 * lower limits on some values. */
typedef struct parameter {
    int index; /* among the op's */
    int is_whole, is_unsigned;
    double limit; /* on its magnitude, never reached */
    sw_arg fallback;
} parameter;

typedef struct method {
    PyObject ob_base;
    vectorcallfunc call;
    PyObject *otherwise;
    PyObject *names;       /* a tuple, in the order of the signature */
    int slots[SLOT_COUNT]; /* of each name */
    const sw_op *op;
    bool is_integers;
    sw_arg fixed[SW_MAX_ARGS];
    int parameter_count;
    parameter parameters[MOST_PARAMETERS];
} method;

/* A call on its way to the op. The functions that fill it in are false if it is not ordinary, and
 * may then have raised an exception. */
typedef struct job {
    sw_call call;
    PyObject *slots[SLOT_COUNT];
    PyObject *arrays[MOST_PARAMETERS];
    view inputs[MOST_PARAMETERS], out;
    int array_count;
    PyArray_Descr *scalar_dtype; /* for one value that is to be a NumPy scalar, or NULL */
} job;

static PyObject *calls_name;

/* ---- Reading the arguments ---- */

static bool sort_arguments(const method *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords, PyObject *slots[SLOT_COUNT])
{
    Py_ssize_t name_count = PyTuple_GET_SIZE(self->names);
    if (count > name_count)
        return false;
    for (Py_ssize_t i = 0; i < count; i++)
        slots[self->slots[i]] = args[i];
    for (Py_ssize_t k = 0; keywords && k < PyTuple_GET_SIZE(keywords); k++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, k);
        Py_ssize_t i = 0;
        while (i < name_count && PyTuple_GET_ITEM(self->names, i) != name)
            i++;
        if (i == name_count && (i = PySequence_Index(self->names, name)) < 0)
            return false;
        if (slots[self->slots[i]])
            return false;
        slots[self->slots[i]] = args[count + k];
    }
    return true;
}

static bool is_given(const PyObject *object)
{
    return object && object != Py_None;
}

/* The values are f64, or i64 if the parameter is whole. Either has its sign in the top bit. */
static bool numpy_allows(const parameter *p, const void *values, npy_intp count)
{
    const int64_t *words = values;
    int64_t signs = 0;
    for (npy_intp i = 0; p->is_unsigned && i < count; i++)
        signs |= words[i];
    /* A finite limit is positive, and magnitudes are then in the order of their bits. */
    int64_t limit = (int64_t)(p->is_whole ? fmin(p->limit, 0x1p62) : 0);
    if (!p->is_whole)
        memcpy(&limit, &p->limit, sizeof limit);
    for (npy_intp i = 0; p->limit < INFINITY && i < count; i++)
        signs |= limit - 1 - (words[i] & INT64_MAX);
    return signs >= 0;
}

static bool read_number(const parameter *p, PyObject *object, sw_arg *out)
{
    if (p->is_whole) {
        PyObject *whole = PyNumber_Long(object);
        *out = sw_arg_int(whole ? PyLong_AsLongLong(whole) : -1);
        Py_XDECREF(whole);
    } else {
        *out = sw_arg_real(PyFloat_AsDouble(object));
    }
    bool may_have_failed = p->is_whole ? out->integer == -1 : out->real == -1;
    return !(may_have_failed && PyErr_Occurred()) && numpy_allows(p, &out->integer, 1);
}

static bool read_parameter(job *j, const parameter *p, PyObject *object)
{
    sw_arg *arg = &j->call.args[p->index];
    if (!object) {
        *arg = p->fallback;
        return arg->kind;
    }
    if (PyLong_Check(object) || PyArray_IsScalar(object, Int64) ||
        (!p->is_whole && PyFloat_Check(object)))
        return read_number(p, object, arg);
    PyObject *converted =
        PyArray_FROM_OTF(object, p->is_whole ? NPY_INT64 : NPY_FLOAT64, NPY_ARRAY_IN_ARRAY);
    if (!converted)
        return false;
    PyArrayObject *array = (PyArrayObject *)converted;
    if (!PyArray_NDIM(array)) {
        Py_DECREF(converted);
        return (PyArray_Check(object) || PyNumber_Check(object)) && read_number(p, object, arg);
    }
    view *input = &j->inputs[j->array_count];
    j->arrays[j->array_count++] = converted;
    *arg = sw_arg_tensor(&input->tensor);
    return numpy_allows(p, PyArray_DATA(array), PyArray_SIZE(array)) &&
           view_open(input, converted, "a parameter", false);
}

/* The dtype that was asked for, if it is one of `allowed`. */
static bool read_dtype(job *j, unsigned allowed, sw_dtype *out)
{
    PyArray_Descr *dtype;
    if (!PyArray_DescrConverter(j->slots[DTYPE], &dtype))
        return false;
    bool ok = dtype_read((PyObject *)dtype, out) && allowed & SW_DTYPE_BIT(*out);
    Py_DECREF(dtype);
    return ok;
}

static bool read_law(const method *self, job *j, sw_dtype *dtype)
{
    for (int i = 0; i < self->parameter_count; i++)
        if (!read_parameter(j, &self->parameters[i], j->slots[i]))
            return false;
    *dtype = self->op->dtypes & SW_DTYPE_BIT(SW_F64) ? SW_F64 : SW_I64;
    return !j->slots[DTYPE] || read_dtype(j, SW_DTYPE_BIT(SW_F32) | SW_DTYPE_BIT(SW_F64), dtype);
}

/* An integer from -2^63 to 2^64. */
static bool read_bound(PyObject *object, __int128_t *out)
{
    int overflow = -1;
    if (PyLong_Check(object) || PyArray_IsScalar(object, Integer))
        *out = PyLong_AsLongLongAndOverflow(object, &overflow);
    if (overflow <= 0 || !PyLong_Check(object))
        return !overflow;
    PyObject *one = PyLong_FromLong(1), *less = one ? PyNumber_Subtract(object, one) : NULL;
    *out = less ? (__int128_t)PyLong_AsUnsignedLongLong(less) + 1 : 0;
    Py_XDECREF(one);
    Py_XDECREF(less);
    return !PyErr_Occurred();
}

static sw_arg arg_of_bound(__int128_t bound)
{
    if (bound > UINT64_MAX)
        return sw_arg_real(bound - 1 == UINT64_MAX ? 0x1p64 : INFINITY);
    return bound < 0 ? sw_arg_int((int64_t)bound) : sw_arg_uint((uint64_t)bound);
}

/* `integers`, with bounds that are single integers. */
static bool read_integers(job *j, sw_dtype *dtype)
{
    PyObject *first = j->slots[0], *second = j->slots[1], *endpoint = j->slots[ENDPOINT];
    __int128_t low = 0, high = 0;
    if (!first || !read_bound(is_given(second) ? second : first, &high) ||
        (is_given(second) && !read_bound(first, &low)) || (endpoint && !PyBool_Check(endpoint)))
        return false;
    high += endpoint == Py_True;
    j->call.args[0] = arg_of_bound(low);
    j->call.args[1] = arg_of_bound(high);
    *dtype = SW_I64;
    PyObject *named = j->slots[DTYPE];
    if (named && (!read_dtype(j, SW_INTEGER_DTYPES | SW_DTYPE_BIT(SW_BOOL), dtype) ||
                  (*dtype == SW_BOOL && high > 2)))
        return false;
    if (!named)
        j->scalar_dtype = PyArray_DescrFromType(NPY_INT64);
    return !named || named == (PyObject *)&PyLong_Type || named == (PyObject *)&PyBool_Type ||
           PyArray_DescrConverter(named, &j->scalar_dtype);
}

/* ---- The result ---- */

static bool read_size(PyObject *size, sw_tensor *out)
{
    if (PyLong_CheckExact(size)) {
        out->ndim = 1;
        return (out->shape[0] = PyLong_AsLongLong(size)) >= 0;
    }
    PyArray_Dims dims = {NULL, 0};
    bool ok = PyArray_IntpConverter(size, &dims) && dims.len <= SW_MAX_DIMS;
    for (out->ndim = 0; ok && out->ndim < dims.len; out->ndim++)
        ok = (out->shape[out->ndim] = dims.ptr[out->ndim]) >= 0;
    PyDimMem_FREE(dims.ptr);
    return ok;
}

static bool numpy_fills(const job *j, PyArrayObject *out)
{
    return PyArray_ISCARRAY(out) || (!j->array_count && PyArray_ISFARRAY(out));
}

/* The caller's array or a new one, with `j->out` open on it. NULL if the call is not ordinary. */
static PyObject *open_output(job *j, sw_dtype dtype)
{
    sw_tensor wanted;
    wanted.data = NULL;
    wanted.device = (sw_device){SW_CPU, 0};
    wanted.dtype = dtype;
    wanted.ndim = -1;
    PyObject *size = j->slots[SIZE], *out = j->slots[OUT];
    if (is_given(size) && !read_size(size, &wanted))
        return NULL;
    if (is_given(out))
        out = PyArray_Check(out) && numpy_fills(j, (PyArrayObject *)out) ? Py_NewRef(out) : NULL;
    else
        out = is_given(size) || !sw_call_infer(&j->call, &wanted, NULL) ? array_new(&wanted, NULL)
                                                                        : NULL;
    const sw_tensor *t = &j->out.tensor;
    if (out &&
        !(view_open(&j->out, out, "out", true) && t->dtype == dtype &&
          PyArray_SIZE((PyArrayObject *)out) > 0 &&
          (wanted.ndim < 0 || (wanted.ndim == t->ndim &&
                               !memcmp(wanted.shape, t->shape, t->ndim * sizeof *t->shape)))))
        Py_CLEAR(out);
    return out;
}

typedef union single {
    double f64;
    float f32;
    int64_t i64;
    uint8_t u8;
} single;

static PyObject *single_to_python(const job *j, single *value)
{
    if (j->scalar_dtype)
        return PyArray_Scalar(value, j->scalar_dtype, NULL);
    if (j->out.tensor.dtype == SW_U8)
        return PyBool_FromLong(value->u8);
    if (j->out.tensor.dtype == SW_I64)
        return PyLong_FromLongLong(value->i64);
    return PyFloat_FromDouble(j->out.tensor.dtype == SW_F64 ? value->f64 : value->f32);
}

static calls_outcome run(const method *self, PyObject *calls, job *j, PyObject **result)
{
    sw_dtype dtype;
    if (!(self->is_integers ? read_integers(j, &dtype) : read_law(self, j, &dtype)))
        return CALLS_REFUSED;
    single value = {0};
    bool is_single = !j->array_count && !is_given(j->slots[SIZE]) && !is_given(j->slots[OUT]);
    if (is_single) {
        sw_tensor *t = &j->out.tensor;
        t->data = &value;
        t->device = (sw_device){SW_CPU, 0};
        t->dtype = dtype;
        t->ndim = 1;
        t->shape[0] = t->strides[0] = 1;
    } else if (!(*result = open_output(j, dtype))) {
        return CALLS_REFUSED;
    }
    if (dtype == SW_BOOL) /* which randint does not give */
        j->out.tensor.dtype = SW_U8;
    sw_error error;
    calls_outcome outcome = calls_run(calls, &j->call, &error);
    if (outcome != CALLS_DONE)
        Py_CLEAR(*result);
    else if (is_single)
        *result = single_to_python(j, &value);
    j->out.tensor.data = NULL;
    return outcome;
}

static PyObject *method_call(PyObject *object, PyObject *const *args, size_t flagged_count,
                             PyObject *keywords)
{
    const method *self = (method *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    PyObject *calls = count ? PyObject_GetAttr(args[0], calls_name) : NULL, *result = NULL;
    job j;
    j.call = (sw_call){.op = self->op, .out = &j.out.tensor};
    memcpy(j.call.args, self->fixed, sizeof self->fixed);
    memset(j.slots, 0, sizeof j.slots);
    j.array_count = 0;
    j.scalar_dtype = NULL;
    calls_outcome outcome = CALLS_REFUSED;
    if (calls && Py_IS_TYPE(calls, &calls_type) &&
        sort_arguments(self, args + 1, count - 1, keywords, j.slots))
        outcome = run(self, calls, &j, &result);
    while (j.array_count)
        Py_DECREF(j.arrays[--j.array_count]);
    Py_XDECREF(j.scalar_dtype);
    Py_XDECREF(calls);
    if (outcome != CALLS_REFUSED || (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception)))
        return result;
    PyErr_Clear();
    return PyObject_Vectorcall(self->otherwise, args, flagged_count, keywords);
}

/* ---- The type ---- */

static int index_in(const sw_op *op, const char *name)
{
    int index = sw_op_param_index(op, name);
    if (index < 0)
        PyErr_Format(PyExc_ValueError, "%s has no parameter %s", op->name, name);
    return index;
}

/* From the tuple (the op's name for it, default or None, is_whole, is_unsigned, limit). */
static bool parameter_read(const sw_op *op, PyObject *row, parameter *p)
{
    const char *name;
    PyObject *fallback;
    if (!is_tuple(row, "a parameter") ||
        !PyArg_ParseTuple(row, "sOppd", &name, &fallback, &p->is_whole, &p->is_unsigned, &p->limit))
        return false;
    return (p->index = index_in(op, name)) >= 0 &&
           (fallback == Py_None || read_number(p, fallback, &p->fallback));
}

static bool method_read(method *self, PyObject *parameters, PyObject *fixed)
{
    self->parameter_count = (int)PyTuple_GET_SIZE(parameters);
    for (int i = 0; i < PyTuple_GET_SIZE(self->names); i++) {
        PyObject *name = PyTuple_GET_ITEM(self->names, i);
        self->slots[i] = i;
        for (int slot = SIZE; slot < SLOT_COUNT; slot++)
            if (!PyUnicode_CompareWithASCIIString(name, option_names[slot]))
                self->slots[i] = slot;
        self->is_integers |= self->slots[i] == ENDPOINT;
    }
    for (int i = 0; i < self->parameter_count; i++)
        if (!parameter_read(self->op, PyTuple_GET_ITEM(parameters, i), &self->parameters[i]))
            return false;
    PyObject *key, *value;
    for (Py_ssize_t at = 0; PyDict_Next(fixed, &at, &key, &value);) {
        const char *name = PyUnicode_AsUTF8(key);
        int index = name ? index_in(self->op, name) : -1;
        if (index < 0 || !integer_read(value, &self->fixed[index]))
            return false;
    }
    return true;
}

/* Method(op, names, parameters, fixed, otherwise) */
static PyObject *method_construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    const char *op_name;
    PyObject *names, *parameters, *fixed, *otherwise;
    if (!PyArg_ParseTuple(args, "sO!O!O!O", &op_name, &PyTuple_Type, &names, &PyTuple_Type,
                          &parameters, &PyDict_Type, &fixed, &otherwise))
        return NULL;
    const sw_op *op = sw_op_find(op_name);
    if (!op || PyTuple_GET_SIZE(names) > SLOT_COUNT ||
        PyTuple_GET_SIZE(parameters) > MOST_PARAMETERS)
        return PyErr_Format(PyExc_ValueError, "no such op, or too many parameters: %s", op_name);
    method *self = (method *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->call = method_call;
    self->op = op;
    self->names = Py_NewRef(names);
    self->otherwise = Py_NewRef(otherwise);
    if (!method_read(self, parameters, fixed))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static void method_dealloc(PyObject *object)
{
    Py_DECREF(((method *)object)->names);
    Py_DECREF(((method *)object)->otherwise);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *method_bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type))
{
    return is_given(instance) ? PyMethod_New(self, instance) : Py_NewRef(self);
}

/* To help(), inspect and pickle, it is the function that it stands in for. */
static PyObject *method_borrow(PyObject *self, void *name)
{
    return PyObject_GetAttrString(((method *)self)->otherwise, name);
}

#define BORROWED(attribute)                                               \
    {                                                                     \
        .name = (attribute), .get = method_borrow, .closure = (attribute) \
    }

static PyTypeObject method_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Method",
    .tp_basicsize = sizeof(method),
    .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(method, call),
    .tp_call = PyVectorcall_Call,
    .tp_new = method_construct,
    .tp_dealloc = method_dealloc,
    .tp_descr_get = method_bind,
    .tp_getset = (PyGetSetDef[]){BORROWED("__name__"),
                                 BORROWED("__qualname__"),
                                 BORROWED("__doc__"),
                                 BORROWED("__signature__"),
                                 {0}},
};

bool methods_init(PyObject *module)
{
    return (calls_name = PyUnicode_InternFromString("_calls")) &&
           !PyModule_AddType(module, &method_type);
}
