/* The audit observer, as a capsule, and the export and check of a bundle. */
#include "sources.h"

#include <seedwell/audit.h>
#include <seedwell/auditor.h>

#define CAPSULE "seedwell.auditor"

static int to_auditor(PyObject *object, void *out)
{
    return (*(sw_auditor **)out = PyCapsule_GetPointer(object, CAPSULE)) != NULL;
}

static void free_auditor(PyObject *capsule)
{
    sw_auditor_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

DEFINE(auditor_new)
{
    sw_auditor_options options = {0};
    sw_auditor *auditor;
    sw_error error;
    if (!PyArg_ParseTuple(args, "yO&", &options.folder, to_u32, &options.one_in) ||
        !succeeded(sw_auditor_new(&options, &auditor, &error), &error))
        return NULL;
    return PyCapsule_New(auditor, CAPSULE, free_auditor);
}

DEFINE(auditor_hold_cursor)
{
    sw_auditor *auditor;
    sw_cursor *cursor;
    sw_error error;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_auditor, &auditor, to_cursor, &cursor) &&
                   succeeded(sw_auditor_hold_cursor(auditor, cursor, &error), &error));
}

DEFINE(auditor_hold_engine)
{
    sw_auditor *auditor;
    const char *generator;
    sw_engine_grant grant = {0};
    sw_error error;
    return none_if(PyArg_ParseTuple(args, "O&sO&O&O&O&O&", to_auditor, &auditor, &generator,
                                    to_engine, &grant.engine, to_u64, &grant.seed, to_u64,
                                    &grant.draws, to_u64, &grant.count, to_u64, &grant.record) &&
                   succeeded(sw_auditor_hold_engine(auditor, generator, &grant, &error), &error));
}

DEFINE(auditor_flush)
{
    sw_auditor *auditor;
    sw_client *client;
    uint64_t flagged = 0;
    trip t;
    if (!PyArg_ParseTuple(args, "O&O&", to_auditor, &auditor, to_optional_client, &client) ||
        !WITHOUT_GIL(t, sw_auditor_flush(auditor, client, &flagged, &t.error)))
        return NULL;
    return PyLong_FromUnsignedLongLong(flagged);
}

DEFINE(public_key)
{
    sw_client *client;
    char *line;
    trip t;
    if (!PyArg_ParseTuple(args, "O&", to_client, &client) ||
        !WITHOUT_GIL(t, sw_public_key(client, &line, &t.error)))
        return NULL;
    return text_take(line);
}

/* Lets Ctrl-C end long work. */
static sw_status hear_signals(void *Py_UNUSED(user), uint64_t Py_UNUSED(done),
                              uint64_t Py_UNUSED(total), sw_error *Py_UNUSED(error))
{
    PyGILState_STATE gil = PyGILState_Ensure();
    bool is_interrupted = PyErr_Occurred() || PyErr_CheckSignals();
    PyGILState_Release(gil);
    return is_interrupted ? SW_UNAVAILABLE : SW_OK;
}

DEFINE(export)
{
    sw_client *client;
    const char *path;
    sw_export_options options = {.meter.show = hear_signals};
    trip t;
    return none_if(PyArg_ParseTuple(args, "O&yzz", to_client, &client, &path, &options.name,
                                    &options.prefix) &&
                   WITHOUT_GIL(t, sw_export(client, &options, path, NULL, &t.error)));
}

static const char *verdict_of(const sw_report *report, sw_check check)
{
    sw_verdict verdict = report->verdicts[check];
    return verdict == SW_PASS ? "pass" : verdict == SW_FAIL ? "fail" : "not checked";
}

DEFINE(verify)
{
    const char *path;
    sw_verify_options options = {.replay.meter.show = hear_signals};
    sw_report r;
    trip t;
    if (!PyArg_ParseTuple(args, "ysi", &path, &options.public_key, &options.replay.threads) ||
        !WITHOUT_GIL(t, sw_verify(path, &options, &r, &t.error)))
        return NULL;
    PyObject *fields =
        Py_BuildValue("sssss", verdict_of(&r, SW_CHECK_INTACT), verdict_of(&r, SW_CHECK_DISJOINT),
                      verdict_of(&r, SW_CHECK_ITEMS), verdict_of(&r, SW_CHECK_RECEIPTS), r.text);
    sw_report_free(&r);
    return fields;
}

bool audit_init(PyObject *module)
{
    static PyMethodDef functions[] = {FUNCTION(auditor_new),
                                      FUNCTION(auditor_hold_cursor),
                                      FUNCTION(auditor_hold_engine),
                                      FUNCTION(auditor_flush),
                                      FUNCTION(public_key),
                                      FUNCTION(export),
                                      FUNCTION(verify),
                                      {0}};
    return !PyModule_AddFunctions(module, functions);
}
