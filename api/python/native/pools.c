/* Pools, and the seeds of earlier work. */
#include "api/python/native/native.h"

#include <seedwell/exclusions.h>
#include <seedwell/plan.h>
#include <seedwell/seeds.h>

DEFINE(pool_create)
{
    sw_client *client;
    const char *name;
    uint64_t low, high;
    request r;
    return none_if(PyArg_ParseTuple(args, "O&sO&O&O&", to_client, &client, &name, to_u64, &low,
                                    to_u64, &high, to_request, &r) &&
                   WITHOUT_GIL(sw_pool_create, client, name, low, high, &r.fields));
}

DEFINE(pool_get)
{
    sw_client *client;
    const char *name;
    sw_pool_info pool;
    if (!PyArg_ParseTuple(args, "O&s", to_client, &client, &name) ||
        !WITHOUT_GIL(sw_pool_get, client, name, NULL, &pool))
        return NULL;
    return Py_BuildValue("KKK", pool.low, pool.high, pool.position);
}

/* Seeds travel as the bytes of an array of uint64. */

DEFINE(pool_exclude)
{
    sw_client *client;
    const char *name, *reason, *key;
    const uint64_t *seeds;
    Py_ssize_t size;
    sw_exclusions out;
    if (!PyArg_ParseTuple(args, "O&sy#sz", to_client, &client, &name, &seeds, &size, &reason,
                          &key) ||
        !WITHOUT_GIL(sw_pool_exclude, client, name, seeds, size / sizeof *seeds, reason, key, &out))
        return NULL;
    return Py_BuildValue("KK", out.excluded, out.clashes);
}

DEFINE(pool_abandon)
{
    sw_client *client;
    const char *name, *reason;
    request r;
    return none_if(
        PyArg_ParseTuple(args, "O&ssO&", to_client, &client, &name, &reason, to_request, &r) &&
        WITHOUT_GIL(sw_pool_abandon_exclusions, client, name, reason, &r.fields));
}

DEFINE(seeds_read)
{
    const char *path, *column;
    sw_seeds seeds;
    char source[SW_MESSAGE_BYTES];
    if (!PyArg_ParseTuple(args, "yz", &path, &column) ||
        !WITHOUT_GIL(sw_seeds_read_with_source, path, column, &seeds, source))
        return NULL;
    PyObject *out = PyByteArray_FromStringAndSize((const char *)seeds.values,
                                                  (Py_ssize_t)(seeds.count * sizeof *seeds.values));
    sw_seeds_free(&seeds);
    return Py_BuildValue("Ns", out, source);
}

DEFINE(seeds_check)
{
    const uint64_t *seeds;
    Py_ssize_t size;
    uint64_t modulus;
    sw_repeat *repeats;
    size_t found;
    if (!PyArg_ParseTuple(args, "y#O&", &seeds, &size, to_u64, &modulus) ||
        !WITHOUT_GIL(sw_seeds_check, seeds, size / sizeof *seeds, modulus, &repeats, &found))
        return NULL;
    PyObject *out = PyList_New(0);
    for (size_t i = 0; out && i < found; i++)
        append(&out, Py_BuildValue("nn", repeats[i].earlier, repeats[i].later));
    free(repeats);
    return out;
}
