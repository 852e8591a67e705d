/* Other libraries' arrays as sw_tensor, and new arrays for results. */
#ifndef SW_API_PYTHON_NATIVE_TENSORS_H
#define SW_API_PYTHON_NATIVE_TENSORS_H

#include "api/python/native/native.h"
#include "kernels/core/dlpack.h"

typedef struct view {
    sw_tensor tensor;
    PyObject *object;                  /* borrowed */
    PyObject *keeper;                  /* keeps the memory alive, if `object` alone does not */
    const struct framework *framework; /* NULL unless its type has DLPack's exchange functions */
    void *stream;                      /* on CUDA, the one that its framework is using */
} view;

/* Refuses what a kernel could not rightly read, or write if `is_written`; `name` is for that
 * message. Close the view whether or not this succeeds. */
bool view_open(view *v, PyObject *object, const char *name, bool is_written);

/* The same for reading a list or a tuple of numbers, through a copy. */
bool view_open_list(view *v, PyObject *list, const char *name, bool as_reals);

/* Raises unless the address in `t`, which describes a framework's tensor, leads to its values. */
bool tensor_has_memory(PyObject *object, const dlpack_tensor *t, const char *name);

/* Tells autograd, if there is one, that the values have changed. */
bool view_note_write(const view *v);

static inline void view_close(view *v)
{
    Py_XDECREF(v->keeper);
}

/* A contiguous array of the model's dtype and shape: from the framework of `like`, and on its
 * device, or else from NumPy. `like` may be NULL. */
PyObject *array_new(const sw_tensor *model, const view *like);

/* A NumPy copy of a CPU tensor. */
PyObject *array_copy(const sw_tensor *tensor);

/* From a name, or a dtype of NumPy, PyTorch or Paddle. */
bool dtype_read(PyObject *object, sw_dtype *out);

/* From an integer or a sequence of them. */
bool shape_read(PyObject *object, const char *name, int *ndim, int64_t lengths[SW_MAX_DIMS]);
PyObject *shape_to_python(int ndim, const int64_t *lengths);

#endif
