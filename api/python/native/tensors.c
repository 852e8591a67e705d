#include "api/python/native/tensors.h"

#include "api/python/native/huge_pages.h"

#define LARGEST_STORAGE_BYTES (UINT64_C(1) << 44)

/* ---- Dtypes and shapes ---- */

static const int numpy_types[SW_DTYPE_COUNT] = {[SW_NO_DTYPE] = NPY_NOTYPE,
                                                [SW_BOOL] = NPY_BOOL,
                                                [SW_U8] = NPY_UINT8,
                                                [SW_I8] = NPY_INT8,
                                                [SW_U16] = NPY_UINT16,
                                                [SW_I16] = NPY_INT16,
                                                [SW_U32] = NPY_UINT32,
                                                [SW_I32] = NPY_INT32,
                                                [SW_U64] = NPY_UINT64,
                                                [SW_I64] = NPY_INT64,
                                                [SW_F16] = NPY_HALF,
                                                [SW_BF16] = NPY_NOTYPE,
                                                [SW_F32] = NPY_FLOAT32,
                                                [SW_F64] = NPY_FLOAT64,
                                                [SW_COMPLEX64] = NPY_COMPLEX64,
                                                [SW_COMPLEX128] = NPY_COMPLEX128};

static sw_dtype dtypes_by_numpy_type[NPY_HALF + 1];
static PyObject *known_dtypes; /* from what callers have passed as a dtype to its number */

bool dtype_read(PyObject *object, sw_dtype *out)
{
    PyObject *known = PyDict_GetItemWithError(known_dtypes, object);
    if (known) {
        *out = (sw_dtype)PyLong_AsLong(known);
        return true;
    }
    if (PyErr_Occurred())
        return false;
    PyObject *name = package_call("seedwell._arrays", "dtype_name", "(O)", object);
    const char *text = name ? PyUnicode_AsUTF8(name) : NULL;
    if (text && WITH_GIL(sw_dtype_parse, text, out))
        known = PyLong_FromLong(*out);
    bool ok = known && !PyDict_SetItem(known_dtypes, object, known);
    Py_XDECREF(known);
    Py_XDECREF(name);
    return ok;
}

static bool length_read(PyObject *object, const char *name, int64_t *out)
{
    *out = PyNumber_AsSsize_t(object, NULL);
    if (*out < 0 && !PyErr_Occurred())
        raise_status(SW_INVALID, "%s holds the negative number %R", name, object);
    return *out >= 0;
}

bool shape_read(PyObject *object, const char *name, int *ndim, int64_t lengths[SW_MAX_DIMS])
{
    if (!PyTuple_Check(object) && !PyList_Check(object)) {
        *ndim = 1;
        if (PyLong_Check(object) || PyArray_IsScalar(object, Integer))
            return length_read(object, name, lengths);
        PyErr_Format(PyExc_TypeError,
                     "%s is an integer or a tuple of them, not %s (to fill an array, pass out=)",
                     name, Py_TYPE(object)->tp_name);
        return false;
    }
    PyObject *tuple = PyTuple_Check(object) ? Py_NewRef(object) : PyList_AsTuple(object);
    bool ok = tuple && PyTuple_GET_SIZE(tuple) <= SW_MAX_DIMS;
    if (tuple && !ok)
        raise_status(SW_INVALID, "%s has more than %d axes", name, SW_MAX_DIMS);
    for (*ndim = 0; ok && *ndim < PyTuple_GET_SIZE(tuple); ++*ndim)
        ok = length_read(PyTuple_GET_ITEM(tuple, *ndim), name, &lengths[*ndim]);
    Py_XDECREF(tuple);
    return ok;
}

PyObject *shape_to_python(int ndim, const int64_t *lengths)
{
    return PyArray_IntTupleFromIntp(ndim, lengths);
}

/* ---- NumPy ---- */

static bool refuse(const char *name, const char *fault)
{
    raise_status(SW_INVALID, "%s %s", name, fault);
    return false;
}

static bool view_array(view *v, PyArrayObject *array, const char *name, bool is_written)
{
    sw_tensor *t = &v->tensor;
    int type = PyArray_TYPE(array);
    t->dtype = type <= NPY_HALF ? dtypes_by_numpy_type[type] : SW_NO_DTYPE;
    if ((!t->dtype || !PyArray_ISNOTSWAPPED(array)) &&
        !dtype_read((PyObject *)PyArray_DESCR(array), &t->dtype))
        return false;
    if (is_written && !PyArray_ISWRITEABLE(array))
        return refuse(name, "is read-only");
    if (PyArray_NDIM(array) > SW_MAX_DIMS)
        return refuse(name, "has more than 8 axes");

    t->data = PyArray_DATA(array);
    t->device = (sw_device){SW_CPU, 0};
    t->ndim = PyArray_NDIM(array);
    int shift = __builtin_ctzl(sw_dtype_size(t->dtype));
    for (int axis = 0; axis < t->ndim; axis++) {
        npy_intp stride_bytes = PyArray_STRIDE(array, axis);
        t->shape[axis] = PyArray_DIM(array, axis);
        t->strides[axis] = stride_bytes >> shift;
        if (stride_bytes & ((1 << shift) - 1) && t->shape[axis] > 1)
            return refuse(name, "has a stride that is not a whole number of elements");
    }
    return true;
}

static PyArray_Descr *numpy_dtype(sw_dtype dtype)
{
    return dtype == SW_BF16 ? (PyArray_Descr *)package_call("seedwell._arrays", "bfloat16", "()")
                            : PyArray_DescrFromType(numpy_types[dtype]);
}

static PyObject *numpy_array(const sw_tensor *t, const npy_intp *strides_bytes, void *data)
{
    PyArray_Descr *dtype = numpy_dtype(t->dtype);
    return dtype ? PyArray_NewFromDescr(&PyArray_Type, dtype, t->ndim, t->shape, strides_bytes,
                                        data, 0, NULL)
                 : NULL;
}

PyObject *array_copy(const sw_tensor *tensor)
{
    npy_intp strides_bytes[SW_MAX_DIMS];
    for (int axis = 0; axis < tensor->ndim; axis++)
        strides_bytes[axis] = tensor->strides[axis] * (npy_intp)sw_dtype_size(tensor->dtype);
    PyObject *alias = numpy_array(tensor, tensor->data ? strides_bytes : NULL, tensor->data);
    PyObject *copy = alias ? PyArray_NewCopy((PyArrayObject *)alias, NPY_CORDER) : NULL;
    Py_XDECREF(alias);
    return copy;
}

/* ---- Types with DLPack's exchange functions, such as PyTorch's and Paddle's ---- */

/* The fields after `exchange` are those of seedwell._arrays.Framework. */
typedef struct framework {
    const dl_exchange *exchange;
    PyObject *gradient_getter, *gradient_value, *check_lazy, *note_write;
    PyObject *storage_offset, *check_memory, *allocate;
} framework;

static PyObject *frameworks; /* from a type to None, or to the bytes of its framework */

static PyObject *framework_new(PyTypeObject *type)
{
    PyObject *found = package_call("seedwell._arrays", "framework_of", "(O)", type), *table;
    if (!found || found == Py_None)
        return found;
    framework f;
    if (!PyArg_ParseTuple(found, "OOOOOOOO", &table, &f.gradient_getter, &f.gradient_value,
                          &f.check_lazy, &f.note_write, &f.storage_offset, &f.check_memory,
                          &f.allocate) ||
        !(f.exchange = PyCapsule_GetPointer(table, "dlpack_exchange_api"))) {
        Py_DECREF(found);
        return NULL;
    }
    while (f.exchange && f.exchange->major != DL_MAJOR_VERSION)
        f.exchange = f.exchange->older;
    /* `found` is kept for good, as is the type. */
    return f.exchange ? PyBytes_FromStringAndSize((const char *)&f, sizeof f) : Py_NewRef(Py_None);
}

static bool framework_find(PyTypeObject *type, const framework **out)
{
    PyObject *known = PyDict_GetItemWithError(frameworks, (PyObject *)type);
    if (!known && !PyErr_Occurred()) {
        PyObject *made = framework_new(type);
        known = made ? PyDict_SetDefault(frameworks, (PyObject *)type, made) : NULL;
        Py_XDECREF(made);
    }
    *out = known && known != Py_None ? (const framework *)PyBytes_AS_STRING(known) : NULL;
    return known;
}

static bool call_for_effect(PyObject *callable, PyObject *argument)
{
    PyObject *result = PyObject_CallOneArg(callable, argument);
    Py_XDECREF(result);
    return result;
}

static bool view_dl_tensor(view *v, const void *tensor)
{
    return WITH_GIL(sw_tensor_from_dlpack, tensor, &v->tensor);
}

static bool view_managed(view *v, const dl_managed *managed, const char *name, bool is_written)
{
    if (managed->major != DL_MAJOR_VERSION)
        return refuse(name, "uses a version of DLPack other than 1");
    if (is_written && managed->flags & (DL_READ_ONLY | DL_IS_COPIED))
        return refuse(name, "is read-only");
    return view_dl_tensor(v, &managed->tensor);
}

static void release_managed(PyObject *capsule)
{
    dl_managed *managed = PyCapsule_GetPointer(capsule, NULL);
    if (managed->release)
        managed->release(managed);
}

static bool check_memory(const framework *f, PyObject *object, const char *name)
{
    PyObject *result = PyObject_CallFunction(f->check_memory, "Os", object, name);
    Py_XDECREF(result);
    return result;
}

/* A tensor with no memory, such as a wrapper or one whose storage was freed, gives as its address
 * NULL plus its place in the storage. Real memory seldom lies that low. */
bool tensor_has_memory(PyObject *object, const dlpack_tensor *t, const char *name)
{
    const framework *f;
    uint64_t address = (uintptr_t)t->data + t->byte_offset;
    if (address >= LARGEST_STORAGE_BYTES)
        return true;
    if (!framework_find(Py_TYPE(object), &f))
        return false;
    if (!f || f->storage_offset == Py_None)
        return true;
    PyObject *offset = PyObject_CallOneArg(f->storage_offset, object);
    uint64_t elements;
    bool ok = offset && to_u64(offset, &elements);
    Py_XDECREF(offset);
    return ok && (address > elements * (t->bits / 8) || check_memory(f, object, name));
}

/* Puts our own words in the place of the framework's, which may hold a stack trace, if we know the
 * cause. */
static bool explain_failure(const view *v, const char *name)
{
    PyObject *type, *value, *traceback;
    PyErr_Fetch(&type, &value, &traceback);
    if (v->framework->check_memory == Py_None || check_memory(v->framework, v->object, name)) {
        PyErr_Restore(type, value, traceback);
    } else {
        Py_XDECREF(type);
        Py_XDECREF(value);
        Py_XDECREF(traceback);
    }
    return false;
}

static bool view_framework(view *v, const char *name, bool is_written)
{
    const framework *f = v->framework;
    if (f->gradient_getter != Py_None) {
        PyObject *value =
            Py_TYPE(f->gradient_getter)->tp_descr_get(f->gradient_getter, v->object, NULL);
        bool wants_gradient = value == f->gradient_value;
        Py_XDECREF(value);
        if (!value || wants_gradient)
            return value && refuse(name, "needs a gradient, which a kernel does not give: detach "
                                         "it, or use seedwell.torch");
    }
    dlpack_tensor plain;
    dl_managed *managed;
    if (f->exchange->view) {
        if (f->exchange->view(v->object, &plain))
            return explain_failure(v, name);
        if (!tensor_has_memory(v->object, &plain, name))
            return false;
        if (!view_dl_tensor(v, &plain))
            return explain_failure(v, name);
    } else {
        if (f->exchange->export_managed(v->object, &managed) ||
            !(v->keeper = PyCapsule_New(managed, NULL, release_managed)) ||
            !view_managed(v, managed, name, is_written))
            return false;
        plain = managed->tensor;
    }

    /* A sign that is applied lazily belongs to a complex tensor, or to the imaginary part of one.
     */
    const sw_tensor *t = &v->tensor;
    bool may_be_lazy = SW_DTYPE_BIT(t->dtype) & SW_COMPLEX_DTYPES || !t->ndim ||
                       t->strides[t->ndim - 1] != 1 || t->shape[t->ndim - 1] == 1;
    if (may_be_lazy && f->check_lazy != Py_None && !call_for_effect(f->check_lazy, v->object))
        return false;
    return t->device.type == SW_CPU ||
           !f->exchange->current_stream(plain.device_type, plain.device_index, &v->stream);
}

bool view_note_write(const view *v)
{
    if (!v->framework || v->framework->note_write == Py_None)
        return true;
    PyObject *tensors = PyTuple_Pack(1, v->object);
    bool ok = tensors && call_for_effect(v->framework->note_write, tensors);
    Py_XDECREF(tensors);
    return ok;
}

static void keep_message(void *error, const char *Py_UNUSED(kind), const char *message)
{
    snprintf(((sw_error *)error)->message, SW_MESSAGE_BYTES, "%s", message);
}

static size_t bytes_of(const sw_tensor *t)
{
    return sw_tensor_count(t) * sw_dtype_size(t->dtype);
}

/* Memory that has been through DLPack is foreign to PyTorch, whose allocator then ignores
 * record_stream, and may hand it out again while another stream reads it. */
static PyObject *framework_allocate(const sw_tensor *model, const view *like)
{
    const framework *f = like->framework;
    PyObject *made = PyObject_CallFunction(f->allocate, "ONs", like->object,
                                           shape_to_python(model->ndim, model->shape),
                                           sw_dtype_name(model->dtype));
    view v = {0};
    if (made && like->tensor.device.type == SW_CPU && bytes_of(model) >= HUGE_PAGE_BYTES) {
        if (view_open(&v, made, "the result", true))
            ask_for_huge_pages(v.tensor.data, bytes_of(model));
        else
            Py_CLEAR(made);
    }
    view_close(&v);
    return made;
}

PyObject *array_new(const sw_tensor *model, const view *like)
{
    if (!like || !like->framework) {
        if (!like || like->tensor.device.type == SW_CPU)
            return numpy_array(model, NULL, NULL);
        raise_status(SW_UNSUPPORTED, "cannot make a %s: pass out=", Py_TYPE(like->object)->tp_name);
        return NULL;
    }
    if (like->framework->allocate != Py_None)
        return framework_allocate(model, like);
    const dl_exchange *exchange = like->framework->exchange;
    sw_tensor wanted = *model;
    wanted.device = like->tensor.device;
    sw_error error = {0};
    dlpack_tensor prototype;
    dl_managed *managed;
    void *object;
    if (!WITH_GIL(sw_tensor_to_dlpack, &wanted, &prototype) ||
        !succeeded(exchange->allocate(&prototype, &managed, &error, keep_message) ? SW_NO_MEMORY
                                                                                  : SW_OK,
                   &error))
        return NULL;
    if (wanted.device.type == SW_CPU)
        ask_for_huge_pages(managed->tensor.data, bytes_of(model));
    return exchange->import_managed(managed, &object) ? NULL : object;
}

/* ---- Anything else with a buffer or with __dlpack__ ---- */

static bool view_other(view *v, const char *name, bool is_written)
{
    /* A capsule that we never rename stays its producer's to release. */
    PyObject *exported;
    uint64_t stream;
    if (!(v->keeper = package_call("seedwell._arrays", "export", "(OsN)", v->object, name,
                                   PyBool_FromLong(is_written))) ||
        !PyArg_ParseTuple(v->keeper, "OO&", &exported, to_u64, &stream))
        return false;
    v->stream = (void *)(uintptr_t)stream; // NOLINT(performance-no-int-to-ptr)
    if (PyArray_Check(exported))
        return view_array(v, (PyArrayObject *)exported, name, is_written);
    if (PyCapsule_IsValid(exported, "dltensor"))
        return view_dl_tensor(v, PyCapsule_GetPointer(exported, "dltensor"));
    const dl_managed *managed = PyCapsule_GetPointer(exported, "dltensor_versioned");
    return managed && view_managed(v, managed, name, is_written);
}

bool view_open(view *v, PyObject *object, const char *name, bool is_written)
{
    v->object = object;
    v->keeper = NULL;
    v->framework = NULL;
    v->stream = NULL;
    if (PyArray_Check(object))
        return view_array(v, (PyArrayObject *)object, name, is_written);
    if (!framework_find(Py_TYPE(object), &v->framework))
        return false;
    return v->framework ? view_framework(v, name, is_written) : view_other(v, name, is_written);
}

bool view_open_list(view *v, PyObject *list, const char *name, bool as_reals)
{
    *v = (view){.object = list,
                .keeper = PyArray_FROM_OT(list, as_reals ? NPY_FLOAT64 : NPY_NOTYPE)};
    return v->keeper && view_array(v, (PyArrayObject *)v->keeper, name, false);
}

bool tensors_init(PyObject *Py_UNUSED(module))
{
    for (int type = 0; type <= NPY_HALF; type++)
        for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++)
            if (dtype != SW_BF16 && (PyTypeNum_ISNUMBER(type) || type == NPY_HALF) &&
                PyArray_EquivTypenums(type, numpy_types[dtype]))
                dtypes_by_numpy_type[type] = dtype;
    return (known_dtypes = PyDict_New()) && (frameworks = PyDict_New());
}
