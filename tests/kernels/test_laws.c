/* The functions that laws share, against long double, and the laws' plain functions. */
#include "kernels/ops/laws/functions.h"

#include <seedwell/laws.h>
#include <seedwell/sample.h>

#include "test.h"

enum {
    TRIALS = 200000,
    COUNT = 9
};

static double ulps(double got, long double exact)
{
    int exponent;
    frexpl(exact, &exponent);
    return (double)ldexpl(fabsl(got - exact), 53 - exponent);
}

/* Of either sign, with a size from 2^least to 2^greatest. */
static double any_number(uint64_t *random, int least, int greatest)
{
    uint64_t word = test_random(random);
    double size = ldexp(1 + ldexp((double)(word >> 12), -52),
                        least + (int)(test_random(random) % (uint64_t)(greatest - least)));
    return word & 1 ? -size : size;
}

static void the_functions_are_within_a_few_ulps(void **state)
{
    (void)state;
    uint64_t random = 1;
    double worst[4] = {0};
    for (int trial = 0; trial < TRIALS; trial++) {
        double x = any_number(&random, trial % 2 ? -4 : -1000, 9);
        double wide = trial % 2 ? x : any_number(&random, -1074, 999), t = wide > -1 ? wide : -wide;
        worst[0] = fmax(worst[0], ulps(law_log(fabs(wide)), logl(fabs(wide))));
        worst[1] = fmax(worst[1], fabs(t) < 0x1p-1000 ? 0 : ulps(law_log1p(t), log1pl(t)));
        worst[2] = fmax(worst[2], ulps(law_expm1(x), expm1l(x)));
        worst[3] = fmax(worst[3], ulps(law_atan(x), atanl(x)));

        double whole = floor(any_number(&random, -3, 63));
        assert_true(law_floor(wide) == floor(wide));
        assert_int_equal(sw_f64_bits(law_to_integer(whole)), (uint64_t)(int64_t)whole);
    }
    print_message("log %.2g, log1p %.2g, expm1 %.2g, atan %.2g ulps\n", worst[0], worst[1],
                  worst[2], worst[3]);
    for (int k = 0; k < 4; k++)
        assert_true(worst[k] > 0 && worst[k] < 4);
    assert_true(law_log(0) == -INFINITY && law_log(INFINITY) == INFINITY);
    assert_true(law_log1p(-1) == -INFINITY && law_expm1(-INFINITY) == -1);
    assert_true(law_expm1(709.7) < DBL_MAX && law_expm1(INFINITY) == INFINITY);
}

static void each_plain_function_is_its_op(void **state)
{
    (void)state;
    static const sw_draw draw = {.seed = 7, .offset = 8};
    double got[COUNT], expected[COUNT], values[] = {1, 2, 3, 4, 5, 6};
    sw_tensor out = sw_tensor_of(got, SW_F64, 2, (int64_t[]){COUNT / 3, 3}), other = out;
    sw_tensor vector = sw_vector_of(values, SW_F64, 3);
    sw_tensor matrix = sw_tensor_of(values, SW_F64, 2, (int64_t[]){3, 2});
    other.data = expected;

    /* `...` is the plain function's arguments, which the op gets as 1, 2 and 3. */
#define EXPECT_SAME(name, ...)                                                               \
    do {                                                                                     \
        sw_call call = {.op = sw_op_find(#name), .out = &other, .draw = draw};               \
        for (int i = 0; i < call.op->param_count; i++)                                       \
            call.args[i] = !(call.op->params[i].flags & SW_PARAM_NUMBER)                     \
                               ? sw_arg_tensor(i ? &matrix : &vector)                        \
                               : sw_arg_int(i + 1);                                          \
        assert_int_equal(sw_call_run(&call, NULL), SW_OK);                                   \
        assert_int_equal(sw_##name(&out, __VA_ARGS__, &draw, NULL, NULL), 0);                \
        assert_memory_equal(got, expected, sizeof got);                                      \
        assert_int_equal(sw_sampler_prepare(&call, &(sw_sampler){0}, NULL), SW_UNSUPPORTED); \
    } while (0)
    EXPECT_SAME(beta, 1, 2);
    EXPECT_SAME(cauchy, 1, 2);
    EXPECT_SAME(chi_square, 1, 2);
    EXPECT_SAME(noncentral_chi_square, 1, 2);
    EXPECT_SAME(f, 1, 2);
    EXPECT_SAME(noncentral_f, 1, 2, 3);
    EXPECT_SAME(laplace, 1, 2);
    EXPECT_SAME(logistic, 1, 2);
    EXPECT_SAME(pareto, 1, 2);
    EXPECT_SAME(power, 1);
    EXPECT_SAME(rayleigh, 1);
    EXPECT_SAME(student_t, 1);
    EXPECT_SAME(triangular, 1, 2, 3);
    EXPECT_SAME(von_mises, 1, 2);
    EXPECT_SAME(wald, 1, 2);
    EXPECT_SAME(weibull, 1, 2);
    EXPECT_SAME(lkj_cholesky, 1);
    EXPECT_SAME(dirichlet, &vector);
    EXPECT_SAME(multivariate_normal, &vector, &matrix);
    out = sw_tensor_of(got, SW_F64, 3, (int64_t[]){COUNT, 1, 1});
    other = sw_tensor_of(expected, SW_F64, 3, out.shape);
    EXPECT_SAME(wishart_factor, 1);
}

static void a_bad_element_leaves_a_cursor_where_it_was(void **state)
{
    (void)state;
    double alpha[] = {1, -1}, got[2];
    sw_tensor out = sw_vector_of(got, SW_F64, 2), input = sw_vector_of(alpha, SW_F64, 2);
    sw_device_cursor cursor = {.end = 100};
    sw_call call = {.out = &out, .args = {sw_arg_tensor(&input)}, .draw.cursor = &cursor};
    static const char *const names[] = {"gamma", "dirichlet"};
    for (size_t k = 0; k < 2; k++) {
        uint64_t increment;
        call.op = sw_op_find(names[k]);
        assert_int_equal(sw_call_cost(&call, &increment, NULL), SW_OK);
        assert_int_equal(sw_call_check(&call, &increment, NULL), SW_INVALID);
        assert_int_equal(sw_call_run(&call, NULL), SW_INVALID);
        assert_int_equal(cursor.offset, 0);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(the_functions_are_within_a_few_ulps),
        cmocka_unit_test(each_plain_function_is_its_op),
        cmocka_unit_test(a_bad_element_leaves_a_cursor_where_it_was),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
