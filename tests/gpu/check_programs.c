/* Programs and streamed calls on CUDA, against the CPU. */
#include "harness.h"

/* gpu-check builds each of its programs from one file. */
#include "../programs/random_programs.c" // NOLINT(bugprone-suspicious-include)

static const sw_device cuda = {SW_CUDA, 0};

static void check_random_programs(int count, int64_t width)
{
    const sw_executor_options schedules[] = {{.device = cuda},
                                             {.device = cuda, .careful = true},
                                             {.device = cuda, .kind = SW_INTERPRETER}};
    for (int seed = 0; seed < count; seed++) {
        random_program *made = random_program_new((uint64_t)(width + seed), width + seed, 80);
        sw_program *program = random_program_compile(made);
        for (size_t s = 0; s < sizeof schedules / sizeof *schedules; s++) {
            sw_executor *executor;
            harness_require(sw_executor_new(program, &schedules[s], &executor, &harness_error));
            sw_status status = random_program_check(made, executor, &harness_error);
            harness_expect(status == SW_OK, "schedule %zu: %s", s, harness_error.message);
            sw_executor_free(executor);
        }
        sw_program_free(program);
        random_program_free(made);
    }
}

static void run_bound(sw_device device, sw_tensor x, sw_tensor y)
{
    static const char text[] = "x = input()\nd = dropout(x)\ny = add(d, x)\noutput y";
    const sw_source source = {.text = text,
                              .size_bytes = sizeof text - 1,
                              .inputs = &(sw_binding){"x", x},
                              .input_count = 1};
    const sw_executor_options options = {
        .device = device, .outputs = &(sw_binding){"y", y}, .output_count = 1};
    sw_program *program;
    sw_executor *executor;
    harness_require(sw_program_compile(&source, &program, &harness_error));
    harness_require(sw_executor_new(program, &options, &executor, &harness_error));
    harness_require(sw_executor_run(executor, &(sw_run){.seed = 3}, NULL, &harness_error));
    sw_executor_free(executor);
    sw_program_free(program);
}

static void check_tensors_that_stay_on_the_device(void)
{
    const int64_t shape[] = {1001};
    harness_reset();
    sw_tensor x = harness_tensor(SW_F32, 1, shape, DENSE),
              y = harness_tensor(SW_F32, 1, shape, DENSE);
    sw_tensor right = harness_tensor(SW_F32, 1, shape, DENSE);
    harness_fill(&x, -1, 1, NULL, 0);
    run_bound((sw_device){0}, x, right);
    harness_upload();
    run_bound(cuda, harness_on_device(&x), harness_on_device(&y));
    harness_download();
    EXPECT(memcmp(y.data, right.data, size_of(&y)) == 0);
}

static sw_status keep_piece(void *bytes, const sw_tensor *piece, sw_error *error)
{
    (void)error;
    buffer_add(bytes, piece->data, size_of(piece));
    return SW_OK;
}

static void check_a_streamed_slice(int64_t count)
{
    const int64_t start = ((int64_t)1 << 39) + 3;
    buffer bytes[2] = {0};
    for (int on_cuda = 0; on_cuda < 2; on_cuda++) {
        sw_tensor whole = sw_vector_of(NULL, SW_F32, (int64_t)1 << 40);
        whole.device = on_cuda ? cuda : whole.device;
        const sw_call call = {.op = sw_op_find("normal"), .out = &whole, .draw = {.seed = 5}};
        harness_require(sw_call_stream(&call, start, start + count, keep_piece, &bytes[on_cuda],
                                       &harness_error));
    }
    EXPECT(bytes[1].size == count * sizeof(float) &&
           !memcmp(bytes[0].data, bytes[1].data, bytes[1].size));
    buffer_free(&bytes[0]);
    buffer_free(&bytes[1]);
}

int main(int argc, char **argv)
{
    harness_begin(argc, argv);
    check_random_programs(gpu.quick ? 20 : 200, 0);
    check_random_programs(gpu.quick ? 1 : 20, 3000);
    check_random_programs(gpu.quick ? 0 : 2, 1500000);
    check_tensors_that_stay_on_the_device();
    check_a_streamed_slice(gpu.quick ? 1001 : 20000003);
    return harness_end();
}
