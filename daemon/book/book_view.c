/* The book as the rules see it. */
#include "book_private.h"
#include "rows.h"

#include <stdlib.h>
#include <sys/random.h>

static book *book_of(view *v)
{
    return (book *)v;
}

static const subject *find(view *v, subject_kind kind, const char *name, const char *device)
{
    return cache_find(book_of(v)->cache, kind, name, device);
}

static const subject *find_pool(view *v, uint64_t low, uint64_t high)
{
    const char *name = gaps_pool_below(&book_of(v)->gaps, book_of(v)->store, high);
    const subject *pool = *name ? find(v, SUBJECT_POOL, name, NULL) : NULL;
    return pool && pool->pool.order.high > low ? pool : NULL;
}

static bool read_bytes(book *b, uint64_t number, span *out)
{
    if (number < b->edge.size)
        return chain_bytes(&b->chain, number, out);
    if (number >= b->size || b->store->fault.status)
        return false;
    size_t start;
    memcpy(&start, b->starts.data + (number - b->edge.size) * sizeof start, sizeof start);
    return span_take_block(&(span){b->pending.data + start, b->pending.size - start}, out);
}

static bool read_record(view *v, uint64_t number, record *out)
{
    book *b = book_of(v);
    span bytes;
    if (!read_bytes(b, number, &bytes))
        return false;
    void *copy = buffer_room(&b->copies, sizeof copy) ? malloc(bytes.size + 1) : NULL;
    if (!copy) {
        store_fail(b->store, SW_NO_MEMORY, "out of memory");
        return false;
    }
    buffer_add(&b->copies, (const void *)&copy, sizeof copy);
    if (record_decode((span){memcpy(copy, bytes.data, bytes.size), bytes.size}, out))
        return true;
    store_fail(b->store, SW_CORRUPT, "a record is damaged. Restore a backup");
    return false;
}

void book_free_copies(book *b)
{
    for (void *copy; b->copies.size; free(copy)) {
        b->copies.size -= sizeof copy;
        memcpy((void *)&copy, b->copies.data + b->copies.size, sizeof copy);
    }
}

static size_t seed_scan(view *v, uint64_t low, uint64_t high, seed_entry *out, size_t capacity)
{
    return rows_seed_scan(book_of(v)->store, low, high, out, capacity);
}

static bool copy_entry(const index_entry *found, index_entry *out)
{
    if (found)
        *out = *found;
    return found;
}

static size_t index_scan(view *v, index_kind kind, uint64_t owner, uint64_t position,
                         index_entry *out, size_t capacity)
{
    book *b = book_of(v);
    return capacity == 1 ? copy_entry(gaps_ceiling(&b->gaps, b->store, kind, owner, position), out)
                         : rows_index_scan(b->store, kind, owner, position, out, capacity);
}

static bool index_floor(view *v, index_kind kind, uint64_t owner, uint64_t position,
                        index_entry *out)
{
    book *b = book_of(v);
    return copy_entry(gaps_floor(&b->gaps, b->store, kind, owner, position), out);
}

static uint64_t random_word(view *v)
{
    uint64_t word = 0;
    if (getentropy(&word, sizeof word) != 0)
        store_fail(book_of(v)->store, SW_IO, "cannot get random bytes: %m");
    return word;
}

static subject *edit(view *v, const subject *s)
{
    return cache_edit(book_of(v)->cache, s, true);
}

static void seed_put(view *v, const seed_entry *entry)
{
    book_will_write(book_of(v));
    rows_seed_put(book_of(v)->store, entry);
}

static void index_put(view *v, const index_entry *entry)
{
    book_will_write(book_of(v));
    gaps_put(&book_of(v)->gaps, book_of(v)->store, entry);
}

void book_view_init(book *b)
{
    b->view = (view){find,        find_pool,   read_record, seed_scan, index_scan,
                     index_floor, random_word, edit,        seed_put,  index_put};
}
