/* What the two files of the binding to api/steps share. */
#ifndef SW_API_PYTHON_NATIVE_STEPS_H
#define SW_API_PYTHON_NATIVE_STEPS_H

#include "api/python/native/native.h"

#include "api/steps/steps.h"

/* steps_take from the run that serves this thread. `is_quiet` allows any shape in silence. */
bool place_take(const draw_shape *shape, unsigned flags, bool is_quiet, draw_place *out);

/* A place in Python is the tuple (seed, offset, first, lanes, part, parts), of signed integers so
 * that a tensor can hold it. */
PyObject *place_to_python(const draw_place *place);
int to_place(PyObject *object, void *out);

#endif
