/* Tasks, as capsules, and the seeds of their items. */
#include "api/python/native/native.h"

#include <seedwell/task.h>

#define CAPSULE "seedwell.task"

/* The pair (name, [(seed's name, item's fields), ...]). */
static PyObject *seeds_to_python(const sw_item_seeds *seeds)
{
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < seeds->count; i++) {
        const char *name = *seeds->seed_names[i] ? seeds->seed_names[i] : NULL;
        append(&list, Py_BuildValue("zN", name, item_to_python(&seeds->each[i])));
    }
    return Py_BuildValue("zN", seeds->name, list);
}

/* From that pair, with a tuple in place of the list. */
static int to_seeds(PyObject *object, void *out)
{
    sw_item_seeds *seeds = out;
    PyObject *each;
    if (!PyArg_ParseTuple(object, "zO!", &seeds->name, &PyTuple_Type, &each))
        return 0;
    seeds->count = (size_t)PyTuple_GET_SIZE(each);
    for (size_t i = 0; i < seeds->count && i < SW_ITEM_SEEDS; i++) {
        sw_item *item = &seeds->each[i];
        const char *name, *plan;
        if (!PyArg_ParseTuple(PyTuple_GET_ITEM(each, i), "z(sO&O&O&O&)", &name, &plan, to_u64,
                              &item->item, to_u64, &item->seed, to_u32, &item->seed32, to_u32,
                              &item->restore))
            return 0;
        snprintf(seeds->seed_names[i], sizeof *seeds->seed_names, "%s", name ? name : "");
        snprintf(item->plan, sizeof item->plan, "%s", plan);
        seeds->number = item->item;
    }
    return 1;
}

DEFINE(inherit_seeds)
{
    sw_item_seeds seeds;
    if (!PyArg_ParseTuple(args, "") || !WITH_GIL(sw_item_inherit_seeds, &seeds))
        return NULL;
    return seeds_to_python(&seeds);
}

DEFINE(plan_detect)
{
    sw_plan *plan;
    uint64_t number;
    if (!PyArg_ParseTuple(args, "O&", to_plan, &plan) || !WITH_GIL(sw_plan_detect, plan, &number))
        return NULL;
    return PyLong_FromUnsignedLongLong(number);
}

static int to_task(PyObject *object, void *out)
{
    return (*(sw_task **)out = PyCapsule_GetPointer(object, CAPSULE)) != NULL;
}

/* Each list is a tuple of bytes with None after the last. The caller gives the result to task_free,
 * once. */
DEFINE(task_new)
{
    sw_item_seeds seeds = {0};
    sw_task_spec spec = {.meter.show = hear_signals};
    item_list identity = ITEMS_OF(char *, to_path), templates = identity, outputs = identity;
    maybe_u64 last;
    if (!PyArg_ParseTuple(args, "O&zO&O&O&O&O&", to_seeds, &seeds, &spec.seeds, to_path,
                          &spec.folder, to_maybe_u64, &last, to_items, &identity, to_items,
                          &templates, to_items, &outputs))
        return NULL;
    spec.identity = identity.count > 1 ? identity.each : NULL;
    spec.templates = templates.each;
    spec.outputs = outputs.each;
    spec.is_inferred = last.given != NULL;
    spec.last_item = last.given ? last.value : 0;
    sw_task *task;
    bool is_made = WITHOUT_GIL(sw_task_new, &seeds, &spec, &task);
    items_free(&identity);
    items_free(&templates);
    items_free(&outputs);
    return is_made ? PyCapsule_New(task, CAPSULE, NULL) : NULL;
}

DEFINE(task_free)
{
    PyObject *capsule;
    sw_task *task;
    if (!PyArg_ParseTuple(args, "O", &capsule) || !to_task(capsule, &task))
        return NULL;
    sw_task_free(task);
    return none_if(!PyCapsule_SetName(capsule, NULL));
}

DEFINE(task_seeds)
{
    sw_task *task;
    return PyArg_ParseTuple(args, "O&", to_task, &task) ? seeds_to_python(sw_task_seeds(task))
                                                        : NULL;
}

DEFINE(task_warning)
{
    sw_task *task;
    return PyArg_ParseTuple(args, "O&", to_task, &task) ? Py_BuildValue("y", sw_task_warning(task))
                                                        : NULL;
}

DEFINE(task_start)
{
    sw_task *task;
    return none_if(PyArg_ParseTuple(args, "O&", to_task, &task) &&
                   WITHOUT_GIL(sw_task_start, task));
}

/* Gives the cause if an output has made a failure of a success, and else None. */
DEFINE(task_end)
{
    sw_task *task;
    sw_client *client;
    sw_task_ending how = {0};
    if (!PyArg_ParseTuple(args, "O&O&bzz", to_task, &task, to_optional_client, &client,
                          &how.exit_status, &how.cause, &how.detail))
        return NULL;
    uint8_t given = how.exit_status;
    if (!WITHOUT_GIL(sw_task_end, task, &how, client) || PyErr_Occurred())
        return NULL;
    return Py_BuildValue("y", how.exit_status == given ? NULL : how.cause);
}
