/* The type Calls. The GIL guards it, and a call takes its numbers before it lets go of the GIL.
 *
 * A call takes one draw, except that small elementwise calls share one, each as a shard. They may
 * be of different ops. Element i, with fields of f bytes, reads the draw's bytes from i * f on, and
 * its retries have blocks that depend only on i. All the indices that are used lie just above
 * FIRST_SHARED_ELEMENT, so fields of different sizes are far apart, and fields of one size are
 * apart because the indices are. A call has whole pairs, since the two of a pair may share a field.
 */
#include "api/python/native/calls.h"

#include "api/cursor/python.h"
#include "api/python/native/sources.h"
#include "api/python/native/tensors.h"

#include <structmember.h>

#define FIRST_SHARED_ELEMENT (INT64_C(1) << 48)
#define SPARE_OFFSETS (UINT64_C(1) << 62)

enum {
    MOST_SMALL_ELEMENTS = 16,
    SHARED_ELEMENTS = 1024,
    AHEAD_ELEMENTS = 128,
    LOOKAHEAD_BITS = 3
};

typedef struct place {
    unsigned long long next; /* the offset of the next draw */
    unsigned long long shared_seed, shared_offset;
    unsigned long long shared_left; /* elements of that draw; 0 at first */
} place;

/* What a small call's op and parameters give for the following elements too. It changes no value.
 */
typedef struct lookahead {
    struct lookahead_key {
        const sw_op *op;
        uint64_t kinds; /* a byte for each argument, and then the dtype */
        uint64_t values[SW_MAX_ARGS];
    } key;
    uint64_t seed, offset;
    int64_t first, count, last_asked;
    uint64_t values[AHEAD_ELEMENTS];
} lookahead;

typedef struct calls {
    PyObject ob_base;
    PyObject *stream;                    /* says which copy of the generator may draw */
    PyObject *cursor;                    /* gives more offsets, or is None */
    unsigned long long seed, first, end; /* the latest unbroken run of offsets that it has had */
    unsigned long long spare_seed, spare_offset; /* where it goes on after `end` */
    char has_spare;
    place at;
    lookahead *lookaheads; /* NULL until the first small call */
} calls;

static PyObject *op_indices; /* by name, since sw_op_find takes as long as a small call */

/* ---- Taking offsets ---- */

static bool claim(calls *self)
{
    if (self->cursor == Py_None || !cursor_is_inherited(((cursor_source *)self->cursor)->cursor))
        return stream_claim(self->stream);
    raise_status(SW_REUSE, "this generator and its cursor crossed a fork, so their numbers are the "
                           "parent's: give each task one from spawn(), or a child(i) to call "
                           "default_rng on");
    return false;
}

static void start_run(calls *self, uint64_t seed, uint64_t offset)
{
    self->seed = seed;
    self->first = self->at.next = self->end = offset;
}

/* Makes the run long enough for `increment` more offsets. */
static bool reserve(calls *self, uint64_t increment)
{
    while (self->end - self->at.next < increment) {
        uint64_t missing = increment - (self->end - self->at.next);
        sw_draw more;
        if (self->cursor != Py_None) {
            if (!cursor_next((cursor_source *)self->cursor, missing, &more))
                return false;
            if (more.seed != self->seed || more.offset != self->end)
                start_run(self, more.seed, more.offset);
            self->end += missing;
        } else if (self->has_spare && self->seed != self->spare_seed) {
            start_run(self, self->spare_seed, self->spare_offset);
            self->end += SPARE_OFFSETS;
        } else {
            raise_status(SW_EXHAUSTED, "the generator has used all its offsets, 4 for each call: "
                                       "open it on a larger grant or increment");
            return false;
        }
    }
    return true;
}

static uint64_t take(calls *self, uint64_t increment)
{
    self->at.next += increment;
    return self->at.next - increment;
}

/* ---- Small calls ---- */

static lookahead *lookahead_for(calls *self, const struct lookahead_key *key)
{
    uint64_t hash = (uintptr_t)key->op + key->kinds;
    for (int i = 0; i < SW_MAX_ARGS; i++)
        hash = (hash + key->values[i]) * UINT64_C(0x9E3779B97F4A7C15);
    if (!self->lookaheads)
        self->lookaheads = PyMem_Calloc(1 << LOOKAHEAD_BITS, sizeof(lookahead));
    return self->lookaheads ? &self->lookaheads[hash >> (64 - LOOKAHEAD_BITS)] : NULL;
}

/* False if an argument is a tensor. */
static bool key_of(const sw_call *call, struct lookahead_key *key)
{
    key->op = call->op;
    key->kinds = call->out->dtype;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        if (call->args[i].kind == SW_ARG_TENSOR)
            return false;
        key->kinds = key->kinds << 8 | call->args[i].kind;
        key->values[i] = call->args[i].kind ? call->args[i].natural : 0;
    }
    return true;
}

static bool compute_ahead(lookahead *l, const sw_call *call, int64_t first)
{
    int64_t count = Py_MIN(AHEAD_ELEMENTS, FIRST_SHARED_ELEMENT + SHARED_ELEMENTS - first);
    sw_tensor out = sw_vector_of(l->values, call->out->dtype, count);
    sw_call longer = *call;
    longer.out = &out;
    bool ok = !sw_call_run(&longer, NULL);
    l->seed = call->draw.seed;
    l->offset = call->draw.offset;
    l->first = first;
    l->count = ok ? count : 0;
    return ok;
}

/* Fills the output of a call that closely follows one with the same parameters. False otherwise. */
static bool fill_from_lookahead(calls *self, const sw_call *call, int64_t count)
{
    struct lookahead_key key;
    lookahead *l;
    if (!key_of(call, &key) || sw_observers_listen(SW_SCOPE_KERNEL) ||
        !sw_tensor_is_contiguous(call->out) || !(l = lookahead_for(self, &key)))
        return false;
    int64_t first = call->draw.shard->start[0];
    int64_t gap = (first - l->last_asked) & (SHARED_ELEMENTS - 1);
    l->last_asked = first + count;
    if (memcmp(&l->key, &key, sizeof key) != 0) {
        l->key = key;
        l->count = 0;
        return false;
    }
    bool has_them = l->seed == call->draw.seed && l->offset == call->draw.offset &&
                    first >= l->first && first + count <= l->first + l->count;
    if (!has_them && (gap > MOST_SMALL_ELEMENTS || !compute_ahead(l, call, first)))
        return false;
    size_t size = sw_dtype_size(call->out->dtype);
    memcpy(call->out->data, (char *)l->values + (first - l->first) * size, count * size);
    return true;
}

/* ---- Running ---- */

static bool is_long(const sw_call *call, int64_t count)
{
    for (int i = 0; i < SW_MAX_ARGS; i++)
        if (call->args[i].kind == SW_ARG_TENSOR)
            count = Py_MAX(count, sw_tensor_count(call->args[i].tensor));
    return count >= LEAST_ELEMENTS_WITHOUT_GIL;
}

static calls_outcome run(const sw_call *call, int64_t count, sw_error *error)
{
    gil_scope t;
    gil_scope_begin(&t, is_long(call, count));
    sw_status status = sw_call_run(call, &t.error);
    if (status != SW_INVALID)
        return gil_scope_end(&t, status) ? CALLS_DONE : CALLS_RAISED;
    gil_scope_end(&t, SW_OK);
    *error = t.error;
    return PyErr_Occurred() ? CALLS_RAISED : CALLS_REFUSED;
}

calls_outcome calls_run(PyObject *object, sw_call *call, sw_error *error)
{
    calls *self = (calls *)object;
    int64_t count = sw_tensor_count(call->out);
    uint64_t paired = count + (count & 1);
    if (!count)
        return CALLS_DONE;
    bool is_small = call->op->flags & SW_OP_ELEMENTWISE && paired <= MOST_SMALL_ELEMENTS;
    if (!claim(self) ||
        ((!is_small || self->at.shared_left < paired) && !reserve(self, SW_DRAW_COST)))
        return CALLS_RAISED;

    place before = self->at;
    sw_shard shard;
    call->exec.threads = default_threads;
    if (is_small) {
        if (self->at.shared_left < paired) {
            self->at.shared_seed = self->seed;
            self->at.shared_offset = take(self, SW_DRAW_COST);
            self->at.shared_left = SHARED_ELEMENTS;
        }
        shard.ndim = 1;
        shard.shape[0] = SW_MAX_ELEMENTS;
        shard.start[0] = FIRST_SHARED_ELEMENT + SHARED_ELEMENTS - (int64_t)self->at.shared_left;
        self->at.shared_left -= paired;
        call->draw.seed = self->at.shared_seed;
        call->draw.offset = self->at.shared_offset;
        call->draw.shard = &shard;
    } else {
        call->draw.seed = self->seed;
        call->draw.offset = take(self, SW_DRAW_COST);
    }

    calls_outcome outcome = CALLS_DONE;
    if (!is_small || !fill_from_lookahead(self, call, count)) {
        place after = self->at;
        outcome = run(call, count, error);
        /* Unless another thread has drawn since. */
        if (outcome == CALLS_REFUSED && !memcmp(&self->at, &after, sizeof after))
            self->at = before;
    }
    call->draw.shard = NULL;
    return outcome;
}

bool calls_run_or_raise(PyObject *object, sw_call *call)
{
    sw_error error;
    calls_outcome outcome = calls_run(object, call, &error);
    return outcome == CALLS_REFUSED ? succeeded(SW_INVALID, &error) : outcome == CALLS_DONE;
}

/* ---- The type ---- */

static bool read_argument(PyObject *object, const char *name, view *input, sw_arg *out)
{
    if (object == Py_None)
        return true;
    if (PyArray_Check(object)) {
        *out = sw_arg_tensor(&input->tensor);
        return view_open(input, object, name, false);
    }
    if (PyIndex_Check(object))
        return integer_read(object, out);
    *out = sw_arg_real(PyFloat_AsDouble(object));
    return !PyErr_Occurred();
}

/* fill(op, out, *arguments) returns `out`. Tensors are NumPy arrays, whose views need no closing.
 */
static PyObject *calls_fill(PyObject *self, PyObject *const *args, Py_ssize_t count)
{
    PyObject *index =
        count >= 2 && PyArray_Check(args[1]) ? PyDict_GetItem(op_indices, args[0]) : NULL;
    view out, inputs[SW_MAX_ARGS];
    sw_call call = {.op = index ? sw_op_at(PyLong_AsSize_t(index)) : NULL, .out = &out.tensor};
    if (!call.op || count - 2 > call.op->param_count)
        return PyErr_Format(PyExc_SystemError,
                            "fill takes an op's name, an array and its arguments");
    for (int i = 0; i < count - 2; i++)
        if (!read_argument(args[2 + i], call.op->params[i].name, &inputs[i], &call.args[i]))
            return NULL;
    if (!view_open(&out, args[1], "out", true))
        return NULL;
    return calls_run_or_raise(self, &call) ? Py_NewRef(args[1]) : NULL;
}

static PyObject *calls_take(PyObject *object, PyObject *number)
{
    calls *self = (calls *)object;
    uint64_t increment;
    if (!to_u64(number, &increment) || !claim(self) || !reserve(self, increment))
        return NULL;
    return Py_BuildValue("KK", self->seed, take(self, increment));
}

static PyObject *calls_construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *stream, *cursor;
    sw_cursor *unused;
    if (!PyArg_ParseTuple(args, "O!O", &stream_type, &stream, &cursor) ||
        (cursor != Py_None && !to_cursor(cursor, &unused)))
        return NULL;
    calls *self = (calls *)type->tp_alloc(type, 0);
    if (self) {
        self->stream = Py_NewRef(stream);
        self->cursor = Py_NewRef(cursor);
    }
    return (PyObject *)self;
}

static void calls_dealloc(PyObject *object)
{
    calls *self = (calls *)object;
    Py_DECREF(self->stream);
    Py_DECREF(self->cursor);
    PyMem_Free(self->lookaheads);
    Py_TYPE(object)->tp_free(object);
}

#define NUMBER(name, field)                                \
    {                                                      \
        name, T_ULONGLONG, offsetof(calls, field), 0, NULL \
    }

PyTypeObject calls_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Calls",
    .tp_basicsize = sizeof(calls),
    .tp_new = calls_construct,
    .tp_dealloc = calls_dealloc,
    .tp_methods =
        (PyMethodDef[]){{"fill", (PyCFunction)(void (*)(void))calls_fill, METH_FASTCALL, NULL},
                        {"take", calls_take, METH_O, NULL},
                        {0}},
    .tp_members = (PyMemberDef[]){{"cursor", T_OBJECT, offsetof(calls, cursor), READONLY, NULL},
                                  {"has_spare", T_BOOL, offsetof(calls, has_spare), 0, NULL},
                                  NUMBER("seed", seed),
                                  NUMBER("first", first),
                                  NUMBER("next", at.next),
                                  NUMBER("end", end),
                                  NUMBER("spare_seed", spare_seed),
                                  NUMBER("spare_offset", spare_offset),
                                  NUMBER("shared_seed", at.shared_seed),
                                  NUMBER("shared_offset", at.shared_offset),
                                  NUMBER("shared_left", at.shared_left),
                                  {0}},
};

bool calls_init(PyObject *module)
{
    bool ok = (op_indices = PyDict_New()) != NULL;
    for (size_t i = 0; ok && i < sw_op_count(); i++) {
        PyObject *index = PyLong_FromSize_t(i);
        ok = index && !PyDict_SetItemString(op_indices, sw_op_at(i)->name, index);
        Py_XDECREF(index);
    }
    return ok && !PyModule_AddType(module, &calls_type);
}
