#include "table.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

/* Keys come from files that anyone may have written, so the hash is keyed by where we are loaded.
 */
#define HASH_FUNCTION(key, size, hash) \
    ((hash) = (unsigned)XXH3_64bits_withSeed((key), (size), (uintptr_t)table_find))
#define HASH_NONFATAL_OOM 1
#include <uthash.h>

struct table_entry {
    UT_hash_handle hh;
    uint64_t value[]; /* and then the key */
};

void *table_find(table t, span key)
{
    table found;
    HASH_FIND(hh, t, key.data, key.size, found);
    return found ? found->value : NULL;
}

void *table_get(table *t, span key, size_t value_bytes)
{
    void *value = table_find(*t, key);
    if (value)
        return value;
    table added = calloc(1, sizeof *added + value_bytes + key.size);
    if (!added)
        return NULL;
    void *kept = memcpy((char *)added->value + value_bytes, key.data, key.size);
    HASH_ADD_KEYPTR(hh, *t, kept, key.size, added);
    if (added->hh.tbl)
        return added->value;
    free(added);
    return NULL;
}

void *table_next(table t, void *value)
{
    table next =
        value ? ((table)((char *)value - offsetof(struct table_entry, value)))->hh.next : t;
    return next ? next->value : NULL;
}

void table_free(table *t, void (*release)(void *value))
{
    table entry = *t;
    HASH_CLEAR(hh, *t);
    for (table next; entry; entry = next) {
        next = entry->hh.next;
        if (release)
            release(entry->value);
        free(entry);
    }
}
