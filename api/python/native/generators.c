/* The calls of <seedwell/generator.h>. Each takes a client, a generator and a request first. */
#include "api/python/native/native.h"

#include <seedwell/generator.h>

typedef struct target {
    sw_client *client;
    const char *generator;
    request request;
} target;

/* Reads the three leading arguments into `g`, and then the rest by `format`. */
#define PARSE(g, format, ...)                                                                  \
    PyArg_ParseTuple(args, "O&sO&" format, to_client, &(g).client, &(g).generator, to_request, \
                     &(g).request, __VA_ARGS__)

static PyObject *grant_to_python(const sw_grant *g)
{
    return Py_BuildValue("KKKKzI", g->seed, g->offset, g->increment, g->record,
                         *g->reuse ? g->reuse : NULL, g->restore);
}

DEFINE(grant)
{
    target g;
    uint64_t increment;
    sw_grant out;
    if (!PARSE(g, "O&", to_u64, &increment) ||
        !WITHOUT_GIL(sw_grant_take, g.client, g.generator, increment, &g.request.fields, &out))
        return NULL;
    return grant_to_python(&out);
}

DEFINE(grants)
{
    target g;
    uint64_t increment;
    item_list keys = ITEMS_OF(const char *, to_text);
    if (!PARSE(g, "O&O&", to_u64, &increment, to_items, &keys))
        return NULL;
    sw_grant *taken = PyMem_New(sw_grant, keys.count);
    PyObject *out = taken ? PyList_New(0) : PyErr_NoMemory();
    if (out && !WITHOUT_GIL(sw_grants_take, g.client, g.generator, increment, keys.each, keys.count,
                            &g.request.fields, taken))
        Py_CLEAR(out);
    for (size_t i = 0; out && i < keys.count; i++)
        append(&out, grant_to_python(&taken[i]));
    PyMem_Free(taken);
    items_free(&keys);
    return out;
}

DEFINE(engine_grant)
{
    target g;
    uint64_t count;
    sw_engine_grant out;
    if (!PARSE(g, "O&", to_u64, &count) ||
        !WITHOUT_GIL(sw_engine_grant_take, g.client, g.generator, count, &g.request.fields, &out))
        return NULL;
    return Py_BuildValue("NKKKKzI", engine_to_python(&out.engine), out.seed, out.draws, out.count,
                         out.record, *out.reuse ? out.reuse : NULL, out.restore);
}

DEFINE(random64)
{
    target g;
    uint64_t count;
    if (!PARSE(g, "O&", to_u64, &count))
        return NULL;
    /* The library refuses a larger count before it writes. */
    PyObject *out = PyArray_SimpleNew(1, &(npy_intp){Py_MIN(count, SW_MAX_RANDOM64)}, NPY_UINT64);
    char *answer = NULL;
    g.request.fields.answer = &answer;
    if (out && !WITHOUT_GIL(sw_random64, g.client, g.generator, count, &g.request.fields,
                            PyArray_DATA((PyArrayObject *)out)))
        Py_CLEAR(out);
    PyObject *both = out ? Py_BuildValue("Ns", out, answer) : NULL;
    free(answer);
    return both;
}

DEFINE(generator_get)
{
    target g;
    sw_generator_info out;
    if (!PARSE(g, "", NULL) ||
        !WITHOUT_GIL(sw_generator_get, g.client, g.generator, &g.request.fields, &out))
        return NULL;
    return Py_BuildValue("KKIINN", out.seed, out.offset, out.state_index, out.states,
                         PyBool_FromLong(out.retired), PyBool_FromLong(out.sealed));
}

/* Creates the generator if the last argument is true, and reseeds it otherwise. */
DEFINE(generator_seed)
{
    target g;
    maybe_u64 seed;
    int creates;
    uint64_t out;
    if (!PARSE(g, "O&p", to_maybe_u64, &seed, &creates) ||
        !WITHOUT_GIL((creates ? sw_generator_create : sw_generator_seed), g.client, g.generator,
                     seed.given, &g.request.fields, &out))
        return NULL;
    return PyLong_FromUnsignedLongLong(out);
}

DEFINE(generator_replay)
{
    target g;
    const char *source;
    return none_if(PARSE(g, "s", &source) && WITHOUT_GIL(sw_generator_replay, g.client, g.generator,
                                                         source, &g.request.fields));
}

DEFINE(generator_retire)
{
    target g;
    return none_if(PARSE(g, "", NULL) &&
                   WITHOUT_GIL(sw_generator_retire, g.client, g.generator, &g.request.fields));
}

/* From the tuple (seed, offset, draws, engine), of which the last two may be None. */
static int to_state(PyObject *object, void *out)
{
    sw_state *state = out;
    maybe_u64 draws = {0};
    PyObject *engine;
    if (!is_tuple(object, "a State") ||
        !PyArg_ParseTuple(object, "O&O&O&O", to_u64, &state->seed, to_u64, &state->offset,
                          to_maybe_u64, &draws, &engine))
        return 0;
    state->has_draws = draws.given;
    state->draws = draws.value;
    state->has_engine = engine != Py_None;
    return !state->has_engine || to_engine(engine, &state->engine);
}

DEFINE(state_get)
{
    target g;
    uint32_t index;
    sw_state out;
    if (!PARSE(g, "O&", to_u32, &index) ||
        !WITHOUT_GIL(sw_state_get, g.client, g.generator, index, &g.request.fields, &out))
        return NULL;
    return Py_BuildValue("KKNN", out.seed, out.offset,
                         out.has_draws ? PyLong_FromUnsignedLongLong(out.draws)
                                       : Py_NewRef(Py_None),
                         out.has_engine ? engine_to_python(&out.engine) : Py_NewRef(Py_None));
}

DEFINE(state_set)
{
    target g;
    uint32_t index;
    sw_state state;
    return none_if(
        PARSE(g, "O&O&", to_u32, &index, to_state, &state) &&
        WITHOUT_GIL(sw_state_set, g.client, g.generator, index, &state, &g.request.fields));
}

DEFINE(state_register)
{
    target g;
    PyObject *given;
    sw_state state;
    uint32_t out;
    if (!PARSE(g, "O", &given) || (given != Py_None && !to_state(given, &state)) ||
        !WITHOUT_GIL(sw_state_register, g.client, g.generator, given == Py_None ? NULL : &state,
                     &g.request.fields, &out))
        return NULL;
    return PyLong_FromUnsignedLong(out);
}

DEFINE(state_switch)
{
    target g;
    uint32_t index;
    return none_if(PARSE(g, "O&", to_u32, &index) &&
                   WITHOUT_GIL(sw_state_switch, g.client, g.generator, index, &g.request.fields));
}
