/* Stored form. Of a hash, the top 17 bits pick a bucket, the top 11 a page and the top 14 a filter
 * block. Page p of segment r is row r * 2048 + p of key_pages: for each key, the hash's low 32 bits
 * and the record's place in the segment, as two little-endian 32-bit numbers. A filter block is 32
 * bytes, and a key sets one bit in each of its 8 little-endian words, named by the hash's low 8
 * groups of 5 bits. A segment's filter is written last, and marks it as whole. If the segment has
 * other than 2^18 records, their number follows the filter as 8 little-endian bytes. */
#include "daemon/ledger/keys.h"

#include "generator/model/key_run.h"

#include <endian.h>
#include <inttypes.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    SEGMENT_SLOTS = 1 << 18,
    BUCKET_BITS = 17,
    PAGE_BITS = 11,
    BLOCK_BITS = 14,
    BLOCK_WORDS = 8,
    SHELF_SEGMENTS = 16,
    HUGE_PAGE_BYTES = 2 << 20,
    PAGES = 1 << PAGE_BITS,
    PAGE_BUCKETS = 1 << (BUCKET_BITS - PAGE_BITS),
    PAGE_BLOCKS = 1 << (BLOCK_BITS - PAGE_BITS)
};

typedef struct filter {
    _Alignas(64) uint32_t blocks[1 << BLOCK_BITS][BLOCK_WORDS];
    uint64_t records; /* little-endian, and set only for storing */
} filter;

typedef struct slot {
    uint64_t hash;
    uint32_t next;
    uint32_t place; /* of its record in the segment */
} slot;

/* Chains hold a slot's index plus 1, newest first, and end in 0. */
typedef struct slot_table {
    uint32_t used;
    uint32_t heads[1 << BUCKET_BITS];
    slot slots[SEGMENT_SLOTS + KEYS_LIMIT];
} slot_table;

/* The filters of neighbouring stored segments, block by block. A key's probes then lie side by
 * side, and not each on a page of memory of its own. */
typedef struct shelf {
    _Alignas(64) uint32_t blocks[1 << BLOCK_BITS][SHELF_SEGMENTS][BLOCK_WORDS];
} shelf;

typedef struct segment {
    slot_table *table; /* these two are NULL once the segment is stored */
    filter *filter;
    shelf *shelf;   /* only in the first stored segment of each shelf */
    uint64_t first; /* record */
} segment;

struct keys {
    store *store;
    uint64_t size;
    segment *segments;
    size_t segment_count, stored_count;
    size_t pages_written; /* of the first segment that is not stored */
    buffer scratch;
};

static segment *add_segment(keys *k)
{
    segment *segments = realloc(k->segments, (k->segment_count + 1) * sizeof *segments);
    if (!store_check_memory(k->store, segments))
        return NULL;
    k->segments = segments;
    segments[k->segment_count] = (segment){.first = k->size};
    return &segments[k->segment_count++];
}

static void release_segment(segment *r)
{
    free(r->table);
    free(r->filter);
    r->table = NULL;
    r->filter = NULL;
}

static bool start_segment(keys *k)
{
    segment *r = add_segment(k);
    if (!r)
        return false;
    r->table = calloc(1, sizeof *r->table);
    r->filter = aligned_alloc(64, sizeof *r->filter);
    if (!r->table || !r->filter) {
        release_segment(r);
        k->segment_count--;
        return store_check_memory(k->store, false);
    }
    memset(r->filter, 0, sizeof *r->filter);
    return true;
}

/* Counts the next segment as stored, with these blocks as its filter. */
static bool shelve(keys *k, const uint8_t *blocks)
{
    size_t place = k->stored_count % SHELF_SEGMENTS;
    shelf **to = &k->segments[k->stored_count - place].shelf;
    if (!place) {
        *to = aligned_alloc(HUGE_PAGE_BYTES, sizeof **to);
        if (!store_check_memory(k->store, *to))
            return false;
        madvise(*to, sizeof **to, MADV_HUGEPAGE);
    }
    const size_t block_bytes = BLOCK_WORDS * sizeof(uint32_t);
    for (size_t block = 0; block < 1 << BLOCK_BITS; block++)
        memcpy((*to)->blocks[block][place], blocks + block * block_bytes, block_bytes);
    release_segment(&k->segments[k->stored_count++]);
    return true;
}

static bool load_filter(keys *k, span stored)
{
    const size_t filter_bytes = offsetof(filter, records);
    uint64_t records = htole64(SEGMENT_SLOTS);
    if (stored.size == filter_bytes + sizeof records)
        memcpy(&records, stored.data + filter_bytes, sizeof records);
    else if (stored.size != filter_bytes)
        return false;
    if (!add_segment(k) || !shelve(k, stored.data))
        return false;
    k->size += le64toh(records);
    return true;
}

keys *keys_open(store *s)
{
    keys *k = calloc(1, sizeof *k);
    if (!k) {
        store_fail(s, SW_NO_MEMORY, "out of memory");
        return NULL;
    }
    k->store = s;
    const store_value *row;
    do
        row = store_row(STORE_RUN(s, SQL_KEY_FILTER_GET, {k->segment_count}), 0);
    while (row && load_filter(k, row[1].bytes));
    if (!s->fault.status)
        return k;
    keys_close(k);
    return NULL;
}

void keys_close(keys *k)
{
    if (!k)
        return;
    for (size_t i = 0; i < k->segment_count; i++) {
        release_segment(&k->segments[i]);
        free(k->segments[i].shelf);
    }
    free(k->segments);
    buffer_free(&k->scratch);
    free(k);
}

uint64_t keys_size(const keys *k)
{
    return k->size;
}

static uint32_t *head_of(slot_table *t, uint64_t hash)
{
    return &t->heads[hash >> (64 - BUCKET_BITS)];
}

static uint32_t *block_of(filter *f, uint64_t hash)
{
    return f->blocks[hash >> (64 - BLOCK_BITS)];
}

static uint32_t bit_of(uint64_t hash, unsigned word)
{
    return htole32(UINT32_C(1) << (hash >> 5 * word & 31));
}

static void add_to_filter(filter *f, uint64_t hash)
{
    for (unsigned word = 0; word < BLOCK_WORDS; word++)
        block_of(f, hash)[word] |= bit_of(hash, word);
}

static bool is_open(const segment *r)
{
    return r->table && r->table->used < SEGMENT_SLOTS;
}

void keys_add(keys *k, const uint64_t *hashes, size_t count)
{
    if (!(k->segment_count && is_open(&k->segments[k->segment_count - 1])) && !start_segment(k))
        return;
    segment *r = &k->segments[k->segment_count - 1];
    slot_table *t = r->table;
    uint32_t place = (uint32_t)(k->size++ - r->first);
    for (const uint64_t *hash = hashes; hash < hashes + count; hash++) {
        t->slots[t->used++] = (slot){*hash, *head_of(t, *hash), place};
        if (*hash) {
            *head_of(t, *hash) = t->used;
            add_to_filter(r->filter, *hash);
        }
    }
}

/* The filter keeps their bits until it is stored. */
void keys_truncate(keys *k, uint64_t size)
{
    while (k->size > size) {
        segment *r = &k->segments[k->segment_count - 1];
        slot_table *t = r->table;
        for (; t->used && r->first + t->slots[t->used - 1].place >= size; t->used--)
            if (t->slots[t->used - 1].hash)
                *head_of(t, t->slots[t->used - 1].hash) = t->slots[t->used - 1].next;
        k->size = t->used ? size : r->first;
        if (t->used)
            break;
        release_segment(r);
        k->segment_count--;
    }
}

static uint64_t page_id(size_t segment_index, uint64_t page)
{
    return (uint64_t)segment_index * PAGES + page;
}

/* Each appends the numbers of the segment's records that may have the hash. */
static void search_table(keys *k, size_t segment_index, uint64_t hash, buffer *found)
{
    const segment *r = &k->segments[segment_index];
    slot_table *t = r->table;
    for (uint32_t at = *head_of(t, hash); at; at = t->slots[at - 1].next)
        if (t->slots[at - 1].hash == hash)
            buffer_add_varint(found, r->first + t->slots[at - 1].place);
}

static void search_page(keys *k, size_t segment_index, uint64_t hash, buffer *found)
{
    uint64_t id = page_id(segment_index, hash >> (64 - PAGE_BITS));
    const store_value *row = store_row(STORE_RUN(k->store, SQL_KEY_PAGE_GET, {id}), 0);
    if (!row) {
        store_fail(k->store, SW_CORRUPT, "page %" PRIu64 " of the key index is missing", id);
        return;
    }
    for (size_t i = 0; i + 1 < list_size(row[1].bytes); i += 2)
        if (list_get(row[1].bytes, i) == (uint32_t)hash)
            buffer_add_varint(found,
                              k->segments[segment_index].first + list_get(row[1].bytes, i + 1));
}

static const uint32_t *block_at(const keys *k, size_t segment_index, uint64_t hash)
{
    if (segment_index >= k->stored_count)
        return block_of(k->segments[segment_index].filter, hash);
    size_t place = segment_index % SHELF_SEGMENTS;
    return k->segments[segment_index - place].shelf->blocks[hash >> (64 - BLOCK_BITS)][place];
}

void keys_prefetch(const keys *k, uint64_t hash)
{
    /* A line of the cache holds the blocks of two stored segments. */
    for (size_t i = 0; i < k->segment_count; i += i + 1 < k->stored_count ? 2 : 1)
        __builtin_prefetch(block_at(k, i, hash));
    /* A key that is not found is added next. */
    if (k->segment_count > k->stored_count)
        __builtin_prefetch(head_of(k->segments[k->segment_count - 1].table, hash));
}

static bool has_bits(const uint32_t *block, const uint32_t bits[BLOCK_WORDS])
{
    uint64_t missing = 0;
    for (unsigned word = 0; word < BLOCK_WORDS; word += 2) {
        uint64_t wanted, held;
        memcpy(&wanted, bits + word, sizeof wanted);
        memcpy(&held, block + word, sizeof held);
        missing |= wanted & ~held;
    }
    return !missing;
}

bool keys_find(keys *k, uint64_t hash, bool (*matches)(void *context, uint64_t number),
               void *context)
{
    uint32_t bits[BLOCK_WORDS];
    for (unsigned word = 0; word < BLOCK_WORDS; word++)
        bits[word] = bit_of(hash, word);
    k->scratch.size = 0;
    for (size_t i = 0; i < k->segment_count; i++)
        if (has_bits(block_at(k, i, hash), bits))
            (i < k->stored_count ? search_page : search_table)(k, i, hash, &k->scratch);
    store_check_memory(k->store, !k->scratch.failed);
    uint64_t number;
    for (span found = buffer_span(&k->scratch); span_take_varint(&found, &number);)
        if (matches(context, number))
            return true;
    return false;
}

bool keys_have_work(const keys *k)
{
    return k->stored_count < k->segment_count && !is_open(&k->segments[k->stored_count]);
}

/* Walks a page's chains side by side, so that their cache misses overlap. */
static void prefetch_chains(const slot_table *t, const uint32_t *heads)
{
    uint32_t chains[PAGE_BUCKETS];
    memcpy(chains, heads, sizeof chains);
    for (size_t count = PAGE_BUCKETS, left; count; count = left) {
        for (size_t i = left = 0; i < count; i++) {
            chains[left] = chains[i];
            left += chains[i] != 0;
        }
        for (size_t i = 0; i < left; i++)
            chains[i] = *(const volatile uint32_t *)&t->slots[chains[i] - 1].next;
    }
}

/* It makes the page's part of the filter anew, since what is stored must follow from the records
 * and not from those that were taken back. */
static void write_page(keys *k, segment *r, size_t page)
{
    const slot_table *t = r->table;
    memset(r->filter->blocks[page * PAGE_BLOCKS], 0, PAGE_BLOCKS * sizeof *r->filter->blocks);
    k->scratch.size = 0;
    const uint32_t *heads = &t->heads[page * PAGE_BUCKETS];
    prefetch_chains(t, heads);
    for (size_t bucket = 0; bucket < PAGE_BUCKETS; bucket++) {
        for (uint32_t at = heads[bucket]; at; at = t->slots[at - 1].next) {
            const slot *s = &t->slots[at - 1];
            buffer_add(&k->scratch, (uint32_t[]){htole32((uint32_t)s->hash), htole32(s->place)}, 8);
            add_to_filter(r->filter, s->hash);
        }
    }
    store_check_memory(k->store, !k->scratch.failed);
    STORE_RUN(k->store, SQL_KEY_PAGE_PUT, {page_id(k->stored_count, page)},
              {.bytes = buffer_span(&k->scratch)});
}

static void write_filter(keys *k, segment *r)
{
    uint64_t records = r->table->slots[r->table->used - 1].place + 1;
    r->filter->records = htole64(records);
    size_t size = offsetof(filter, records) + (records == SEGMENT_SLOTS ? 0 : sizeof records);
    STORE_RUN(k->store, SQL_KEY_FILTER_PUT, {k->stored_count},
              {.bytes = {(const uint8_t *)r->filter, size}});
}

void keys_write_some(keys *k, uint64_t added)
{
    /* A segment is written by the time that the next is a quarter full. */
    for (uint64_t pages = 4 + 4 * added * PAGES / SEGMENT_SLOTS; pages && keys_have_work(k);
         pages--) {
        segment *r = &k->segments[k->stored_count];
        write_page(k, r, k->pages_written++);
        if (k->pages_written < PAGES)
            continue;
        write_filter(k, r);
        k->pages_written = 0;
        if (!shelve(k, (const uint8_t *)r->filter))
            return;
    }
}
