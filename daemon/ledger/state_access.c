/* The ledger as the rules see it. */
#include "daemon/ledger/ledger_private.h"
#include "daemon/ledger/rows.h"

#include <stdlib.h>
#include <sys/random.h>

static ledger *ledger_of(state_access *sa)
{
    return (ledger *)sa;
}

static const subject *find(state_access *sa, subject_kind kind, const char *name,
                           const char *device)
{
    return cache_find(ledger_of(sa)->cache, kind, name, device);
}

static const subject *next_pool(state_access *sa, uint64_t low, uint64_t high, size_t *at)
{
    const char *name = pool_list_next(&ledger_of(sa)->pools, low, high, at);
    return name ? find(sa, SUBJECT_POOL, name, NULL) : NULL;
}

static bool find_key(state_access *sa, const record *about, record *out)
{
    return ledger_find_key(ledger_of(sa), about, out);
}

static bool read_bytes(ledger *l, uint64_t number, span *out)
{
    if (number < l->edge.size)
        return record_log_bytes(&l->record_log, number, out);
    if (number >= l->size || l->store->fault.status)
        return false;
    size_t start;
    memcpy(&start, l->starts.data + (number - l->edge.size) * sizeof start, sizeof start);
    return span_take_block(&(span){l->pending.data + start, l->pending.size - start}, out);
}

/* A plan's run can be megabytes long and is read for each of its receipts, so the last few records
 * outlive their operation. A plan of many names has a run for each 256 KiB of them. */
enum {
    FEW_COPIES = 4,
    /* More stay if they are large, and there is room. */
    KEPT_COPIES = 128,
    LARGE_BYTES = 32 << 10,
    KEPT_BYTES = 40 << 20
};

typedef struct copy {
    uint64_t number;
    uint8_t *bytes;
    size_t size_bytes;
} copy;

/* Leaves the record's copy last in the list. */
static const copy *copy_record(ledger *l, uint64_t number)
{
    copy *copies = (copy *)(void *)l->copies.data;
    size_t count = l->copies.size / sizeof *copies;
    for (size_t i = count; i-- && i + KEPT_COPIES >= count;) {
        copy found = copies[i];
        if (found.number == number) {
            memmove(copies + i, copies + i + 1, (count - 1 - i) * sizeof *copies);
            copies[count - 1] = found;
            return &copies[count - 1];
        }
    }
    span bytes;
    if (!read_bytes(l, number, &bytes))
        return NULL;
    copy *made = (copy *)(void *)buffer_room(&l->copies, sizeof *made);
    uint8_t *room = made ? malloc(bytes.size + 1) : NULL;
    if (!room) {
        store_fail(l->store, SW_NO_MEMORY, "out of memory");
        return NULL;
    }
    *made = (copy){number, memcpy(room, bytes.data, bytes.size), bytes.size};
    l->copies.size += sizeof *made;
    l->copied_bytes += bytes.size;
    return made;
}

static bool read_record(state_access *sa, uint64_t number, record *out)
{
    const copy *c = copy_record(ledger_of(sa), number);
    if (!c || record_decode((span){c->bytes, c->size_bytes}, out))
        return c;
    store_fail(ledger_of(sa)->store, SW_CORRUPT, "a record is damaged. Restore a backup");
    return false;
}

void ledger_free_copies(ledger *l, uint64_t kept_below)
{
    copy *copies = (copy *)(void *)l->copies.data;
    size_t count = l->copies.size / sizeof *copies, kept = 0;
    for (size_t i = 0; i < count; i++) {
        size_t age = count - i;
        bool is_large = copies[i].size_bytes >= LARGE_BYTES && l->copied_bytes <= KEPT_BYTES;
        if (age <= (is_large ? KEPT_COPIES : FEW_COPIES) && copies[i].number < kept_below) {
            copies[kept++] = copies[i];
        } else {
            l->copied_bytes -= copies[i].size_bytes;
            free(copies[i].bytes);
        }
    }
    l->copies.size = kept * sizeof *copies;
}

static size_t seed_scan(state_access *sa, uint64_t low, uint64_t high, seed_entry *out,
                        size_t capacity)
{
    return rows_seed_scan(ledger_of(sa)->store, low, high, out, capacity);
}

static bool copy_entry(const index_entry *found, index_entry *out)
{
    if (found)
        *out = *found;
    return found;
}

static size_t index_scan(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                         index_entry *out, size_t capacity)
{
    ledger *l = ledger_of(sa);
    return capacity == 1
               ? copy_entry(lookup_cache_ceiling(&l->lookup_cache, l->store, kind, owner, position),
                            out)
               : rows_index_scan(l->store, kind, owner, position, out, capacity);
}

static bool index_floor(state_access *sa, index_kind kind, uint64_t owner, uint64_t position,
                        index_entry *out)
{
    ledger *l = ledger_of(sa);
    return copy_entry(lookup_cache_floor(&l->lookup_cache, l->store, kind, owner, position), out);
}

static uint64_t index_next_owner(state_access *sa, index_kind kind, uint64_t owner)
{
    return rows_index_next_owner(ledger_of(sa)->store, kind, owner);
}

static uint64_t time_us(state_access *sa)
{
    return ledger_of(sa)->time_us;
}

static uint64_t random_word(state_access *sa)
{
    uint64_t word = 0;
    if (getentropy(&word, sizeof word) != 0)
        store_fail(ledger_of(sa)->store, SW_IO, "cannot get random bytes: %m");
    return word;
}

static subject *edit(state_access *sa, const subject *s)
{
    return cache_edit(ledger_of(sa)->cache, s, true);
}

static void seed_put(state_access *sa, const seed_entry *entry)
{
    ledger *l = ledger_of(sa);
    ledger_will_write(l);
    rows_seed_put(l->store, entry);
    known_add(&l->known, l->store, (uint32_t)entry->seed32, l->mark.is_set);
}

static void index_put(state_access *sa, const index_entry *entry)
{
    if (ledger_of(sa)->store->is_scouting)
        return;
    ledger_will_write(ledger_of(sa));
    lookup_cache_put(&ledger_of(sa)->lookup_cache, ledger_of(sa)->store, entry);
}

static void index_delete(state_access *sa, const index_entry *entry)
{
    ledger_will_write(ledger_of(sa));
    lookup_cache_delete(&ledger_of(sa)->lookup_cache, ledger_of(sa)->store, entry);
}

void ledger_access_init(ledger *l)
{
    l->state_access =
        (state_access){&l->known.set, find,       next_pool,   find_key,         read_record,
                       seed_scan,     index_scan, index_floor, index_next_owner, random_word,
                       time_us,       edit,       seed_put,    index_put,        index_delete};
}
