/* Where two runs part. Both runs' receipts are sorted by offset, which is the order of drawing, and
 * then walked side by side. */
#include "api/auditor/draw_info.h"
#include "api/verify/comparison.h"
#include "api/verify/scan.h"
#include "api/verify/uncovered.h"

#include "api/receipts/receipts.h"
#include "generator/audit/report.h"
#include "generator/base/fail.h"
#include "generator/base/json_out.h"
#include "generator/base/text.h"

#include <assert.h>
#include <dirent.h>
#include <inttypes.h>
#include <stdlib.h>

/* A receipt, with only what is compared or shown. The texts share one allocation. */
typedef struct draw {
    uint64_t seed, offset, record;
    char *address, *digest, *detail;
} draw;

static const draw *draw_at(const buffer *run, size_t index)
{
    return index < run->size / sizeof(draw) ? (draw *)run->data + index : NULL;
}

/* ---- Loading ---- */

typedef struct loader {
    buffer *run;
    uncovered_tally *uncovered;
} loader;

static sw_status add_draw(void *user, const record *r, sw_error *error)
{
    const loader *into = user;
    buffer *run = into->run;
    if (!r->address || !r->digest || strcmp(r->address, DRAW_INFO_DEVICE_CURSOR) == 0)
        return SW_OK;
    if (uncovered_add(into->uncovered, r))
        return into->uncovered->failed ? sw_fail_no_memory(error) : SW_OK;
    const char *detail = r->detail ? r->detail : "";
    draw d = {r->seed, r->offset, RECORD_HAS(r, record) ? r->record : NO_RECORD, NULL, NULL, NULL};
    if (!buffer_room(run, sizeof d) ||
        !(d.address = malloc(strlen(r->address) + strlen(r->digest) + strlen(detail) + 3)))
        return sw_fail_no_memory(error);
    d.digest = stpcpy(d.address, r->address) + 1;
    d.detail = stpcpy(d.digest, r->digest) + 1;
    stpcpy(d.detail, detail);
    *(draw *)(run->data + run->size) = d;
    run->size += sizeof d;
    return SW_OK;
}

static sw_status load_bundle(const char *path, loader *into, sw_error *error)
{
    bundle b;
    bundle_item item;
    sw_status status = scan_open_intact(path, NULL, &b, error);
    while (!status && bundle_has_more(&b))
        if (!(status = bundle_next(&b, &item, error)) && item.tag == BUNDLE_TAG_RECORD)
            status = add_draw(into, &item.record, error);
    bundle_close(&b);
    return status;
}

static int compare_places(const draw *a, const draw *b)
{
    if (a->offset != b->offset)
        return a->offset < b->offset ? -1 : 1;
    return (a->seed > b->seed) - (a->seed < b->seed);
}

static int compare_calls(const draw *a, const draw *b)
{
    return compare_places(a, b) ? compare_places(a, b) : strcmp(a->address, b->address);
}

static int compare_draws(const void *a, const void *b)
{
    int order = compare_calls(a, b);
    return order ? order : strcmp(((const draw *)a)->digest, ((const draw *)b)->digest);
}

/* A draw that was made again is kept once. */
static sw_status load_run(const char *path, buffer *run, uncovered_tally *uncovered,
                          sw_error *error)
{
    loader into = {run, uncovered};
    DIR *folder = opendir(path);
    sw_status status = folder ? receipts_read_folder(path, add_draw, &into, error)
                              : load_bundle(path, &into, error);
    if (folder)
        closedir(folder);
    if (!status && !run->size)
        return sw_fail(error, SW_NOT_FOUND, "%s has no receipts of draws", path);
    if (status)
        return status;
    draw *draws = (draw *)run->data;
    size_t count = run->size / sizeof *draws, kept = 1;
    qsort(draws, count, sizeof *draws, compare_draws);
    for (size_t i = 1; i < count; i++)
        if (compare_draws(&draws[kept - 1], &draws[i]) != 0)
            draws[kept++] = draws[i];
        else
            free(draws[i].address);
    run->size = kept * sizeof *draws;
    return SW_OK;
}

/* ---- Comparing ---- */

typedef struct parting {
    const draw *draws[2]; /* one may be NULL */
    uint64_t agreed;      /* draws before it */
} parting;

/* A draw that only one run described may be down to sampling, or to a run that stopped. So the
 * first place where both have something, and it differs, counts ahead of that. */
static parting find_parting(const buffer sides[2])
{
    parting lone = {0}, here = {0};
    for (size_t at[2] = {0};;) {
        const draw *next[] = {draw_at(&sides[0], at[0]), draw_at(&sides[1], at[1])};
        if (!next[0] && !next[1])
            break;
        int order = !next[0] ? 1 : !next[1] ? -1 : compare_draws(next[0], next[1]);
        at[0] += order <= 0;
        at[1] += order >= 0;
        if (!order) {
            here.agreed++;
            continue;
        }
        int side = order > 0;
        if (next[0] && next[1] && compare_calls(next[0], next[1]) == 0)
            return (parting){{next[0], next[1]}, here.agreed};
        assert(next[side]);
        if (here.draws[!side] && compare_places(here.draws[!side], next[side]) != 0)
            here.draws[!side] = NULL;
        here.draws[side] = next[side];
        if (here.draws[!side])
            return here;
        lone = lone.draws[0] || lone.draws[1] ? lone : here;
    }
    return lone.draws[0] || lone.draws[1] ? lone : (parting){.agreed = here.agreed};
}

/* Says what a draw is in both forms. False if its description cannot be read. */
static bool describe(const char *side, const draw *d, draw_info *info, buffer *json, buffer *text)
{
    record receipt = {.address = d->address, .digest = d->digest, .detail = d->detail};
    json_t *keep;
    buffer name = {0}, safe = {0};
    bool is_read = draw_info_read(&receipt, &keep, info, NULL) == SW_OK;
    if (is_read)
        draw_info_add_name(info, &name);
    else
        buffer_add_text(&name, d->address);
    json_decref(keep);
    buffer_add(&name, "", 1);
    text_escape(&safe, name.failed ? "" : (const char *)name.data);
    buffer_add(&safe, "", 1);
    const char *shown = safe.failed ? "" : (const char *)safe.data;
    json_out_open(json, side, '{');
    json_out_text(json, "draw", shown);
    buffer_format(text, "  %-6s  %s", side, shown);
    if (d->record != NO_RECORD) {
        json_out_wide(json, "record", d->record);
        buffer_format(text, ", record %" PRIu64, d->record);
    }
    json_out_close(json, '}');
    buffer_add_text(text, "\n");
    text->failed |= name.failed || safe.failed;
    buffer_free(&name);
    buffer_free(&safe);
    return is_read;
}

static void explain(const parting *p, buffer *json, buffer *text)
{
    const draw *a = p->draws[0], *b = p->draws[1], *either = a ? a : b;
    const char *difference = !a || !b ? "presence" : compare_calls(a, b) ? "call" : "values";
    json_out_text(json, "difference", difference);
    json_out_wide(json, "seed", either->seed);
    json_out_wide(json, "offset", either->offset);
    buffer_format(text, "the runs part at seed %" PRIu64 ", offset %" PRIu64 ", where %s\n",
                  either->seed, either->offset,
                  !a || !b              ? "only one has a receipt"
                  : compare_calls(a, b) ? "they made different calls"
                                        : "one call gave different values");
    draw_info draw_infos[2];
    int known = a && describe("first", a, &draw_infos[0], json, text);
    known += b && describe("second", b, &draw_infos[1], json, text);
    if (!a || !b || known < 2 || compare_calls(a, b))
        return;
    size_t chunk = 0;
    while (chunk + 1 < DIGEST_CHUNKS &&
           draw_infos[0].digest.sums[chunk] == draw_infos[1].digest.sums[chunk])
        chunk++;
    json_out_small(json, "chunk", chunk);
    buffer_add_text(text, "  they first differ in ");
    draw_info_add_chunk(&draw_infos[0], chunk, text);
    buffer_add_text(text, "\n");
}

static void add_uncovered(const uncovered_tally tallies[2], buffer *json, buffer *text)
{
    if (!tallies[0].kinds && !tallies[1].kinds)
        return;
    json_out_open(json, "not_covered", '[');
    for (int side = 0; side < 2; side++) {
        const char *name = side ? "second" : "first";
        for (uncovered_draws *d = NULL; (d = table_next(tallies[side].kinds, d));) {
            buffer_format(text, "not covered in the %s run: ", name);
            text_escape(text, d->what);
            buffer_format(text, "; draws counted: %" PRIu64 "\n", d->count);
            json_out_open(json, NULL, '{');
            json_out_text(json, "run", name);
            json_out_text(json, "what", d->what);
            json_out_small(json, "draws", d->count);
            json_out_close(json, '}');
        }
    }
    json_out_close(json, ']');
}

sw_status sw_diff(const char *first, const char *second, sw_comparison *out, sw_error *error)
{
    buffer sides[2] = {0}, json = {0}, text = {0};
    uncovered_tally uncovered[2] = {0};
    sw_status status;
    if (!(status = load_run(first, &sides[0], &uncovered[0], error)) &&
        !(status = load_run(second, &sides[1], &uncovered[1], error))) {
        parting p = find_parting(sides);
        bool parts = p.draws[0] || p.draws[1];
        json_out_open(&json, NULL, '{');
        json_out_flag(&json, "same", !parts);
        json_out_small(&json, "agreed", p.agreed);
        if (parts)
            explain(&p, &json, &text);
        buffer_format(&text, "%s: %" PRIu64 "\n",
                      parts ? "noted draws that agree before that" : "the runs agree; noted draws",
                      p.agreed);
        add_uncovered(uncovered, &json, &text);
        status = comparison_publish(parts, &json, &text, out, error);
    }
    for (int side = 0; side < 2; side++) {
        for (size_t i = 0; draw_at(&sides[side], i); i++)
            free(draw_at(&sides[side], i)->address);
        buffer_free(&sides[side]);
        table_free(&uncovered[side].kinds, NULL);
    }
    return status;
}
