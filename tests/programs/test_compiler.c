#include "support.h"

#include <seedwell/random.h>

static void expect_refusal(const char *text, sw_status status, const char *place, const char *cause)
{
    sw_source source = source_of(text);
    sw_program *program = NULL;
    sw_error error;
    if (sw_program_compile(&source, &program, &error) != status)
        fail_msg("%.200s\ngave: %s", text, program ? "no error" : error.message);
    assert_null(program);
    assert_contains(error.message, cause);
    assert_contains(error.message, place);
    assert_int_equal(sw_program_compile(&source, &program, NULL), status);
}

static void mistakes_name_their_place_and_cause(void **state)
{
    (void)state;
    static const struct {
        const char *line, *place, *cause;
    } cases[] = {
        {"y = norml(shape=4)", ":3:5:", "no op called norml"},
        {"y = normal", ":3:5:", "call it as normal(...)"},
        {"y normal()", ":3:3:", "expected '='"},
        {"y = normal(shape=[4]", ":3:21:", "',' or ')' before the end"},
        {"y = normal(shape=[4 4])", ":3:21:", "',' or ']'"},
        {"y = normal(shape=(4, 4))", ":3:18:", "[list]"},
        {"y = normal(shape=[1,000])", ":3:21:", "no commas"},
        {"y = normal(shape=[-4])", ":3:19:", "not negative"},
        {"y = normal(shape=[2.5])", ":3:19:", "whole number"},
        {"y = normal(shape=[1,1,1,1,1,1,1,1,1])", ":3:18:", "at most 8 axes"},
        {"y = normal([4])", ":3:12:", "shape=[...]"},
        {"y = normal()", ":3:5:", "needs a shape"},
        {"y = normal(shape=4, sd=1)", ":3:21:", "takes no sd; it takes mean, std, shape"},
        {"y = normal(shape=4, shape=4)", ":3:21:", "shape is given twice"},
        {"y = normal(0, mean=1)", ":3:15:", "mean is given twice"},
        {"y = normal(shape=4, std=0,5)", ":3:27:", "say what this is"},
        {"y = normal(shape=4, std=-1)", ":3:5:", "std"},
        {"y = normal(shape=4, std=1x)", ":3:25:", "not a number"},
        {"y = normal(shape=4, mean=\u22121)", ":3:26:", "outside ASCII"},
        {"y = normal(shape=4, dtype=f31)", ":3:27:", "f31"},
        {"y = normal(shape=4, dtype=i32)", ":3:5:", "not i32"},
        {"y = normal(shape=4, layout=jax)", ":3:28:", "jax"},
        {"y = normal(shape=4, start=1)", ":3:", "both whole"},
        {"y = normal(shape=4, whole=4, start=1)", ":3:5:", "do not fit"},
        {"y = mul(x, z)", ":3:12:", "no earlier line defines z"},
        {"y = mul(y, x)", ":3:9:", "no earlier line defines y"},
        {"y = mul(x, add(x, x))", ":3:15:", "do not nest"},
        {"y = mul(x, x, x)", ":3:15:", "say what this is"},
        {"y = mul(x, k)", ":3:5:", "does not broadcast"},
        {"y = mul(x, x, layout=native)", ":3:15:", "takes no layout"},
        {"y = logical_not(1)", ":3:5:", "must be a tensor"},
        {"y = mul(x, x);", ":3:14:", "end of the line, not ';'"},
        {"y = x * x", ":3:7:", "not '*'"},
        {"y = x", ":3:5:", "one name"},
        {"x = mul(x, x)", ":3:1:", "defined on line 1"},
        {"2y = mul(x, x)", ":3:1:", "cannot be a name"},
        {"../y = mul(x, x)", ":3:3:", "expected '='"},
        {"update x = mul(x, x)", ":3:12:", "only an input or a const"},
        {"update k = cast(x)", ":3:12:", "is i64 [3], and an update cannot make it f32 [4]"},
        {"update k = const(1)", ":3:12:", "takes an op"},
        {"y = dropout_backward(x)", ":3:5:", "needs forward="},
        {"y = dropout_backward(x, forward=x)", ":3:33:", "must come from dropout"},
        {"y = const([1, 300], dtype=u8)", ":3:15:", "u8 cannot hold"},
        {"y = const([0.5], dtype=i32)", ":3:12:", "i32 cannot hold"},
        {"y = const([1, 2], shape=[3])", ":3:5:", "2 numbers do not make the shape [3]"},
        {"y = input(\"a.npy)", ":3:11:", "not closed"},
        {"output z", ":3:8:", "no earlier line defines z"},
        {"output x, x", ":3:11:", "output already"},
        {"steps 0", ":3:7:", "from 1"},
        {"steps 2\nsteps 2", ":4:1:", "line 3 has set"},
        {"y = \x1b[2J", ":3:5:", "control character 0x1B\n  y = ?[2J\n      ^"},
    };
    for (size_t i = 0; i < COUNT_OF(cases); i++) {
        char text[256];
        snprintf(text, sizeof text, "x = normal(shape=4)\nk = const([1, 2, 3])\n%s", cases[i].line);
        expect_refusal(text, SW_INVALID, cases[i].place, cases[i].cause);
    }
    expect_refusal("y = input('/etc/x.npy')", SW_NOT_FOUND, ":1:11:", "no file may be read");
    expect_refusal("y = input()", SW_NOT_FOUND, ":1:5:", "was not supplied");
}

static void a_message_shows_the_line_with_a_mark_under_the_column(void **state)
{
    (void)state;
    expect_refusal("\xEF\xBB\xBF# caf\xC3\xA9\r\n\r\n\ty\xC2\xA0= nope()", SW_INVALID,
                   "test.swl:3:6: ", "\n   y\xC2\xA0= nope()\n       ^");
    char text[5000];
    snprintf(text, sizeof text, "y = %4000s()%900s", "nope", "# end");
    expect_refusal(text, SW_INVALID, ":1:4001: ", "    nope()    ");
}

static void sizes_past_the_limits_are_refused(void **state)
{
    (void)state;
    expect_refusal("y = normal(shape=[1e6, 1e6])", SW_TOO_LARGE, ":1:5:", "2^40 bytes");
    expect_refusal("y = normal(shape=1e30)", SW_TOO_LARGE, ":1:18:", "2^56");
    expect_refusal("y = normal(shape=[1e15, 1e15])", SW_INVALID, ":1:5:", "2^56");
    expect_refusal("y = const(0, shape=[1e15])", SW_TOO_LARGE, ":1:5:", "memory");

    sw_program *program = compile("small = normal(shape=4)\nhuge = bits(shape=2e11)\noutput huge");
    sw_executor *executor = NULL;
    sw_error error;
    const sw_executor_options options = {.memory_limit_bytes = 1 << 30};
    assert_int_equal(sw_executor_new(program, &options, &executor, &error), SW_TOO_LARGE);
    assert_contains(error.message, "test.swl:2:8: the run needs 800000000256 bytes");
    assert_null(executor);
    sw_program_free(program);

    sw_source endless = {.text = "never read", .size_bytes = SW_PROGRAM_MAX_BYTES + 1};
    assert_int_equal(sw_program_compile(&endless, &program, NULL), SW_TOO_LARGE);
}

static void how_the_text_was_saved_changes_nothing(void **state)
{
    (void)state;
    static const char *const forms[] = {
        "y = uniform(shape=[5], low=-1)\noutput y\n",
        "y = uniform(shape=[5], low=-1)\r\noutput y\r\n",
        "y = uniform(shape=[5], low=-1)\routput y\r",
        "\xEF\xBB\xBFy = uniform(shape=[5], low=-1)\noutput y",
        "\n\n\ty\t=\tuniform\t(\tshape = [ 5 , ] , low = -1.0 , )\t\n  \noutput y ,",
        "# caf\xE9 (\"\ny=uniform(-1,shape=5,dtype='float32')#)\noutput y # done",
        "n = 5e0\nsize = [n]\nlow = -1\nsteps = 1\noutput y\ny\xC2\xA0= uniform(low, shape=size)",
    };
    float right[5];
    sw_tensor out = sw_vector_of(right, SW_F32, 5);
    assert_ok(sw_uniform(&out, -1, 1, &(sw_draw){.seed = 7}, NULL, &error));
    for (size_t i = 0; i < COUNT_OF(forms); i++) {
        sw_program *program = compile(forms[i]);
        sw_executor *executor = executor_of(program, schedules[0]);
        run_ok(executor);
        assert_memory_equal(sw_executor_output(executor, 0)->data, right, sizeof right);
        sw_executor_free(executor);
        sw_program_free(program);
    }
}

static void every_draw_costs_offsets_even_unused_and_a_backward_op_none(void **state)
{
    (void)state;
    sw_program *program = compile("steps 5\n"
                                  "unused = bits(shape=0)\n"
                                  "ones = const(1.0, shape=1000)\n"
                                  "output = dropout(ones, p=0.25)\n"
                                  "later = normal(shape=1)\n"
                                  "back = dropout_backward(ones, forward=output)\n"
                                  "output output, back");
    sw_program_info info = sw_program_info_of(program);
    assert_int_equal(info.increment, 5 * 3 * SW_DRAW_COST);
    assert_int_equal(info.instruction_count, 7);
    assert_string_equal(sw_program_output(program, 1).name, "back");
    sw_executor *executor = executor_of(program, schedules[3]);
    run_ok(executor);
    assert_memory_equal(sw_executor_output(executor, 0)->data,
                        sw_executor_output(executor, 1)->data, 4000);

    sw_fault fault = {.index = 1};
    assert_int_equal(sw_executor_run(executor, &(sw_run){.offset = 2}, &fault, NULL), SW_INVALID);
    assert_int_equal(fault.site.line + fault.index, 0);
    assert_int_equal(sw_executor_run(executor, &(sw_run){.offset = -56ULL}, NULL, NULL),
                     SW_EXHAUSTED);
    assert_int_equal(sw_executor_run(executor, &(sw_run){.offset = -60ULL}, NULL, NULL), SW_OK);
    sw_executor_free(executor);
    sw_program_free(program);
}

static void bound_tensors_are_read_and_written_in_place(void **state)
{
    (void)state;
    int32_t x[3] = {1, 2, 3}, y[3];
    sw_binding input = {"x", sw_vector_of(x, SW_I32, 3)},
               output = {"y", sw_vector_of(y, SW_I32, 3)};
    sw_source source =
        source_of("x = input('absent.npy')\nupdate x = add(x, 1)\ny = mul(x, x)\noutput y");
    source.inputs = &input;
    source.input_count = 1;
    sw_program *program;
    assert_ok(sw_program_compile(&source, &program, &error));
    sw_executor_options options = {.outputs = &output, .output_count = 1};
    sw_executor *executor = executor_of(program, options);
    for (x[0] = 1; x[0] < 4; x[0]++) {
        run_ok(executor);
        assert_memory_equal(y, ((int32_t[]){(x[0] + 1) * (x[0] + 1), 9, 16}), sizeof y);
    }
    sw_executor_free(executor);

    const sw_binding bad[] = {{"z", output.tensor},
                              {"y", sw_vector_of(y, SW_U32, 3)},
                              {"y", sw_vector_of(y, SW_I32, 2)},
                              {"y", sw_vector_of(NULL, SW_I32, 3)},
                              {"y", input.tensor}};
    for (options.outputs = bad; options.outputs < bad + COUNT_OF(bad); options.outputs++)
        assert_int_equal(sw_executor_new(program, &options, &executor, NULL), SW_INVALID);
    sw_program_free(program);

    source.text = "z = const(1)";
    source.size_bytes = strlen(source.text);
    assert_int_equal(sw_program_compile(&source, &program, NULL), SW_INVALID);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(mistakes_name_their_place_and_cause),
        cmocka_unit_test(a_message_shows_the_line_with_a_mark_under_the_column),
        cmocka_unit_test(sizes_past_the_limits_are_refused),
        cmocka_unit_test(how_the_text_was_saved_changes_nothing),
        cmocka_unit_test(every_draw_costs_offsets_even_unused_and_a_backward_op_none),
        cmocka_unit_test(bound_tensors_are_read_and_written_in_place),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
