/* How far a plan has got. */
#include "api/python/native/native.h"

#include <seedwell/progress.h>

DEFINE(plan_progress)
{
    sw_client *client;
    const char *name;
    sw_progress p;
    if (!PyArg_ParseTuple(args, "O&s", to_client, &client, &name) ||
        !WITHOUT_GIL(sw_plan_progress, client, name, &p))
        return NULL;
    return Py_BuildValue("KKKN", p.items, p.done, p.failed, text_take(p.missing));
}

/* Appends (kind, text) to a list, from a thread that has let go of the GIL. */
static sw_status collect(void *list, const char *kind, const char *text)
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *pair = PyErr_Occurred() ? NULL : Py_BuildValue("sy", kind, text);
    bool ok = pair && !PyList_Append(list, pair) && !PyErr_CheckSignals();
    Py_XDECREF(pair);
    PyGILState_Release(gil);
    return ok ? SW_OK : SW_INVALID;
}

static sw_status on_plan(void *list, const char *json, sw_error *Py_UNUSED(error))
{
    return collect(list, "plan", json);
}

static sw_status on_item(void *list, const char *json, sw_error *Py_UNUSED(error))
{
    return collect(list, "item", json);
}

static sw_status on_withdrawn(void *list, const char *json, sw_error *Py_UNUSED(error))
{
    return collect(list, "withdrawn", json);
}

static void on_warning(void *list, const sw_error *warning)
{
    const char *message = warning->message;
    collect(list, "warning", message);
}

DEFINE(survey)
{
    const char *folders[2] = {NULL}, *prefix;
    sw_survey s = {.folders = folders,
                   .on_plan = on_plan,
                   .on_item = on_item,
                   .on_withdrawn = on_withdrawn,
                   .on_warning = on_warning};
    PyObject *handle, *bundle, *list;
    sw_plan *plan = NULL;
    int syncs;
    if (!PyArg_ParseTuple(args, "OsO&OO&pzO&zO!", &handle, &prefix, to_optional_client, &s.client,
                          &bundle, to_path, folders, &syncs, &s.seed_names, to_u64, &s.array_size,
                          &s.items, &PyList_Type, &list) ||
        (handle != Py_None && !to_plan(handle, &plan)) ||
        (bundle != Py_None && !to_bundle(bundle, &s.bundle)))
        return NULL;
    s.syncs = syncs;
    s.user = list;
    return none_if(plan ? WITHOUT_GIL(sw_survey_plan, plan, &s)
                        : WITHOUT_GIL(sw_survey_prefix, prefix, &s));
}
