/* Draws at the places that a run gives, and the kernels that PyTorch's dispatcher calls directly.
 */
#include "api/python/native/huge_pages.h"
#include "api/python/native/steps.h"
#include "api/python/native/tensors.h"

#include "kernels/core/dlpack.h"

#define CAPSULE "seedwell.kernel"

enum {
    LEAST_ELEMENTS_FOR_THREADS = 16 * 1024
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

/* ---- Kernels that fill a CPU tensor from numbers, without running Python ---- */

typedef struct fill_kernel {
    sw_call call; /* with PyTorch's defaults */
    const dl_exchange *exchange;
} fill_kernel;

/* The dispatcher has unwrapped the tensor and seen to autograd, so its memory is all that matters.
 * False, with no exception, for a call that needs more. */
static bool read_fill(const fill_kernel *k, PyObject *const *args, Py_ssize_t count, sw_tensor *out,
                      sw_call *call)
{
    dlpack_tensor plain;
    bool ok = count >= 1 && count <= 1 + k->call.op->param_count &&
              !k->exchange->view(*args, &plain) && !sw_tensor_from_dlpack(&plain, out, NULL) &&
              call->op->dtypes & SW_DTYPE_BIT(out->dtype);
    for (Py_ssize_t i = 1; ok && i < count; i++)
        ok = number_read(args[i], &call->args[i - 1]);
    if (!ok)
        PyErr_Clear();
    return ok;
}

/* `self` is the pair (capsule, general kernel). A call that this cannot finish goes to the general
 * kernel, with the place if one has been taken. */
static PyObject *fill(PyObject *self, PyObject *const *args, Py_ssize_t count, PyObject *keywords)
{
    const fill_kernel *k = PyCapsule_GetPointer(PyTuple_GET_ITEM(self, 0), CAPSULE);
    PyObject *general = PyTuple_GET_ITEM(self, 1);
    sw_tensor out;
    sw_call call = k->call;
    call.out = &out;
    if ((keywords && PyTuple_GET_SIZE(keywords)) || !read_fill(k, args, count, &out, &call))
        return PyObject_Vectorcall(general, args, count, keywords);

    draw_shape shape = {out.ndim, out.ndim ? out.shape[0] : 1,
                        out.ndim ? out.shape[out.ndim - 1] : 1, sw_tensor_count(&out)};
    draw_place place;
    bool is_seed = !out.ndim && out.dtype == SW_I64; /* such as a DataLoader's, for its workers */
    if (!place_take(&shape, 0, is_seed, &place))
        return NULL;
    if (place.parts == 1 && draw_at(&place, &call))
        return Py_NewRef(*args);
    PyErr_Clear();
    PyObject *taken = Py_BuildValue("{sN}", "place", place_to_python(&place));
    PyObject *result = taken ? PyObject_VectorcallDict(general, args, count, taken) : NULL;
    Py_XDECREF(taken);
    return result;
}

static void free_kernel(PyObject *capsule)
{
    PyMem_Free(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* (op, defaults, DLPack's exchange capsule, general kernel) */
DEFINE(steps_fill_kernel)
{
    static PyMethodDef definition = {"fill", (PyCFunction)(void (*)(void))fill,
                                     METH_FASTCALL | METH_KEYWORDS, NULL};
    fill_kernel k = {0};
    PyObject *defaults, *exchange, *general;
    if (!PyArg_ParseTuple(args, "O&O!OO", to_op, &k.call.op, &PyTuple_Type, &defaults, &exchange,
                          &general) ||
        !(k.exchange = PyCapsule_GetPointer(exchange, "dlpack_exchange_api")))
        return NULL;
    if (k.exchange->major != DL_MAJOR_VERSION || !k.exchange->view)
        return Py_NewRef(general);
    for (int i = 0; i < k.call.op->param_count; i++) {
        k.call.args[i] = k.call.op->params[i].fallback;
        if (i < PyTuple_GET_SIZE(defaults) &&
            !number_read(PyTuple_GET_ITEM(defaults, i), &k.call.args[i]))
            return NULL;
    }
    fill_kernel *kept = PyMem_Malloc(sizeof k);
    if (!kept)
        return PyErr_NoMemory();
    *kept = k;
    PyObject *self = Py_BuildValue("NO", PyCapsule_New(kept, CAPSULE, free_kernel), general);
    PyObject *kernel = self ? PyCFunction_New(&definition, self) : NULL;
    Py_XDECREF(self);
    return kernel;
}
