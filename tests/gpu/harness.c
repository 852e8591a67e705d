#include "harness.h"

#include "kernels/cuda/target.h"

#include <seedwell/tensor_ops.h>

#include <inttypes.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MARGIN = 256, /* bytes around a tensor, and their alignment */
    MOST_MESSAGES = 30,
    MOST_OPS = 256
};

struct gpu gpu;
sw_error harness_error;

static struct {
    const char *name;
    int checks, failures;
    bool compared[MOST_OPS]; /* by place in the op table */
} tally;

static struct {
    char *host, *device;
    char *before, *after; /* a comparison's copies */
    size_t size, used;
} arena;

static uint64_t random_bits(void)
{
    static uint64_t state = 1;
    state = state * 6364136223846793005 + 1442695040888963407;
    uint64_t z = (state ^ state >> 32) * 0xD6E8FEB86659FD93;
    return z ^ z >> 32;
}

static void *allocate(size_t size)
{
    void *memory;
    if (posix_memalign(&memory, MARGIN, size)) {
        fprintf(stderr, "%s: out of memory\n", tally.name);
        exit(1);
    }
    return memory;
}

void harness_begin(int argc, char **argv)
{
    setvbuf(stdout, NULL, _IOLBF, 0); /* so that a run that is stopped keeps its output */
    tally.name = basename(argv[0]);
    gpu.quick = argc == 2 && !strcmp(argv[1], "--quick");
    if (argc > 1 && !gpu.quick) {
        fprintf(stderr, "usage: %s [--quick]\n", tally.name);
        exit(2);
    }
    harness_require(device_open(0, &gpu.api, &harness_error));
    harness_require(gpu.api->stream_new(0, &gpu.stream, &harness_error));

    void *device;
    arena.size = gpu.quick ? 40 << 20 : 512 << 20;
    harness_require(gpu.api->memory_new(0, arena.size, &device, &harness_error));
    arena.device = device;
    arena.host = allocate(arena.size);
    arena.before = allocate(arena.size);
    arena.after = allocate(arena.size);
}

int harness_end(void)
{
    harness_require(gpu.api->stream_finish(gpu.stream, &harness_error));
    gpu.api->memory_free(0, arena.device);
    gpu.api->stream_free(gpu.stream);
    free(arena.host);
    free(arena.before);
    free(arena.after);
    printf("%s: %d checks, %d failed\n", tally.name, tally.checks, tally.failures);
    return tally.failures || !tally.checks;
}

bool harness_expect(bool holds, const char *format, ...)
{
    tally.checks++;
    if (!holds && ++tally.failures <= MOST_MESSAGES) {
        va_list arguments;
        va_start(arguments, format);
        fputs("FAILED: ", stdout);
        vprintf(format, arguments);
        putchar('\n');
        va_end(arguments);
    }
    return holds;
}

void harness_require(sw_status status)
{
    if (status) {
        fprintf(stderr, "%s: %s\n", tally.name, harness_error.message);
        exit(1);
    }
}

/* ---- The arena ---- */

void harness_reset(void)
{
    arena.used = 0;
}

static char *take(size_t size)
{
    size = (size + 3 * MARGIN - 1) / MARGIN * MARGIN;
    if (size > arena.size - arena.used) {
        fprintf(stderr, "%s: the arena is full\n", tally.name);
        exit(1);
    }
    char *start = arena.host + arena.used;
    arena.used += size;
    for (size_t at = 0; at < size; at += sizeof(uint64_t))
        memcpy(start + at, &(uint64_t){random_bits()}, sizeof(uint64_t));
    return start + MARGIN;
}

sw_tensor harness_tensor(sw_dtype dtype, int ndim, const int64_t *shape, placing how)
{
    sw_tensor tensor = sw_tensor_of(NULL, dtype, ndim, shape);
    int64_t reach = how == SPREAD ? 2 : 1, size = (int64_t)sw_dtype_size(dtype);
    for (int k = 0; k < ndim; k++) {
        int axis = how == TRANSPOSED ? k : ndim - 1 - k;
        tensor.strides[axis] = how == SPREAD ? -reach : reach;
        reach *= shape[axis] + (how == PADDED && k == 0 ? 16 : 0);
    }
    int64_t first = how == SPREAD ? reach - 1 : how == SHIFTED;
    tensor.data = take((reach + 1) * size) + first * size;
    return tensor;
}

void harness_fill(const sw_tensor *tensor, double low, double high, const double *edges,
                  int edge_count)
{
    int64_t parts = SW_DTYPE_BIT(tensor->dtype) & SW_COMPLEX_DTYPES ? 2 : 1;
    int64_t count = parts * sw_tensor_count(tensor);
    double *values = allocate((count + 1) * sizeof *values);
    for (int64_t k = 0; k < count; k++) {
        uint64_t bits = random_bits();
        values[k] = edge_count && bits % 4 == 0 ? edges[bits / 4 % edge_count]
                                                : low + (high - low) * (bits >> 11) * 0x1p-53;
    }
    sw_tensor source =
        sw_tensor_of(values, parts == 2 ? SW_COMPLEX128 : SW_F64, tensor->ndim, tensor->shape);
    harness_require(sw_cast(tensor, &source, NULL, &harness_error));
    free(values);
}

void *harness_twin(const void *host)
{
    return arena.device + ((const char *)host - arena.host);
}

sw_tensor harness_on_device(const sw_tensor *host)
{
    sw_tensor twin = *host;
    twin.data = harness_twin(host->data);
    twin.device = (sw_device){SW_CUDA, 0};
    return twin;
}

static void copy_arena(void *to, const void *from)
{
    harness_require(gpu.api->copy(gpu.stream, to, from, arena.used, &harness_error));
    harness_require(gpu.api->stream_finish(gpu.stream, &harness_error));
}

void harness_upload(void)
{
    copy_arena(arena.device, arena.host);
}

void harness_download(void)
{
    copy_arena(arena.host, arena.device);
}

static bool arenas_agree(const sw_call *call, device_shape shape)
{
    if (!memcmp(arena.host, arena.after, arena.used))
        return harness_expect(true, "they agree");
    size_t at = 0;
    while (arena.host[at] == arena.after[at])
        at++;
    const sw_tensor *out = call->out;
    const sw_tensor *input = call->args[0].kind == SW_ARG_TENSOR ? call->args[0].tensor : NULL;
    return harness_expect(false,
                          "%s%s%s to %s, %" PRId64 " elements in %d axes%s, launched as %u x %u "
                          "(0: its own shape): byte %td of the output is %02x on the CPU and %02x "
                          "on the device",
                          call->op->name, input ? " of " : "",
                          input ? sw_dtype_name(input->dtype) : "", sw_dtype_name(out->dtype),
                          sw_tensor_count(out), out->ndim, call->draw.shard ? " as a shard" : "",
                          shape.blocks, shape.threads, arena.host + at - (char *)out->data,
                          (uint8_t)arena.host[at], (uint8_t)arena.after[at]);
}

bool harness_compare(const sw_call *call)
{
    for (size_t k = 0; k < sw_op_count() && k < MOST_OPS; k++)
        tally.compared[k] |= sw_op_at(k) == call->op;
    sw_call moved = *call;
    sw_tensor out = harness_on_device(call->out), inputs[SW_MAX_ARGS];
    moved.out = &out;
    moved.exec.stream = gpu.stream.handle;
    moved.draw.cursor = call->draw.cursor ? harness_twin(call->draw.cursor) : NULL;
    for (int i = 0; i < SW_MAX_ARGS; i++) {
        if (call->args[i].kind == SW_ARG_TENSOR) {
            inputs[i] = harness_on_device(call->args[i].tensor);
            moved.args[i].tensor = &inputs[i];
        }
    }
    memcpy(arena.before, arena.host, arena.used);
    harness_require(sw_call_run(call, &harness_error));

    /* A grid of few threads would take minutes over a large tensor. */
    static const device_shape shapes[] = {{0, 0}, {5, 96}, {2, 7}};
    int64_t count = sw_tensor_count(&out);
    bool agree = true;
    for (int k = 0; agree && k < (count > 1 << 12 ? 2 : 3); k++) {
        cuda_force_shape(shapes[k]);
        harness_require(
            gpu.api->copy(gpu.stream, arena.device, arena.before, arena.used, &harness_error));
        harness_require(sw_call_run(&moved, &harness_error));
        copy_arena(arena.after, arena.device);
        agree = arenas_agree(call, shapes[k]);
    }
    cuda_force_shape(shapes[0]);
    return agree;
}

void harness_expect_compared(bool (*is_due)(const sw_op *op))
{
    for (size_t k = 0; k < sw_op_count(); k++)
        harness_expect(!is_due(sw_op_at(k)) || (k < MOST_OPS && tally.compared[k]),
                       "%s has no example", sw_op_at(k)->name);
}

bool harness_is_for_check_counts(const sw_op *op)
{
    return op->flags & SW_OP_REORDERS ||
           (op->flags & SW_OP_FILLS_ROWS && op->default_dtype == SW_I64);
}
