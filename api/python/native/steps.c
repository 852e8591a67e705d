/* api/steps for seedwell.torch: the enabled run, and the areas that workers and loaders draw in. */
#include "api/python/native/steps.h"

#include "api/python/native/sources.h"

enum {
    MAX_SEARCHED_WORDS = 64, /* the most that come before a generator's engine */
    ENGINE_WORDS = STEPS_POSITION_BYTES / sizeof(uint32_t)
};

static steps *enabled;    /* the run, which a spawned worker lacks */
static steps *forked;     /* in the child of a fork, what stands in for it */
static steps *main_loads; /* while the main thread, or a thread that helps it, loads a batch */
static _Thread_local steps *loads; /* while any other thread loads one */
static void *generator_memory;
static bool has_warned;
static unsigned askers; /* the draws that are inside ask_for_pass, where other threads may run */

static steps *or_raise(steps *s)
{
    if (!s)
        raise_status(SW_CONFLICT, "no run is enabled: call seedwell.torch.enable first");
    return s;
}

static steps *serving(void)
{
    steps *loading = loads ? loads : main_loads;
    return or_raise(loading ? loading : forked ? forked : enabled);
}

static steps_pass ask_for_pass(void)
{
    askers++;
    PyObject *answer = package_call("seedwell.torch.positions", "current_pass", "()");
    askers--;
    steps_pass pass = answer ? (steps_pass)PyLong_AsLong(answer) : STEPS_RECOMPUTING;
    Py_XDECREF(answer);
    return pass;
}

static int to_area(PyObject *object, void *out)
{
    draw_area *a = out;
    return is_tuple(object, "an area") &&
           PyArg_ParseTuple(object, "KKKKK", &a->range.seed, &a->range.offset, &a->range.draws,
                            &a->lane, &a->lanes);
}

static PyObject *area_to_python(const draw_area *a)
{
    return Py_BuildValue("KKKKK", a->range.seed, a->range.offset, a->range.draws, a->lane,
                         a->lanes);
}

PyObject *place_to_python(const draw_place *p)
{
    return Py_BuildValue("LLLLII", p->seed, p->offset, p->first, p->lanes, p->part, p->parts);
}

int to_place(PyObject *object, void *out)
{
    draw_place *p = out;
    return is_tuple(object, "a place") &&
           PyArg_ParseTuple(object, "KKKKII", &p->seed, &p->offset, &p->first, &p->lanes, &p->part,
                            &p->parts);
}

/* ---- Runs and areas ---- */

/* Takes the address of a torch.Generator's C++ object, which has just been given `seed`, and finds
 * its mt19937 words by their known values. PyTorch's calls to read and write them would cost more
 * than a small draw. */
DEFINE(steps_find_memory)
{
    PyObject *address;
    uint32_t words[ENGINE_WORDS];
    if (!PyArg_ParseTuple(args, "OI", &address, &words[0]))
        return NULL;
    for (uint32_t i = 1; i < ENGINE_WORDS; i++)
        words[i] = 1812433253u * (words[i - 1] ^ words[i - 1] >> 30) + i;
    uint32_t *object = PyLong_AsVoidPtr(address);
    for (int i = 0; object && i < MAX_SEARCHED_WORDS; i++) {
        if (!memcmp(object + i, words, sizeof words)) {
            generator_memory = object + i;
            Py_RETURN_NONE;
        }
    }
    raise_status(SW_UNSUPPORTED, "the CPU generator of this release of PyTorch is not an mt19937");
    return NULL;
}

static void stop(steps **s)
{
    /* A draw on another thread may still be using it. That is too rare to keep count for. */
    if (!askers)
        steps_free(*s);
    *s = NULL;
}

DEFINE(steps_enable)
{
    sw_cursor *cursor;
    has_warned = false;
    return none_if(
        PyArg_ParseTuple(args, "O&", to_cursor, &cursor) &&
        WITH_GIL(steps_new, cursor, ((steps_host){generator_memory, ask_for_pass}), &enabled));
}

DEFINE(steps_disable)
{
    (void)args;
    stop(&forked);
    stop(&enabled);
    Py_RETURN_NONE;
}

/* Leaves the area that `*s` draws in, and enters another unless that is None. */
static PyObject *change_area(steps **s, PyObject *object, bool is_in_generator)
{
    draw_area area;
    stop(s);
    steps_host host = {is_in_generator ? generator_memory : NULL, ask_for_pass};
    return none_if(object == Py_None ||
                   (to_area(object, &area) && WITH_GIL(steps_new_in, &area, host, s)));
}

DEFINE(steps_load_in)
{
    PyObject *area;
    int is_main;
    return PyArg_ParseTuple(args, "Op", &area, &is_main)
               ? change_area(is_main ? &main_loads : &loads, area, is_main)
               : NULL;
}

DEFINE(steps_fork_into)
{
    PyObject *area;
    if (!PyArg_ParseTuple(args, "O", &area))
        return NULL;
    stop(&loads);
    stop(&main_loads);
    return change_area(&forked, area, true);
}

DEFINE(steps_is_in_area)
{
    (void)args;
    return PyBool_FromLong(loads || main_loads || forked);
}

DEFINE(steps_reserve)
{
    int is_for_fork;
    draw_area area;
    if (!PyArg_ParseTuple(args, "p", &is_for_fork))
        return NULL;
    return serving() && WITH_GIL(steps_reserve, serving(), is_for_fork, &area)
               ? area_to_python(&area)
               : NULL;
}

DEFINE(steps_area_of_loaded)
{
    draw_range run;
    loaded_samples s;
    int is_collating;
    draw_area area;
    if (!PyArg_ParseTuple(args, "(KKK)(O&O&O&)O&p", &run.seed, &run.offset, &run.draws, to_u64,
                          &s.stream, to_u64, &s.step, to_u64, &s.first_row, to_u64, &s.rows,
                          &is_collating))
        return NULL;
    s.is_collating = is_collating;
    return WITH_GIL(places_of_loaded, &run, &s, &area) ? area_to_python(&area) : NULL;
}

DEFINE(steps_order)
{
    draw_range run;
    uint64_t step;
    sw_draw draw;
    return PyArg_ParseTuple(args, "(KKK)O&", &run.seed, &run.offset, &run.draws, to_u64, &step) &&
                   WITH_GIL(places_of_order, &run, step, &draw)
               ? draw_new(&draw, SW_DRAW_COST)
               : NULL;
}

DEFINE(steps_describe)
{
    (void)args;
    steps_info i;
    if (!serving() || !WITH_GIL(steps_describe, serving(), &i))
        return NULL;
    return Py_BuildValue("(KKK)KKNNNNi", i.range.seed, i.range.offset, i.range.draws, i.next_step,
                         i.step_count, PyBool_FromLong(i.is_in_step),
                         PyBool_FromLong(i.is_evaluating), PyBool_FromLong(i.has_early_areas),
                         PyBool_FromLong(i.has_drawn_in_area), (int)i.resumption);
}

/* ---- Steps ---- */

DEFINE(steps_set_rank)
{
    uint32_t rank, world_size;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_u32, &rank, to_u32, &world_size) &&
                   (!enabled || WITH_GIL(steps_set_rank, enabled, rank, world_size)));
}

DEFINE(steps_begin)
{
    uint64_t step, first_row, rows;
    int is_again;
    return none_if(PyArg_ParseTuple(args, "O&O&O&p", to_u64, &step, to_u64, &first_row, to_u64,
                                    &rows, &is_again) &&
                   or_raise(enabled) &&
                   WITH_GIL(steps_begin, enabled, step, first_row, rows, is_again));
}

DEFINE(steps_end)
{
    (void)args;
    return none_if(serving() && WITH_GIL(steps_end, serving()));
}

DEFINE(steps_resume)
{
    uint64_t step;
    return none_if(PyArg_ParseTuple(args, "O&", to_u64, &step) && or_raise(enabled) &&
                   WITH_GIL(steps_resume, enabled, step));
}

DEFINE(steps_evaluate)
{
    int is_evaluating;
    return none_if(PyArg_ParseTuple(args, "p", &is_evaluating) && serving() &&
                   WITH_GIL(steps_evaluate, serving(), is_evaluating));
}

DEFINE(steps_divide)
{
    tensor_division d;
    return none_if(
        PyArg_ParseTuple(args, "O&O&O&", to_u32, &d.part, to_u32, &d.parts, to_u32, &d.width) &&
        serving() && WITH_GIL(steps_divide, serving(), d));
}

bool place_take(const draw_shape *shape, unsigned flags, bool is_quiet, draw_place *out)
{
    steps *s = serving();
    if (!s || !WITH_GIL(steps_take, s, shape, flags, out))
        return false;
    if (!out->is_unplaced || is_quiet || has_warned)
        return true;
    PyObject *result = package_call("seedwell.torch.positions", "warn_of_shape", "(iL)",
                                    shape->ndim, shape->first_length);
    Py_XDECREF(result);
    return (has_warned = result != NULL);
}

DEFINE(steps_take)
{
    PyObject *lengths;
    int is_dropout, is_undivided, is_quiet = false;
    if (!PyArg_ParseTuple(args, "O!pp|p", &PyTuple_Type, &lengths, &is_dropout, &is_undivided,
                          &is_quiet))
        return NULL;
    draw_shape shape = {.ndim = (int)PyTuple_GET_SIZE(lengths), .count = 1};
    for (int axis = shape.ndim; axis--;) {
        shape.first_length = PyLong_AsLongLong(PyTuple_GET_ITEM(lengths, axis));
        shape.last_length = axis == shape.ndim - 1 ? shape.first_length : shape.last_length;
        if (__builtin_mul_overflow(shape.count, shape.first_length, &shape.count))
            shape.count = INT64_MAX;
    }
    draw_place place;
    unsigned flags = (is_dropout ? STEPS_DROPOUT : 0) | (is_undivided ? STEPS_UNDIVIDED : 0);
    return !PyErr_Occurred() && place_take(&shape, flags, is_quiet, &place)
               ? place_to_python(&place)
               : NULL;
}
