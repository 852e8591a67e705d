/* The base of seedwell.Cursor. The GIL guards a cursor, except while it waits for a refill. */
#include "api/python/native/sources.h"

#include "api/cursor/python.h"

/* Takes over `cursor`. `client` is the capsule that it borrows, or None. */
static PyObject *cursor_wrap(PyObject *type, sw_cursor *cursor, PyObject *client)
{
    int is_in_backward = backward_look_afresh();
    cursor_source *self =
        is_in_backward < 0 ? NULL : (cursor_source *)PyType_GenericAlloc((PyTypeObject *)type, 0);
    if (!self) {
        sw_cursor_free(cursor);
        return NULL;
    }
    self->base.kind = SOURCE_CURSOR;
    self->is_from_backward = is_in_backward;
    self->cursor = cursor;
    self->client = client == Py_None ? NULL : Py_NewRef(client);
    return (PyObject *)self;
}

static void cursor_dealloc(PyObject *object)
{
    cursor_source *self = (cursor_source *)object;
    /* The thread of a refill may be waiting to call a Python observer. */
    PyThreadState *thread = self->client ? PyEval_SaveThread() : NULL;
    sw_cursor_free(self->cursor);
    if (thread)
        PyEval_RestoreThread(thread);
    Py_XDECREF(self->client);
    Py_TYPE(object)->tp_free(object);
}

/* The cursor, once no other thread is waiting on it for a refill. */
static sw_cursor *cursor_of(PyObject *object)
{
    cursor_source *self = (cursor_source *)object;
    while (self->refilling && self->refilling == getpid()) {
        PyThreadState *thread = PyEval_SaveThread();
        usleep(100);
        PyEval_RestoreThread(thread);
    }
    return self->cursor;
}

int to_cursor(PyObject *object, void *out)
{
    if (!PyObject_TypeCheck(object, &cursor_type)) {
        PyErr_Format(PyExc_TypeError, "expected a Cursor, not %s", Py_TYPE(object)->tp_name);
        return 0;
    }
    *(sw_cursor **)out = cursor_of(object);
    return 1;
}

static bool may_move_on(const cursor_source *self)
{
    int is_refused = self->is_from_backward ? 0 : backward_is_running();
    if (is_refused > 0)
        raise_status(SW_CONFLICT,
                     "a backward pass takes no sequential draw, since a recomputed block would get "
                     "other numbers than it had: use at(step), or child(step) inside the block");
    return !is_refused;
}

/* Warns of a grant that follows a restore or is declared reuse. False if the warning raised. */
static bool tell_notice(const sw_cursor *cursor)
{
    sw_cursor_notice notice = sw_cursor_get_notice(cursor);
    if (!notice.restore && !*notice.reuse)
        return true;
    PyObject *told = package_call("seedwell.notices", "tell", "(Is)", notice.restore, notice.reuse);
    Py_XDECREF(told);
    return told;
}

bool cursor_next(cursor_source *self, uint64_t increment, sw_draw *draw)
{
    if (!may_move_on(self))
        return false;
    sw_cursor *cursor = cursor_of((PyObject *)self);
    if (self->client) {
        sw_cursor_info info = sw_cursor_describe(cursor);
        if (increment > info.end - info.offset) {
            self->refilling = getpid();
            bool ok = WITHOUT_GIL(sw_cursor_next, cursor, increment, draw);
            self->refilling = 0;
            return ok && tell_notice(cursor);
        }
    }
    return WITH_GIL(sw_cursor_next, cursor, increment, draw);
}

/* ---- Opening ---- */

/* With a parent, this takes a branch of it. */
static PyObject *cursor_take(PyObject *type, PyObject *args)
{
    PyObject *capsule, *parent_object;
    sw_client *client;
    sw_cursor *parent = NULL, *cursor;
    sw_cursor_source from = {0};
    request r;
    int refill;
    if (!PyArg_ParseTuple(args, "OOzO&O&p", &capsule, &parent_object, &from.generator, to_u64,
                          &from.increment, to_request, &r, &refill) ||
        !to_client(capsule, &client) ||
        (parent_object != Py_None && !to_cursor(parent_object, &parent)))
        return NULL;
    from.key = r.fields.key;
    from.state_index = r.fields.state_index;
    from.refill = refill;
    if (!(parent ? WITHOUT_GIL(sw_cursor_branch, parent, client, &from, &cursor)
                 : WITHOUT_GIL(sw_cursor_take, client, &from, &cursor)))
        return NULL;
    if (tell_notice(cursor))
        return cursor_wrap(type, cursor, refill ? capsule : Py_None);
    sw_cursor_free(cursor);
    return NULL;
}

static PyObject *cursor_on_grant(PyObject *type, PyObject *args)
{
    sw_grant grant = {0};
    const char *generator, *reuse;
    if (!PyArg_ParseTuple(args, "sO&O&O&O&O&z", &generator, to_u64, &grant.seed, to_u64,
                          &grant.offset, to_u64, &grant.increment, to_u64, &grant.record, to_u32,
                          &grant.restore, &reuse))
        return NULL;
    snprintf(grant.generator, sizeof grant.generator, "%s", generator);
    snprintf(grant.reuse, sizeof grant.reuse, "%s", reuse ? reuse : "");
    sw_cursor *cursor;
    if (!WITH_GIL(sw_cursor_on_grant, &grant, &cursor))
        return NULL;
    return cursor_wrap(type, cursor, Py_None);
}

static PyObject *cursor_on_item(PyObject *type, PyObject *args)
{
    sw_item item = {0};
    const char *plan;
    if (!PyArg_ParseTuple(args, "sO&O&O&", &plan, to_u64, &item.item, to_u64, &item.seed, to_u32,
                          &item.restore))
        return NULL;
    snprintf(item.plan, sizeof item.plan, "%s", plan);
    sw_cursor *cursor;
    if (!WITH_GIL(sw_cursor_on_item, &item, &cursor))
        return NULL;
    return cursor_wrap(type, cursor, Py_None);
}

static PyObject *cursor_load(PyObject *type, PyObject *args)
{
    const char *bytes, *name;
    Py_ssize_t size;
    PyObject *capsule;
    sw_client *client;
    sw_cursor *cursor;
    if (!PyArg_ParseTuple(args, "y#sO", &bytes, &size, &name, &capsule) ||
        !to_optional_client(capsule, &client) ||
        !WITH_GIL(cursor_python_load, bytes, size, name, client, &cursor))
        return NULL;
    return cursor_wrap(type, cursor, capsule);
}

/* ---- Copies ---- */

static PyObject *cursor_copy_limit(PyObject *object, PyObject *Py_UNUSED(args))
{
    return PyLong_FromUnsignedLongLong(cursor_limit_for_copy(cursor_of(object)));
}

static PyObject *cursor_become_copy(PyObject *object, PyObject *number)
{
    uint64_t limit;
    if (!to_u64(number, &limit))
        return NULL;
    cursor_mark_copy(cursor_of(object), limit);
    Py_RETURN_NONE;
}

static PyObject *cursor_give_place(PyObject *object, PyObject *Py_UNUSED(args))
{
    return PyBool_FromLong(cursor_hand_over(cursor_of(object)));
}

static PyObject *cursor_note_children(PyObject *object, PyObject *Py_UNUSED(args))
{
    cursor_mark_children_given(cursor_of(object));
    Py_RETURN_NONE;
}

static PyObject *cursor_move_to(PyObject *object, PyObject *other)
{
    sw_cursor *saved;
    if (!to_cursor(other, &saved))
        return NULL;
    sw_cursor *cursor = cursor_of(object);
    ((cursor_source *)object)->refilling = getpid(); /* it may wait for one */
    bool ok = WITHOUT_GIL(cursor_catch_up, cursor, saved);
    ((cursor_source *)object)->refilling = 0;
    return none_if(ok);
}

static PyObject *cursor_resume(PyObject *object, PyObject *capsule)
{
    cursor_source *self = (cursor_source *)object;
    sw_cursor *cursor = cursor_of(object);
    sw_client *client;
    if (!to_optional_client(self->client ? Py_None : capsule, &client) ||
        !WITH_GIL(cursor_take_over, cursor, client))
        return NULL;
    if (client)
        self->client = Py_NewRef(capsule);
    Py_RETURN_NONE;
}

/* ---- Drawing ---- */

static PyObject *cursor_next_draw(PyObject *object, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"increment", NULL};
    uint64_t increment = SW_DRAW_COST;
    sw_draw draw;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "|O&:next", names, to_u64, &increment) ||
        !cursor_next((cursor_source *)object, increment, &draw))
        return NULL;
    return draw_new(&draw, increment + -increment % SW_DRAW_COST);
}

static PyObject *cursor_address(PyObject *object, PyObject *args)
{
    uint32_t sites;
    uint64_t increment;
    return none_if(PyArg_ParseTuple(args, "O&O&", to_u32, &sites, to_u64, &increment) &&
                   WITH_GIL(sw_cursor_address, cursor_of(object), sites, increment));
}

static PyObject *cursor_at(PyObject *object, PyObject *args, PyObject *keywords)
{
    static char *names[] = {"step", "site", NULL};
    uint64_t step;
    uint32_t site = 0;
    if (!PyArg_ParseTupleAndKeywords(args, keywords, "O&|O&:at", names, to_u64, &step, to_u32,
                                     &site))
        return NULL;
    const sw_cursor *cursor = cursor_of(object);
    sw_draw draw;
    if (!WITH_GIL(sw_cursor_at, cursor, step, site, &draw))
        return NULL;
    return draw_new(&draw, sw_cursor_describe(cursor).site_increment);
}

static PyObject *cursor_split(PyObject *object, PyObject *count)
{
    uint64_t children;
    return none_if(to_u64(count, &children) &&
                   WITH_GIL(cursor_python_split, cursor_of(object), children));
}

static PyObject *cursor_claim(PyObject *object, PyObject *count)
{
    uint64_t children;
    return none_if(to_u64(count, &children) &&
                   WITH_GIL(cursor_claim_children, cursor_of(object), children));
}

static PyObject *cursor_child(PyObject *object, PyObject *number)
{
    uint64_t index;
    sw_cursor *child;
    if (!to_u64(number, &index) || !WITH_GIL(sw_cursor_child, cursor_of(object), index, &child))
        return NULL;
    return cursor_wrap((PyObject *)Py_TYPE(object), child, Py_None);
}

/* ---- Looking ---- */

static PyObject *cursor_save(PyObject *object, PyObject *Py_UNUSED(args))
{
    sw_cursor_blob blob;
    if (!WITH_GIL(sw_cursor_save, cursor_of(object), &blob))
        return NULL;
    return PyBytes_FromStringAndSize((const char *)blob.bytes, (Py_ssize_t)blob.size);
}

static PyObject *cursor_describe(PyObject *object, PyObject *Py_UNUSED(args))
{
    static const char *const modes[] = {[SW_CURSOR_UNUSED] = "unused",
                                        [SW_CURSOR_SEQUENTIAL] = "sequential",
                                        [SW_CURSOR_ADDRESSED] = "addressed",
                                        [SW_CURSOR_SPLIT] = "split"};
    sw_cursor_info c = sw_cursor_describe(cursor_of(object));
    sw_cursor_notice notice = sw_cursor_get_notice(cursor_of(object));
    return Py_BuildValue("sKKKKzKIz", modes[c.mode], c.seed, c.offset, c.end, c.record, c.plan,
                         c.item, notice.restore, *notice.reuse ? notice.reuse : NULL);
}

static PyObject *cursor_get_is_copy(PyObject *object, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(cursor_is_copy(cursor_of(object)));
}

static PyObject *cursor_get_is_new_child(PyObject *object, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(cursor_is_new_child(cursor_of(object)));
}

static PyObject *cursor_get_gave_children(PyObject *object, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(cursor_gave_children(cursor_of(object)));
}

static PyObject *cursor_get_is_inherited(PyObject *object, void *Py_UNUSED(closure))
{
    return PyBool_FromLong(cursor_is_inherited(cursor_of(object)));
}

#define WITH_KEYWORDS(function) \
    (PyCFunction)(void (*)(void))(function), METH_VARARGS | METH_KEYWORDS

static PyMethodDef cursor_methods[] = {
    {"_take", cursor_take, METH_VARARGS | METH_CLASS, NULL},
    {"_on_grant", cursor_on_grant, METH_VARARGS | METH_CLASS, NULL},
    {"_on_item", cursor_on_item, METH_VARARGS | METH_CLASS, NULL},
    {"_load", cursor_load, METH_VARARGS | METH_CLASS, NULL},
    {"_limit_for_copy", cursor_copy_limit, METH_NOARGS, NULL},
    {"_mark_copy", cursor_become_copy, METH_O, NULL},
    {"_hand_over", cursor_give_place, METH_NOARGS, NULL},
    {"_mark_children_given", cursor_note_children, METH_NOARGS, NULL},
    {"_catch_up", cursor_move_to, METH_O, NULL},
    {"_resume", cursor_resume, METH_O, NULL},
    {"_address", cursor_address, METH_VARARGS, NULL},
    {"_split", cursor_split, METH_O, NULL},
    {"_claim_children", cursor_claim, METH_O, NULL},
    {"_child", cursor_child, METH_O, NULL},
    {"_describe", cursor_describe, METH_NOARGS, NULL},
    {"next", WITH_KEYWORDS(cursor_next_draw),
     "next($self, increment=4)\n--\n\nThe next sequential Draw."},
    {"at", WITH_KEYWORDS(cursor_at),
     "at($self, step, site=0)\n--\n\nThe Draw at an address, once address() has laid them out."},
    {"save", cursor_save, METH_NOARGS,
     "save($self)\n--\n\nA checksummed blob for Cursor.load, the same as the C library's."},
    {0}};

PyTypeObject cursor_type = {
    PyVarObject_HEAD_INIT(NULL, 0).tp_name = "seedwell._native.Cursor",
    .tp_basicsize = sizeof(cursor_source),
    .tp_flags = Py_TPFLAGS_BASETYPE,
    .tp_base = &source_type,
    .tp_dealloc = cursor_dealloc,
    .tp_methods = cursor_methods,
    .tp_getset = (PyGetSetDef[]){{.name = "_is_copy", .get = cursor_get_is_copy},
                                 {.name = "_is_inherited", .get = cursor_get_is_inherited},
                                 {.name = "_is_new_child", .get = cursor_get_is_new_child},
                                 {.name = "_gave_children", .get = cursor_get_gave_children},
                                 {0}},
};
