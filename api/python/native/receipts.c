/* The folders that receipts wait in. */
#include "api/python/native/native.h"

#include <seedwell/receipts.h>

DEFINE(receipts_prepare)
{
    const char *folder;
    return none_if(PyArg_ParseTuple(args, "y", &folder) &&
                   WITHOUT_GIL(sw_receipts_prepare, folder));
}

DEFINE(receipts_sync)
{
    sw_client *client;
    const char *folder;
    int again;
    sw_sync_counts counts;
    if (!PyArg_ParseTuple(args, "O&yp", to_client, &client, &folder, &again) ||
        !WITHOUT_GIL(sw_receipts_sync, client, folder, again, &counts))
        return NULL;
    return Py_BuildValue("KKK", counts.files, counts.receipts, counts.flagged);
}
