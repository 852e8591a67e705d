/* Each row of the op table as a Python callable. Random ops become methods of Source. */
#include "api/python/native/cuda_streams.h"
#include "api/python/native/sources.h"
#include "api/python/native/tensors.h"

#include <seedwell/layouts.h>

/* A call's arguments are sorted into slots: these, and then the op's own parameters. */
enum {
    OUT,
    SHAPE,
    DTYPE,
    THREADS,
    STREAM,
    SHARD, /* from here on, only random ops have them */
    LAYOUT,
    GRID_CAP,
    FIRST_PARAM,
    SLOT_COUNT = FIRST_PARAM + SW_MAX_ARGS
};

static const char *const option_names[FIRST_PARAM] = {"out",    "shape", "dtype",  "threads",
                                                      "stream", "shard", "layout", "grid_cap"};

int default_threads = 1;

typedef struct op_object {
    PyObject ob_base;
    vectorcallfunc call;
    const sw_op *op;
    PyObject *names[SLOT_COUNT]; /* interned; NULL where the op has no such slot */
} op_object;

/* A call on its way from Python, with all that `call` points at. */
typedef struct job {
    sw_call call;
    sw_shard shard;
    view inputs[SW_MAX_ARGS], out;
    int input_count;
} job;

/* ---- Reading the arguments ---- */

static int slot_of(const op_object *self, PyObject *name)
{
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (self->names[slot] == name)
            return slot;
    for (int slot = 0; slot < SLOT_COUNT; slot++)
        if (self->names[slot] && !PyUnicode_Compare(self->names[slot], name))
            return slot;
    return -1;
}

static void refuse_keyword(const sw_op *op, PyObject *name, bool is_repeated)
{
    char known[SW_MESSAGE_BYTES] = "";
    for (int i = 0, used = 0; i < op->param_count; i++)
        used += snprintf(known + used, sizeof known - used, "%s%s", i ? ", " : ": its own are ",
                         op->params[i].name);
    if (is_repeated)
        PyErr_Format(PyExc_TypeError, "%s got %R twice", op->name, name);
    else
        PyErr_Format(PyExc_TypeError, "%s has no argument %R%s", op->name, name, known);
}

/* An op that takes a shape takes nothing else by position: uniform(0, 1) must not mean an empty
 * result. None stands for an argument that was left out. */
static bool sort_arguments(const op_object *self, PyObject *const *args, Py_ssize_t count,
                           PyObject *keywords, PyObject *slots[SLOT_COUNT])
{
    const sw_op *op = self->op;
    bool is_shaped = op->flags & SW_OP_TAKES_SHAPE;
    if (count > (is_shaped ? 1 : op->param_count)) {
        PyErr_Format(PyExc_TypeError, "%s takes %s by position: name the other arguments", op->name,
                     is_shaped ? "only the shape" : "only its own parameters");
        return false;
    }
    for (Py_ssize_t i = 0; i < count; i++)
        slots[is_shaped ? SHAPE : FIRST_PARAM + i] = args[i] == Py_None ? NULL : args[i];
    for (Py_ssize_t i = 0; keywords && i < PyTuple_GET_SIZE(keywords); i++) {
        PyObject *name = PyTuple_GET_ITEM(keywords, i), *value = args[count + i];
        int slot = slot_of(self, name);
        if (slot < 0 || slots[slot]) {
            refuse_keyword(op, name, slot >= 0);
            return false;
        }
        slots[slot] = value == Py_None ? NULL : value;
    }
    return true;
}

bool integer_read(PyObject *object, sw_arg *out)
{
    int overflow;
    *out = sw_arg_int(PyLong_AsLongLongAndOverflow(object, &overflow));
    if (!overflow)
        return out->integer != -1 || !PyErr_Occurred();
    PyObject *digits = PyNumber_ToBase(object, 10);
    bool ok = digits && WITH_GIL(sw_arg_parse, PyUnicode_AsUTF8(digits), out);
    Py_XDECREF(digits);
    return ok;
}

/* The ops take these only as floats, though users often have integers or bools for them. */
static bool holds_chances(const sw_param *param)
{
    return !strcmp(param->name, "weights") || !strcmp(param->name, "logits") ||
           !strcmp(param->name, "p");
}

/* Whether it is a fraction, a tensor with no axes or the like. Some ops give other values for a
 * tensor than for a number, and these have always counted as numbers. */
static bool is_one_number(PyObject *object)
{
    if (PyArray_Check(object))
        return PyArray_NDIM((PyArrayObject *)object) == 0;
    if (!PyNumber_Check(object))
        return false;
    PyObject *axes = PyObject_GetAttrString(object, "ndim");
    bool has_axes = axes && PyObject_IsTrue(axes) != 0;
    Py_XDECREF(axes);
    PyErr_Clear();
    return !has_axes;
}

static bool read_number(PyObject *object, sw_arg *out)
{
    PyObject *whole = PyIndex_Check(object) ? PyNumber_Index(object) : NULL;
    if (whole) {
        bool ok = integer_read(whole, out);
        Py_DECREF(whole);
        return ok;
    }
    PyErr_Clear();
    *out = sw_arg_real(PyFloat_AsDouble(object));
    return out->real != -1 || !PyErr_Occurred();
}

static bool read_param(job *j, int index, PyObject *object)
{
    const sw_param *param = &j->call.op->params[index];
    sw_arg *arg = &j->call.args[index];
    if (PyLong_Check(object) || PyArray_IsScalar(object, Integer))
        return integer_read(object, arg);
    if (PyFloat_Check(object) || !(param->flags & SW_PARAM_TENSOR) ||
        PyArray_IsScalar(object, Floating) || PyArray_IsScalar(object, Bool)) {
        *arg = sw_arg_real(PyFloat_AsDouble(object));
        return arg->real != -1 || !PyErr_Occurred();
    }
    const sw_op *op = j->call.op;
    if (op->flags & SW_OP_RANDOM && param->flags & SW_PARAM_NUMBER && !holds_chances(param) &&
        is_one_number(object))
        return read_number(object, arg);
    view *input = &j->inputs[j->input_count++];
    *arg = sw_arg_tensor(&input->tensor);
    if (PyList_Check(object) || PyTuple_Check(object)) {
        bool gives_floats = op->flags & SW_OP_RANDOM && op->dtypes & SW_FLOAT_DTYPES &&
                            !(op->flags & SW_OP_REORDERS);
        return view_open_list(input, object, param->name, gives_floats || holds_chances(param));
    }
    if (PyArray_Check(object) && PyArray_TYPE((PyArrayObject *)object) <= NPY_ULONGLONG &&
        holds_chances(param))
        return view_open_list(input, object, param->name, true);
    return view_open(input, object, param->name, false);
}

static bool read_shard(job *j, PyObject *object)
{
    int start_ndim;
    if (!PyTuple_Check(object) || PyTuple_GET_SIZE(object) != 2) {
        PyErr_SetString(PyExc_TypeError, "shard is a pair: the whole shape, and the start in it");
        return false;
    }
    if (!shape_read(PyTuple_GET_ITEM(object, 0), "a shard's shape", &j->shard.ndim,
                    j->shard.shape) ||
        !shape_read(PyTuple_GET_ITEM(object, 1), "a shard's start", &start_ndim, j->shard.start))
        return false;
    if (start_ndim != j->shard.ndim)
        raise_status(SW_INVALID, "the shard's shape has %d axes, but its start has %d",
                     j->shard.ndim, start_ndim);
    j->call.draw.shard = &j->shard;
    return start_ndim == j->shard.ndim;
}

static bool read_layout(sw_draw *draw, PyObject *object)
{
    const char *name;
    return PyArg_Parse(object, "s", &name) && WITH_GIL(sw_layout_parse, name, &draw->layout);
}

static bool read_grid_cap(sw_draw *draw, PyObject *object)
{
    if (!PyUnicode_Check(object))
        return to_u32(object, &draw->grid_cap);
    const char *name;
    return PyArg_Parse(object, "s", &name) && WITH_GIL(sw_grid_cap_parse, name, &draw->grid_cap);
}

static bool read_options(job *j, PyObject *const *slots)
{
    sw_call *call = &j->call;
    for (int i = 0; i < call->op->param_count; i++)
        if (slots[FIRST_PARAM + i] && !read_param(j, i, slots[FIRST_PARAM + i]))
            return false;
    return (!slots[THREADS] || PyArg_Parse(slots[THREADS], "i", &call->exec.threads)) &&
           (!slots[SHARD] || read_shard(j, slots[SHARD])) &&
           (!slots[LAYOUT] || read_layout(&call->draw, slots[LAYOUT])) &&
           (!slots[GRID_CAP] || read_grid_cap(&call->draw, slots[GRID_CAP]));
}

/* ---- The output ---- */

static bool agrees_with(const sw_tensor *out, const sw_tensor *wanted)
{
    if ((!wanted->dtype || wanted->dtype == out->dtype) &&
        (wanted->ndim < 0 || (wanted->ndim == out->ndim &&
                              !memcmp(wanted->shape, out->shape, out->ndim * sizeof *out->shape))))
        return true;
    raise_status(SW_INVALID, "out has another shape or dtype than the one given");
    return false;
}

/* Returns the output, which is the caller's or a new one, with `j->out` open on it. */
static PyObject *open_output(job *j, PyObject *const *slots)
{
    sw_tensor wanted;
    wanted.data = NULL;
    wanted.device = (sw_device){SW_CPU, 0};
    wanted.dtype = SW_NO_DTYPE;
    wanted.ndim = -1;
    if ((slots[DTYPE] && !dtype_read(slots[DTYPE], &wanted.dtype)) ||
        (slots[SHAPE] && !shape_read(slots[SHAPE], "shape", &wanted.ndim, wanted.shape)))
        return NULL;

    PyObject *out = Py_XNewRef(slots[OUT]);
    if (!out && WITH_GIL(sw_call_infer, &j->call, &wanted))
        out = array_new(&wanted, j->input_count ? j->inputs : NULL);
    if (out && !(view_open(&j->out, out, "out", true) && agrees_with(&j->out.tensor, &wanted)))
        Py_CLEAR(out);
    j->call.out = &j->out.tensor;
    return out;
}

/* ---- Running ---- */

static bool is_long(const job *j)
{
    for (int i = 0; i < j->input_count; i++)
        if (sw_tensor_count(&j->inputs[i].tensor) >= LEAST_ELEMENTS_WITHOUT_GIL)
            return true;
    return j->out.tensor.device.type != SW_CPU || j->call.draw.layout != SW_NATIVE ||
           sw_tensor_count(&j->out.tensor) >= LEAST_ELEMENTS_WITHOUT_GIL;
}

static bool check_job(job *j, uint64_t *increment)
{
    if (!j->input_count && j->out.tensor.data && sw_tensor_is_contiguous(&j->out.tensor))
        return WITH_GIL(sw_call_cost, &j->call, increment);
    gil_scope t;
    gil_scope_begin(&t, is_long(j) && !j->call.draw.engine);
    return gil_scope_end(&t, sw_call_check(&j->call, increment, &t.error));
}

/* The call is checked before a cursor moves, so that a typo in a notebook costs no draw. */
static bool take_numbers(job *j, source *from)
{
    sw_draw *draw = &j->call.draw;
    uint64_t increment = SW_DRAW_COST;
    if (from->kind == SOURCE_ENGINE)
        draw->engine = &((engine_source *)from)->engine;
    if ((from->kind != SOURCE_DRAW || draw->layout != SW_NATIVE) && !check_job(j, &increment))
        return false;
    return source_take(from, increment, draw);
}

static bool open_streams(const job *j, cuda_streams *streams)
{
    sw_device device = j->out.tensor.device;
    device_stream own = {device.index, j->call.exec.stream};
    if (!WITH_GIL(cuda_streams_open, streams, own))
        return false;
    cuda_streams_add(streams, j->out.stream);
    for (int i = 0; i < j->input_count; i++) {
        sw_device theirs = j->inputs[i].tensor.device;
        if (theirs.type == device.type && theirs.index == device.index)
            cuda_streams_add(streams, j->inputs[i].stream);
    }
    bool is_captured = false;
    if (j->call.op->flags & SW_OP_RANDOM && !WITH_GIL(cuda_streams_capture, streams, &is_captured))
        return false;
    if (is_captured)
        raise_status(SW_UNSUPPORTED,
                     "%s: a captured CUDA graph would give the same numbers at every replay: draw "
                     "into a tensor before each replay, and let the graph read that",
                     j->call.op->name);
    return !is_captured;
}

static bool run(job *j, source *from, PyObject *stream)
{
    uint64_t handle = (uintptr_t)j->out.stream;
    if (stream && !to_u64(stream, &handle))
        return false;
    j->call.exec.stream = (void *)(uintptr_t)handle; // NOLINT(performance-no-int-to-ptr)
    cuda_streams streams;
    bool is_on_cuda = j->out.tensor.device.type != SW_CPU;
    if ((is_on_cuda && !open_streams(j, &streams)) || (from && !take_numbers(j, from)))
        return false;
    gil_scope t;
    gil_scope_begin(&t, is_long(j));
    bool ok = gil_scope_end(&t, is_on_cuda ? cuda_streams_run(&streams, &j->call, &t.error)
                                           : sw_call_run(&j->call, &t.error));
    if (from)
        source_release(from);
    return ok;
}

static PyObject *op_call(PyObject *object, PyObject *const *args, size_t flagged_count,
                         PyObject *keywords)
{
    const op_object *self = (op_object *)object;
    Py_ssize_t count = PyVectorcall_NARGS(flagged_count);
    source *from = NULL;
    if (self->op->flags & SW_OP_RANDOM) {
        if (!count || !PyObject_TypeCheck(*args, &source_type))
            return PyErr_Format(PyExc_TypeError, "%s draws from a Cursor, a Draw or an Engine",
                                self->op->name);
        from = (source *)*args++;
        count--;
    }
    PyObject *slots[SLOT_COUNT] = {0};
    if (!sort_arguments(self, args, count, keywords, slots))
        return NULL;

    job j;
    j.call = (sw_call){.op = self->op, .exec.threads = default_threads};
    j.call.draw.layout = from && from->kind == SOURCE_ENGINE ? SW_PADDLE_CPU : SW_NATIVE;
    j.input_count = 0;
    j.out.keeper = NULL;
    PyObject *out = read_options(&j, slots) ? open_output(&j, slots) : NULL;
    if (out && !(run(&j, from, slots[STREAM]) && (!slots[OUT] || view_note_write(&j.out))))
        Py_CLEAR(out);
    view_close(&j.out);
    while (j.input_count)
        view_close(&j.inputs[--j.input_count]);
    return out;
}

/* ---- The type ---- */

static PyObject *op_bind(PyObject *self, PyObject *instance, PyObject *Py_UNUSED(type))
{
    return instance && instance != Py_None ? PyMethod_New(self, instance) : Py_NewRef(self);
}

static PyObject *op_name(PyObject *self, void *Py_UNUSED(closure))
{
    return PyUnicode_FromString(((op_object *)self)->op->name);
}

static PyObject *op_repr(PyObject *self)
{
    return PyUnicode_FromFormat("<seedwell op %s>", ((op_object *)self)->op->name);
}

/* The row, in the terms of seedwell._describe, whose function of that name words it. */
static PyObject *op_describe(PyObject *self, void *function)
{
    const sw_op *op = ((op_object *)self)->op;
    PyObject *params = PyList_New(0);
    for (int i = 0; params && i < op->param_count; i++) {
        const sw_param *param = &op->params[i];
        append(&params,
               Py_BuildValue("ssN", param->name, param->help, arg_to_python(param->fallback)));
    }
    return package_call("seedwell._describe", function, "((siiN))", op->help,
                        op->flags & SW_OP_RANDOM, op->flags & SW_OP_TAKES_SHAPE, params);
}

static PyTypeObject op_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Op",
    .tp_basicsize = sizeof(op_object),
    .tp_flags = Py_TPFLAGS_HAVE_VECTORCALL | Py_TPFLAGS_METHOD_DESCRIPTOR,
    .tp_vectorcall_offset = offsetof(op_object, call),
    .tp_call = PyVectorcall_Call,
    .tp_descr_get = op_bind,
    .tp_repr = op_repr,
    .tp_getset =
        (PyGetSetDef[]){{.name = "__name__", .get = op_name},
                        {.name = "__doc__", .get = op_describe, .closure = "doc"},
                        {.name = "__signature__", .get = op_describe, .closure = "signature"},
                        {0}},
};

static PyObject *op_new(const sw_op *op)
{
    op_object *self = (op_object *)PyType_GenericAlloc(&op_type, 0);
    for (int slot = 0; self && slot < FIRST_PARAM + op->param_count; slot++) {
        if (slot >= SHARD && slot < FIRST_PARAM && !(op->flags & SW_OP_RANDOM))
            continue;
        const char *name =
            slot < FIRST_PARAM ? option_names[slot] : op->params[slot - FIRST_PARAM].name;
        if (!(self->names[slot] = PyUnicode_InternFromString(name)))
            Py_CLEAR(self);
    }
    if (self) {
        self->call = op_call;
        self->op = op;
    }
    return (PyObject *)self;
}

DEFINE(threads)
{
    return PyArg_ParseTuple(args, "|i", &default_threads) ? PyLong_FromLong(default_threads) : NULL;
}

DEFINE(isa)
{
    return PyArg_ParseTuple(args, "") ? PyUnicode_FromString(sw_isa_name()) : NULL;
}

bool ops_init(PyObject *module)
{
    PyObject *tensor_ops = PyDict_New();
    bool ok = !PyModule_AddObjectRef(module, "tensor_ops", tensor_ops) &&
              !PyModule_AddType(module, &op_type);
    for (size_t i = 0; ok && i < sw_op_count(); i++) {
        const sw_op *op = sw_op_at(i);
        PyObject *callable = op_new(op);
        PyObject *home = op->flags & SW_OP_RANDOM ? source_type.tp_dict : tensor_ops;
        ok = callable && !PyDict_SetItemString(home, op->name, callable);
        Py_XDECREF(callable);
    }
    PyType_Modified(&source_type);
    Py_XDECREF(tensor_ops);
    return ok;
}
