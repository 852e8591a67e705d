/* The words behind seedwell.BitGenerator: one native draw of `bits`, read in order.
 *
 * A draw holds 2^56 words and costs 4 offsets, so no sampler, however many words it rejects, can
 * leave the grant. NumPy takes the stream as its lock, which is where a copy is refused. That
 * happens at the release, if words were read, since NumPy also locks to build or pickle a sampler.
 * Numba and parts of SciPy call the function pointers with no lock, so those have a guard too. */
#include "api/python/native/sources.h"

#include "api/cursor/shared_word.h"
#include "generator/base/forks.h"

#include <numpy/random/bitgen.h>
#include <seedwell/random.h>

#include <unistd.h>

enum {
    LEAST_REFILL_WORDS = 32, /* a generator that draws little computes little */
    MOST_REFILL_WORDS = 1024
};

typedef struct place {
    uint64_t position; /* in words */
    bool has_half;
    uint32_t half;
} place;

typedef struct stream {
    PyObject ob_base;
    PyObject *acquire, *release; /* of an RLock */
    shared_word taken;           /* once, by a process that draws or by a pickle that leaves */
    uint32_t generation;         /* of the process that took it to draw, or 0 */
    uint32_t reader;             /* the same, or during a trial that of the process on trial */
    PyObject *refusal;           /* the exception for a copy; None if copies may draw */
    uint64_t noise;              /* the state behind what a refused caller reads */
    uint32_t noise_generation;
    unsigned trial_depth; /* acquisitions whose reads may yet be refused */
    place before_trial;
    bool is_set_back; /* during a backward pass */
    bool has_half;
    uint32_t half; /* the high part of a word whose low part was handed out */
    uint64_t seed, offset;
    uint64_t start; /* the place in the draw of words[0] */
    size_t next, count;
    uint64_t words[MOST_REFILL_WORDS];
} stream;

static sw_status compute(const stream *s, uint64_t start, size_t count, uint64_t *words,
                         sw_error *error)
{
    sw_tensor out = sw_vector_of(words, SW_U64, (int64_t)count);
    sw_shard shard = {1, {SW_MAX_ELEMENTS}, {(int64_t)start}};
    return sw_bits(&out, &(sw_draw){.seed = s->seed, .offset = s->offset, .shard = &shard}, NULL,
                   error);
}

__attribute__((noinline)) static void refill(stream *s)
{
    s->start += s->count;
    s->count = Py_MIN(Py_MAX(2 * s->count, LEAST_REFILL_WORDS), MOST_REFILL_WORDS);
    s->next = 0;
    sw_error error;
    bool was_muted = sw_observers_mute(true);
    sw_status status = compute(s, s->start, s->count, s->words, &error);
    sw_observers_mute(was_muted);
    /* NumPy has no way to hear of a failure. Seeking has made the same call, and left a year's
     * room. */
    if (status)
        Py_FatalError(error.message);
}

static bool take(stream *s)
{
    return !atomic_exchange(s->taken.word, 1);
}

/* False if another copy has the stream. */
static bool take_to_draw(stream *s)
{
    if (s->refusal != Py_None && !take(s))
        return false;
    s->generation = s->reader = forks_generation;
    return true;
}

/* Observers see a stream as one call, of its first words, on the line that first draws from it. So
 * it leaves one receipt however long it runs. */
static bool show_observers(const stream *s)
{
    uint64_t words[LEAST_REFILL_WORDS];
    gil_scope t;
    gil_scope_begin(&t, false);
    return gil_scope_end(&t, compute(s, 0, LEAST_REFILL_WORDS, words, &t.error));
}

/* For a caller that holds no lock, and cannot hear of a failure. If it is refused, its thread gets
 * the exception as soon as it is back in Python. */
__attribute__((noinline)) static bool claim_unlocked(stream *s)
{
    bool may_draw = take_to_draw(s);
    if (may_draw && !sw_observers_listen(SW_SCOPE_KERNEL))
        return true;
    PyGILState_STATE gil = PyGILState_Ensure();
    if (!may_draw)
        PyThreadState_SetAsyncExc(PyThread_get_thread_ident(), s->refusal);
    else if (!show_observers(s))
        PyErr_WriteUnraisable((PyObject *)s);
    PyGILState_Release(gil);
    return may_draw;
}

/* Until that exception arrives, a refused caller needs words on which its rejection loops end, and
 * which are nobody else's. */
__attribute__((noinline)) static uint64_t next_noise(stream *s)
{
    if (s->noise_generation != forks_generation && !getentropy(&s->noise, sizeof s->noise))
        s->noise_generation = forks_generation;
    s->noise = s->noise * UINT64_C(0xD1342543DE82EF95) + 1;
    return s->noise ^ s->noise >> 32;
}

static inline bool may_read(stream *s)
{
    return s->reader == forks_generation || claim_unlocked(s);
}

__attribute__((noinline, cold)) static uint64_t next_slowly(stream *s)
{
    if (!may_read(s))
        return next_noise(s);
    if (s->next == s->count)
        refill(s);
    return s->words[s->next++];
}

static uint64_t next_u64(void *state)
{
    stream *s = state;
    if (s->next == s->count || s->reader != forks_generation)
        return next_slowly(s);
    return s->words[s->next++];
}

static uint32_t next_u32(void *state)
{
    stream *s = state;
    if (!may_read(s))
        return (uint32_t)next_noise(s);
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

static place place_of(const stream *s)
{
    return (place){s->start + s->next, s->has_half, s->half};
}

static void move_to(stream *s, place p)
{
    s->before_trial = p;
    s->start = p.position;
    s->next = s->count = 0;
    s->has_half = p.has_half;
    s->half = p.half;
}

/* Makes it a stream that nobody has taken. */
static bool renew(stream *s)
{
    shared_word fresh;
    if (!shared_word_open(&fresh))
        return PyErr_NoMemory();
    shared_word_close(&s->taken);
    s->taken = fresh;
    s->generation = s->reader = 0;
    return true;
}

static PyObject *stream_construct(PyTypeObject *type, PyObject *args, PyObject *Py_UNUSED(keywords))
{
    PyObject *capsule, *lock, *refusal;
    bitgen_t *bitgen;
    stream *s;
    if (!PyArg_ParseTuple(args, "OOO", &capsule, &lock, &refusal) ||
        !(bitgen = PyCapsule_GetPointer(capsule, "BitGenerator")) ||
        !(s = (stream *)type->tp_alloc(type, 0)))
        return NULL;
    s->refusal = Py_NewRef(refusal);
    if (renew(s) && (s->acquire = PyObject_GetAttrString(lock, "acquire")) &&
        (s->release = PyObject_GetAttrString(lock, "release")))
        *bitgen = (bitgen_t){s, next_u64, next_u32, next_double, next_u64};
    else
        Py_CLEAR(s);
    return (PyObject *)s;
}

static void stream_dealloc(PyObject *object)
{
    shared_word_close(&((stream *)object)->taken);
    Py_XDECREF(((stream *)object)->acquire);
    Py_XDECREF(((stream *)object)->release);
    Py_XDECREF(((stream *)object)->refusal);
    Py_TYPE(object)->tp_free(object);
}

static PyObject *stream_seek(PyObject *object, PyObject *args)
{
    stream *s = (stream *)object;
    sw_draw draw = {0};
    uint64_t position;
    maybe_u64 half = {0};
    sw_tensor nothing = sw_vector_of(NULL, SW_U64, 0);
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_u64, &draw.seed, to_u64, &draw.offset, to_u64,
                          &position, to_maybe_u64, &half))
        return NULL;
    sw_call call = {.op = sw_op_find("bits"), .out = &nothing, .draw = draw};
    if (!WITH_GIL(sw_call_cost, &call, &(uint64_t){0}))
        return NULL;
    if (position > SW_MAX_ELEMENTS / 2) {
        raise_status(SW_EXHAUSTED, "a stream's position is at most 2**55");
        return NULL;
    }
    int is_in_backward = backward_look_afresh();
    if (is_in_backward < 0)
        return NULL;
    s->is_set_back = is_in_backward;
    s->seed = draw.seed;
    s->offset = draw.offset;
    move_to(s, (place){position, half.given, (uint32_t)half.value});
    Py_RETURN_NONE;
}

static PyObject *stream_tell(PyObject *object, PyObject *Py_UNUSED(args))
{
    const stream *s = (stream *)object;
    return Py_BuildValue("KKKN", s->seed, s->offset, s->start + s->next,
                         s->has_half ? PyLong_FromUnsignedLong(s->half) : Py_NewRef(Py_None));
}

static PyObject *stream_take(PyObject *object, PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(take((stream *)object));
}

static PyObject *stream_is_taken(PyObject *object, PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(*((stream *)object)->taken.word != 0);
}

static PyObject *stream_renew(PyObject *object, PyObject *Py_UNUSED(args))
{
    return none_if(renew((stream *)object));
}

bool stream_claim(PyObject *object)
{
    stream *s = (stream *)object;
    if (s->refusal != Py_None && !backward_lets_move(&s->is_set_back, "NumPy generator"))
        return false;
    if (s->generation == forks_generation)
        return true;
    if (take_to_draw(s))
        return !sw_observers_listen(SW_SCOPE_KERNEL) || show_observers(s);
    PyErr_SetNone(s->refusal);
    return false;
}

static PyObject *stream_claim_now(PyObject *object, PyObject *Py_UNUSED(args))
{
    return none_if(stream_claim(object));
}

static PyObject *stream_acquire(PyObject *object, PyObject *const *args, Py_ssize_t count,
                                PyObject *keywords)
{
    stream *s = (stream *)object;
    int is_in_backward = backward_look_afresh();
    if (is_in_backward < 0)
        return NULL;
    s->is_set_back &= is_in_backward;
    PyObject *is_held = PyObject_Vectorcall(s->acquire, args, count, keywords);
    if (is_held == Py_True &&
        (s->trial_depth || is_in_backward || s->generation != forks_generation) &&
        !s->trial_depth++) {
        s->before_trial = place_of(s);
        s->reader = forks_generation;
    }
    return is_held;
}

static PyObject *stream_release(PyObject *object, PyObject *const *Py_UNUSED(args),
                                Py_ssize_t Py_UNUSED(count))
{
    stream *s = (stream *)object;
    bool ends_trial = s->trial_depth && !--s->trial_depth;
    if (ends_trial)
        s->reader = s->generation;
    place now = place_of(s), before = s->before_trial;
    if (!ends_trial || (now.position == before.position && now.has_half == before.has_half) ||
        stream_claim(object))
        return PyObject_CallNoArgs(s->release);
    move_to(s, before);
    PyObject *type, *refusal, *traceback;
    PyErr_Fetch(&type, &refusal, &traceback);
    Py_XDECREF(PyObject_CallNoArgs(s->release));
    PyErr_Restore(type, refusal, traceback);
    return NULL;
}

#define FAST(function) (PyCFunction)(void (*)(void))(function), METH_FASTCALL

PyTypeObject stream_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Stream",
    .tp_basicsize = sizeof(stream),
    .tp_new = stream_construct,
    .tp_dealloc = stream_dealloc,
    .tp_methods = (PyMethodDef[]){{"seek", stream_seek, METH_VARARGS, NULL},
                                  {"tell", stream_tell, METH_NOARGS, NULL},
                                  {"take", stream_take, METH_NOARGS, NULL},
                                  {"claim", stream_claim_now, METH_NOARGS, NULL},
                                  {"is_taken", stream_is_taken, METH_NOARGS, NULL},
                                  {"renew", stream_renew, METH_NOARGS, NULL},
                                  {"acquire", FAST(stream_acquire) | METH_KEYWORDS, NULL},
                                  {"release", FAST(stream_release), NULL},
                                  {"__enter__", FAST(stream_acquire) | METH_KEYWORDS, NULL},
                                  {"__exit__", FAST(stream_release), NULL},
                                  {0}},
};
