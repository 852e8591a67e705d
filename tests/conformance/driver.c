/* Runs ops from the table for the tests beside it, which build it in many ways and compare.
 *
 * A request on standard input is a line of words, and then the bytes of its tensor arguments:
 *
 *     OP DTYPE:SHAPE SEED OFFSET WHOLE START ARGUMENT...
 *
 * The output is elements START onwards of a draw of WHOLE, or all of its own shape if WHOLE is 0.
 * An argument is a number or DTYPE:SHAPE, and a shape is one or two sizes, as in 3x100.
 * The answer is the line "ok" and the output's bytes, or a line that says what was refused. */
#include "driver.h"

#include <fenv.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#ifdef __x86_64__
#include <xmmintrin.h>
#endif

static void require(bool condition, const char *what)
{
    if (!condition) {
        fprintf(stderr, "driver: could not %s\n", what);
        exit(1);
    }
}

/* What a careless host program might leave set: subnormals flushed, and rounding towards zero. */
static void spoil_float_mode(void)
{
#if defined(__x86_64__)
    _mm_setcsr(_mm_getcsr() | 0x8040 | _MM_ROUND_TOWARD_ZERO);
#elif defined(__aarch64__)
    __asm__ volatile("msr fpcr, %0" : : "r"(1ul << 24 | 3ul << 22));
#else
    require(false, "set the floating-point mode on this processor");
#endif
}

static const char *next_word(void)
{
    return strtok(NULL, " \n");
}

static uint64_t next_natural(void)
{
    const char *word = next_word();
    require(word, "read a number");
    return strtoull(word, NULL, 10);
}

static sw_tensor tensor_new(const char *word)
{
    char name[16];
    int64_t shape[2];
    sw_dtype dtype = SW_NO_DTYPE;
    int fields = word ? sscanf(word, "%15[^:]:%" SCNd64 "x%" SCNd64, name, shape, shape + 1) : 0;
    require(fields > 1 && sw_dtype_parse(name, &dtype, NULL) == SW_OK, "read a dtype and shape");
    sw_tensor tensor = sw_tensor_of(NULL, dtype, fields - 1, shape);
    tensor.data = malloc(tensor_bytes(&tensor) + 1);
    require(tensor.data, "allocate a tensor");
    return tensor;
}

static void answer(char *line, bool spoil)
{
    sw_tensor out, inputs[SW_MAX_ARGS] = {0};
    sw_shard shard = {.ndim = 1};
    sw_call call = {.op = sw_op_find(strtok(line, " ")), .out = &out};
    require(call.op, "find the op");
    out = tensor_new(next_word());
    call.draw.seed = next_natural();
    call.draw.offset = next_natural();
    shard.shape[0] = (int64_t)next_natural();
    shard.start[0] = (int64_t)next_natural();
    call.draw.shard = shard.shape[0] ? &shard : NULL;

    const char *word;
    for (int i = 0; i < SW_MAX_ARGS && (word = next_word()); i++) {
        if (!strchr(word, ':')) {
            require(sw_arg_parse(word, &call.args[i], NULL) == SW_OK, "read an argument");
            continue;
        }
        inputs[i] = tensor_new(word);
        call.args[i] = sw_arg_tensor(&inputs[i]);
        size_t bytes = tensor_bytes(&inputs[i]);
        require(fread(inputs[i].data, 1, bytes, stdin) == bytes, "read a tensor");
    }

    fenv_t mode;
    sw_error error;
    fegetenv(&mode);
    if (spoil)
        spoil_float_mode();
    sw_status status = driver_run(&call, &error);
    fesetenv(&mode);

    puts(status == SW_OK ? "ok" : error.message);
    if (status == SW_OK)
        fwrite(out.data, 1, tensor_bytes(&out), stdout);
    fflush(stdout);
    free(out.data);
    for (int i = 0; i < SW_MAX_ARGS; i++)
        free(inputs[i].data);
}

static void list_random_ops(void)
{
    for (size_t i = 0; i < sw_op_count(); i++) {
        const sw_op *op = sw_op_at(i);
        for (sw_dtype dtype = SW_BOOL; dtype < SW_DTYPE_COUNT; dtype++)
            if (op->flags & SW_OP_RANDOM && op->dtypes & SW_DTYPE_BIT(dtype))
                printf("%s %s\n", op->name, sw_dtype_name(dtype));
    }
}

/* Before any answer, one line names the instruction set in use. */
int main(int argc, char **argv)
{
    const char *option = argc > 1 ? argv[1] : "";
    if (strcmp(option, "--list") == 0) {
        list_random_ops();
        return 0;
    }
    bool spoil = strcmp(option, "--flush-to-zero") == 0;
    puts(sw_isa_name());
    fflush(stdout);
    char line[512];
    while (fgets(line, sizeof line, stdin))
        answer(line, spoil);
    return 0;
}
