/* Where the calls of a seedwell.random.Generator get their numbers. docs/numpy.md specifies it. */
#ifndef SW_API_PYTHON_NATIVE_CALLS_H
#define SW_API_PYTHON_NATIVE_CALLS_H

#include "api/python/native/native.h"

extern PyTypeObject calls_type;

typedef enum calls_outcome {
    CALLS_DONE,
    CALLS_REFUSED, /* the op refused its arguments: `error` says why, and no numbers were taken */
    CALLS_RAISED
} calls_outcome;

/* Runs a call with a CPU output on the next numbers of a Calls. It sets the call's draw and
 * threads. */
calls_outcome calls_run(PyObject *object, sw_call *call, sw_error *error);

/* The same, with InvalidError for a refusal. */
bool calls_run_or_raise(PyObject *object, sw_call *call);

#endif
