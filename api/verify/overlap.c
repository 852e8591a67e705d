/* Whether two bundles are independent. */
#include "api/verify/comparison.h"
#include "api/verify/scan.h"

#include "generator/base/fail.h"
#include "generator/base/json_out.h"

#include <inttypes.h>
#include <stdlib.h>

static void write_clash(const clash *c, buffer *json, buffer *text)
{
    json_out_open(json, NULL, '{');
    json_out_small(json, "seed32", c->seed32);
    buffer_format(text, "seed %" PRIu32 " (mod 2^32), ", c->seed32);
    if (c->unit) {
        json_out_text(json, "unit", c->unit);
        json_out_wide(json, "start", c->first);
        json_out_wide(json, "stop", c->end);
        buffer_format(text, "%s [%" PRIu64 ", %" PRIu64 ")", c->unit, c->first, c->end);
    } else {
        buffer_add_text(text, "all of it");
    }
    json_out_wide(json, "first_record", c->records[0]);
    json_out_wide(json, "second_record", c->records[1]);
    json_out_close(json, '}');
    buffer_format(text,
                  ": from record %" PRIu64 " on in the first, and %" PRIu64 " in the second\n",
                  c->records[0], c->records[1]);
}

/* What a faulty record handed out may be missing from the issued ranges, so it spoils any answer.
 */
static sw_status load(scan *s, const char *path, sw_error *error)
{
    RETURN_IF_ERROR(scan_run(s, path, error));
    return scan_refuse_faults(s, path, CHECK_DISJOINT, error);
}

static sw_status compare(const issued_ranges *a, const issued_ranges *b, sw_comparison *out,
                         sw_error *error)
{
    clashes found = {0};
    buffer json = {0}, text = {0};
    issued_ranges_compare(a, b, &found);
    json_out_open(&json, NULL, '{');
    json_out_open(&json, "overlaps", '[');
    for (size_t i = 0; i < found.count && i < LISTED_CLASHES; i++)
        write_clash(&found.listed[i], &json, &text);
    json_out_close(&json, ']');
    json_out_small(&json, "count", found.count);
    /* Engine words of unknown position could be anywhere in any seed's stream. */
    uint64_t unplaced = a->unplaced_grants + b->unplaced_grants;
    json_out_small(&json, "unplaced_grants", unplaced);
    json_out_flag(&json, "independent", !found.count && !unplaced);
    if (unplaced)
        buffer_format(&text,
                      "grants from engines of unknown position, which may overlap: %" PRIu64 "\n",
                      unplaced);
    if (found.count)
        buffer_format(&text, "not independent; overlaps: %" PRIu64 "\n", found.count);
    else if (!unplaced)
        buffer_add_text(&text, "independent: no number is in both\n");
    return comparison_publish(found.count || unplaced, &json, &text, out, error);
}

sw_status sw_overlap(const char *first, const char *second, const sw_meter *meter,
                     sw_comparison *out, sw_error *error)
{
    const sw_verify_options options = {.replay.meter = meter ? *meter : (sw_meter){0}};
    scan a = {.options = &options}, b = {.options = &options, .bundle.fd = -1};
    sw_status status;
    if (!(status = load(&a, first, error)) && !(status = load(&b, second, error)))
        status = compare(&a.audit.issued_ranges, &b.audit.issued_ranges, out, error);
    scan_release(&a);
    scan_release(&b);
    return status;
}
