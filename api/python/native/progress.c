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
