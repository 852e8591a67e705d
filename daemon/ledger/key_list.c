#include "daemon/ledger/key_list.h"

#include <sys/param.h>
#include <xxhash.h>

/* What differs between the grants of one list, and what record_decode needs. */
#define SOURCE_FIELDS                                                                   \
    (FIELD_BIT(record) | FIELD_BIT(name) | FIELD_BIT(device) | FIELD_BIT(state_index) | \
     FIELD_BIT(seed) | FIELD_BIT(reuse) | FIELD_BIT(restore) | FIELD_BIT(digest) |      \
     FIELD_BIT(replay_of))

void key_list_init(key_list *list, span keys)
{
    enum {
        SLOTS = 2 * KEYS_LIMIT
    };
    uint16_t places[SLOTS] = {0}; /* by hash, plus 1 */
    list->count = list->granted = list->last_record = list->last_source = 0;
    list->waiting = list->sources = (buffer){0};
    for (const char *text; (text = texts_next(&keys)); list->count++) {
        size_t slot = XXH3_64bits(text, (size_t)((const char *)keys.data - text)) % SLOTS;
        while (places[slot] && strcmp(list->keys[places[slot] - 1].text, text) != 0)
            slot = (slot + 1) % SLOTS;
        if (!places[slot])
            places[slot] = (uint16_t)(list->count + 1);
        list->keys[list->count] = (listed_key){text, .first = places[slot] - 1U};
    }
}

void key_list_release(key_list *list)
{
    buffer_free(&list->waiting);
    buffer_free(&list->sources);
}

static void add_record(buffer *out, const record *r, buffer *scratch)
{
    scratch->size = 0;
    record_encode(r, scratch);
    buffer_add_block(out, buffer_span(scratch));
    out->failed |= scratch->failed;
}

static uint32_t source_of(key_list *list, const record *grant, uint64_t increment)
{
    if (list->last_source && list->last_record == grant->record)
        return list->last_source;
    record source = {.kind = grant->kind, .subject = grant->subject};
    record_copy_fields(&source, grant, SOURCE_FIELDS);
    RECORD_SET(&source, increment, increment);
    list->last_record = grant->record;
    list->last_source = (uint32_t)list->sources.size + 1;
    buffer scratch = {0};
    add_record(&list->sources, &source, &scratch);
    buffer_free(&scratch);
    return list->last_source;
}

void key_list_settle(key_list *list, size_t place, const record *grant)
{
    listed_key *key = &list->keys[place];
    if (!grant) {
        texts_add(&list->waiting, key->text);
        return;
    }
    key->source = source_of(list, grant, grant->increment);
    key->offset = grant->offset;
}

size_t key_list_share(key_list *list, const record *made)
{
    uint64_t count = MAX(key_run_grants(made), 1), increment = made->increment / count;
    uint32_t source = source_of(list, made, increment);
    for (uint64_t shared = 0; shared < count; list->granted++) {
        listed_key *key = &list->keys[list->granted];
        if (key->first == list->granted && !key->source) {
            key->source = source;
            key->offset = made->offset + increment * shared++;
        }
    }
    return made->key ? strlen(made->key) + 1 : made->keys.size;
}

static const listed_key *grant_at(const key_list *list, size_t place)
{
    return &list->keys[list->keys[place].first];
}

static bool read_source(const key_list *list, uint32_t source, record *out)
{
    span rest = {list->sources.data + source - 1, list->sources.size - (source - 1)}, bytes;
    return span_take_block(&rest, &bytes) && record_decode(bytes, out);
}

void key_list_write(const key_list *list, buffer *out)
{
    buffer runs = {0}, scratch = {0};
    record run;
    size_t place = 0;
    while (place < list->count && !list->sources.failed &&
           read_source(list, grant_at(list, place)->source, &run)) {
        const listed_key *first = grant_at(list, place);
        RECORD_SET(&run, offset, first->offset);
        RECORD_SET(&run, count, 1);
        for (place++; place < list->count; place++, run.count++) {
            const listed_key *next = grant_at(list, place);
            record other;
            if (next->offset != run.offset + run.count * run.increment ||
                (next->source != first->source &&
                 !(read_source(list, next->source, &other) && other.record == run.record)))
                break;
        }
        add_record(&runs, &run, &scratch);
    }
    if (runs.data)
        buffer_add_block(out, buffer_span(&runs));
    out->failed |= runs.failed || place < list->count;
    buffer_free(&runs);
    buffer_free(&scratch);
}
