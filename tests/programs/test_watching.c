/* What observers see of programs. */
#include "support.h"

#include <seedwell/trace.h>

#include <stdatomic.h>
#include <xxhash.h>

enum {
    LINES = 50,
    MAX_INSTRUCTIONS = 2 * LINES,
    MAX_STEPS = 3
};

/* Each op instance is written by one thread, so the tables need no lock. */
typedef struct audit {
    unsigned one_in;
    int starts[MAX_STEPS][MAX_INSTRUCTIONS], ends[MAX_STEPS][MAX_INSTRUCTIONS];
    uint64_t digests[MAX_STEPS][MAX_INSTRUCTIONS];
} audit;

static bool pick_by_address(void *user, const sw_event *event)
{
    uint64_t address = event->step << 32 | event->index;
    return test_random(&address) % ((audit *)user)->one_in == 0;
}

static uint64_t digest_of(uint64_t digest, const sw_tensor *tensor)
{
    return XXH3_64bits_withSeed(tensor->data,
                                sw_tensor_count(tensor) * sw_dtype_size(tensor->dtype), digest);
}

static sw_status digest_inputs(void *user, const sw_event *event, void **context, sw_error *error)
{
    (void)error;
    audit *a = user;
    uint64_t *digest = *context = &a->digests[event->step][event->index];
    a->starts[event->step][event->index]++;
    *digest = event->site->line + (event->call ? event->call->draw.offset << 16 : 0);
    for (size_t i = 0; i < event->input_count; i++)
        *digest = digest_of(*digest, &event->inputs[i]);
    return SW_OK;
}

static sw_status digest_output(void *user, const sw_event *event, void *digest, sw_error *error)
{
    (void)error;
    ((audit *)user)->ends[event->step][event->index]++;
    if (event->output)
        *(uint64_t *)digest = digest_of(*(uint64_t *)digest, event->output);
    return SW_OK;
}

static void audit_every_schedule(uint64_t seed, sw_scope scope, unsigned wants, unsigned one_in)
{
    static audit audits[COUNT_OF(schedules)];
    random_program *made = random_program_new(seed, 2900, LINES);
    sw_program *program = random_program_compile(made);
    for (size_t s = 0; s < COUNT_OF(schedules); s++) {
        audits[s] = (audit){.one_in = one_in};
        sw_observer_handle handle = observe((sw_observer){.scopes = scope,
                                                          .wants = wants,
                                                          .this_thread_only = true,
                                                          .user = &audits[s],
                                                          .pick = pick_by_address,
                                                          .start = digest_inputs,
                                                          .end = digest_output});
        sw_executor *executor = executor_of(program, schedules[s]);
        assert_ok(random_program_check(made, executor, &error));
        sw_executor_free(executor);
        sw_observer_remove(handle, NULL);
        assert_memory_equal(audits[s].starts, audits[s].ends, sizeof audits[s].ends);
        assert_memory_equal(audits[s].ends, audits[0].ends, sizeof audits[s].ends);
        assert_memory_equal(audits[s].digests, audits[0].digests, sizeof audits[s].digests);
    }

    sw_program_info info = sw_program_info_of(program);
    int total = 0;
    for (uint64_t step = 0; step < info.steps; step++) {
        for (size_t i = 0; i < info.instruction_count; i++) {
            bool is_call = i >= 3 && i < LINES;
            bool runs = is_call || (scope == SW_SCOPE_INSTRUCTION && (i >= LINES || step == 0));
            assert_in_range(audits[0].ends[step][i], runs && one_in == 1, runs);
            total += audits[0].ends[step][i];
        }
    }
    assert_true(total > 0);
    sw_program_free(program);
    random_program_free(made);
}

static void each_instruction_and_kernel_is_seen_once_a_step(void **state)
{
    (void)state;
    audit_every_schedule(1, SW_SCOPE_INSTRUCTION, 0, 1);
    audit_every_schedule(2, SW_SCOPE_KERNEL, 0, 1);
}

static void an_audit_gets_the_same_tensors_fused_or_not(void **state)
{
    (void)state;
    audit_every_schedule(4, SW_SCOPE_INSTRUCTION, SW_WANTS_INPUTS | SW_WANTS_OUTPUT, 1);
    for (uint64_t seed = 5; seed < 7; seed++)
        audit_every_schedule(seed, SW_SCOPE_KERNEL, seed % 2 ? SW_WANTS_OUTPUT : SW_WANTS_INPUTS,
                             7);
}

static sw_status count_event(void *user, const sw_event *event, void *context, sw_error *error)
{
    (void)event, (void)context, (void)error;
    ++*(atomic_int *)user;
    return SW_OK;
}

static void sampling_keeps_its_rate_inside_fused_actors_and_muting_reaches_workers(void **state)
{
    (void)state;
    sw_program *program =
        compile("steps 10000\na = bits(shape=1)\nb = add(a, a)\nc = add(b, b)\nd = add(c, c)");
    sw_executor *executor = executor_of(program, schedules[3]);
    atomic_int seen = 0;
    sw_observer_handle handle;
    const sw_observer observer = {
        .scopes = SW_SCOPE_KERNEL | SW_SCOPE_INSTRUCTION, .user = &seen, .end = count_event};
    assert_ok(sw_observer_add(&observer, 0.1, &handle, &error));
    run_ok(executor);
    assert_in_range(seen, 8000 - 510, 8000 + 510); /* six deviations */
    sw_executor_free(executor);
    sw_program_free(program);

    program =
        compile("steps 50\na = normal(shape=5e4)\nb = normal(shape=5e4)\nc = normal(shape=5e4)");
    executor = executor_of(program, schedules[7]);
    seen = 0;
    sw_observers_mute(true);
    run_ok(executor);
    assert_true(sw_observers_mute(false));
    assert_int_equal(seen, 0);
    sw_observer_remove(handle, NULL);
    sw_executor_free(executor);
    sw_program_free(program);
}

static void the_recorder_keeps_the_latest_instructions_and_step_ends(void **state)
{
    (void)state;
    sw_program *program = compile("steps 3\nx = normal(shape=8)\ny = mul(x, x)\noutput y");
    sw_executor *executor = executor_of(program, schedules[3]);
    sw_recorder *recorder;
    assert_ok(sw_recorder_new(5, &recorder, &error));
    run_ok(executor);
    sw_note notes[8];
    assert_int_equal(sw_recorder_read(recorder, notes, 8), 5);
    static const char *const names[] = {"step", "mul", "normal", "output", "step"};
    for (size_t i = 0; i < 5; i++) {
        assert_string_equal(notes[i].name, names[i]);
        assert_int_equal(notes[i].step, i ? 2 : 1);
    }
    assert_int_equal(notes[1].line, 3);
    assert_int_equal(notes[1].address, (uintptr_t)sw_executor_output(executor, 0)->data);
    assert_int_equal(notes[2].address, 0);
    assert_int_equal(sw_recorder_read(recorder, notes, 2), 2);
    assert_string_equal(notes[0].name, "output");
    sw_recorder_free(recorder);
    sw_executor_free(executor);
    sw_program_free(program);
}

static void a_trace_can_be_closed_while_a_span_is_open(void **state)
{
    (void)state;
    sw_trace *trace;
    assert_int_equal(sw_trace_open("/dev/null", 2, &trace, NULL), SW_INVALID);
    assert_ok(sw_trace_open("/dev/full", 1, &trace, &error));
    sw_event event = {.scope = SW_SCOPE_GRANT};
    sw_span open;
    sw_span_begin(&open, &event);
    assert_int_equal(sw_trace_close(trace, NULL), SW_IO);
    sw_span_end(&open, SW_OK);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_instruction_and_kernel_is_seen_once_a_step),
        cmocka_unit_test(an_audit_gets_the_same_tensors_fused_or_not),
        cmocka_unit_test(sampling_keeps_its_rate_inside_fused_actors_and_muting_reaches_workers),
        cmocka_unit_test(the_recorder_keeps_the_latest_instructions_and_step_ends),
        cmocka_unit_test(a_trace_can_be_closed_while_a_span_is_open),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
