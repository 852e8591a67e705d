/* Making, extending and rerolling plans. */
#include "generator/model/receipt.h"
#include "generator/rules/kinds.h"

#include <ctype.h>
#include <strings.h>

/* ---- Requests ---- */

/* They stand in placeholders, and in upper case in the names of variables. */
static sw_status check_seed_names(span names, sw_error *error)
{
    RETURN_IF_ERROR(check_range("seed_names", texts_count(names), SEED_NAMES_LIMIT, error));
    for (const char *name; (name = texts_next(&names));) {
        size_t size = 0;
        while (isascii(name[size]) &&
               (size ? isalnum(name[size]) || name[size] == '_' : isalpha(name[size])))
            size++;
        if (!size || name[size] || size > SEED_NAME_BYTES)
            return sw_fail(error, SW_INVALID,
                           "the seed name '%.40s' must start with a letter, hold only letters, "
                           "digits and _, and fit %d bytes",
                           name, SEED_NAME_BYTES);
        span later = names;
        for (const char *other; (other = texts_next(&later));)
            if (strcasecmp(name, other) == 0)
                return sw_fail(error, SW_INVALID, "the seed name '%s' is given twice", name);
    }
    return SW_OK;
}

sw_status check_items(const record *request, sw_error *error)
{
    if (RECORD_HAS(request, items) == RECORD_HAS(request, names))
        return sw_fail(error, SW_INVALID, "give either 'items' or 'names'");
    if (RECORD_HAS(request, items))
        return check_range("items", request->items, PLAN_SEEDS_LIMIT, error);
    span names = request->names;
    RETURN_IF_ERROR(check_range("names", texts_count(names), PLAN_NAMES_LIMIT, error));
    for (const char *name; (name = texts_next(&names));)
        RETURN_IF_ERROR(names_check_short_text("an item's name", name, error));
    return SW_OK;
}

static sw_status check_replay(const record *request, sw_error *error)
{
    uint64_t extra = request->present & (F(pool) | SHAPE_FIELDS);
    if (extra)
        return sw_fail(error, SW_INVALID, "a replay takes no '%s': it follows the plan it replays",
                       record_fields[__builtin_ctzll(extra)].name);
    RETURN_IF_ERROR(names_check_name("replay_of", request->replay_of, error));
    return request->present & (F(items) | F(names)) ? check_items(request, error) : SW_OK;
}

sw_status check_plan(const record *request, sw_error *error)
{
    if (request->replay_of)
        return check_replay(request, error);
    if (RECORD_HAS(request, max_seed))
        RETURN_IF_ERROR(check_range("max_seed", request->max_seed, UINT64_MAX, error));
    if (request->max_seed && request->pool && strcmp(request->pool, DEFAULT_NAME) != 0)
        return sw_fail(error, SW_INVALID, "give either 'pool' or 'max_seed'");
    if (request->pool && pool_is_shared(request->pool))
        return sw_fail(error, SW_INVALID,
                       "the daemon picks among its shared pools: use 'max_seed'");
    if (request->reuse && !request->max_seed)
        return sw_fail(error, SW_INVALID,
                       "'reuse' goes with 'replay_of' (--replay-of), which names the plan whose "
                       "seeds to take");
    if (request->first > PLAN_FIRST_LIMIT)
        return sw_fail(error, SW_TOO_LARGE, "'first' is limited to %d", PLAN_FIRST_LIMIT);
    if (RECORD_HAS(request, seed_names))
        RETURN_IF_ERROR(check_seed_names(request->seed_names, error));
    return check_items(request, error);
}

/* ---- Decisions ---- */

sw_status rules_first_run(state_access *sa, const subject *plan, record *out, sw_error *error)
{
    if (sa->read(sa, plan->id, out))
        return SW_OK;
    return sw_fail(error, SW_CORRUPT, "the first record of plan '%s' is missing", plan->name);
}

void rules_show_seed(record *run)
{
    /* A run with a `seed_name` gives that seed under any index. */
    if (run_size(run) == 1)
        RECORD_SET(run, seed, run_seed(run, run->item, 0));
}

/* For a result that has its shape, `item` and `count`. */
static sw_status take_seeds(rule_context *r, const char *pool)
{
    record *run = r->result;
    bool is_shared = strcmp(pool, DEFAULT_NAME) == 0;
    /* Someone with more rights may have made the plan, from a pool that is not this caller's. */
    if (!is_shared)
        RETURN_IF_ERROR(access_check_read(r->who, SUBJECT_POOL, pool, r->error));
    RETURN_IF_ERROR(is_shared ? rules_take_shared(r, run_size(run))
                              : rules_take_run(r, pool, run_size(run)));
    /* A pool that was made after a restore may cover one that was lost. */
    const subject *source = r->state->find(r->state, SUBJECT_POOL, run->pool, NULL);
    record made;
    if (!source)
        record_copy_fields(run, &r->decision->prior, F(reuse));
    else if (r->restore && r->state->read(r->state, source->id, &made))
        record_copy_fields(run, &made, F(reuse));
    rules_show_seed(run);
    return SW_OK;
}

void rules_number_items(rule_context *r)
{
    record *run = r->result;
    run->kind = r->subject->records ? RECORD_EXTEND : RECORD_PLAN;
    RECORD_SET(run, item, run->first + r->subject->plan.items);
    RECORD_SET(run, items, r->subject->plan.items + run->count);
}

/* Adds the request's new names, or raises the total to its `items`. */
static sw_status add_items(rule_context *r, const char *pool)
{
    record *run = r->result;
    if (RECORD_HAS(r->request, names))
        RETURN_IF_ERROR(rules_add_names(r, r->request->names));
    else
        RECORD_SET(run, count, r->request->items - r->subject->plan.items);
    if (!run->count)
        return rules_unchanged(r);
    rules_number_items(r);
    if (run->items * run_width(run) > PLAN_SEEDS_LIMIT)
        return sw_fail(r->error, SW_TOO_LARGE, "a plan is limited to %d seeds in all",
                       PLAN_SEEDS_LIMIT);
    return take_seeds(r, pool);
}

/* A job script may repeat the command that made a plan after someone has extended it. */
static bool has_had(rule_context *r, const record *first, uint64_t items)
{
    record run;
    return items == r->subject->plan.items ||
           indexes_lookup(r->state, INDEX_ITEM_RUN, r->subject->id, first->first + items, &run);
}

static void describe_shape(const record *run, const char *pool, buffer *out)
{
    buffer_add_text(out, RECORD_HAS(run, names) ? "named items" : "numbered items");
    if (run->first)
        buffer_format(out, " from %" PRIu64, run->first);
    span names = run->seed_names;
    for (const char *name, *lead = " with the seeds "; (name = texts_next(&names)); lead = ",")
        buffer_format(out, "%s%s", lead, name);
    if (run->replay_of)
        buffer_format(out, ", as a replay of '%s'", run->replay_of);
    else if (run->max_seed)
        buffer_format(out, ", up to seed %" PRIu64, run->max_seed);
    else
        buffer_format(out, ", from pool '%s'", pool);
    buffer_add(out, "", 1);
}

static sw_status refuse_shape(rule_context *r, const record *first, const record *asked)
{
    buffer has = {0}, wanted = {0};
    describe_shape(first, run_pool(first), &has);
    describe_shape(asked, run_pool(asked), &wanted);
    sw_status status = has.failed || wanted.failed
                           ? sw_fail_no_memory(r->error)
                           : sw_fail(r->error, SW_CONFLICT,
                                     "plan '%s' has %s, and this asks for %s: give the same "
                                     "options, or use another name",
                                     first->name, (char *)has.data, (char *)wanted.data);
    buffer_free(&has);
    buffer_free(&wanted);
    return status;
}

sw_status decide_plan(rule_context *r)
{
    const subject *s = r->subject;
    const record *request = r->request;
    if (request->replay_of)
        return rules_replay_plan(r);
    record_copy_fields(r->result, request, SHAPE_FIELDS & ~(request->first ? 0 : F(first)));
    if (!s->records) {
        record_copy_fields(r->result, request, F(flag));
        return add_items(r, run_pool(request));
    }
    record first;
    RETURN_IF_ERROR(rules_first_run(r->state, s, &first, r->error));
    if (!run_has_shape_of(request, &first))
        return refuse_shape(r, &first, request);
    if (RECORD_HAS(request, names))
        return add_items(r, s->plan.pool);
    if (has_had(r, &first, request->items))
        return rules_unchanged(r);
    return sw_fail(r->error, SW_CONFLICT,
                   "plan '%s' exists with %" PRIu64 " items, and this asks for %" PRIu64
                   ": extend it, or use another name",
                   s->name, s->plan.items, request->items);
}

/* Gives the result the shape of its plan, which must not be a replay. */
static sw_status follow_first_run(rule_context *r, record *first)
{
    RETURN_IF_ERROR(rules_first_run(r->state, r->subject, first, r->error));
    if (first->replay_of)
        return sw_fail(r->error, SW_CONFLICT,
                       "plan '%s' replays '%s', and takes no seeds of its own: change that one, "
                       "and replay it again",
                       first->name, first->replay_of);
    record_copy_fields(r->result, first, SHAPE_FIELDS);
    return SW_OK;
}

sw_status decide_extend(rule_context *r)
{
    const subject *s = r->subject;
    const record *request = r->request;
    record first;
    RETURN_IF_ERROR(follow_first_run(r, &first));
    bool is_named = RECORD_HAS(&first, names);
    if (is_named != RECORD_HAS(request, names))
        return sw_fail(r->error, SW_CONFLICT, "the items of plan '%s' have %s: extend it with %s",
                       s->name, is_named ? "names" : "no names",
                       is_named ? "'names' (--names)" : "'items' (--items)");
    if (is_named || request->items > s->plan.items)
        return add_items(r, s->plan.pool);
    if (has_had(r, &first, request->items))
        return rules_unchanged(r);
    return sw_fail(r->error, SW_CONFLICT,
                   "plan '%s' has %" PRIu64 " items and cannot shrink: 'items' is the new total",
                   s->name, s->plan.items);
}

sw_status rules_check_item(const subject *s, const record *run, uint64_t item, sw_error *error)
{
    if (item - run->first < s->plan.items)
        return SW_OK;
    return sw_fail(error, SW_NOT_FOUND,
                   "plan '%s' has no item %" PRIu64 ": its first is %" PRIu64
                   " and its last is %" PRIu64,
                   s->name, item, run->first, run->first + s->plan.items - 1);
}

sw_status decide_reroll(rule_context *r)
{
    const record *request = r->request;
    record first;
    RETURN_IF_ERROR(follow_first_run(r, &first));
    RETURN_IF_ERROR(rules_check_item(r->subject, &first, request->item, r->error));
    if (request->seed_name && !texts_find(first.seed_names, request->seed_name, &(size_t){0}))
        return sw_fail(r->error, SW_NOT_FOUND, "plan '%s' has no seed named '%.40s'", first.name,
                       request->seed_name);
    record_copy_fields(r->result, request, F(item) | F(seed_name));
    RECORD_SET(r->result, count, 1);
    RECORD_SET(r->result, items, r->subject->plan.items);
    return take_seeds(r, r->subject->plan.pool);
}

/* ---- Folding ---- */

void index_items(state_access *sa, const subject *before, const record *r)
{
    indexes_add_entry(sa, INDEX_PLAN_RUN, subject_id(before, r), r->record, r);
    indexes_add_entry(sa, INDEX_ITEM_RUN, subject_id(before, r), r->item, r);
    const subject *source = r->replay_of ? sa->find(sa, SUBJECT_PLAN, r->replay_of, NULL) : NULL;
    if (source)
        indexes_add_entry(sa, INDEX_REPLAY, source->id, r->record, r);
}

/* The receipt that counts for a seed, if that is a success. */
static bool find_success(state_access *sa, const subject *plan, uint64_t position,
                         index_entry *entry, record *out)
{
    return indexes_get(sa, INDEX_EXIT, plan->id, position, entry) &&
           (!entry->values[0] || entry->values[0] == EXIT_STATUS_WITHDRAWN) &&
           sa->read(sa, entry->record, out);
}

/* A run that used the seed at `rerolled` is withdrawn with it, on the item's earlier seeds too. */
static void withdraw_run(state_access *sa, const subject *plan, uint64_t rerolled, size_t width)
{
    index_entry entry;
    record success;
    if (!find_success(sa, plan, rerolled, &entry, &success))
        return;
    uint8_t bytes[COMMAND_BYTES];
    span command = {bytes, success.command.size == sizeof bytes ? sizeof bytes : 0};
    if (command.size)
        memcpy(bytes, success.command.data, sizeof bytes);
    for (uint64_t other = rerolled - rerolled % width; other < rerolled; other++) {
        if (find_success(sa, plan, other, &entry, &success) &&
            span_equal(success.command, command)) {
            entry.values[0] = EXIT_STATUS_WITHDRAWN;
            sa->index_put(sa, &entry);
        }
    }
}

void index_reroll(state_access *sa, const subject *before, const record *r)
{
    indexes_add_entry(sa, INDEX_PLAN_RUN, before->id, r->record, r);
    for (size_t index = 0, width = run_width(r); index < width; index++) {
        uint64_t position = r->item * width + index;
        bool is_given = run_gives(r, r->item, index);
        if (is_given && r->seed_name)
            withdraw_run(sa, before, position, width);
        if (is_given)
            indexes_add_entry(sa, INDEX_REROLL, before->id, position, r);
        index_entry none = {INDEX_EXIT, before->id, position, r->record, {EXIT_STATUS_NONE}};
        if (is_given || run_restarts(r, r->item, index))
            sa->index_put(sa, &none);
    }
}

const char *apply_items(subject *s, const record *r)
{
    if (!run_is_valid(r) || r->seed_name || r->item != r->first + s->plan.items ||
        r->items != s->plan.items + r->count)
        return "does not continue the plan's items";
    subject_set_text(s->plan.pool, sizeof s->plan.pool, run_pool(r));
    s->plan.items = r->items;
    return NULL;
}

const char *apply_reroll(subject *s, const record *r)
{
    return run_is_valid(r) && r->count == 1 && r->item - r->first < s->plan.items
               ? NULL
               : "rerolls no item of the plan";
}
