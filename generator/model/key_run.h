/* A grant record that has `keys` in place of a `key`. Its offsets are cut into equal parts, one for
 * each key in order, so whatever deals only in ranges can take it for one grant. */
#ifndef SW_GENERATOR_MODEL_KEY_RUN_H
#define SW_GENERATOR_MODEL_KEY_RUN_H

#include "generator/model/record.h"
#include "generator/model/texts.h"

enum {
    KEYS_LIMIT = 1024 /* in a record, a request or a whole batch */
};

static inline bool key_run_is(const record *r)
{
    return r->kind == RECORD_GRANT && r->keys.size;
}

/* How many grants a record stands for, if it grants at all. */
static inline size_t key_run_grants(const record *r)
{
    return key_run_is(r) ? texts_count(r->keys) : 1;
}

bool key_run_is_valid(const record *r);

/* Each turns a run into the grant that one of its keys would have had alone, and leaves any other
 * record as it is. The first returns whether the record has the key. The second takes the part
 * that holds the offset, or else the last. */
bool key_run_narrow_to_key(record *r, const char *key);
void key_run_narrow_to_offset(record *r, uint64_t offset);

/* Gives a grant the first `count` of `keys`, as its `key` if that is one. */
void key_run_set_keys(record *r, span keys, size_t count);

#endif
