/* Plans, as capsules, and their items. */
#include "api/python/native/native.h"

#include <seedwell/names.h>
#include <seedwell/plan.h>

#define CAPSULE "seedwell.plan"

int to_plan(PyObject *object, void *out)
{
    return (*(sw_plan **)out = PyCapsule_GetPointer(object, CAPSULE)) != NULL;
}

static void free_plan(PyObject *capsule)
{
    sw_plan_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

PyObject *plan_to_python(sw_plan *plan)
{
    return PyCapsule_New(plan, CAPSULE, free_plan);
}

PyObject *item_to_python(const sw_item *item)
{
    return Py_BuildValue("sKKII", item->plan, item->item, item->seed, item->seed32, item->restore);
}

/* ---- Items ---- */

DEFINE(claim)
{
    sw_client *client;
    const char *key, *pool;
    maybe_u64 number, max_seed;
    sw_item item;
    if (!PyArg_ParseTuple(args, "O&sO&zO&", to_client, &client, &key, to_maybe_u64, &number, &pool,
                          to_maybe_u64, &max_seed) ||
        !(max_seed.given
              ? WITHOUT_GIL(sw_claim_up_to, client, key, number.given, max_seed.value, &item)
              : WITHOUT_GIL(sw_claim, client, key, number.given, pool, &item)))
        return NULL;
    return item_to_python(&item);
}

/* ---- Plans ---- */

DEFINE(plan_fetch)
{
    sw_client *client;
    const char *name;
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&s", to_client, &client, &name) ||
        !WITHOUT_GIL(sw_plan_fetch, client, name, &plan))
        return NULL;
    return plan_to_python(plan);
}

DEFINE(plan_make)
{
    sw_client *client;
    const char *name;
    sw_plan_spec spec = {0};
    item_list names = ITEMS_OF(const char *, to_text), seeds = ITEMS_OF(const char *, to_text);
    request r;
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&sO&O&O&O&O&zzO&", to_client, &client, &name, to_u64, &spec.items,
                          to_items, &names, to_u64, &spec.first, to_items, &seeds, to_u64,
                          &spec.max_seed, &spec.pool, &spec.replay_of, to_request, &r))
        return NULL;
    spec.names = names.count ? names.each : NULL;
    spec.items += names.count;
    spec.seed_names = seeds.each;
    spec.seed_count = seeds.count;
    bool made = WITHOUT_GIL(sw_plan_make, client, name, &spec, &r.fields, &plan);
    items_free(&names);
    items_free(&seeds);
    return made ? plan_to_python(plan) : NULL;
}

DEFINE(names_read)
{
    const char *path, *columns;
    sw_names *names;
    if (!PyArg_ParseTuple(args, "yz", &path, &columns) ||
        !WITHOUT_GIL(sw_names_read, path, columns, &names))
        return NULL;
    PyObject *out = PyList_New(0);
    for (size_t i = 0; out && i < names->count; i++)
        append(&out, PyUnicode_FromString(names->names[i]));
    sw_names_free(names);
    return out;
}

DEFINE(plan_load)
{
    const char *path;
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "y", &path) || !WITHOUT_GIL(sw_plan_load, path, &plan))
        return NULL;
    return plan_to_python(plan);
}

DEFINE(plan_save)
{
    sw_plan *plan;
    const char *path;
    return none_if(PyArg_ParseTuple(args, "O&y", to_plan, &plan, &path) &&
                   WITHOUT_GIL(sw_plan_save, plan, path));
}

DEFINE(plan_describe)
{
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", to_plan, &plan))
        return NULL;
    PyObject *seeds = PyList_New(0);
    for (size_t i = 0; seeds && sw_plan_seed_name(plan, i); i++)
        append(&seeds, PyUnicode_FromString(sw_plan_seed_name(plan, i)));
    return Py_BuildValue("ssKzKNKz", sw_plan_name(plan), sw_plan_pool(plan), sw_plan_items(plan),
                         sw_plan_reuse(plan), sw_plan_first(plan), seeds, sw_plan_max_seed(plan),
                         sw_plan_replay_of(plan));
}

DEFINE(plan_names)
{
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", to_plan, &plan))
        return NULL;
    PyObject *out = PyList_New(0);
    const char *name;
    for (uint64_t item = sw_plan_first(plan); out && (name = sw_plan_item_name(plan, item)); item++)
        append(&out, PyUnicode_FromString(name));
    return out;
}

DEFINE(plan_find)
{
    sw_plan *plan;
    const char *name;
    uint64_t number;
    if (!PyArg_ParseTuple(args, "O&s", to_plan, &plan, &name) ||
        !WITH_GIL(sw_plan_find_name, plan, name, &number))
        return NULL;
    return PyLong_FromUnsignedLongLong(number);
}

/* The item's name, and each of its seeds with its name. */
DEFINE(plan_item)
{
    sw_plan *plan;
    uint64_t number;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_u64, &number))
        return NULL;
    PyObject *seeds = PyList_New(0);
    for (size_t i = 0; seeds && i < sw_plan_seed_count(plan); i++) {
        const char *name = sw_plan_seed_name(plan, i);
        sw_item item;
        append(&seeds, WITH_GIL(sw_plan_named_item, plan, number, name, &item)
                           ? Py_BuildValue("zN", name, item_to_python(&item))
                           : NULL);
    }
    return Py_BuildValue("zN", sw_plan_item_name(plan, number), seeds);
}

DEFINE(plan_seeds)
{
    sw_plan *plan;
    const char *name;
    if (!PyArg_ParseTuple(args, "O&z", to_plan, &plan, &name))
        return NULL;
    npy_intp count = (npy_intp)sw_plan_items(plan);
    PyObject *out = PyArray_SimpleNew(1, &count, NPY_UINT64);
    if (out && !WITHOUT_GIL(sw_plan_named_seeds, plan, name, sw_plan_first(plan), count,
                            PyArray_DATA((PyArrayObject *)out)))
        Py_CLEAR(out);
    return out;
}

/* These change the plan, so no other thread may be using it. */

DEFINE(plan_refresh)
{
    sw_client *client;
    sw_plan *plan;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_client, &client, to_plan, &plan) &&
                   WITHOUT_GIL(sw_plan_refresh, client, plan));
}

DEFINE(plan_extend)
{
    sw_client *client;
    sw_plan *plan;
    uint64_t items;
    request r;
    return none_if(PyArg_ParseTuple(args, "O&O&O&O&", to_client, &client, to_plan, &plan, to_u64,
                                    &items, to_request, &r) &&
                   WITHOUT_GIL(sw_plan_extend, client, plan, items, &r.fields));
}

DEFINE(plan_add_names)
{
    sw_client *client;
    sw_plan *plan;
    item_list names = ITEMS_OF(const char *, to_text);
    request r;
    if (!PyArg_ParseTuple(args, "O&O&O&O&", to_client, &client, to_plan, &plan, to_items, &names,
                          to_request, &r))
        return NULL;
    bool added = WITHOUT_GIL(sw_plan_add_names, client, plan, names.each, names.count, &r.fields);
    items_free(&names);
    return none_if(added);
}

DEFINE(plan_reroll)
{
    sw_client *client;
    sw_plan *plan;
    uint64_t item;
    const char *seed_name, *reason;
    request r;
    return none_if(
        PyArg_ParseTuple(args, "O&O&O&zsO&", to_client, &client, to_plan, &plan, to_u64, &item,
                         &seed_name, &reason, to_request, &r) &&
        WITHOUT_GIL(sw_plan_reroll_seed, client, plan, item, seed_name, reason, &r.fields));
}
