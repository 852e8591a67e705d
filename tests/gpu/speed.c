/* Times large fills on cuda:0 beside the card's write bandwidth and cuRAND's Philox. */
#include "harness.h"
#include "require.h"

#include <cuda_runtime_api.h>
#include <curand.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    RUNS = 15,
    TAIL = 1000,
    WIDEST = 8
};

static const double BANDWIDTH_TARGET = 0.9;

typedef enum peer {
    NO_PEER,
    BITS,
    UNIFORM,
    NORMAL,
    LOGNORMAL,
    POISSON
} peer;

/* What limits a fill. Arithmetic has no fixed ceiling, so such a row races only a peer: cuRAND, or
 * where that lacks the draw, PyTorch in check_speed_torch.py. */
typedef enum limit {
    ARITHMETIC,
    MEMORY
} limit;

typedef struct row {
    const char *op;
    sw_dtype dtype;
    limit bound_by;
    peer curand;
    int number_count;
    double numbers[2];
} row;

static const row rows[] = {
    {"bits", SW_U32, MEMORY, BITS, 0, {0}},
    {"uniform", SW_BF16, MEMORY, NO_PEER, 0, {0}},
    {"uniform", SW_F32, MEMORY, UNIFORM, 0, {0}},
    {"uniform", SW_F64, MEMORY, UNIFORM, 0, {0}},
    {"randint", SW_I32, MEMORY, NO_PEER, 2, {0, 1000}},
    {"randint", SW_I64, MEMORY, NO_PEER, 2, {0, 1000}},
    {"bernoulli", SW_F32, MEMORY, NO_PEER, 1, {0.3}},
    {"normal", SW_F32, ARITHMETIC, NORMAL, 0, {0}},
    {"normal", SW_F64, ARITHMETIC, NORMAL, 0, {0}},
    {"lognormal", SW_F32, ARITHMETIC, LOGNORMAL, 0, {0}},
    {"poisson", SW_I32, ARITHMETIC, POISSON, 1, {4}},
    {"normal", SW_BF16, ARITHMETIC, NO_PEER, 0, {0}},
    {"truncated_normal", SW_F32, ARITHMETIC, NO_PEER, 0, {0}},
    {"exponential", SW_F32, ARITHMETIC, NO_PEER, 0, {0}},
    {"gumbel", SW_F32, ARITHMETIC, NO_PEER, 0, {0}},
    {"gamma", SW_F32, ARITHMETIC, NO_PEER, 1, {2.5}},
    {"cauchy", SW_F32, ARITHMETIC, NO_PEER, 0, {0}},
    {"beta", SW_F32, ARITHMETIC, NO_PEER, 2, {2, 3}},
    {"geometric", SW_I64, ARITHMETIC, NO_PEER, 1, {0.3}},
    {"binomial", SW_I64, ARITHMETIC, NO_PEER, 2, {100, 0.3}},
    {"bernoulli", SW_BOOL, ARITHMETIC, NO_PEER, 1, {0.3}},
    {"randperm", SW_I64, ARITHMETIC, NO_PEER, 0, {0}},
};

static struct {
    void *data;
    size_t count;
    curandGenerator_t generator;
    cudaEvent_t start, stop;
} bench;

static void run(const row *r, const sw_tensor *out, const sw_shard *shard)
{
    sw_call call = {sw_op_find(r->op), out, .draw = {.seed = 1, .shard = shard},
                    .exec = {.stream = gpu.stream.handle}};
    for (int k = 0; k < r->number_count; k++)
        call.args[k] = sw_arg_real(r->numbers[k]);
    harness_require(sw_call_run(&call, &harness_error));
}

static void fill_ours(const row *r)
{
    sw_tensor out = sw_vector_of(bench.data, r->dtype, (int64_t)bench.count);
    out.device.type = SW_CUDA;
    run(r, &out, NULL);
}

/* A time means nothing unless the fill that was timed got to its end. */
static void check_tail(const row *r)
{
    char got[TAIL * WIDEST], wanted[TAIL * WIDEST];
    size_t size = sw_dtype_size(r->dtype), start = bench.count - TAIL;
    sw_tensor tail = sw_vector_of(wanted, r->dtype, TAIL);
    run(r, &tail, &(sw_shard){1, {(int64_t)bench.count}, {(int64_t)start}});
    REQUIRE(
        cudaMemcpy(got, (char *)bench.data + start * size, TAIL * size, cudaMemcpyDeviceToHost));
    harness_expect(!memcmp(got, wanted, TAIL * size), "%s %s ends wrongly", r->op,
                   sw_dtype_name(r->dtype));
}

static void fill_bytes(const row *r)
{
    REQUIRE(cudaMemsetAsync(bench.data, 0xA7, bench.count * sw_dtype_size(r->dtype),
                            gpu.stream.handle));
}

static void fill_curand(const row *r)
{
    curandGenerator_t g = bench.generator;
    void *out = bench.data;
    size_t n = bench.count;
    bool wide = r->dtype == SW_F64;
    if (r->curand == BITS)
        REQUIRE(curandGenerate(g, out, n));
    else if (r->curand == UNIFORM)
        REQUIRE(wide ? curandGenerateUniformDouble(g, out, n) : curandGenerateUniform(g, out, n));
    else if (r->curand == NORMAL)
        REQUIRE(wide ? curandGenerateNormalDouble(g, out, n, 0, 1)
                     : curandGenerateNormal(g, out, n, 0, 1));
    else if (r->curand == LOGNORMAL)
        REQUIRE(curandGenerateLogNormal(g, out, n, 0, 1));
    else
        REQUIRE(curandGeneratePoisson(g, out, n, r->numbers[0]));
}

static int by_value(const void *a, const void *b)
{
    return (*(const float *)a > *(const float *)b) - (*(const float *)a < *(const float *)b);
}

/* The median, by the device's clock. An untimed fill before each keeps launch time out of it. */
static double time_ms(void (*fill)(const row *), const row *r)
{
    float times[RUNS];
    for (int k = 0; k < RUNS; k++) {
        fill(r);
        REQUIRE(cudaEventRecord(bench.start, gpu.stream.handle));
        fill(r);
        REQUIRE(cudaEventRecord(bench.stop, gpu.stream.handle));
        REQUIRE(cudaEventSynchronize(bench.stop));
        REQUIRE(cudaEventElapsedTime(&times[k], bench.start, bench.stop));
    }
    qsort(times, RUNS, sizeof times[0], by_value);
    return times[RUNS / 2];
}

static void report(const row *r)
{
    double ours = time_ms(fill_ours, r);
    check_tail(r);
    double share = time_ms(fill_bytes, r) / ours;
    double ratio = r->curand ? time_ms(fill_curand, r) / ours : 1;
    printf("%-16s %-5s %8.3f %8.0f %9.0f%% ", r->op, sw_dtype_name(r->dtype), ours,
           (double)(bench.count * sw_dtype_size(r->dtype)) / ours / 1e6, 100 * share);
    if (r->curand)
        printf("%7.2fx", ratio);
    else
        printf("%8s", "-");
    bool is_memory_bound = r->bound_by == MEMORY;
    const char *target = is_memory_bound ? (r->curand ? "memset, cuRAND" : "memset")
                                         : (r->curand ? "cuRAND" : "PyTorch");
    printf("  %s%s%s\n", target,
           is_memory_bound && share < BANDWIDTH_TARGET ? "  MISSED: memset" : "",
           ratio < 1 ? "  MISSED: cuRAND" : "");
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    int exponent = gpu.quick ? 22 : 28;
    bench.count = (size_t)1 << exponent;
    harness_require(gpu.api->memory_new(0, bench.count * WIDEST, &bench.data, &harness_error));
    struct cudaDeviceProp card;
    REQUIRE(cudaGetDeviceProperties(&card, 0));
    REQUIRE(cudaEventCreate(&bench.start));
    REQUIRE(cudaEventCreate(&bench.stop));
    REQUIRE(curandCreateGenerator(&bench.generator, CURAND_RNG_PSEUDO_PHILOX4_32_10));
    REQUIRE(curandSetStream(bench.generator, gpu.stream.handle));

    printf("%s, 2^%d elements, median of %d.\n", card.name, exponent, RUNS);
    printf("Targets: %.0f%% of memset's rate, and never behind cuRAND or PyTorch. The race with\n"
           "PyTorch is the step check_speed_torch.\n",
           100 * BANDWIDTH_TARGET);
    printf("%-16s %-5s %8s %8s %10s %8s  %s\n", "op", "dtype", "ms", "GB/s", "of memset", "cuRAND",
           "target");
    for (size_t k = 0; k < sizeof rows / sizeof rows[0]; k++)
        report(&rows[k]);

    REQUIRE(curandDestroyGenerator(bench.generator));
    REQUIRE(cudaEventDestroy(bench.start));
    REQUIRE(cudaEventDestroy(bench.stop));
    gpu.api->memory_free(0, bench.data);
    return harness_end();
}
