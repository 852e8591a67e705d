#include "api/verify/jobs.h"

#include "api/wire/report_json.h"
#include "generator/base/json_out.h"

#include <inttypes.h>
#include <jansson.h>
#include <stdlib.h>

/* The members of a receipt's detail that say where, when and why, and the words that go before
 * each. */
static const struct {
    const char *member, *words;
} places[] = {{"program", "program"}, {"host", "host"}, {"job", "job"},     {"step", "step"},
              {"started", "from"},    {"ended", "to"},  {"cause", "cause:"}};

enum {
    PLACE_COUNT = sizeof places / sizeof *places
};

static hash256 key_of(const job_list *list, const judged_receipt *r)
{
    const record *it = r->receipt;
    uint64_t numbers[] = {
        (uintptr_t)list, r->owner->subject.id, it->subject == SUBJECT_PLAN ? it->item : it->grant,
        it->exit_status, it->command.size,     it->outputs.size};
    sha256_state state;
    sha256_begin(&state);
    sha256_add(&state, numbers, sizeof numbers);
    sha256_add(&state, it->command.data, it->command.size);
    sha256_add(&state, it->outputs.data, it->outputs.size);
    sha256_add(&state, it->detail, it->detail ? strlen(it->detail) : 0);
    return sha256_end(&state);
}

static job *start_job(jobs *j, job_list *list, span key, const judged_receipt *r)
{
    buffer bytes = {0};
    record_encode(r->receipt, &bytes);
    job *made = bytes.failed ? NULL : table_get(&j->all, key, sizeof *made + bytes.size);
    if (made) {
        memcpy(made->bytes, bytes.data, bytes.size);
        record_decode((span){made->bytes, bytes.size}, &made->receipt);
        made->owner = r->owner;
        *(list->count++ ? &list->last->next : &list->first) = made;
        list->last = made;
        j->size_bytes += bytes.size;
    }
    buffer_free(&bytes);
    return made;
}

static bool add_seed(job *to, job_seed added)
{
    for (size_t i = 0; i < to->seed_count; i++)
        if (to->seeds[i].seed == added.seed || (to->seeds[i].is_outside && added.is_outside))
            return true;
    job_seed *seeds = reallocarray(to->seeds, to->seed_count + 1, sizeof *seeds);
    if (!seeds)
        return false;
    to->seeds = seeds;
    seeds[to->seed_count++] = added;
    return true;
}

void jobs_add(jobs *j, job_list *list, const judged_receipt *r, bool has_room)
{
    hash256 key = key_of(list, r);
    job *found = table_find(j->all, TABLE_KEY(key));
    if (!found && !has_room) {
        list->omitted_receipts++;
        return;
    }
    if (!found)
        found = start_job(j, list, TABLE_KEY(key), r);
    job_seed seed = {r->receipt->record, r->receipt->seed, !r->source, r->seed_index,
                     r->receipt->grant};
    j->failed |= !found || !add_seed(found, seed);
}

static void release_job(void *value)
{
    free(((job *)value)->seeds);
}

void jobs_release(jobs *j)
{
    table_free(&j->all, release_job);
}

/* ---- Judging ---- */

static bool is_of_plan(const job *j)
{
    return j->owner->plan;
}

uint64_t job_seed_withdrawn_by(const job *j, const job_seed *s)
{
    return is_of_plan(j) && !s->is_outside
               ? kept_plan_withdrawn_by(j->owner->plan, j->receipt.item, s->index, s->source)
               : 0;
}

static uint64_t seed_restarted_by(const job *j, const job_seed *s)
{
    return is_of_plan(j) && !s->is_outside
               ? kept_plan_restarted_by(j->owner->plan, j->receipt.item, s->index, s->record)
               : 0;
}

/* For a job whose seeds are all its item's. */
static bool may_have_old_input(const job *j)
{
    if (!is_of_plan(j))
        return false;
    stage_set used = 0;
    for (size_t i = 0; i < j->seed_count; i++)
        used |= UINT32_C(1) << j->seeds[i].index;
    return used && stage_order_is_stale(&j->owner->items.stages, &j->receipt, used);
}

job_standing job_standing_of(const job *j)
{
    bool is_withdrawn = false, is_outdated = false;
    for (size_t i = 0; i < j->seed_count; i++) {
        if (j->seeds[i].is_outside)
            return JOB_OUTSIDE;
        is_withdrawn |= job_seed_withdrawn_by(j, &j->seeds[i]) != 0;
        is_outdated |= seed_restarted_by(j, &j->seeds[i]) != 0;
    }
    if (j->receipt.exit_status)
        return JOB_FAILED;
    if (is_withdrawn)
        return JOB_WITHDRAWN;
    return is_outdated ? JOB_OUTDATED : may_have_old_input(j) ? JOB_STALE : JOB_SUCCEEDED;
}

/* ---- Describing ---- */

static const char *seed_name_of(const job *j, const job_seed *s)
{
    return is_of_plan(j) && !s->is_outside ? kept_plan_seed_name(j->owner->plan, s->index) : NULL;
}

void job_add_records(const job *j, buffer *out)
{
    buffer_add_text(out, j->seed_count > 1 ? "records" : "record");
    for (size_t i = 0; i < j->seed_count; i++)
        buffer_format(out, "%s %" PRIu64, i ? "," : "", j->seeds[i].record);
}

void job_add_owner(const job *j, buffer *out)
{
    const record *r = &j->receipt;
    if (is_of_plan(j))
        kept_plan_describe(j->owner->plan, r->item, out);
    else
        buffer_format(out, "the grant at record %" PRIu64 " of generator '%s/%s'", r->grant,
                      r->name, j->owner->subject.device);
}

void job_add_outcome(const job *j, buffer *out)
{
    if (j->receipt.exit_status)
        buffer_format(out, "failed with exit status %" PRIu64, j->receipt.exit_status);
    else
        buffer_add_text(out, "succeeded");
}

void job_add_seeds(const job *j, buffer *out)
{
    for (const job_seed *s = j->seeds; s < j->seeds + j->seed_count; s++) {
        const char *name = seed_name_of(j, s);
        buffer_format(out, "%sseed %s%s%" PRIu64, s > j->seeds ? ", " : "", name ? name : "",
                      name ? " " : "", s->seed);
        if (s->seed > UINT32_MAX)
            buffer_format(out, " (seed32 %" PRIu32 ")", (uint32_t)s->seed);
        uint64_t reroll = job_seed_withdrawn_by(j, s);
        if (reroll)
            buffer_format(out, " (withdrawn at record %" PRIu64 ")", reroll);
        else if ((reroll = seed_restarted_by(j, s)))
            buffer_format(out, " (an earlier stage was rerolled at record %" PRIu64 ")", reroll);
        if (s->is_outside)
            buffer_add_text(out, " (not its own)");
    }
    if (job_standing_of(j) == JOB_STALE)
        buffer_add_text(out, " (it did not follow the runs of earlier stages on their new seed)");
}

/* Any text may be a detail. NULL unless it is JSON. */
static json_t *load_detail(const job *j)
{
    return j->receipt.detail ? json_loads(j->receipt.detail, 0, NULL) : NULL;
}

void job_add_place(const job *j, buffer *out)
{
    json_t *detail = load_detail(j);
    size_t start = out->size;
    for (size_t i = 0; i < PLACE_COUNT; i++) {
        const char *text = json_string_value(json_object_get(detail, places[i].member));
        if (text)
            buffer_format(out, "%s%s %.256s", out->size > start ? ", " : "", places[i].words, text);
    }
    json_decref(detail);
    if (out->size == start)
        buffer_add_text(out, "its receipt does not say where or when");
}

static void write_seed(const job *j, const job_seed *s, buffer *out)
{
    json_out_open(out, NULL, '{');
    wire_write_escaped(out, "name", seed_name_of(j, s));
    json_out_wide(out, "seed", s->seed);
    json_out_small(out, "seed32", (uint32_t)s->seed);
    json_out_flag(out, "withdrawn", job_seed_withdrawn_by(j, s) != 0);
    json_out_flag(out, "outside", s->is_outside);
    json_out_close(out, '}');
}

void job_write_json(const job *j, buffer *out)
{
    const record *r = &j->receipt;
    json_out_wide(out, "record", r->record);
    wire_write_escaped(out, is_of_plan(j) ? "plan" : "generator", r->name);
    if (is_of_plan(j)) {
        json_out_small(out, "item", r->item);
        wire_write_escaped(out, "name", kept_plan_item_name(j->owner->plan, r->item));
    } else {
        wire_write_escaped(out, "device", r->device);
        json_out_wide(out, "grant", r->grant);
    }
    json_out_open(out, "seeds", '[');
    for (size_t i = 0; i < j->seed_count; i++)
        write_seed(j, &j->seeds[i], out);
    json_out_close(out, ']');
    json_out_small(out, "exit_status", r->exit_status);
    if (r->command.size)
        json_out_hex(out, "command", r->command);
    json_t *detail = load_detail(j);
    for (size_t i = 0; i < PLACE_COUNT; i++)
        wire_write_escaped(out, places[i].member,
                           json_string_value(json_object_get(detail, places[i].member)));
    json_decref(detail);
}
