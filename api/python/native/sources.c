/* The types Source, Draw and Engine. */
#include "api/python/native/sources.h"

#include "generator/base/forks.h"

#include <structmember.h>

PyTypeObject source_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell.Source",
    .tp_doc = "What random ops draw from: a Cursor, a Draw or an Engine. Each op is a method.",
    .tp_basicsize = sizeof(source),
};

/* ---- Draw ---- */

PyObject *draw_new(const sw_draw *draw, uint64_t increment)
{
    draw_source *self = PyObject_New(draw_source, &draw_type);
    if (self)
        *self = (draw_source){
            {self->base.ob_base, SOURCE_DRAW, 0}, draw->seed, draw->offset, increment};
    return (PyObject *)self;
}

static PyObject *draw_construct(PyTypeObject *Py_UNUSED(type), PyObject *args, PyObject *keywords)
{
    static char *names[] = {"seed", "offset", "increment", NULL};
    sw_draw draw = {0};
    maybe_u64 increment = {0};
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&O&:Draw", names, to_u64, &draw.seed,
                                     to_u64, &draw.offset, to_maybe_u64, &increment))
        return NULL;
    return draw_new(&draw, increment.given ? increment.value : UINT64_MAX - draw.offset);
}

static PyObject *draw_repr(PyObject *object)
{
    const draw_source *self = (draw_source *)object;
    return PyUnicode_FromFormat("Draw(seed=%llu, offset=%llu, increment=%llu)", self->seed,
                                self->offset, self->increment);
}

static PyObject *draw_reduce(PyObject *object, PyObject *Py_UNUSED(args))
{
    const draw_source *self = (draw_source *)object;
    return Py_BuildValue("O(KKK)", &draw_type, self->seed, self->offset, self->increment);
}

static PyObject *draw_numpy(PyObject *object, PyObject *Py_UNUSED(args))
{
    return package_call("seedwell.bit_generator", "numpy_generator", "(O)", object);
}

PyTypeObject draw_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell.Draw",
    .tp_doc = "Draw(seed, offset=0, increment=None)\n--\n\n"
              "One seed and offset. Every op called on it reads the same numbers, and may take at "
              "most `increment` offsets.",
    .tp_basicsize = sizeof(draw_source),
    .tp_base = &source_type,
    .tp_new = draw_construct,
    .tp_repr = draw_repr,
    .tp_methods =
        (PyMethodDef[]){{"__reduce__", draw_reduce, METH_NOARGS, NULL},
                        {"numpy", draw_numpy, METH_NOARGS,
                         "numpy($self)\n--\n\nA NumPy Generator on this draw; see BitGenerator."},
                        {0}},
    .tp_members =
        (PyMemberDef[]){
            {"seed", T_ULONGLONG, offsetof(draw_source, seed), READONLY, NULL},
            {"offset", T_ULONGLONG, offsetof(draw_source, offset), READONLY, NULL},
            {"increment", T_ULONGLONG, offsetof(draw_source, increment), READONLY, NULL},
            {0}},
};

/* ---- Engine ---- */

static PyObject *engine_construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    engine_source *self = (engine_source *)type->tp_alloc(type, 0);
    if (!self)
        return NULL;
    self->base.kind = SOURCE_ENGINE;
    self->base.generation = forks_generation;
    int is_in_backward = backward_look_afresh();
    self->is_from_backward = is_in_backward;
    if (is_in_backward < 0 ||
        !PyArg_ParseTuple(args, "O&O&", to_engine, &self->engine, to_u64, &self->draws_left))
        Py_CLEAR(self);
    return (PyObject *)self;
}

static PyObject *engine_state(PyObject *object, PyObject *Py_UNUSED(args))
{
    return engine_to_python(&((engine_source *)object)->engine);
}

PyTypeObject engine_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Engine",
    .tp_basicsize = sizeof(engine_source),
    .tp_flags = Py_TPFLAGS_BASETYPE,
    .tp_base = &source_type,
    .tp_new = engine_construct,
    .tp_methods = (PyMethodDef[]){{"_state", engine_state, METH_NOARGS, NULL}, {0}},
    .tp_members =
        (PyMemberDef[]){
            {"draws_left", T_ULONGLONG, offsetof(engine_source, draws_left), READONLY, NULL}, {0}},
};

DEFINE(engine_at)
{
    uint64_t seed, draws;
    if (!PyArg_ParseTuple(args, "O&O&", to_u64, &seed, to_u64, &draws))
        return NULL;
    sw_engine engine;
    sw_engine_seed(&engine, seed);
    sw_engine_skip(&engine, draws);
    return engine_to_python(&engine);
}

/* How many draws, up to a limit, lead from one engine to another; None if none do. Two draws in a
 * row, 128 bits, tell one place in the stream from every other. */
DEFINE(engine_distance)
{
    sw_engine from, to;
    uint64_t limit, distance = 0;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_engine, &from, to_engine, &to, to_u64, &limit))
        return NULL;
    uint64_t sought[2], seen[2];
    sw_engine_fill(&to, sought, 2);
    sw_engine_fill(&from, seen, 2);
    for (; memcmp(seen, sought, sizeof seen) != 0; distance++) {
        if (distance == limit)
            Py_RETURN_NONE;
        if (distance % (1 << 24) == 0 && PyErr_CheckSignals())
            return NULL;
        seen[0] = seen[1];
        seen[1] = sw_engine_next(&from);
    }
    return PyLong_FromUnsignedLongLong(distance);
}

/* ---- All three ---- */

static bool take_draw(const draw_source *self, uint64_t increment, sw_draw *draw)
{
    draw->seed = self->seed;
    draw->offset = self->offset;
    if (increment > self->increment)
        raise_status(SW_EXHAUSTED, "this takes %llu offsets, but the draw has only %llu",
                     (unsigned long long)increment, self->increment);
    return increment <= self->increment;
}

static bool take_engine(engine_source *self, uint64_t increment, sw_draw *draw)
{
    if (increment) {
        raise_status(SW_INVALID, "an engine has no offsets: it serves only the layout paddle-cpu");
        return false;
    }
    if (!backward_lets_move(&self->is_from_backward, "engine"))
        return false;
    if (self->base.generation != forks_generation || self->is_busy) {
        raise_status(SW_REUSE, "this engine crossed a fork, or another thread is drawing from it: "
                               "give each worker an engine grant of its own");
        return false;
    }
    self->is_busy = true;
    draw->engine = &self->engine;
    draw->engine_draws_left = &self->draws_left;
    return true;
}

bool source_take(source *s, uint64_t increment, sw_draw *draw)
{
    switch (s->kind) {
    case SOURCE_DRAW:
        return take_draw((draw_source *)s, increment, draw);
    case SOURCE_CURSOR:
        /* An empty tensor costs nothing in a framework's layout. */
        return !increment || cursor_next((cursor_source *)s, increment, draw);
    default:
        return take_engine((engine_source *)s, increment, draw);
    }
}
