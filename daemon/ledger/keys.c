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

enum {
    SEGMENT_SLOTS = 1 << 18,
    BUCKET_BITS = 17,
    PAGE_BITS = 11,
    BLOCK_BITS = 14,
    BLOCK_WORDS = 8,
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

typedef struct segment {
    slot_table *table; /* NULL once the segment is stored */
    filter *filter;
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

static segment *add_segment(keys *k, bool is_stored)
{
    segment *segments = realloc(k->segments, (k->segment_count + 1) * sizeof *segments);
    if (!store_check_memory(k->store, segments))
        return NULL;
    k->segments = segments;
    segment added = {is_stored ? NULL : calloc(1, sizeof(slot_table)),
                     aligned_alloc(64, sizeof(filter)), k->size};
    if (!store_check_memory(k->store, added.filter && (is_stored || added.table))) {
        free(added.table);
        free(added.filter);
        return NULL;
    }
    if (!is_stored)
        memset(added.filter, 0, sizeof(filter));
    segments[k->segment_count] = added;
    return &segments[k->segment_count++];
}

static bool load_filter(keys *k, span stored)
{
    const size_t block_bytes = offsetof(filter, records);
    segment *added = stored.size == block_bytes || stored.size == block_bytes + sizeof(uint64_t)
                         ? add_segment(k, true)
                         : NULL;
    if (!added)
        return false;
    added->filter->records = htole64(SEGMENT_SLOTS);
    memcpy(added->filter, stored.data, stored.size);
    k->size += le64toh(added->filter->records);
    k->stored_count++;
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
        free(k->segments[i].table);
        free(k->segments[i].filter);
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
    if (!(k->segment_count && is_open(&k->segments[k->segment_count - 1])) &&
        !add_segment(k, false))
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
        free(t);
        free(r->filter);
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

bool keys_find(keys *k, uint64_t hash, bool (*matches)(void *context, uint64_t number),
               void *context)
{
    uint32_t bits[BLOCK_WORDS];
    for (unsigned word = 0; word < BLOCK_WORDS; word++)
        bits[word] = bit_of(hash, word);
    for (size_t i = 0; i < k->segment_count; i++)
        __builtin_prefetch(block_of(k->segments[i].filter, hash));
    /* A key that is not found is added next. */
    if (k->segment_count > k->stored_count)
        __builtin_prefetch(head_of(k->segments[k->segment_count - 1].table, hash));

    k->scratch.size = 0;
    for (size_t i = 0; i < k->segment_count; i++) {
        const uint32_t *block = block_of(k->segments[i].filter, hash);
        uint32_t missing = 0;
        for (unsigned word = 0; word < BLOCK_WORDS; word++)
            missing |= bits[word] & ~block[word];
        if (!missing)
            (i < k->stored_count ? search_page : search_table)(k, i, hash, &k->scratch);
    }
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

/* It makes the page's part of the filter anew, since what is stored must follow from the records
 * and not from those that were taken back. */
static void write_page(keys *k, segment *r, size_t page)
{
    const slot_table *t = r->table;
    memset(r->filter->blocks[page * PAGE_BLOCKS], 0, PAGE_BLOCKS * sizeof *r->filter->blocks);
    k->scratch.size = 0;
    const uint32_t *heads = &t->heads[page * PAGE_BUCKETS];
    for (size_t bucket = 0; bucket < PAGE_BUCKETS; bucket++)
        __builtin_prefetch(&t->slots[heads[bucket] - !!heads[bucket]]);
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
        free(r->table);
        r->table = NULL;
        k->stored_count++;
        k->pages_written = 0;
    }
}
