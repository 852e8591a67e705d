/* Any text either compiles or is refused with its place; and what compiles runs alike, outputs and
 * errors, on the interpreter and on the graph. */
#include <seedwell/program.h>

#include <assert.h>
#include <string.h>

enum {
    MEMORY_LIMIT_BYTES = 1 << 16,
    MAX_WORK = 1 << 18
};

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static sw_status digest_output(void *user, uint64_t step, size_t index, const sw_tensor *tensor,
                               sw_error *error)
{
    (void)step, (void)index, (void)error;
    uint64_t *digest = user;
    for (size_t i = 0; i < sw_tensor_count(tensor) * sw_dtype_size(tensor->dtype); i++)
        *digest = *digest * 1099511628211 + ((const unsigned char *)tensor->data)[i];
    return SW_OK;
}

static void run_both(const sw_program *program)
{
    uint64_t digests[2] = {0};
    sw_error errors[2] = {0};
    /* The interpreter goes first: a fused tensor takes no memory, and so has no bound on its time.
     */
    const sw_executor_kind kinds[] = {SW_INTERPRETER, SW_GRAPH};
    for (int i = 0; i < 2; i++) {
        const sw_executor_options options = {
            .kind = kinds[i], .careful = true, .memory_limit_bytes = MEMORY_LIMIT_BYTES};
        sw_executor *executor;
        sw_engine engine;
        sw_engine_seed_direct(&engine, 1);
        if (sw_executor_new(program, &options, &executor, NULL) != SW_OK)
            return;
        const sw_run run = {.engine = &engine, .deliver = digest_output, .user = &digests[i]};
        sw_executor_run(executor, &run, NULL, &errors[i]);
        sw_executor_free(executor);
    }
    assert(digests[0] == digests[1] && strcmp(errors[0].message, errors[1].message) == 0);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    const sw_source source = {.name = "fuzz.swl",
                              .text = (const char *)data,
                              .size_bytes = size,
                              .memory_limit_bytes = MEMORY_LIMIT_BYTES};
    sw_program *program;
    sw_error error;
    if (sw_program_compile(&source, &program, &error) != SW_OK) {
        assert(strncmp(error.message, "fuzz.swl", 8) == 0 && !strchr(error.message, '\x1b'));
        assert(memchr(data, 0, size) || error.message[strlen(error.message) - 1] == '^');
        return 0;
    }
    sw_program_info info = sw_program_info_of(program);
    if (info.steps <= 4 && info.engine_draws <= MAX_WORK)
        run_both(program);
    sw_program_free(program);
    return 0;
}
