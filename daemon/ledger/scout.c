#include "daemon/ledger/scout.h"

#include "daemon/ledger/ledger_private.h"
#include "daemon/store/read_ahead.h"
#include "generator/model/indexes.h"
#include "generator/model/key_run.h"
#include "generator/rules/apply.h"
#include "generator/rules/rules.h"

/* The longest chain of reads is that of a receipt for a rerolled item, under a key. */
enum {
    ROUNDS_LIMIT = 12
};

bool scout_add(scout *s, errand e)
{
    for (size_t i = 0; i < e.count && s->count < 2 * SCOUT_WINDOW; i++) {
        s->waiting[s->count++] = (struct scouted){e.who, &e.operations[i]};
        s->weight += key_run_grants(&e.operations[i].request);
    }
    return s->weight < SCOUT_WINDOW;
}

/* Runs the rules where they read much and compute little: for receipts, and for repeated claims.
 * A receipt's index step only puts look-ups, which a store that is scouting ignores. */
static void try_rules(state_access *sa, const caller *who, const subject *s, const record *request)
{
    bool is_claim = request->kind == RECORD_PLAN && request->items == 1 && !request->replay_of;
    if (!is_claim && request->kind != RECORD_RECEIPT)
        return;
    decision d;
    d.list = d.names = (buffer){0};
    sw_error ignored;
    if (rules_decide(sa, who, s, request, &d, &ignored) == SW_OK) {
        if (is_claim)
            indexes_item_run(sa, s, 0, 0, &d.prior);
        else
            indexes_apply(sa, s, &d.result);
    }
    buffer_free(&d.list);
    buffer_free(&d.names);
}

typedef struct keys_seen {
    store *store;
    bool has_deferred, has_new;
} keys_seen;

static sw_status see_key(void *context, size_t place, const record *found)
{
    (void)place;
    keys_seen *seen = context;
    bool is_deferred = store_resume(seen->store);
    seen->has_deferred |= is_deferred;
    seen->has_new |= !found && !is_deferred;
    return SW_OK;
}

/* Returns whether it got to the end. */
static bool try_operation(ledger *l, const caller *who, const record *request)
{
    keys_seen seen = {.store = l->store};
    record first;
    if (key_run_is(request))
        ledger_find_keys(l, request, see_key, &seen);
    else
        see_key(&seen, 0, request->key && ledger_find_key(l, request, &first) ? &first : NULL);
    state_access *sa = ledger_access(l);
    const subject *s =
        seen.has_new ? sa->find(sa, request->subject, request->name, request->device) : NULL;
    if (s)
        try_rules(sa, who, s, request);
    ledger_forget_reads(l);
    return !store_resume(l->store) && !seen.has_deferred;
}

void scout_run(scout *s, ledger *l)
{
    if (s->weight < 2)
        return;
    ledger_forget_fetched(l);
    lookup_cache_make_room(&l->lookup_cache);
    for (int round = 0; s->count && round < ROUNDS_LIMIT && !l->store->fault.status; round++) {
        size_t left = 0, asked_before = store_asked(l->store);
        l->store->is_scouting = true;
        for (size_t i = 0; i < s->count; i++)
            if (!try_operation(l, s->waiting[i].who, &s->waiting[i].op->request))
                s->waiting[left++] = s->waiting[i];
        l->store->is_scouting = false;
        s->count = left;
        bool has_new_rows = record_log_fetch(&l->record_log);
        store_fetch(l->store);
        if (!has_new_rows && store_asked(l->store) == asked_before)
            break;
    }
}
