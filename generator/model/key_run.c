#include "generator/model/key_run.h"

#include <sys/param.h>

bool key_run_is_valid(const record *r)
{
    size_t count = texts_count(r->keys);
    return count && count <= KEYS_LIMIT && !r->key && r->increment &&
           r->increment % (4 * count) == 0;
}

static void narrow(record *r, const char *key, uint64_t index, uint64_t increment)
{
    record_clear_fields(r, FIELD_BIT(keys));
    RECORD_SET(r, key, key);
    r->offset += index * increment;
    r->increment = increment;
}

bool key_run_narrow_to_key(record *r, const char *key)
{
    if (!key_run_is(r))
        return r->key && strcmp(r->key, key) == 0;
    size_t index;
    if (!texts_find(r->keys, key, &index))
        return false;
    narrow(r, key, index, r->increment / key_run_grants(r));
    return true;
}

void key_run_narrow_to_offset(record *r, uint64_t offset)
{
    if (!key_run_is(r))
        return;
    uint64_t count = MAX(key_run_grants(r), 1), increment = r->increment / count;
    uint64_t index = MIN((offset - r->offset) / MAX(increment, 1), count - 1);
    narrow(r, texts_at(r->keys, index), index, increment);
}

void key_run_set_keys(record *r, span keys, size_t count)
{
    const uint8_t *end = (const uint8_t *)texts_at(keys, count);
    if (count == 1)
        RECORD_SET(r, key, (const char *)keys.data);
    else
        RECORD_SET(r, keys, ((span){keys.data, end ? (size_t)(end - keys.data) : keys.size}));
}
