#include "history.h"

#include "plan.h"
#include "registry.h"
#include "rows.h"

static bool milestone_at(chain *c, const subject *generator, uint64_t state_index, uint64_t number,
                         index_entry *out)
{
    number = number < generator->links[0] ? number : generator->links[0];
    return rows_index_floor(c->store, INDEX_MILESTONE,
                            registry_state_owner(generator->id, state_index), number, out);
}

/* The generator's records after a milestone, to the end of its window. The state's grants before
 * its next milestone are all among them. */
typedef struct window {
    size_t count;
    uint64_t numbers[WINDOW_RECORDS];
} window;

static void list_window(chain *c, const subject *generator, const index_entry *milestone,
                        window *out)
{
    record r;
    out->count = 0;
    if (!chain_read(c, milestone->position, &r))
        return;
    uint64_t first = r.sequence + 1, end = (r.sequence / WINDOW_RECORDS + 1) * WINDOW_RECORDS;
    end = end < generator->records ? end : generator->records;
    if (chain_list(c, generator->links[0], first, end - first, out->numbers))
        out->count = end - first;
}

bool history_state(chain *c, const subject *generator, uint64_t state_index, uint64_t number,
                   generator_state *out)
{
    index_entry milestone;
    record r;
    if (!milestone_at(c, generator, state_index, number, &milestone) ||
        !chain_read(c, milestone.record, &r))
        return false;
    *out = (generator_state){.seed = r.kind == RECORD_REOPEN ? run_seed(&r, state_index) : r.seed,
                             .offset = milestone.values[0],
                             .draws = milestone.values[1],
                             .engine_record = RECORD_HAS(&r, engine) ? r.record : 0};
    window w;
    list_window(c, generator, &milestone, &w);
    for (size_t i = 0; i < w.count && w.numbers[i] <= number && chain_read(c, w.numbers[i], &r);
         i++) {
        if (record_is_grant(&r) && r.state_index == state_index) {
            out->offset += r.increment;
            out->draws += r.count;
        }
    }
    return true;
}

/* Whether the record took the offset from the state. */
static bool takes(chain *c, uint64_t number, uint64_t state_index, uint64_t offset)
{
    record r;
    return chain_read(c, number, &r) && r.kind == RECORD_GRANT && r.state_index == state_index &&
           offset >= r.offset && offset - r.offset < r.increment;
}

bool history_grant(chain *c, const subject *generator, uint64_t state_index, uint64_t since,
                   uint64_t offset, uint64_t *number)
{
    /* Search by record number for the last milestone that has not passed the offset. */
    index_entry before, probe;
    if (!milestone_at(c, generator, state_index, since, &before) || before.values[0] > offset)
        return false;
    uint64_t low = since, high = generator->links[0] + 1;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (!milestone_at(c, generator, state_index, middle, &probe))
            return false;
        if (probe.record == since && probe.values[0] <= offset) {
            before = probe;
            low = middle;
        } else {
            high = probe.position;
        }
    }

    /* The grant is in that milestone's window, or else it is the next milestone, at `high`. */
    window w;
    list_window(c, generator, &before, &w);
    for (size_t i = 0; i < w.count && w.numbers[i] < high; i++)
        if (takes(c, *number = w.numbers[i], state_index, offset))
            return true;
    return high <= generator->links[0] && takes(c, *number = high, state_index, offset);
}
