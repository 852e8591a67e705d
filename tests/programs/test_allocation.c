/* Fails each allocation in turn. The linker sends the library's calls to the wrappers here. */
#include "support.h"

#include <errno.h>
#include <search.h>

static long calls_before_failure = -1, live_count;

static bool is_doomed(void)
{
    return calls_before_failure >= 0 && calls_before_failure-- == 0;
}

#define WRAP(type, name, parameters, arguments, failure, allocates) \
    type __real_##name parameters;                                  \
    type __wrap_##name parameters;                                  \
    type __wrap_##name parameters                                   \
    {                                                               \
        if (is_doomed())                                            \
            return failure;                                         \
        live_count += (allocates);                                  \
        return __real_##name arguments;                             \
    }

// clang-format off
WRAP(void *, malloc, (size_t size), (size), NULL, 1)
WRAP(void *, calloc, (size_t count, size_t size), (count, size), NULL, 1)
WRAP(void *, realloc, (void *old, size_t size), (old, size), NULL, !old)
WRAP(void *, reallocarray, (void *old, size_t count, size_t size), (old, count, size), NULL, !old)
WRAP(char *, strdup, (const char *text), (text), NULL, 1)
WRAP(char *, strndup, (const char *text, size_t size), (text, size), NULL, 1)
WRAP(int, posix_memalign, (void **out, size_t alignment, size_t size), (out, alignment, size), ENOMEM, 1)
WRAP(void *, tsearch, (const void *key, void **root, __compar_fn_t compare), (key, root, compare), NULL, 0)
// clang-format on

void __real_free(void *memory);
void __wrap_free(void *memory);
void __wrap_free(void *memory)
{
    live_count -= memory != NULL;
    __real_free(memory);
}

static sw_status compile_and_run(const random_program *made, sw_executor_options options,
                                 sw_error *error)
{
    sw_source source = source_of(random_program_text(made));
    sw_program *program = NULL;
    sw_executor *executor = NULL;
    sw_status status;
    if (!(status = sw_program_compile(&source, &program, error)) &&
        !(status = sw_executor_new(program, &options, &executor, error)) &&
        (status = random_program_check(made, executor, error)))
        assert_int_equal(random_program_check(made, executor, NULL), SW_OK);
    sw_executor_free(executor);
    sw_program_free(program);
    return status;
}

static void each_failed_allocation_is_reported_and_leaks_nothing(void **state)
{
    (void)state;
    random_program *made = random_program_new(3, 10, 40);
    sw_observer_handle handle = observe((sw_observer){.wants = SW_WANTS_OUTPUT});
    for (sw_executor_kind kind = SW_GRAPH; kind <= SW_INTERPRETER; kind++) {
        long live_before = live_count, failures = 0;
        for (;; failures++) {
            sw_error error;
            calls_before_failure = failures;
            sw_status status = compile_and_run(made, (sw_executor_options){.kind = kind}, &error);
            assert_int_equal(live_count, live_before);
            assert_int_equal(status, calls_before_failure < 0 ? SW_NO_MEMORY : SW_OK);
            if (status == SW_OK)
                break;
            assert_contains(error.message, "out of memory");
        }
        assert_true(failures > 100);
    }
    calls_before_failure = -1;
    sw_observer_remove(handle, NULL);
    random_program_free(made);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_failed_allocation_is_reported_and_leaks_nothing),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
