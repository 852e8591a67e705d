/* Programs and their executors, as capsules. seedwell.Program keeps alive all that they borrow. */
#include "sources.h"
#include "tensors.h"

#include "cuda/device.h"

#include <seedwell/program.h>

#define PROGRAM "seedwell.program"
#define EXECUTOR "seedwell.executor"

static int to_program(PyObject *object, void *out)
{
    return (*(sw_program **)out = PyCapsule_GetPointer(object, PROGRAM)) != NULL;
}

/* ---- Bindings ---- */

typedef struct bindings {
    sw_binding *each;
    size_t count;
} bindings;

/* Reads a dict of arrays, and adds to the list `kept` what must live as long as they are bound. */
static bool bindings_read(PyObject *dict, bool are_written, PyObject *kept, bindings *out)
{
    if (!(out->each = PyMem_Calloc(PyDict_GET_SIZE(dict), sizeof *out->each)))
        return PyErr_NoMemory();
    PyObject *name, *array;
    for (Py_ssize_t at = 0; PyDict_Next(dict, &at, &name, &array);) {
        sw_binding *binding = &out->each[out->count++];
        view v = {0};
        bool ok = (binding->name = PyUnicode_AsUTF8(name)) &&
                  view_open(&v, array, binding->name, are_written) && !PyList_Append(kept, name) &&
                  !PyList_Append(kept, v.keeper ? v.keeper : array) &&
                  (!are_written || view_note_write(&v));
        binding->tensor = v.tensor;
        view_close(&v);
        if (!ok)
            return false;
    }
    return true;
}

/* ---- Programs ---- */

static void free_program(PyObject *capsule)
{
    sw_program_free(PyCapsule_GetPointer(capsule, PROGRAM));
}

/* Compiles the text, or the file of that name if the text is None. */
DEFINE(program_new)
{
    sw_source from = {0};
    Py_ssize_t size;
    PyObject *dict, *kept;
    bindings inputs = {0};
    sw_program *program;
    trip t;
    bool ok = PyArg_ParseTuple(args, "yz#O&O!O!", &from.name, &from.text, &size, to_path,
                               &from.folder, &PyDict_Type, &dict, &PyList_Type, &kept) &&
              bindings_read(dict, false, kept, &inputs);
    if (ok) {
        from.size_bytes = size;
        from.inputs = inputs.each;
        from.input_count = inputs.count;
        ok = WITHOUT_GIL(t, from.text ? sw_program_compile(&from, &program, &t.error)
                                      : sw_program_load(from.name, inputs.each, inputs.count,
                                                        &program, &t.error));
    }
    PyMem_Free(inputs.each);
    return ok ? PyCapsule_New(program, PROGRAM, free_program) : NULL;
}

DEFINE(program_describe)
{
    sw_program *program;
    if (!PyArg_ParseTuple(args, "O&", to_program, &program))
        return NULL;
    sw_program_info info = sw_program_info_of(program);
    PyObject *outputs = PyDict_New();
    for (size_t i = 0; outputs && i < info.output_count; i++) {
        sw_binding out = sw_program_output(program, i);
        PyObject *kind = Py_BuildValue("Ns", shape_to_python(out.tensor.ndim, out.tensor.shape),
                                       sw_dtype_name(out.tensor.dtype));
        if (!kind || PyDict_SetItemString(outputs, out.name, kind))
            Py_CLEAR(outputs);
        Py_XDECREF(kind);
    }
    return Py_BuildValue("KKKN", info.steps, info.increment, info.engine_draws, outputs);
}

/* From the tuple (is_interpreter, device, threads, is_fused). */
static int to_options(PyObject *object, void *out)
{
    sw_executor_options *options = out;
    int is_interpreter, is_fused;
    const char *device;
    sw_error error;
    *options = (sw_executor_options){0};
    if (!PyArg_ParseTuple(object, "psip", &is_interpreter, &device, &options->threads, &is_fused))
        return 0;
    options->kind = is_interpreter ? SW_INTERPRETER : SW_GRAPH;
    options->unfused = !is_fused;
    return succeeded(sw_device_parse(device, &options->device, &error), &error);
}

DEFINE(program_graph)
{
    sw_program *program;
    sw_executor_options options;
    if (!PyArg_ParseTuple(args, "O&O&", to_program, &program, to_options, &options))
        return NULL;
    char *text;
    size_t size;
    FILE *file = open_memstream(&text, &size);
    if (!file)
        return PyErr_NoMemory();
    trip t;
    bool ok = WITHOUT_GIL(t, sw_program_write_graph(program, &options, file, &t.error));
    fclose(file);
    if (ok)
        return text_take(text);
    free(text);
    return NULL;
}

DEFINE(array_new)
{
    PyObject *shape, *dtype;
    sw_tensor model;
    if (!PyArg_ParseTuple(args, "OO", &shape, &dtype) || !dtype_read(dtype, &model.dtype) ||
        !shape_read(shape, "shape", &model.ndim, model.shape))
        return NULL;
    return array_new(&model, NULL);
}

/* ---- Executors ---- */

static void free_executor(PyObject *capsule)
{
    sw_executor_free(PyCapsule_GetPointer(capsule, EXECUTOR));
    Py_DECREF(PyCapsule_GetContext(capsule)); /* the program, which must outlive it */
}

DEFINE(executor_new)
{
    sw_program *program;
    sw_executor_options options;
    PyObject *dict, *kept;
    bindings outputs = {0};
    sw_executor *executor;
    trip t;
    bool ok = PyArg_ParseTuple(args, "O&O&O!O!", to_program, &program, to_options, &options,
                               &PyDict_Type, &dict, &PyList_Type, &kept) &&
              bindings_read(dict, true, kept, &outputs);
    options.outputs = outputs.each;
    options.output_count = outputs.count;
    ok = ok && WITHOUT_GIL(t, sw_executor_new(program, &options, &executor, &t.error));
    PyMem_Free(outputs.each);
    PyObject *capsule = ok ? PyCapsule_New(executor, EXECUTOR, free_executor) : NULL;
    if (capsule)
        PyCapsule_SetContext(capsule, Py_NewRef(PyTuple_GET_ITEM(args, 0)));
    return capsule;
}

/* An executor has streams of its own, so the work queued on a CUDA tensor must finish first. */
DEFINE(await_array)
{
    PyObject *array;
    const device_api *api;
    view v = {0};
    trip t;
    bool ok = PyArg_ParseTuple(args, "O", &array) && view_open(&v, array, "an array", false);
    device_stream stream = {v.tensor.device.index, v.stream};
    if (ok && v.tensor.device.type != SW_CPU)
        ok = succeeded(device_open(v.tensor.device.index, &api, &t.error), &t.error) &&
             WITHOUT_GIL(t, api->stream_finish(stream, &t.error));
    view_close(&v);
    return none_if(ok);
}

/* Calls `on_output(step, index)` once that output is in place. Ctrl-C is heard there too. */
static sw_status deliver(void *on_output, uint64_t step, size_t output_index,
                         const sw_tensor *Py_UNUSED(tensor), sw_error *Py_UNUSED(error))
{
    PyGILState_STATE gil = PyGILState_Ensure();
    PyObject *result = PyObject_CallFunction(on_output, "Kn", step, output_index);
    Py_XDECREF(result);
    PyGILState_Release(gil);
    return result ? SW_OK : SW_INVALID;
}

DEFINE(executor_run)
{
    PyObject *capsule, *on_output;
    source *from, *engine = NULL;
    uint64_t increment;
    sw_executor *executor;
    sw_draw draw = {0};
    if (!PyArg_ParseTuple(args, "OOO&O!|O!", &capsule, &on_output, to_u64, &increment, &source_type,
                          &from, &source_type, &engine) ||
        !(executor = PyCapsule_GetPointer(capsule, EXECUTOR)) ||
        !source_take(from, increment, &draw))
        return NULL;
    sw_draw of_engine = draw;
    bool ok = !engine || source_take(engine, 0, &of_engine);
    if (ok) {
        sw_run run = {draw.seed,
                      draw.offset,
                      of_engine.engine,
                      of_engine.engine_draws_left,
                      on_output == Py_None ? NULL : deliver,
                      on_output};
        trip t;
        ok = WITHOUT_GIL(t, sw_executor_run(executor, &run, NULL, &t.error));
        if (engine)
            source_release(engine);
    }
    source_release(from);
    return none_if(ok);
}

bool programs_init(PyObject *module)
{
    static PyMethodDef functions[] = {FUNCTION(program_new),   FUNCTION(program_describe),
                                      FUNCTION(program_graph), FUNCTION(array_new),
                                      FUNCTION(executor_new),  FUNCTION(await_array),
                                      FUNCTION(executor_run),  {0}};
    return !PyModule_AddFunctions(module, functions);
}
