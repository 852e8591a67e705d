/* Draws at the places that a run gives, and the kernels that PyTorch's dispatcher calls directly.
 */
#include "api/python/native/huge_pages.h"
#include "api/python/native/steps.h"
#include "api/python/native/tensors.h"

#define CAPSULE "seedwell.kernel"

enum {
    LEAST_ELEMENTS_FOR_THREADS = 16 * 1024,
    MOST_ELEMENTS_CONVERTED = 1024,
    MOST_FACTORS_STORED = 16 * 1024 /* keeping these costs less than a backward pass in Python */
};

static bool draw_at(const draw_place *place, sw_call *call)
{
    const sw_tensor *out = call->out;
    int64_t count = sw_tensor_count(out);
    if (count >= LEAST_ELEMENTS_FOR_THREADS && out->device.type == SW_CPU) {
        PyObject *threads = package_call("torch", "get_num_threads", "()");
        bool ok = threads && PyArg_Parse(threads, "i", &call->exec.threads);
        Py_XDECREF(threads);
        if (!ok)
            return false;
        if (sw_tensor_is_contiguous(out))
            ask_for_huge_pages(out->data, count * sw_dtype_size(out->dtype));
    }
    gil_scope t;
    gil_scope_begin(&t, count >= LEAST_ELEMENTS_WITHOUT_GIL || out->device.type != SW_CPU);
    return gil_scope_end(&t, places_draw(place, call, &t.error));
}

static bool number_read(PyObject *object, sw_arg *out)
{
    if (!PyFloat_Check(object))
        return integer_read(object, out);
    *out = sw_arg_real(PyFloat_AS_DOUBLE(object));
    return true;
}

static int to_op(PyObject *object, void *out)
{
    const char *name;
    if (!PyArg_Parse(object, "s", &name))
        return 0;
    if (!(*(const sw_op **)out = sw_op_find(name)))
        raise_status(SW_NOT_FOUND, "there is no op %s", name);
    return !PyErr_Occurred();
}

/* (place, op, out, params, shard), for any device. The shard may be left out. */
DEFINE(steps_draw)
{
    draw_place place;
    sw_call call = {0};
    sw_shard shard;
    PyObject *out, *params, *whole = NULL, *start;
    if (!PyArg_ParseTuple(args, "O&O&OO!|(OO)", to_place, &place, to_op, &call.op, &out,
                          &PyTuple_Type, &params, &whole, &start) ||
        (whole && !(shape_read(start, "a shard's start", &shard.ndim, shard.start) &&
                    shape_read(whole, "a shard's shape", &shard.ndim, shard.shape))))
        return NULL;
    view views[SW_MAX_ARGS + 1];
    int count = 1;
    bool ok = view_open(views, out, "out", true);
    for (int i = 0; ok && i < PyTuple_GET_SIZE(params) && i < call.op->param_count; i++) {
        PyObject *param = PyTuple_GET_ITEM(params, i);
        if (PyFloat_Check(param) || PyLong_Check(param)) {
            ok = number_read(param, &call.args[i]);
        } else {
            call.args[i] = sw_arg_tensor(&views[count].tensor);
            ok = view_open(&views[count++], param, call.op->params[i].name, false);
        }
    }
    call.out = &views->tensor;
    call.draw.shard = whole ? &shard : NULL;
    call.exec.stream = views->stream;
    ok = ok && draw_at(&place, &call);
    while (count)
        view_close(&views[--count]);
    return none_if(ok);
}

/* ---- Kernels that serve the commonest CPU calls without running Python ---- */

typedef enum kernel_kind {
    KERNEL_IN_PLACE, /* the output, and then the op's parameters */
    KERNEL_NEW,      /* the op's parameters, of which the first has the output's shape and dtype */
    KERNEL_DROPOUT   /* the input, the probability and whether the model is training */
} kernel_kind;

typedef struct torch_kernel {
    kernel_kind kind;
    sw_call call;   /* with PyTorch's defaults */
    sw_dtype drawn; /* what the op draws in before the values are converted, or SW_NO_DTYPE */
    const dl_exchange *exchange;
} torch_kernel;

/* A kernel's `self` is a tuple of these. */
enum {
    SELF_CAPSULE,
    SELF_GENERAL, /* the kernel in Python, which gets every call that this cannot finish */
    SELF_IS_EAGER /* for dropout: says whether a tensor is an ordinary one that nothing traces */
};

typedef struct request_in_c {
    sw_call call;
    sw_tensor out, inputs[SW_MAX_ARGS];
} request_in_c;

/* The dispatcher has unwrapped the tensor and seen to autograd, so only its memory matters. */
static bool tensor_read(const torch_kernel *k, PyObject *object, sw_tensor *out)
{
    dlpack_tensor plain;
    return !k->exchange->view(object, &plain) && tensor_has_memory(object, &plain, "the tensor") &&
           !sw_tensor_from_dlpack(&plain, out, NULL);
}

static bool read_params(const torch_kernel *k, PyObject *const *args, Py_ssize_t count,
                        request_in_c *r)
{
    bool ok = count <= k->call.op->param_count;
    for (Py_ssize_t i = 0; ok && i < count; i++) {
        sw_tensor *input = &r->inputs[i];
        if (PyFloat_Check(args[i]) || PyLong_Check(args[i])) {
            ok = number_read(args[i], &r->call.args[i]);
            continue;
        }
        r->call.args[i] = sw_arg_tensor(input);
        ok = args[i] != Py_None && tensor_read(k, args[i], input) &&
             SW_DTYPE_BIT(input->dtype) & SW_FLOAT_DTYPES && input->ndim == r->out.ndim &&
             !memcmp(input->shape, r->out.shape, input->ndim * sizeof *input->shape);
    }
    return ok;
}

static bool read_call(const torch_kernel *k, PyObject *self, PyObject *const *args,
                      Py_ssize_t count, request_in_c *r)
{
    if (k->kind == KERNEL_DROPOUT) {
        PyObject *is_eager = PyObject_CallOneArg(PyTuple_GET_ITEM(self, SELF_IS_EAGER), *args);
        Py_XDECREF(is_eager);
        r->call.args[0] = sw_arg_tensor(&r->out);
        return is_eager == Py_True && tensor_read(k, *args, &r->out) &&
               (r->out.dtype == SW_F32 || r->out.dtype == SW_F64) &&
               sw_tensor_count(&r->out) <= MOST_FACTORS_STORED &&
               number_read(args[1], &r->call.args[1]);
    }
    int skipped = k->kind == KERNEL_IN_PLACE;
    return tensor_read(k, *args, &r->out) && read_params(k, args + skipped, count - skipped, r) &&
           (k->drawn ? SW_DTYPE_BIT(r->out.dtype) & SW_REAL_DTYPES &&
                           sw_tensor_count(&r->out) <= MOST_ELEMENTS_CONVERTED
                     : SW_DTYPE_BIT(r->out.dtype) & r->call.op->dtypes);
}

static void keep_quiet(void *context, const char *kind, const char *message)
{
    (void)context, (void)kind, (void)message;
}

/* A contiguous tensor like `out`, which then describes it. */
static PyObject *tensor_new(const torch_kernel *k, sw_tensor *out)
{
    dlpack_tensor prototype;
    dl_managed *managed;
    void *object;
    *out = sw_tensor_of(NULL, out->dtype, out->ndim, out->shape);
    if (sw_tensor_to_dlpack(out, &prototype, NULL) ||
        k->exchange->allocate(&prototype, &managed, NULL, keep_quiet))
        return NULL;
    out->data = managed->tensor.data;
    return k->exchange->import_managed(managed, &object) ? NULL : object;
}

static bool draw_and_convert(const draw_place *place, sw_dtype dtype, const sw_call *call)
{
    static const sw_op *cast;
    cast = cast ? cast : sw_op_find("cast");
    uint64_t memory[MOST_ELEMENTS_CONVERTED];
    sw_tensor drawn = sw_tensor_of(memory, dtype, call->out->ndim, call->out->shape);
    sw_call first = *call, second = {cast, call->out, {sw_arg_tensor(&drawn)}, {0}, {0}};
    first.out = &drawn;
    return draw_at(place, &first) && WITH_GIL(sw_call_run, &second);
}

static void fill_with_ones(const sw_tensor *t)
{
    int64_t count = sw_tensor_count(t);
    for (int64_t i = 0; t->dtype == SW_F32 && i < count; i++)
        ((float *)t->data)[i] = 1;
    for (int64_t i = 0; t->dtype == SW_F64 && i < count; i++)
        ((double *)t->data)[i] = 1;
}

/* Dropout draws its factors and multiplies, so that autograd needs no Python either. */
static PyObject *finish(const torch_kernel *k, PyObject *first, const draw_place *place,
                        request_in_c *r)
{
    PyObject *out = k->kind == KERNEL_IN_PLACE ? Py_NewRef(first) : tensor_new(k, &r->out);
    if (out && k->kind == KERNEL_DROPOUT)
        fill_with_ones(&r->out);
    if (out && !(k->drawn ? draw_and_convert(place, k->drawn, &r->call) : draw_at(place, &r->call)))
        Py_CLEAR(out);
    if (out && k->kind == KERNEL_DROPOUT)
        Py_SETREF(out, PyNumber_Multiply(first, out));
    return out;
}

/* The general kernel will meet any error again. An interrupt comes once, so it is left raised. */
static bool forget_error(void)
{
    if (PyErr_Occurred() && !PyErr_ExceptionMatches(PyExc_Exception))
        return false;
    PyErr_Clear();
    return true;
}

static PyObject *run_kernel(PyObject *self, PyObject *const *args, Py_ssize_t count,
                            PyObject *keywords)
{
    const torch_kernel *k = PyCapsule_GetPointer(PyTuple_GET_ITEM(self, SELF_CAPSULE), CAPSULE);
    PyObject *general = PyTuple_GET_ITEM(self, SELF_GENERAL);
    bool is_simple = count && !(keywords && PyTuple_GET_SIZE(keywords));
    if (k->kind == KERNEL_DROPOUT) {
        double p = count == 3 && PyFloat_Check(args[1]) ? PyFloat_AS_DOUBLE(args[1]) : -1;
        is_simple &= p >= 0 && p <= 1;
        if (is_simple && (p == 0 || args[2] == Py_False))
            return Py_NewRef(*args);
    }
    request_in_c r;
    r.call = k->call;
    r.call.out = &r.out;
    if (!is_simple || !read_call(k, self, args, count, &r))
        return forget_error() ? PyObject_Vectorcall(general, args, count, keywords) : NULL;

    const sw_tensor *out = &r.out;
    draw_shape shape = {out->ndim, out->ndim ? out->shape[0] : 1,
                        out->ndim ? out->shape[out->ndim - 1] : 1, sw_tensor_count(out)};
    draw_place place;
    bool is_seed = !out->ndim && out->dtype == SW_I64; /* such as a DataLoader's, for its workers */
    if (!place_take(&shape, k->kind == KERNEL_DROPOUT ? STEPS_DROPOUT : 0, is_seed, &place))
        return NULL;
    PyObject *result = place.parts == 1 ? finish(k, *args, &place, &r) : NULL;
    if (result || !forget_error())
        return result;
    PyObject *taken = Py_BuildValue("{sN}", "place", place_to_python(&place));
    result = taken ? PyObject_VectorcallDict(general, args, count, taken) : NULL;
    Py_XDECREF(taken);
    return result;
}

static void free_kernel(PyObject *capsule)
{
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* (kind, op, defaults, drawn dtype, DLPack's exchange capsule, general kernel, is_eager) */
DEFINE(steps_kernel)
{
    static PyMethodDef definition = {"kernel", (PyCFunction)(void (*)(void))run_kernel,
                                     METH_FASTCALL | METH_KEYWORDS, NULL};
    torch_kernel k = {0};
    int kind;
    PyObject *defaults, *drawn, *exchange, *general, *is_eager = Py_None;
    if (!PyArg_ParseTuple(args, "iO&O!OOO|O", &kind, to_op, &k.call.op, &PyTuple_Type, &defaults,
                          &drawn, &exchange, &general, &is_eager) ||
        (drawn != Py_None && !dtype_read(drawn, &k.drawn)) ||
        !(k.exchange = PyCapsule_GetPointer(exchange, "dlpack_exchange_api")))
        return NULL;
    if (k.exchange->major != DL_MAJOR_VERSION || !k.exchange->view)
        return Py_NewRef(general);
    k.kind = (kernel_kind)kind;
    for (int i = 0; i < k.call.op->param_count; i++) {
        k.call.args[i] = k.call.op->params[i].fallback;
        if (i < PyTuple_GET_SIZE(defaults) &&
            !number_read(PyTuple_GET_ITEM(defaults, i), &k.call.args[i]))
            return NULL;
    }
    torch_kernel *kept = PyMem_Malloc(sizeof k);
    if (!kept)
        return PyErr_NoMemory();
    *kept = k;
    PyObject *self =
        Py_BuildValue("NOO", PyCapsule_New(kept, CAPSULE, free_kernel), general, is_eager);
    PyObject *kernel = self ? PyCFunction_New(&definition, self) : NULL;
    Py_XDECREF(self);
    return kernel;
}
