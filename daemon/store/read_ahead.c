#include "daemon/store/read_ahead.h"

#include "daemon/store/driver.h"

typedef struct answer {
    statement id;
    bool is_asked, has_come;
    store_rows rows;
    buffer values, contents; /* that `rows` points into */
} answer;

void store_defer(store *s)
{
    if (s->fault.status)
        return;
    s->fault.status = SW_UNAVAILABLE;
    s->ahead.is_deferred = true;
}

bool store_resume(store *s)
{
    bool was_deferred = s->ahead.is_deferred;
    if (was_deferred)
        s->fault.status = SW_OK;
    s->ahead.is_deferred = false;
    return was_deferred;
}

size_t store_asked(const store *s)
{
    return s->ahead.asked;
}

void store_fetch(store *s)
{
    s->values.size = s->contents.size = 0;
    if (s->ahead.awaited && !s->fault.status)
        s->driver->fetch(s);
}

static void release_answer(void *value)
{
    buffer_free(&((answer *)value)->values);
    buffer_free(&((answer *)value)->contents);
}

void store_forget(store *s)
{
    table_free(&s->ahead.answers, release_answer);
    buffer_free(&s->ahead.key);
    s->ahead = (struct read_ahead){0};
}

/* Those whose callers keep what they learn, in a cache that follows later writes. */
static bool is_worth_asking(statement id)
{
    return id == SQL_KEY_PAGE_GET || id == SQL_GENERATOR_GET || id == SQL_STATES_GET ||
           id == SQL_POOL_GET || id == SQL_PLAN_GET || id == SQL_TOKEN_GET ||
           id == SQL_ORIGIN_GET || id == SQL_LOOKUP_AROUND;
}

static span key_of(store *s, statement id, const store_value *parameters)
{
    buffer *key = &s->ahead.key;
    key->size = 0;
    buffer_add_varint(key, id);
    for (const char *type = statements[id].parameters; *type; type++, parameters++) {
        if (*type == 't')
            buffer_add_block(key, text_span(parameters->text));
        else
            buffer_add_varint(key, parameters->number);
    }
    store_check_memory(s, !key->failed);
    return buffer_span(key);
}

static void ask(store *s, statement id, const store_value *parameters, span key)
{
    answer *a = s->fault.status ? NULL : table_get(&s->ahead.answers, key, sizeof *a);
    if (!store_check_memory(s, a) || a->is_asked)
        return;
    *a = (answer){id, .is_asked = true};
    s->ahead.asked++;
    if (!s->ahead.awaited)
        s->ahead.awaited = a;
    s->driver->ask(s, id, parameters);
}

bool store_run_ahead(store *s, statement id, const store_value *parameters, store_rows *out)
{
    if (!s->is_scouting && id != SQL_KEY_PAGE_GET)
        return false;
    *out = (store_rows){0};
    if (is_worth_asking(id)) {
        span key = key_of(s, id, parameters);
        const answer *a = s->fault.status ? NULL : table_find(s->ahead.answers, key);
        if (a && a->has_come) {
            *out = a->rows;
            return true;
        }
        if (!s->is_scouting)
            return s->fault.status;
        ask(s, id, parameters, key);
    }
    store_defer(s);
    return true;
}

const char *store_awaited_columns(const store *s)
{
    const answer *a = s->ahead.awaited;
    return a ? statements[a->id].columns : NULL;
}

void store_keep_answer(store *s)
{
    answer *a = s->ahead.awaited;
    a->rows = store_finish_rows(s, a->id);
    a->values = s->values;
    a->contents = s->contents;
    a->has_come = true;
    s->values = s->contents = (buffer){0};
    s->ahead.awaited = table_next(s->ahead.answers, a);
}
