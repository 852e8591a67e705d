/* Which draws get receipts. One that does not costs a few hashes and no lock. */
#include "api/auditor/auditor_private.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

bool auditor_locate(const sw_auditor *a, const sw_draw *draw, holder *whose, uint64_t *offset)
{
    const holder *found = &a->owned_ranges.engine;
    if (draw->layout != SW_PADDLE_CPU) {
        found = owned_ranges_find(&a->owned_ranges, draw->seed, draw->offset);
        *offset = draw->offset;
    } else if (found->name && draw->engine_draws_left &&
               *draw->engine_draws_left <= found->end - found->first) {
        *offset = found->end - *draw->engine_draws_left;
    } else {
        found = NULL;
    }
    if (found)
        *whose = *found;
    return found;
}

static bool is_sampled(const sw_auditor *a, uint64_t seed, uint64_t offset)
{
    return XXH3_64bits((uint64_t[]){seed, offset}, 16) <= a->threshold;
}

/* Each seed has its own first draws. Where no site is known, the op stands for it. */
static uint64_t site_key(const sw_event *event)
{
    const sw_site *site = event->site;
    uint64_t key[] = {event->call->draw.seed, (uintptr_t)event->call->op,
                      site ? (uint64_t)site->line << 32 | site->column : 0,
                      site && site->file ? XXH3_64bits(site->file, strlen(site->file)) : 0};
    return XXH3_64bits(key, sizeof key);
}

bool auditor_is_first(table *seen, uint64_t key)
{
    return !table_find(*seen, TABLE_KEY(key)) && table_get(seen, TABLE_KEY(key), 0);
}

/* A capture forbids the allocations and the waits that a digest needs. */
static bool is_captured(const sw_call *call)
{
    const device_api *api;
    device_stream stream = {call->out->device.index, call->exec.stream};
    bool is_capturing = false;
    return call->out->device.type != SW_CPU && !device_open(stream.device, &api, NULL) &&
           !api->is_capturing(stream, &is_capturing, NULL) && is_capturing;
}

bool auditor_pick(void *user, const sw_event *event)
{
    sw_auditor *a = user;
    const sw_draw *draw = &event->call->draw;
    if (!(event->call->op->flags & SW_OP_RANDOM))
        return false;
    if (draw->cursor) {
        if (!a->has_counted_device_cursor)
            auditor_count_device_cursor(a);
        return false;
    }
    uint64_t site = site_key(event), offset;
    _Atomic uint64_t *recent = &a->recent_sites[site % RECENT_SITES];
    if (draw->layout != SW_PADDLE_CPU && !is_sampled(a, draw->seed, draw->offset) &&
        atomic_load_explicit(recent, memory_order_relaxed) == site)
        return false;
    /* The pieces of a streamed call depend on the thread count, so a stream_receipt has it whole.
     */
    if ((!event->program && event->index) || sw_tensor_count(event->call->out) < 1)
        return false;

    holder whose;
    bool is_in_graph = is_captured(event->call);
    pthread_mutex_lock(&auditors_lock);
    bool is_held = auditor_locate(a, draw, &whose, &offset);
    bool is_picked = is_held && !is_in_graph &&
                     (auditor_is_first(&a->sites, site) || is_sampled(a, whose.seed, offset));
    pthread_mutex_unlock(&auditors_lock);
    if (is_held && is_in_graph)
        auditor_count_device_cursor(a);
    else if (is_held)
        atomic_store_explicit(recent, site, memory_order_relaxed);
    return is_picked;
}
