/* Where a cursor's offsets come from: its first grant, its refills and its branches. */
#include "api/cursor/cursor.h"

#include "api/client/call.h"
#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/thread.h"

#include <inttypes.h>
#include <stdio.h>

static sw_status enter_grant(cursor_state *s, const sw_grant *grant, sw_error *error)
{
    /* A state may be set to any offset, but a native draw starts at a multiple of 4. */
    uint64_t lead = -grant->offset % SW_DRAW_COST;
    if (grant->increment < lead + SW_DRAW_COST || grant->increment > UINT64_MAX - grant->offset)
        return sw_fail(error, SW_INVALID, "the grant must hold a draw, and end below 2^64");
    s->seed = grant->seed;
    s->offset = grant->offset + lead;
    s->end = (grant->offset + grant->increment) / SW_DRAW_COST * SW_DRAW_COST;
    s->record = grant->record;
    if (grant->restore > s->notice.restore)
        s->notice.restore = grant->restore;
    if (*grant->reuse)
        snprintf(s->notice.reuse, sizeof s->notice.reuse, "%s", grant->reuse);
    return SW_OK;
}

sw_status sw_cursor_on_grant(const sw_grant *grant, sw_cursor **out, sw_error *error)
{
    cursor_state s = {.increment = grant->increment};
    snprintf(s.generator, sizeof s.generator, "%s", grant->generator);
    RETURN_IF_ERROR(enter_grant(&s, grant, error));
    return cursor_new(&s, SW_CURSOR_UNUSED, NULL, out, error);
}

sw_status sw_cursor_on_item(const sw_item *item, sw_cursor **out, sw_error *error)
{
    cursor_state s = {.seed = item->seed,
                      .end = UINT64_MAX / SW_DRAW_COST * SW_DRAW_COST,
                      .record = item->item,
                      .notice.restore = item->restore};
    snprintf(s.plan, sizeof s.plan, "%s", item->plan);
    return cursor_new(&s, SW_CURSOR_UNUSED, NULL, out, error);
}

static sw_status take(sw_client *client, const cursor_state *s, const char *key, const char *parent,
                      sw_grant *out, sw_error *error)
{
    uint32_t index = (uint32_t)(s->state_index - 1);
    sw_request request = {.key = key, .state_index = s->state_index ? &index : NULL};
    return grant_take(client, s->generator, s->increment, parent, NULL, &request, out, error);
}

static sw_status open_source(sw_client *client, const sw_cursor_source *source, const char *parent,
                             sw_cursor **out, sw_error *error)
{
    if (!source->generator || !source->increment)
        return sw_fail(error, SW_INVALID, "a cursor's grant needs a generator and an increment");
    generator_name name;
    RETURN_IF_ERROR(generator_name_parse(source->generator, &name, error));
    cursor_state s = {.increment = source->increment,
                      .state_index = source->state_index ? *source->state_index + UINT64_C(1) : 0};
    snprintf(s.generator, sizeof s.generator, "%s/%s", name.name, name.device);
    if (source->refill && !source->key) {
        RETURN_IF_ERROR(entropy_hex(s.key, FRESH_KEY_BYTES, error));
    } else if (source->refill) {
        RETURN_IF_ERROR(key_check_stem(source->key, error));
        snprintf(s.key, sizeof s.key, "%s", source->key);
    }

    sw_grant grant;
    RETURN_IF_ERROR(take(client, &s, source->refill ? s.key : source->key, parent, &grant, error));
    RETURN_IF_ERROR(enter_grant(&s, &grant, error));
    return cursor_new(&s, SW_CURSOR_UNUSED, client, out, error);
}

sw_status sw_cursor_take(sw_client *client, const sw_cursor_source *source, sw_cursor **out,
                         sw_error *error)
{
    return open_source(client, source, NULL, out, error);
}

sw_status sw_cursor_branch(const sw_cursor *parent, sw_client *client,
                           const sw_cursor_source *source, sw_cursor **out, sw_error *error)
{
    const cursor_state *s = &parent->cursor_state;
    sw_cursor_source full = source ? *source : (sw_cursor_source){0};
    uint32_t index = (uint32_t)(s->state_index - 1);
    if (!full.generator && *s->generator) {
        full.generator = s->generator;
        if (!full.state_index && s->state_index)
            full.state_index = &index;
    }
    if (!full.increment && !*s->plan)
        full.increment = s->increment;

    char origin[SW_KEY_BYTES];
    if (*s->plan)
        snprintf(origin, sizeof origin, "plan %s item %" PRIu64 " offset %" PRIu64, s->plan,
                 s->record, s->offset);
    else
        snprintf(origin, sizeof origin, "record %" PRIu64 " offset %" PRIu64, s->record, s->offset);
    return open_source(client, &full, origin, out, error);
}

/* Someone may have chosen KEY#1 for other work. The parent makes this another request than theirs,
 * so the daemon refuses the later one and never gives both the same grant. */
static sw_status fetch(refill *r, const cursor_state *s, sw_error *error)
{
    return take(r->client, s, key_numbered(s->key, s->refills + 1).text, "refill", &r->grant,
                error);
}

static void *fetch_ahead(void *argument)
{
    refill *r = argument;
    r->status = fetch(r, &r->from, NULL);
    return NULL;
}

void refill_start(refill *r, const cursor_state *s)
{
    if (r->started)
        return;
    r->from = *s;
    r->started = thread_start(&r->thread, fetch_ahead, r) == 0;
}

bool refill_join(refill *r)
{
    if (!r->started)
        return false;
    pthread_join(r->thread, NULL);
    r->started = false;
    return r->status == SW_OK;
}

sw_status refill_finish(refill *r, cursor_state *s, sw_error *error)
{
    if (!refill_join(r))
        RETURN_IF_ERROR(fetch(r, s, error));
    RETURN_IF_ERROR(enter_grant(s, &r->grant, error));
    s->refills++;
    return SW_OK;
}
