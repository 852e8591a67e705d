/* Plans and generators that take another's numbers again, item by item or key by key. */
#include "generator/model/key_run.h"
#include "generator/rules/kinds.h"

#include <endian.h>
#include <stdlib.h>

enum {
    /* A replay lists its seeds, unless they are those of one run. */
    LISTED_SEEDS_LIMIT = 1 << 22
};

static sw_status find_source(rule_context *r, const char *name, const subject **out)
{
    const subject *s = r->subject;
    RETURN_IF_ERROR(access_check_read(r->who, s->kind, name, r->error));
    subject blank;
    subject_init(&blank, s->kind, name, s->device);
    *out = r->state->find(r->state, s->kind, name, *s->device ? s->device : NULL);
    if (!*out)
        return sw_fail(r->error, SW_NOT_FOUND, "there is no " SUBJECT_FORMAT " to replay",
                       SUBJECT_WORDS(&blank));
    return SW_OK;
}

/* Finds what a request to make a replay names, and its first record. */
static sw_status open_source(rule_context *r, const subject **out, record *first)
{
    const record *request = r->request;
    if (!request->reuse)
        return sw_fail(r->error, SW_REUSE,
                       "a replay hands out the numbers of '%s' again: say why with \"reuse\": "
                       "\"<reason>\" (--reuse)",
                       request->replay_of);
    record own;
    if (r->subject->records && !(r->state->read(r->state, r->subject->id, &own) &&
                                 names_equal(own.replay_of, request->replay_of)))
        return sw_fail(r->error, SW_CONFLICT,
                       SUBJECT_FORMAT " exists, and is no replay of '%s': use another name",
                       SUBJECT_WORDS(r->subject), request->replay_of);
    RETURN_IF_ERROR(find_source(r, request->replay_of, out));
    if (!r->state->read(r->state, (*out)->id, first))
        return sw_fail(r->error, SW_CORRUPT, "the first record of '%s' is missing", (*out)->name);
    if (first->replay_of)
        return sw_fail(r->error, SW_CONFLICT, "'%s' is itself a replay: replay '%s' instead",
                       first->name, first->replay_of);
    record_copy_fields(r->result, request, F(replay_of) | F(reuse));
    return SW_OK;
}

/* ---- Plans ---- */

/* Every present seed of a plan, in the order of one run of all its items. NULL if memory ran out.
 */
static uint64_t *present_seeds(state_access *sa, const subject *plan, size_t width)
{
    uint64_t items = plan->plan.items, *seeds = calloc(items * width + 1, sizeof *seeds);
    index_entry entry = {0};
    record run;
    while (seeds && sa->index_scan(sa, INDEX_PLAN_RUN, plan->id, entry.position + 1, &entry, 1) &&
           sa->read(sa, entry.record, &run))
        for (size_t index = 0; index < width; index++)
            if (run_gives(&run, run.item, index))
                run_seeds(&run, run.item, index, run.count,
                          seeds + index * items + (run.item - run.first));
    return seeds;
}

/* `items` lists the source's item for each of the result's, or is empty if they are the same. */
static sw_status list_seeds(rule_context *r, const subject *source, span items)
{
    record *run = r->result;
    size_t width = run_width(run);
    if (source->plan.items * width > LISTED_SEEDS_LIMIT)
        return sw_fail(r->error, SW_TOO_LARGE,
                       "a plan of more than %d seeds can be replayed only whole, and only if it "
                       "has no names, extensions or rerolls",
                       LISTED_SEEDS_LIMIT);
    uint64_t *seeds = present_seeds(r->state, source, width);
    buffer *listed = &r->decision->list;
    for (size_t index = 0; seeds && index < width; index++) {
        for (uint64_t i = 0; i < run->count; i++) {
            uint64_t item = items.size ? list_get(items, i) : run->item + i;
            uint64_t seed = htole64(seeds[index * source->plan.items + (item - run->first)]);
            buffer_add(listed, &seed, sizeof seed);
        }
    }
    bool failed = !seeds || listed->failed;
    free(seeds);
    RECORD_SET(run, replayed, buffer_span(listed));
    return failed ? sw_fail_no_memory(r->error) : SW_OK;
}

static sw_status pick_names(rule_context *r, const subject *source, record run, buffer *items)
{
    buffer all = {0};
    for (bool more = !RECORD_HAS(r->request, names); more;
         more = indexes_planned_run(r->state, source, run.item + run.count, &run))
        buffer_add(&all, run.names.data, run.names.size);
    sw_status status = all.failed
                           ? sw_fail_no_memory(r->error)
                           : rules_add_names(r, all.size ? buffer_span(&all) : r->request->names);
    buffer_free(&all);
    RETURN_IF_ERROR(status);
    RETURN_IF_ERROR(rules_match_names(r->state, source, r->result->names, items, r->error));
    for (size_t i = 0; i < r->result->count; i++)
        if (list_get(buffer_span(items), i) == NO_ITEM)
            return sw_fail(r->error, SW_NOT_FOUND, "plan '%s' has no item named '%s' to replay",
                           source->name, texts_at(r->result->names, i));
    return SW_OK;
}

static sw_status pick_numbers(rule_context *r, const subject *source)
{
    uint64_t total = RECORD_HAS(r->request, items) ? r->request->items : source->plan.items;
    if (total > source->plan.items)
        return sw_fail(r->error, SW_NOT_FOUND, "plan '%s' has only %" PRIu64 " items to replay",
                       source->name, source->plan.items);
    uint64_t held = r->subject->plan.items;
    RECORD_SET(r->result, count, total > held ? total - held : 0);
    return SW_OK;
}

static bool is_one_run(state_access *sa, const subject *plan)
{
    return !sa->index_scan(sa, INDEX_PLAN_RUN, plan->id, plan->id + 1, &(index_entry){0}, 1);
}

static sw_status take_again(rule_context *r, const subject *source, const record *first, span items)
{
    record *run = r->result;
    if (!run->count)
        return rules_unchanged(r);
    record_copy_fields(run, first, SHAPE_FIELDS);
    rules_number_items(r);
    record *notice = rules_add_prior(r, RECORD_NOTICE, SUBJECT_PLAN, source->name);
    RECORD_SET(notice, reuse, run->reuse);
    RECORD_SET(notice, count, run->count);
    if (items.size || run->count != source->plan.items || !is_one_run(r->state, source))
        return list_seeds(r, source, items);
    record_copy_fields(run, first, RUN_FIELDS);
    return SW_OK;
}

sw_status rules_replay_plan(rule_context *r)
{
    const subject *source;
    record first;
    RETURN_IF_ERROR(open_source(r, &source, &first));
    if (rules_is_sealed(source, r->restore))
        return rules_refuse_sealed(source, r->error);
    bool is_named = RECORD_HAS(&first, names);
    if (r->request->present & (is_named ? F(items) : F(names)))
        return sw_fail(r->error, SW_CONFLICT, "the items of plan '%s' have %s, so leave out '%s'",
                       source->name, is_named ? "names" : "no names", is_named ? "items" : "names");
    buffer items = {0};
    sw_status status = is_named ? pick_names(r, source, first, &items) : pick_numbers(r, source);
    if (!status)
        status = take_again(r, source, &first, buffer_span(&items));
    buffer_free(&items);
    return status;
}

/* ---- Generators ---- */

sw_status rules_replay_generator(rule_context *r)
{
    const subject *source;
    record first;
    RETURN_IF_ERROR(open_source(r, &source, &first));
    if (r->subject->records)
        return rules_unchanged(r);
    RECORD_SET(r->result, state_index, 0);
    RECORD_SET(r->result, seed, source->states[source->generator.state_index].seed);
    RECORD_SET(r->result, offset, 0);
    RECORD_SET(r->result, draws, 0);
    rules_notify(r, source, source->generator.state_index);
    return SW_OK;
}

bool rules_is_replay(rule_context *r, record *made)
{
    return *r->subject->states[0].reuse && r->state->read(r->state, r->subject->id, made) &&
           made->replay_of;
}

sw_status rules_replay_grant(rule_context *r, const record *made)
{
    const record *request = r->request;
    record about = *request, earlier;
    about.name = made->replay_of;
    /* The keys of a list need not be neighbours in the source, so each has a record. */
    if (key_run_is(request)) {
        key_run_set_keys(r->result, request->keys, 1);
        about.key = r->result->key;
    }
    if (!about.key || !r->state->find_key(r->state, &about, &earlier))
        return sw_fail(r->error, SW_NOT_FOUND,
                       "generator '%s/%s' replays '%s', and answers only the keys that that one "
                       "was given: '%s' is none of them",
                       request->name, request->device, about.name, about.key ? about.key : "");
    uint64_t increment = (request->increment + 3) & ~UINT64_C(3);
    if (earlier.kind != request->kind || earlier.increment != increment ||
        earlier.count != request->count)
        return sw_fail(r->error, SW_KEY_MISMATCH,
                       "in generator '%s/%s', key '%s' names another request (%s, record %" PRIu64
                       "): a replay must ask for the same",
                       about.name, about.device, about.key, record_kind_names[earlier.kind],
                       earlier.record);
    record_copy_fields(r->result, request, F(parent) | F(digest));
    record_copy_fields(r->result, &earlier,
                       F(seed) | F(offset) | F(increment) | F(draws) | F(count) | F(engine) |
                           F(digest));
    record_copy_fields(r->result, made, F(state_index) | F(replay_of) | F(reuse));
    RECORD_SET(r->result, grant, earlier.record);
    return SW_OK;
}
