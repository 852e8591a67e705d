#include "api/progress/summary.h"

#include "api/wire/item_json.h"
#include "generator/base/json_out.h"

#include <inttypes.h>
#include <sys/param.h>

void summary_add_range(buffer *text, uint64_t first, uint64_t last)
{
    buffer_format(text, "%s%" PRIu64, text->size ? "," : "", first);
    if (last > first)
        buffer_format(text, "-%" PRIu64, last);
}

/* Empties `text`. */
static void write_text(buffer *out, const char *name, buffer *text)
{
    buffer_add(text, "", 1);
    out->failed |= text->failed;
    if (!text->failed)
        json_out_text(out, name, (const char *)text->data);
    buffer_free(text);
}

/* Each batch starts at its first missing item, so there are as few as can be. */
static void write_batches(buffer *out, const item_range *range, const item_range *end,
                          uint64_t first_index, uint64_t array_size)
{
    json_out_open(out, "batches", '[');
    for (uint64_t item = 0; range < end;) {
        item = MAX(item, range->first);
        uint64_t offset = end[-1].last < array_size ? 0 : item - first_index;
        buffer indices = {0};
        while (range < end && (item = MAX(item, range->first)) - offset < array_size) {
            uint64_t last = MIN(range->last - offset, array_size - 1);
            summary_add_range(&indices, item - offset, last);
            item = last + offset + 1;
            range += item > range->last;
        }
        json_out_open(out, NULL, '{');
        json_out_small(out, "offset", offset);
        write_text(out, "array", &indices);
        json_out_close(out, '}');
    }
    json_out_close(out, ']');
}

void summary_open(buffer *out, const char *name, const mark_counts *counts, const buffer *missing,
                  uint64_t first_index, uint64_t array_size)
{
    json_out_open(out, NULL, '{');
    json_out_text(out, "name", name);
    json_out_small(out, "items", counts->items);
    wire_write_counts(out, counts);
    size_t count;
    const item_range *ranges = item_ranges_of(missing, &count);
    buffer text = {.failed = missing->failed};
    for (size_t i = 0; i < count; i++)
        summary_add_range(&text, ranges[i].first, ranges[i].last);
    write_text(out, "missing", &text);
    if (array_size)
        write_batches(out, ranges, count ? ranges + count : ranges, first_index, array_size);
}
