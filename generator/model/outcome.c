#include "generator/model/outcome.h"

#include "generator/base/fail.h"

const char *const mark_names[MARK_COUNT] = {"done",    "pending",  "failed",
                                            "running", "conflict", "rerolled"};

static marks marks_named(const char *word, size_t size)
{
    for (item_mark m = 0; m < MARK_COUNT; m++)
        if (strlen(mark_names[m]) == size && !memcmp(mark_names[m], word, size))
            return 1U << m;
    return size == strlen("all") && !memcmp("all", word, size) ? STATE_MARKS : 0;
}

sw_status marks_parse(const char *text, marks *out, sw_error *error)
{
    marks all = 0;
    do {
        size_t size = strcspn(text, ",");
        marks named = marks_named(text, size);
        if (!named)
            return sw_fail(error, SW_INVALID,
                           "items are chosen by done, failed, running, pending, conflict, rerolled "
                           "or all, with commas between, and not by '%.*s'",
                           (int)(size < 40 ? size : 40), text);
        all |= named;
        text += size;
    } while (*text++);
    *out = all;
    return SW_OK;
}

outcome_step outcome_fold(const record *success, const record *receipt)
{
    if (!success)
        return OUTCOME_REPLACED;
    if (receipt->exit_status || !receipt->command.size)
        return OUTCOME_STAYS;
    /* As in an audit, later successes are held against the first that has a command. */
    if (!success->command.size)
        return OUTCOME_REPLACED;
    return span_equal(success->command, receipt->command) ? OUTCOME_STAYS : OUTCOME_CONFLICT;
}

void mark_counts_merge(mark_counts *to, const mark_counts *from)
{
    to->items += from->items;
    for (item_mark m = 0; m < MARK_COUNT; m++)
        to->with[m] += from->with[m];
}

void item_ranges_add(buffer *ranges, uint64_t first, uint64_t count)
{
    item_range *last =
        ranges->size ? (item_range *)(void *)(ranges->data + ranges->size) - 1 : NULL;
    if (last && last->last + 1 == first)
        last->last += count;
    else if (count)
        buffer_add(ranges, &(item_range){first, first + count - 1}, sizeof(item_range));
}
