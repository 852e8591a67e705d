/* The audit observer and bundles, as capsules, and the calls of <seedwell/audit.h>. */
#include "api/python/native/sources.h"
#include "api/python/native/tensors.h"

#include <seedwell/audit.h>
#include <seedwell/auditor.h>
#include <seedwell/bundle.h>

#define CAPSULE "seedwell.auditor"
#define BUNDLE_CAPSULE "seedwell.bundle"

static int to_auditor(PyObject *object, void *out)
{
    return (*(sw_auditor **)out = PyCapsule_GetPointer(object, CAPSULE)) != NULL;
}

static void free_auditor(PyObject *capsule)
{
    sw_auditor_free(PyCapsule_GetPointer(capsule, CAPSULE));
}

/* From seedwell.torch: what to call when an auditor opens. */
static PyObject *on_open;

DEFINE(auditors_watch)
{
    PyObject *function;
    if (!PyArg_ParseTuple(args, "O", &function))
        return NULL;
    Py_XSETREF(on_open, Py_NewRef(function));
    Py_RETURN_NONE;
}

DEFINE(auditors_are_open)
{
    (void)args;
    return PyBool_FromLong(sw_auditors_are_open());
}

DEFINE(auditors_count_uncovered)
{
    const char *what;
    sw_draw near = {0};
    return none_if(
        PyArg_ParseTuple(args, "s|KK", &what, &near.seed, &near.offset) &&
        WITH_GIL(sw_auditors_count_uncovered, what, PyTuple_GET_SIZE(args) > 1 ? &near : NULL));
}

DEFINE(auditor_new)
{
    sw_auditor_options options = {0};
    sw_auditor *auditor;
    int quotes_source;
    if (!PyArg_ParseTuple(args, "yO&p", &options.folder, to_u32, &options.one_in, &quotes_source) ||
        !WITH_GIL(sw_auditor_new, &options, &auditor))
        return NULL;
    if (quotes_source)
        sw_auditor_quote_source(auditor);
    PyObject *capsule = PyCapsule_New(auditor, CAPSULE, free_auditor);
    PyObject *told = capsule && on_open ? PyObject_CallNoArgs(on_open) : Py_NewRef(Py_None);
    if (!told)
        Py_CLEAR(capsule);
    Py_XDECREF(told);
    return capsule;
}

DEFINE(auditor_hold_cursor)
{
    sw_auditor *auditor;
    sw_cursor *cursor;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_auditor, &auditor, to_cursor, &cursor) &&
                   WITH_GIL(sw_auditor_hold_cursor, auditor, cursor));
}

DEFINE(auditor_hold_engine)
{
    sw_auditor *auditor;
    const char *generator;
    sw_engine_grant grant = {0};
    return none_if(PyArg_ParseTuple(args, "O&sO&O&O&O&O&", to_auditor, &auditor, &generator,
                                    to_engine, &grant.engine, to_u64, &grant.seed, to_u64,
                                    &grant.draws, to_u64, &grant.count, to_u64, &grant.record) &&
                   WITH_GIL(sw_auditor_hold_engine, auditor, generator, &grant));
}

DEFINE(auditor_flush)
{
    sw_auditor *auditor;
    sw_client *client;
    uint64_t flagged = 0;
    if (!PyArg_ParseTuple(args, "O&O&", to_auditor, &auditor, to_optional_client, &client) ||
        !WITHOUT_GIL(sw_auditor_flush, auditor, client, &flagged))
        return NULL;
    return PyLong_FromUnsignedLongLong(flagged);
}

/* ---- Asking the daemon ---- */

static PyObject *ask_for_text(PyObject *args, sw_status (*ask)(sw_client *, char **, sw_error *))
{
    sw_client *client;
    char *text;
    if (!PyArg_ParseTuple(args, "O&", to_client, &client) || !WITHOUT_GIL(ask, client, &text))
        return NULL;
    return text_take(text);
}

DEFINE(public_key)
{
    return ask_for_text(args, sw_public_key);
}

DEFINE(checkpoint)
{
    return ask_for_text(args, sw_checkpoint);
}

DEFINE(whois)
{
    sw_client *client;
    uint64_t seed;
    maybe_u64 offset;
    char *json;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_client, &client, to_u64, &seed, to_maybe_u64,
                          &offset) ||
        !WITHOUT_GIL(sw_whois, client, seed, offset.given, &json))
        return NULL;
    return text_take(json);
}

DEFINE(export)
{
    sw_client *client;
    const char *path;
    sw_export_options o = {.meter.show = hear_signals};
    item_list checkpoints = ITEMS_OF(char *, to_path);
    if (!PyArg_ParseTuple(args, "O&yzzO&", to_client, &client, &path, &o.name, &o.prefix, to_items,
                          &checkpoints))
        return NULL;
    o.checkpoints = checkpoints.each;
    o.checkpoint_count = checkpoints.count;
    bool ok = WITHOUT_GIL(sw_export, client, &o, path, NULL);
    items_free(&checkpoints);
    return none_if(ok);
}

/* ---- Offline ---- */

/* The tuple that holds the array keeps its memory alive. */
static int to_input(PyObject *object, void *out)
{
    view v;
    bool ok = view_open(&v, object, "an input", false);
    if (ok && !(ok = v.tensor.device.type == SW_CPU && sw_tensor_is_contiguous(&v.tensor)))
        raise_status(SW_INVALID, "an input must be contiguous, and on the CPU");
    if (ok)
        *(sw_tensor *)out = v.tensor;
    view_close(&v);
    return ok;
}

static sw_replay_options replay_options(const item_list *inputs, int threads)
{
    return (sw_replay_options){inputs->each, inputs->count, threads, {.show = hear_signals}};
}

static const char *verdict_name(sw_verdict verdict)
{
    return verdict == SW_PASS ? "pass" : verdict == SW_FAIL ? "fail" : "not checked";
}

/* What was not checked, or None. */
DEFINE(check_signature)
{
    const char *path, *unchecked;
    item_list keys = ITEMS_OF(char *, to_path);
    if (!PyArg_ParseTuple(args, "yO&", &path, to_items, &keys))
        return NULL;
    bool ok = WITHOUT_GIL(sw_bundle_check_signature, path, keys.each, keys.count, &unchecked);
    items_free(&keys);
    return ok ? Py_BuildValue("z", unchecked) : NULL;
}

DEFINE(verify)
{
    int threads;
    sw_audit_request asked = {0};
    sw_verify_options *o = &asked.options;
    item_list checkpoints = ITEMS_OF(char *, to_path), inputs = ITEMS_OF(sw_tensor, to_input);
    item_list files = ITEMS_OF(char *, to_path);
    if (!PyArg_ParseTuple(args, "yzO&O&iO&O&", &asked.bundle, &o->public_key, to_items,
                          &checkpoints, to_items, &inputs, &threads, to_items, &files, to_path,
                          &asked.html))
        return NULL;
    asked.files = files.each;
    asked.file_count = files.count;
    o->checkpoints = checkpoints.each;
    o->checkpoint_count = checkpoints.count;
    o->replay = replay_options(&inputs, threads);
    sw_report r;
    sw_verdict overall;
    bool ok = WITHOUT_GIL(sw_audit, &asked, &r, &overall);
    items_free(&checkpoints);
    items_free(&inputs);
    items_free(&files);
    if (!ok)
        return NULL;
    PyObject *fields = Py_BuildValue("ssssss", verdict_name(r.verdicts[SW_CHECK_INTACT]),
                                     verdict_name(r.verdicts[SW_CHECK_DISJOINT]),
                                     verdict_name(r.verdicts[SW_CHECK_ITEMS]),
                                     verdict_name(r.verdicts[SW_CHECK_RECEIPTS]), r.text, r.json);
    sw_report_free(&r);
    return fields;
}

DEFINE(replay)
{
    const char *path;
    int threads, is_sliced;
    int64_t slice[2];
    maybe_u64 offset;
    sw_replay_request r = {0};
    item_list inputs = ITEMS_OF(sw_tensor, to_input);
    if (!PyArg_ParseTuple(args, "O&O&O&O&p(LL)O&iy", to_path, &r.bundle, to_optional_client,
                          &r.client, to_u64, &r.record, to_maybe_u64, &offset, &is_sliced,
                          &slice[0], &slice[1], to_items, &inputs, &threads, &path))
        return NULL;
    r.offset = offset.given;
    r.slice = is_sliced ? slice : NULL;
    r.replay = replay_options(&inputs, threads);
    sw_verdict verdict;
    bool ok = WITHOUT_GIL(sw_replay, &r, path, &verdict);
    items_free(&inputs);
    return ok ? PyUnicode_FromString(verdict_name(verdict)) : NULL;
}

/* sw_overlap if the last argument is true, and sw_diff otherwise. */
DEFINE(compare)
{
    const char *first, *second;
    int is_overlap;
    const sw_meter meter = {.show = hear_signals};
    sw_comparison c;
    if (!PyArg_ParseTuple(args, "yyp", &first, &second, &is_overlap) ||
        !(is_overlap ? WITHOUT_GIL(sw_overlap, first, second, &meter, &c)
                     : WITHOUT_GIL(sw_diff, first, second, &c)))
        return NULL;
    PyObject *fields = Py_BuildValue("Nss", PyBool_FromLong(c.found), c.text, c.json);
    sw_comparison_free(&c);
    return fields;
}

/* ---- Reading bundles ---- */

int to_bundle(PyObject *object, void *out)
{
    return (*(sw_bundle **)out = PyCapsule_GetPointer(object, BUNDLE_CAPSULE)) != NULL;
}

static void close_bundle(PyObject *capsule)
{
    sw_bundle_close(PyCapsule_GetPointer(capsule, BUNDLE_CAPSULE));
}

/* The bundle, the time of its export, and the names of its plans. */
DEFINE(bundle_open)
{
    const char *path;
    const sw_meter meter = {.show = hear_signals};
    sw_bundle *b;
    if (!PyArg_ParseTuple(args, "y", &path) || !WITHOUT_GIL(sw_bundle_open, path, &meter, &b))
        return NULL;
    size_t count;
    const char *const *names = sw_bundle_plan_names(b, &count);
    PyObject *list = PyList_New(0);
    for (size_t i = 0; list && i < count; i++)
        append(&list, PyUnicode_FromString(names[i]));
    uint64_t time_us = sw_bundle_time_us(b);
    return Py_BuildValue("NKN", PyCapsule_New(b, BUNDLE_CAPSULE, close_bundle), time_us, list);
}

DEFINE(bundle_plan)
{
    sw_bundle *b;
    const char *name;
    sw_plan *plan;
    if (!PyArg_ParseTuple(args, "O&z", to_bundle, &b, &name) ||
        !WITHOUT_GIL(sw_bundle_plan, b, name, &plan))
        return NULL;
    return plan_to_python(plan);
}

DEFINE(bundle_whois)
{
    sw_bundle *b;
    uint64_t seed;
    maybe_u64 offset;
    char *json;
    if (!PyArg_ParseTuple(args, "O&O&O&", to_bundle, &b, to_u64, &seed, to_maybe_u64, &offset) ||
        !WITHOUT_GIL(sw_bundle_whois, b, seed, offset.given, &json))
        return NULL;
    return text_take(json);
}
