#include "oracles.h"
#include "test.h"

#include <stdlib.h>

static void check_layout(sw_layout layout)
{
    for (uint64_t round = 0, random = layout; round < 500; round++) {
        request wanted = request_pick(&random, layout, 12000);
        void *expected = request_buffer(&wanted), *got = request_buffer(&wanted);
        uint64_t read = oracle_curand(&wanted, expected);
        sw_error error;
        if (request_run(&wanted, 0, wanted.count, 1, got, &error) != SW_OK)
            fail_msg("round %d: %s", (int)round, error.message);
        int64_t index = request_first_mismatch(&wanted, expected, got, wanted.count + 1);
        if (index >= 0)
            fail_msg("round %d: op %d in %s differs at %d", (int)round, wanted.op,
                     sw_dtype_name(wanted.dtype), (int)index);

        /* The values are those of words below `read`, and the cost covers every one. */
        bool padded =
            wanted.op == BERNOULLI_TENSOR || (wanted.op == BERNOULLI && layout == SW_PADDLE_GPU);
        assert_int_equal(request_cost(&wanted), padded && read ? read + 8 : read);
        free(expected);
        free(got);
        request_free(&wanted);
    }
}

static void torch_cuda_reads_and_costs_what_curand_does(void **state)
{
    (void)state;
    check_layout(SW_TORCH_CUDA);
}

static void paddle_gpu_reads_and_costs_what_curand_does(void **state)
{
    (void)state;
    check_layout(SW_PADDLE_GPU);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(torch_cuda_reads_and_costs_what_curand_does),
        cmocka_unit_test(paddle_gpu_reads_and_costs_what_curand_does),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
