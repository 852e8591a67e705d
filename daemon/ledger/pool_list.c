#include "daemon/ledger/pool_list.h"

#include "daemon/ledger/rows.h"
#include "generator/model/texts.h"

typedef struct entry {
    uint64_t id, low, high;
    size_t name_start;
} entry;

static const entry *entry_at(const pool_list *p, size_t index)
{
    return index < p->entries.size / sizeof(entry) ? (const entry *)(void *)p->entries.data + index
                                                   : NULL;
}

static void add(pool_list *p, store *s, uint64_t id, const char *name, uint64_t low, uint64_t high)
{
    entry added = {id, low, high, p->names.size};
    texts_add(&p->names, name);
    if (!p->names.failed)
        buffer_add(&p->entries, &added, sizeof added);
    store_check_memory(s, !p->names.failed && !p->entries.failed);
}

void pool_list_load(pool_list *p, store *s, uint64_t size)
{
    enum {
        PAGE = 64
    };
    listed_subject page[PAGE];
    subject after = {0};
    for (size_t count; (count = rows_list(s, SUBJECT_POOL, "", &after, page, PAGE));) {
        for (size_t i = 0; i < count; i++) {
            after = page[i].subject;
            if (after.id < size)
                add(p, s, after.id, after.name, after.pool.order.low, after.pool.order.high);
        }
    }
}

void pool_list_release(pool_list *p)
{
    buffer_free(&p->entries);
    buffer_free(&p->names);
}

void pool_list_add(pool_list *p, store *s, const record *r)
{
    if (r->kind == RECORD_POOL)
        add(p, s, r->record, r->name, r->low, r->high);
}

void pool_list_truncate(pool_list *p, uint64_t size)
{
    for (const entry *last;
         (last = entry_at(p, p->entries.size / sizeof *last - 1)) && last->id >= size;) {
        p->names.size = last->name_start;
        p->entries.size -= sizeof *last;
    }
}

const char *pool_list_next(const pool_list *p, uint64_t low, uint64_t high, size_t *at)
{
    for (const entry *e; (e = entry_at(p, (*at)++));)
        if (e->low < high && e->high > low)
            return (const char *)p->names.data + e->name_start;
    return NULL;
}
