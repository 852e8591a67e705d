#include "daemon/ledger/history.h"

#include "daemon/ledger/rows.h"
#include "generator/model/indexes.h"
#include "generator/model/plan.h"

static bool snapshot_at(record_log *rl, const subject *generator, uint64_t state_index,
                        uint64_t number, index_entry *out)
{
    number = number < generator->links[0] ? number : generator->links[0];
    return rows_index_floor(rl->store, INDEX_SNAPSHOT,
                            indexes_state_owner(generator->id, state_index), number, out);
}

/* The last record of a snapshot's window. The state's grants before its next snapshot all lie
 * between the two. */
static bool read_window_end(record_log *rl, const subject *generator, const index_entry *snapshot,
                            record *out)
{
    if (!record_log_read(rl, snapshot->position, out))
        return false;
    uint64_t end = (out->sequence / WINDOW_RECORDS + 1) * WINDOW_RECORDS, number;
    end = end < generator->records ? end : generator->records;
    return record_log_list(rl, generator->links[0], end - 1, 1, &number) &&
           record_log_read(rl, number, out);
}

static bool is_grant_of(const record *r, uint64_t state_index)
{
    return record_is(r, TRAIT_GRANTS) && !r->replay_of && r->state_index == state_index;
}

bool history_state(record_log *rl, const subject *generator, uint64_t state_index, uint64_t number,
                   generator_state *out)
{
    index_entry snapshot;
    record r;
    if (!snapshot_at(rl, generator, state_index, number, &snapshot) ||
        !record_log_read(rl, snapshot.record, &r))
        return false;
    *out =
        (generator_state){.seed = r.kind == RECORD_REOPEN ? run_seed(&r, state_index, 0) : r.seed,
                          .offset = snapshot.values[0],
                          .draws = snapshot.values[1],
                          .engine_record = RECORD_HAS(&r, engine) ? r.record : 0};
    for (bool found = read_window_end(rl, generator, &snapshot, &r);
         found && r.record > snapshot.position; found = record_log_read(rl, r.previous, &r)) {
        if (r.record <= number && is_grant_of(&r, state_index)) {
            out->offset += r.increment;
            out->draws += r.count;
        }
    }
    return true;
}

static bool takes(const record *r, uint64_t state_index, uint64_t offset)
{
    return is_grant_of(r, state_index) && offset >= r->offset && offset - r->offset < r->increment;
}

bool history_grant(record_log *rl, const subject *generator, uint64_t state_index, uint64_t since,
                   uint64_t offset, uint64_t *number)
{
    /* Search by record number for the last snapshot that has not passed the offset. */
    index_entry before, probe;
    if (!snapshot_at(rl, generator, state_index, since, &before) || before.values[0] > offset)
        return false;
    uint64_t low = since, high = generator->links[0] + 1;
    while (high - low > 1) {
        uint64_t middle = low + (high - low) / 2;
        if (!snapshot_at(rl, generator, state_index, middle, &probe))
            return false;
        if (probe.record == since && probe.values[0] <= offset) {
            before = probe;
            low = middle;
        } else {
            high = probe.position;
        }
    }

    /* The grant is the next snapshot, at `high`, or else in that snapshot's window. */
    record r;
    if (high <= generator->links[0] && record_log_read(rl, *number = high, &r) &&
        takes(&r, state_index, offset))
        return true;
    for (bool found = read_window_end(rl, generator, &before, &r);
         found && r.record > before.position;) {
        *number = r.record;
        if (r.record < high && takes(&r, state_index, offset))
            return true;
        /* Each record is a read of the disk, so leap wherever that lands past the grant still. */
        uint64_t previous = r.previous;
        bool leaps = r.skip > before.position && record_log_read(rl, r.skip, &r) &&
                     (r.record >= high || (is_grant_of(&r, state_index) && r.offset > offset));
        found = leaps || record_log_read(rl, previous, &r);
    }
    return false;
}
