/* From a program's text to its instructions, a line at a time. */
#include "kernels/program/compile/compiler.h"

#include "generator/base/files.h"
#include "kernels/core/heap.h"

#include <inttypes.h>
#include <libgen.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static sw_status compile_steps(compiler *c, const statement *line, uint32_t *steps_line)
{
    if (*steps_line)
        return compiler_fail(c, "line %" PRIu32 " has set the steps already", *steps_line);
    *steps_line = c->site.line;
    uint64_t steps;
    sw_status status = term_count(c, &line->value, &steps);
    return status == SW_OK ? program_set_steps(c->program, steps, c->error) : status;
}

static sw_status compile_constant(compiler *c, const statement *line)
{
    char word[SW_PROGRAM_MAX_NAME_BYTES + 1];
    snprintf(word, sizeof word, "%.*s", TOKEN_TEXT(line->value.head));
    meaning means;
    sw_status status = term_meaning(c, &line->value, &means);
    if (status != SW_OK && sw_op_find(word))
        return compiler_fail(c, "%s is an op: call it as %s(...)", word, word);
    if (status == SW_OK && means.kind == MEANS_TENSOR)
        return compiler_fail(c, "a tensor has one name; cast(%s) makes a copy", word);
    return status == SW_OK ? symbol_define(c, line->name, means) : status;
}

static sw_status compile_definition(compiler *c, const statement *line)
{
    meaning means = {.kind = MEANS_TENSOR, .value = c->program->count};
    sw_status status = compile_call(c, line, NO_INDEX);
    return status == SW_OK ? symbol_define(c, line->name, means) : status;
}

static sw_status compile_update(compiler *c, const statement *line)
{
    symbol *target;
    sw_status status = symbol_find_tensor(c, line->name, &target);
    if (status == SW_OK && !(status = compile_call(c, line, target->means.value)))
        target->means.value = c->program->count - 1;
    return status;
}

/* An output is its name's value at the end of the step, so these lines are compiled last. */
typedef struct output_line {
    uint32_t line;
    term names;
} output_line;

static sw_status compile_outputs(compiler *c, output_line *line)
{
    c->site.line = line->line;
    for (size_t i = 0; i < line->names.item_count; i++) {
        token name = parser_next_item(&line->names.items);
        symbol *named;
        RETURN_IF_ERROR(symbol_find_tensor(c, name, &named));
        if (named->is_output)
            return compiler_fail(c, "%.*s is an output already", TOKEN_TEXT(name));
        RETURN_IF_ERROR(
            program_add_output(c->program, compiler_label(c, name), named->means.value, c->error));
        named->is_output = true;
    }
    return SW_OK;
}

static sw_status compile_lines(compiler *c)
{
    lexer lines = lexer_of(c->program->text, c->program->size_bytes);
    buffer outputs = {0};
    uint32_t steps_line = 0;
    sw_status status = SW_OK;
    while (status == SW_OK && lexer_next_line(&lines)) {
        statement line;
        c->site.line = lines.line;
        if ((status = parser_read_line(&lines, &line, &c->site.column, c->error)) ||
            line.kind == STATEMENT_BLANK)
            continue;
        c->site.column = line.name.column;
        if (line.kind == STATEMENT_STEPS)
            status = compile_steps(c, &line, &steps_line);
        else if (line.kind == STATEMENT_CONSTANT)
            status = compile_constant(c, &line);
        else if (line.kind == STATEMENT_CALL)
            status = compile_definition(c, &line);
        else if (line.kind == STATEMENT_UPDATE)
            status = compile_update(c, &line);
        else
            buffer_add(&outputs, &(output_line){lines.line, line.value}, sizeof(output_line));
    }
    if (status == SW_OK && outputs.failed)
        status = sw_fail_no_memory(c->error);
    for (size_t i = 0; status == SW_OK && i < outputs.size / sizeof(output_line); i++)
        status = compile_outputs(c, (output_line *)outputs.data + i);
    buffer_free(&outputs);
    return status;
}

/* An instruction takes about a kilobyte, so a text that has too many is refused before any is
 * built. A line that does not parse is left for compile_lines to report in its turn. */
static sw_status check_length(compiler *c)
{
    if (c->program->size_bytes <= 2 * (size_t)SW_PROGRAM_MAX_INSTRUCTIONS)
        return SW_OK; /* each instruction takes at least two bytes of text */
    lexer lines = lexer_of(c->program->text, c->program->size_bytes);
    for (size_t count = 0; lexer_next_line(&lines);) {
        statement line;
        sw_error ignored;
        if (parser_read_line(&lines, &line, &c->site.column, &ignored))
            continue;
        count += line.kind == STATEMENT_OUTPUT
                     ? line.value.item_count
                     : line.kind == STATEMENT_CALL || line.kind == STATEMENT_UPDATE;
        if (count > SW_PROGRAM_MAX_INSTRUCTIONS) {
            c->site.line = lines.line;
            c->site.column = line.name.column;
            return program_fail_too_long(c->error);
        }
    }
    return SW_OK;
}

static sw_status compile(compiler *c)
{
    c->site.file = c->program->name;
    sw_status status;
    if ((status = check_length(c)) || (status = compile_lines(c)))
        return program_locate_error(c->program, c->site, status, c->error);
    /* A mistyped name would otherwise leave the program reading its own file, unnoticed. */
    const char *unused = bindings_unused(&c->inputs);
    return unused ? compiler_fail(c, "%s has no input called %s", c->program->name, unused) : SW_OK;
}

sw_status sw_program_compile(const sw_source *source, sw_program **out, sw_error *error)
{
    const char *name = source->name ? source->name : "program";
    const char *text = source->size_bytes ? source->text : "";
    if (source->size_bytes > SW_PROGRAM_MAX_BYTES)
        return sw_fail(error, SW_TOO_LARGE, "%s is longer than the limit of %d MiB", name,
                       SW_PROGRAM_MAX_BYTES >> 20);
    if (!text)
        return sw_fail(error, SW_INVALID, "the text of %s is NULL", name);
    if (memchr(text, '\0', source->size_bytes))
        return sw_fail(error, SW_INVALID, "%s is binary or UTF-16; save it as UTF-8 text", name);

    compiler c = {.source = source,
                  .memory_left_bytes = heap_limit(source->memory_limit_bytes),
                  .error = error};
    sw_status status;
    if (!(status = bindings_open(source->inputs, source->input_count, &c.inputs, error)) &&
        !(status = program_new(name, text, source->size_bytes, &c.program, error)))
        status = compile(&c);
    tdestroy(c.symbols, free);
    bindings_close(&c.inputs);
    if (status == SW_OK)
        *out = c.program;
    else
        sw_program_free(c.program);
    return status;
}

sw_status sw_program_load(const char *path, const sw_binding *inputs, size_t input_count,
                          sw_program **out, sw_error *error)
{
    buffer text = {0};
    char *folder = strdup(path);
    sw_status status =
        folder ? file_read(path, SW_PROGRAM_MAX_BYTES, &text, error) : sw_fail_no_memory(error);
    if (status == SW_OK)
        status = sw_program_compile(&(sw_source){.name = path,
                                                 .text = (const char *)text.data,
                                                 .size_bytes = text.size,
                                                 .folder = dirname(folder),
                                                 .inputs = inputs,
                                                 .input_count = input_count},
                                    out, error);
    buffer_free(&text);
    free(folder);
    return status;
}
