/* Reading a file of seeds: telling its kind, and handing it to that kind's reader. */
#include "api/seedfiles/seed_list.h"

#include "api/seedfiles/printed.h"
#include "api/seedfiles/seed_text.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "kernels/npy/npy.h"

#include <seedwell/seeds.h>

#include <inttypes.h>
#include <stdlib.h>

enum {
    /* So many long seeds that all end in zeros are no accident. */
    ROUNDED_EVIDENCE = 4
};

/* A spreadsheet keeps 15 digits of a number and writes zeros for the rest. */
static sw_status check_not_rounded(const sw_seeds *seeds, sw_error *error)
{
    size_t long_ones = 0, last = 0;
    for (size_t i = 0; i < seeds->count; i++) {
        uint64_t value = seeds->values[i];
        if (value < UINT64_C(1000000000000000))
            continue;
        for (; value >= UINT64_C(1000000000000000); value /= 10)
            if (value % 10)
                return SW_OK;
        long_ones++;
        last = i;
    }
    if (long_ones < ROUNDED_EVIDENCE)
        return SW_OK;
    return sw_fail(error, SW_INVALID,
                   "line %" PRIu32 ": %" PRIu64 " and every other long seed have only zeros after "
                   "15 digits, so a spreadsheet has rounded them: use the original file, or write "
                   "them in hexadecimal if they are right",
                   seeds->lines[last], seeds->values[last]);
}

/* A log, or a list under a title, can be valid YAML by chance: "INFO: seed 1", "Seeds: 1 2 3". */
static bool is_prose(const document *d)
{
    bool holds_seeds = false;
    for (size_t i = 0; i < document_size(d); i++) {
        const doc_value *value = document_value(d, i);
        const char *text = document_text(d, value), *word = strcasestr(text, "seed");
        if (!value->field->key || value->field->parent->parent)
            return false;
        holds_seeds |= (word && strpbrk(word, "0123456789")) ||
                       (seed_text_is_numeric(text) && strchr(text, ' '));
    }
    return holds_seeds;
}

/* Leaves `syntax` NULL for what is neither a document nor lists. */
static sw_status find_document(const char *path, span text, const column_choice *choice,
                               document *out, sw_error *doubt, sw_error *error)
{
    sw_status status = printed_read_vectors(text, out, error);
    if (status || out->syntax)
        return status;
    document_free(out);
    RETURN_IF_ERROR(document_read(path, text, out, doubt, error));
    if (out->syntax && !strcmp(out->syntax, "JSON"))
        return SW_OK;

    char first = *input_skip_comments((const char *)text.data);
    bool is_named = input_has_extension(path, ".yaml .yml");
    if (out->syntax && first != '[' && first != '{' &&
        (choice->by_place || (!is_named && is_prose(out))))
        document_free(out);
    if (is_named || (out->syntax && first != '['))
        return SW_OK;
    /* To YAML, NumPy's [1 2 3] is a list of one. */
    document lists;
    status = printed_read_lists(text, &lists, error);
    document_free(lists.syntax ? out : &lists);
    if (lists.syntax)
        *out = lists;
    return status;
}

/* Lines are a table or a list if they can be, and else a script or a log. */
static sw_status read_lines(const char *path, span text, const column_choice *choice,
                            const sw_error *doubt, seed_list *out, sw_error *error)
{
    bool is_headed;
    sw_error why;
    sw_status status = seeds_from_table(text, choice, out, &is_headed, &why);
    if (status != SW_INVALID || is_headed || choice->by_place)
        return status ? sw_fail(error, status, "%s", why.message) : SW_OK;
    bool had_rows = seed_list_count(out);
    seed_list_free(out);

    document labels;
    status = printed_read_labels(text, choice, &labels, error);
    if (!status && labels.syntax)
        status = seeds_from_document(path, &labels, choice, out, error);
    /* Labels that read well are a log's, though it began as JSON or YAML might. */
    bool has_structure = strpbrk((const char *)text.data, "[{") ||
                         strstr((const char *)text.data, "- ") ||
                         strstr((const char *)text.data, "\n ");
    if (doubt->status && has_structure && !had_rows && (status == SW_INVALID || !labels.syntax))
        status = sw_fail(error, SW_INVALID, "%s", doubt->message);
    else if (!status && !labels.syntax)
        status = sw_fail(error, SW_INVALID, "%s", why.message);
    document_free(&labels);
    return status;
}

/* "[{", "[1," and "- key:" start no log, so what follows them is a document that is damaged. */
static bool starts_document(const char *text)
{
    const char *first = input_skip_comments(text);
    if (*first != '[')
        return !strncmp(first, "- ", 2) && first[strcspn(first, ":\r\n")] == ':';
    const char *element = input_skip_comments(first + 1);
    return strchr("[{\"',\r\n", element[strspn(element, "0123456789 ")]);
}

static sw_status read_seeds(const char *path, buffer *bytes, const column_choice *choice,
                            seed_list *out, sw_error *error)
{
    if (span_starts_with(buffer_span(bytes), NPY_MAGIC))
        return seeds_from_npy(buffer_span(bytes), choice, out, error);
    RETURN_IF_ERROR(input_decode(bytes, error));
    span text = buffer_span(bytes);
    document d;
    sw_error doubt = {0};
    sw_status status = find_document(path, text, choice, &d, &doubt, error);
    if (!status && d.syntax)
        status = seeds_from_document(path, &d, choice, out, error);
    else if (!status && doubt.status && starts_document((const char *)text.data))
        status = sw_fail(error, SW_INVALID, "%s", doubt.message);
    else if (!status)
        status = read_lines(path, text, choice, &doubt, out, error);
    document_free(&d);
    return status;
}

static sw_status finish(const seed_list *list, sw_seeds *out, sw_error *error)
{
    *out = (sw_seeds){(uint64_t *)list->values.data, (uint32_t *)list->lines.data,
                      seed_list_count(list), list->blanks};
    if (list->values.failed || list->lines.failed)
        return sw_fail_no_memory(error);
    if (!out->count)
        return sw_fail(error, SW_INVALID, "found no seeds in %s", list->source);
    return list->is_exact ? SW_OK : check_not_rounded(out, error);
}

sw_status sw_seeds_read_with_source(const char *path, const char *columns, sw_seeds *out,
                                    char source[SW_MESSAGE_BYTES], sw_error *error)
{
    column_choice choice;
    RETURN_IF_ERROR(column_choice_parse(columns, &choice, error));
    buffer bytes = {0};
    seed_list list = {0};
    sw_seeds seeds;
    sw_status status = file_read(path, INPUT_MAX_BYTES, &bytes, error);
    if (!status) {
        status = read_seeds(path, &bytes, &choice, &list, error);
        if (!status)
            status = finish(&list, &seeds, error);
        input_blame(path, status, error);
    }
    buffer_free(&bytes);
    if (status) {
        seed_list_free(&list);
        return status;
    }
    *out = seeds;
    if (list.blanks)
        seed_list_describe(&list, "; rows without a seed: %zu", list.blanks);
    input_tell(source, path, seeds.count, "seed", list.source);
    return SW_OK;
}

sw_status sw_seeds_read(const char *path, const char *columns, sw_seeds *out, sw_error *error)
{
    char source[SW_MESSAGE_BYTES];
    return sw_seeds_read_with_source(path, columns, out, source, error);
}

void sw_seeds_free(sw_seeds *seeds)
{
    if (!seeds)
        return;
    free(seeds->values);
    free(seeds->lines);
    *seeds = (sw_seeds){0};
}
