/* Plans, as capsules, and their items. */
#include "api/python/native/native.h"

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

static PyObject *plan_to_python(sw_plan *plan)
{
    return PyCapsule_New(plan, CAPSULE, free_plan);
}

static PyObject *item_to_python(const sw_item *item)
{
    return Py_BuildValue("sKKII", item->plan, item->item, item->seed, item->seed32, item->restore);
}

/* ---- Items ---- */

DEFINE(item_detect)
{
    uint64_t number;
    if (!PyArg_ParseTuple(args, "") || !WITH_GIL(sw_item_detect, &number))
        return NULL;
    return PyLong_FromUnsignedLongLong(number);
}

DEFINE(item_inherit)
{
    sw_item item;
    if (!PyArg_ParseTuple(args, "") || !WITH_GIL(sw_item_inherit, &item))
        return NULL;
    return item_to_python(&item);
}

DEFINE(claim)
{
    sw_client *client;
    const char *key, *pool;
    maybe_u64 number;
    sw_item item;
    if (!PyArg_ParseTuple(args, "O&sO&z", to_client, &client, &key, to_maybe_u64, &number, &pool) ||
        !WITHOUT_GIL(sw_claim, client, key, number.given, pool, &item))
        return NULL;
    return item_to_python(&item);
}

/* ---- Plans ---- */

/* Without a number of items, this fetches a plan that exists. */
DEFINE(plan_open)
{
    sw_client *client;
    const char *name, *pool;
    maybe_u64 items;
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&sO&z", to_client, &client, &name, to_maybe_u64, &items, &pool) ||
        !(items.given ? WITHOUT_GIL(sw_plan_create, client, name, items.value, pool, NULL, &plan)
                      : WITHOUT_GIL(sw_plan_fetch, client, name, &plan)))
        return NULL;
    return plan_to_python(plan);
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
    return Py_BuildValue("ssKz", sw_plan_name(plan), sw_plan_pool(plan), sw_plan_items(plan),
                         sw_plan_reuse(plan));
}

DEFINE(plan_item)
{
    sw_plan *plan;
    uint64_t number;
    sw_item item;
    if (!PyArg_ParseTuple(args, "O&O&", to_plan, &plan, to_u64, &number) ||
        !WITH_GIL(sw_plan_item, plan, number, &item))
        return NULL;
    return item_to_python(&item);
}

DEFINE(plan_seeds)
{
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&", to_plan, &plan))
        return NULL;
    npy_intp count = (npy_intp)sw_plan_items(plan);
    PyObject *out = PyArray_SimpleNew(1, &count, NPY_UINT64);
    if (out && !WITHOUT_GIL(sw_plan_seeds, plan, 0, count, PyArray_DATA((PyArrayObject *)out)))
        Py_CLEAR(out);
    return out;
}

/* These three change the plan, so no other thread may be using it. */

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

DEFINE(plan_reroll)
{
    sw_client *client;
    sw_plan *plan;
    uint64_t item;
    const char *reason;
    request r;
    return none_if(PyArg_ParseTuple(args, "O&O&O&sO&", to_client, &client, to_plan, &plan, to_u64,
                                    &item, &reason, to_request, &r) &&
                   WITHOUT_GIL(sw_plan_reroll, client, plan, item, reason, &r.fields));
}
