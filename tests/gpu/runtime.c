/* What only the real runtime can show: its kinds of memory, its graphs, and a fork. */
#include "harness.h"
#include "require.h"

#include <seedwell/random.h>

#include <cuda_runtime_api.h>
#include <string.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    COUNT = 1000,
    BYTES = COUNT * sizeof(uint32_t),
    SEED = 77
};

static sw_error *const error = &harness_error;

static sw_status fill(void *memory, sw_draw draw)
{
    sw_tensor out = sw_vector_of(memory, SW_U32, COUNT);
    out.device.type = SW_CUDA;
    return sw_bits(&out, &draw, &(sw_exec){.stream = gpu.stream.handle}, error);
}

static bool holds_the_draw(const void *memory, uint64_t offset)
{
    uint32_t got[COUNT], wanted[COUNT];
    sw_tensor out = sw_vector_of(wanted, SW_U32, COUNT);
    harness_require(sw_bits(&out, &(sw_draw){.seed = SEED, .offset = offset}, NULL, error));
    harness_require(gpu.api->copy(gpu.stream, got, memory, BYTES, error));
    harness_require(gpu.api->stream_finish(gpu.stream, error));
    return !memcmp(got, wanted, BYTES);
}

static void managed_and_pinned_memory_hold_tensors_but_no_cursor(void *own)
{
    void *memory[2];
    REQUIRE(cudaMallocManaged(&memory[0], BYTES, cudaMemAttachGlobal));
    REQUIRE(cudaMallocHost(&memory[1], BYTES));
    for (int k = 0; k < 2; k++) {
        EXPECT(!fill(memory[k], (sw_draw){.seed = SEED}) && holds_the_draw(memory[k], 0));
        EXPECT(fill(own, (sw_draw){.cursor = memory[k]}) == SW_INVALID);
    }
    REQUIRE(cudaFree(memory[0]));
    REQUIRE(cudaFreeHost(memory[1]));
}

/* The graphs are destroyed before they run, so only the instances keep the scratch memory. */
static void a_graph_with_scratch_memory_can_be_cloned_and_instantiated_twice(void *own)
{
    sw_device_cursor grant = {.seed = SEED, .end = 100}, *cursor;
    REQUIRE(cudaMalloc((void **)&cursor, sizeof grant));
    harness_require(gpu.api->copy(gpu.stream, cursor, &grant, sizeof grant, error));
    cudaGraph_t graph, clone;
    cudaGraphExec_t instances[3];
    REQUIRE(cudaStreamBeginCapture(gpu.stream.handle, cudaStreamCaptureModeGlobal));
    harness_require(fill(own, (sw_draw){.cursor = cursor}));
    REQUIRE(cudaStreamEndCapture(gpu.stream.handle, &graph));
    REQUIRE(cudaGraphClone(&clone, graph));
    for (int k = 0; k < 3; k++)
        REQUIRE(cudaGraphInstantiateWithFlags(&instances[k], k ? graph : clone, 0));
    REQUIRE(cudaGraphDestroy(graph));
    REQUIRE(cudaGraphDestroy(clone));
    for (uint64_t k = 0; k < 3; k++) {
        REQUIRE(cudaGraphLaunch(instances[k], gpu.stream.handle));
        EXPECT(holds_the_draw(own, k * SW_DRAW_COST));
        REQUIRE(cudaGraphExecDestroy(instances[k]));
    }
    EXPECT(!fill(own, (sw_draw){.cursor = cursor}) && holds_the_draw(own, 3 * SW_DRAW_COST));
    REQUIRE(cudaFree(cursor));
}

static void a_graph_may_fill_memory_that_it_allocates(void *own)
{
    void *memory;
    device_graph *graph;
    harness_require(gpu.api->capture_begin(gpu.stream, error));
    REQUIRE(cudaMallocAsync(&memory, BYTES, gpu.stream.handle));
    sw_status status = fill(memory, (sw_draw){.seed = SEED, .offset = 400});
    harness_expect(!status, "the memory of an allocation node was refused: %s", error->message);
    harness_require(gpu.api->copy(gpu.stream, own, memory, BYTES, error));
    REQUIRE(cudaFreeAsync(memory, gpu.stream.handle));
    harness_require(gpu.api->capture_end(gpu.stream, &graph, error));
    harness_require(gpu.api->graph_launch(gpu.stream, graph, error));
    EXPECT(holds_the_draw(own, 400));
    gpu.api->graph_free(graph);
}

static void a_forked_child_gets_the_error_of_cuda(void *own)
{
    pid_t child = fork();
    if (child == 0)
        _exit(fill(own, (sw_draw){0}));
    int status;
    EXPECT(waitpid(child, &status, 0) == child && WIFEXITED(status) &&
           WEXITSTATUS(status) == SW_DEVICE);
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    void *own;
    REQUIRE(cudaMalloc(&own, BYTES));
    managed_and_pinned_memory_hold_tensors_but_no_cursor(own);
    a_graph_with_scratch_memory_can_be_cloned_and_instantiated_twice(own);
    a_graph_may_fill_memory_that_it_allocates(own);
    a_forked_child_gets_the_error_of_cuda(own);
    REQUIRE(cudaFree(own));
    return harness_end();
}
