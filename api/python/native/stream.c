/* The words behind seedwell.BitGenerator: one native draw of `bits`, read in order.
 *
 * A draw holds 2^56 words and costs 4 offsets, so no sampler, however many words it rejects, can
 * leave the grant. NumPy takes the stream as its lock, which is how a fork gets noticed. */
#include "native.h"

#include "client/forks.h"

#include <numpy/random/bitgen.h>
#include <seedwell/random.h>

enum {
    LEAST_REFILL_WORDS = 32, /* a generator that draws little computes little */
    MOST_REFILL_WORDS = 1024
};

typedef struct stream {
    PyObject ob_base;
    PyObject *acquire, *release; /* of an RLock */
    uint32_t generation;         /* of the process that opened it */
    bool has_half;
    uint32_t half; /* the high part of a word whose low part was handed out */
    uint64_t seed, offset;
    uint64_t start; /* the place in the draw of words[0] */
    size_t next, count;
    uint64_t words[MOST_REFILL_WORDS];
} stream;

__attribute__((noinline)) static void refill(stream *s)
{
    s->start += s->count;
    s->count = Py_MIN(Py_MAX(2 * s->count, LEAST_REFILL_WORDS), MOST_REFILL_WORDS);
    s->next = 0;
    sw_tensor out = sw_vector_of(s->words, SW_U64, (int64_t)s->count);
    sw_shard shard = {1, {SW_MAX_ELEMENTS}, {(int64_t)s->start}};
    sw_error error;
    bool was_muted = sw_observers_mute(true);
    sw_status status = sw_bits(
        &out, &(sw_draw){.seed = s->seed, .offset = s->offset, .shard = &shard}, NULL, &error);
    sw_observers_mute(was_muted);
    /* NumPy has no way to hear of a failure. Seeking has made the same call, and left a year's
     * room. */
    if (status)
        Py_FatalError(error.message);
}

static uint64_t next_u64(void *state)
{
    stream *s = state;
    if (s->next == s->count)
        refill(s);
    return s->words[s->next++];
}

static uint32_t next_u32(void *state)
{
    stream *s = state;
    s->has_half = !s->has_half;
    if (!s->has_half)
        return s->half;
    uint64_t word = next_u64(s);
    s->half = (uint32_t)(word >> 32);
    return (uint32_t)word;
}

static double next_double(void *state)
{
    return (double)(int64_t)(next_u64(state) >> 11) * 0x1p-53;
}

static PyObject *stream_construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *capsule, *lock;
    bitgen_t *bitgen;
    stream *s;
    if (!PyArg_ParseTuple(args, "OO", &capsule, &lock) ||
        !(bitgen = PyCapsule_GetPointer(capsule, "BitGenerator")) ||
        !(s = (stream *)type->tp_alloc(type, 0)))
        return NULL;
    if ((s->acquire = PyObject_GetAttrString(lock, "acquire")) &&
        (s->release = PyObject_GetAttrString(lock, "release")))
        *bitgen = (bitgen_t){s, next_u64, next_u32, next_double, next_u64};
    else
        Py_CLEAR(s);
    return (PyObject *)s;
}

static void stream_dealloc(PyObject *object)
{
    Py_XDECREF(((stream *)object)->acquire);
    Py_XDECREF(((stream *)object)->release);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *stream_seek(PyObject *object, PyObject *args)
{
    stream *s = (stream *)object;
    sw_draw draw = {0};
    uint64_t position;
    maybe_u64 half = {0};
    sw_tensor nothing = sw_vector_of(NULL, SW_U64, 0);
    sw_error error;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_u64, &draw.seed, to_u64, &draw.offset, to_u64,
                          &position, to_maybe_u64, &half))
        return NULL;
    sw_call call = {.op = sw_op_find("bits"), .out = &nothing, .draw = draw};
    if (!succeeded(sw_call_cost(&call, &(uint64_t){0}, &error), &error))
        return NULL;
    if (position > SW_MAX_ELEMENTS / 2) {
        raise_status(SW_EXHAUSTED, "a stream's position is at most 2**55");
        return NULL;
    }
    s->seed = draw.seed;
    s->offset = draw.offset;
    s->start = position;
    s->next = s->count = 0;
    s->has_half = half.given;
    s->half = (uint32_t)half.value;
    s->generation = forks_generation;
    Py_RETURN_NONE;
}

static PyObject *stream_tell(PyObject *object, PyObject *Py_UNUSED(args))
{
    const stream *s = (stream *)object;
    return Py_BuildValue("KKKN", s->seed, s->offset, s->start + s->next,
                         s->has_half ? PyLong_FromUnsignedLong(s->half) : Py_NewRef(Py_None));
}

static PyObject *stream_acquire(PyObject *object, PyObject *const *args, Py_ssize_t count)
{
    const stream *s = (stream *)object;
    if (s->generation == forks_generation)
        return PyObject_Vectorcall(s->acquire, args, count, NULL);
    raise_status(SW_REUSE, "the generator crossed a fork, so its next numbers are the parent's: "
                           "spawn one for each worker, and pass it as an argument");
    return NULL;
}

static PyObject *stream_release(PyObject *object, PyObject *const *Py_UNUSED(args),
                                Py_ssize_t Py_UNUSED(count))
{
    return PyObject_CallNoArgs(((stream *)object)->release);
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

static PyTypeObject stream_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Stream",
    .tp_basicsize = sizeof(stream),
    .tp_new = stream_construct,
    .tp_dealloc = stream_dealloc,
    .tp_methods = (PyMethodDef[]){{"seek", stream_seek, METH_VARARGS, NULL},
                                  {"tell", stream_tell, METH_NOARGS, NULL},
                                  {"acquire", FAST(stream_acquire), NULL},
                                  {"release", FAST(stream_release), NULL},
                                  {"__enter__", FAST(stream_acquire), NULL},
                                  {"__exit__", FAST(stream_release), NULL},
                                  {0}},
};

bool stream_init(PyObject *module)
{
    return !PyModule_AddType(module, &stream_type);
}
