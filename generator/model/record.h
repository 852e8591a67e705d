/* A ledger record, and its canonical bytes. A request is a record with only some fields set.
 *
 * Encoding, version 1: a byte each for the version, the kind and the subject's kind; a varint with
 * bit i set if field i is present; then those fields in order. A number is a varint. Bytes are a
 * varint size and the bytes. Text is bytes that end in its only NUL. Varints are the shortest
 * LEB128, so a record has one encoding. Kinds and fields are stored by number: add at the end. */
#ifndef SW_GENERATOR_MODEL_RECORD_H
#define SW_GENERATOR_MODEL_RECORD_H

#include "generator/base/buffer.h"
#include "generator/model/record_kinds.h"

#include <seedwell/mt19937_64.h>

enum {
    RECORD_VERSION = 1,
    FINGERPRINT_BYTES = 16,
    /* An engine field: 312 little-endian words, then the position as one more. */
    ENGINE_BYTES = 8 * (SW_ENGINE_WORDS + 1)
};

/* What a record is about. Each subject numbers its own records and has its own keys. */
typedef enum subject_kind {
    SUBJECT_LEDGER,
    SUBJECT_GENERATOR,
    SUBJECT_POOL,
    SUBJECT_PLAN,
    SUBJECT_TOKEN,
    SUBJECT_KIND_COUNT
} subject_kind;

#define KIND_ENUM(id, ...) RECORD_##id,
typedef enum record_kind {
    RECORD_KINDS(KIND_ENUM, SKIP_ROW) RECORD_KIND_COUNT
} record_kind;

/* Values of `flag`. An origin after the first has one of the first two, unless 0.1.0 wrote it. */
#define FLAG_RESTORE "restore"     /* an admin asked for it */
#define FLAG_FORK "fork"           /* the daemon found that the ledger had another future */
#define FLAG_RECOVERED "recovered" /* a lost run or pool, on the word of a plan file */
#define FLAG_CLAIM "claim"         /* a plan that a claim made */

typedef enum field_type {
    TYPE_WIDE,  /* any 64-bit number */
    TYPE_SMALL, /* a number that JSON carries exactly */
    TYPE_TIME,  /* microseconds since 1970, UTC */
    TYPE_FLAG,  /* 0 or 1 */
    TYPE_TEXT,
    TYPE_BYTES,
    TYPE_ENGINE,
    TYPE_LIST, /* little-endian 32-bit numbers */
    TYPE_TEXTS /* texts, each ending in a NUL */
} field_type;

typedef uint64_t field_WIDE, field_SMALL, field_TIME, field_FLAG;
typedef const char *field_TEXT;
typedef span field_BYTES, field_ENGINE, field_LIST, field_TEXTS;

#define RECORD_FIELDS(X)                                                                       \
    X(record, WIDE)   /* its number in the ledger, from 0 */                                   \
    X(sequence, WIDE) /* its number within its subject, from 0 */                              \
    X(previous, WIDE) /* the subject's record before it */                                     \
    X(skip, WIDE)     /* an earlier record of the subject: see subject_stride */               \
    X(time, TIME)                                                                              \
    X(caller, TEXT) /* the token's name */                                                     \
    X(name, TEXT)                                                                              \
    X(device, TEXT)                                                                            \
    X(key, TEXT)                                                                               \
    X(fingerprint, BYTES) /* of the request that the key names */                              \
    X(state_index, SMALL)                                                                      \
    X(seed, WIDE)                                                                              \
    X(offset, WIDE)                                                                            \
    X(increment, WIDE)                                                                         \
    X(draws, WIDE)    /* the engine's position */                                              \
    X(count, WIDE)    /* of engine draws, a run's items, or an export's records */             \
    X(engine, ENGINE) /* words of unknown position, from which `draws` counts */               \
    X(reuse, TEXT)                                                                             \
    X(restore, SMALL) /* how many restores came before; absent for none */                     \
    X(reason, TEXT)                                                                            \
    X(parent, TEXT) /* what a branched cursor came from, or "refill" */                        \
    X(pool, TEXT)                                                                              \
    X(low, SMALL)                                                                              \
    X(high, SMALL)                                                                             \
    X(pool_key, WIDE)                                                                          \
    X(position, SMALL)  /* in the pool's permutation */                                        \
    X(skips, LIST)      /* positions that a run passes over, ascending */                      \
    X(high_bits, SMALL) /* bits 32 and up of a run's seeds */                                  \
    X(item, SMALL)                                                                             \
    X(items, SMALL)                                                                            \
    X(seeds, LIST) /* excluded, mod 2^32 */                                                    \
    X(excluded, SMALL)                                                                         \
    X(clashes, SMALL)                                                                          \
    X(grant, WIDE) /* the record that a receipt speaks of */                                   \
    X(exit_status, SMALL)                                                                      \
    X(address, TEXT)                                                                           \
    X(digest, TEXT)                                                                            \
    X(detail, TEXT)                                                                            \
    X(flag, TEXT)                                                                              \
    X(rights, TEXT)                                                                            \
    X(prefix, TEXT)                                                                            \
    X(sha256, BYTES)                                                                           \
    X(origin, TEXT)                                                                            \
    X(public_key, BYTES)                                                                       \
    X(accept_risk, FLAG)                                                                       \
    X(generator, TEXT) /* an export's scope, as are `pool`, `plan` and `prefix` */             \
    X(plan, TEXT)                                                                              \
    X(until, WIDE)       /* an export counts the records below this number */                  \
    X(first, SMALL)      /* the number of a plan's first item */                               \
    X(names, TEXTS)      /* of a run's items */                                                \
    X(seed_names, TEXTS) /* of the seeds that each item of the plan has */                     \
    X(seed_name, TEXT)   /* the one of them that a reroll or a receipt is for */               \
    X(max_seed, WIDE)                                                                          \
    X(replay_of, TEXT)     /* the plan or generator whose numbers are taken again */           \
    X(replayed, BYTES)     /* a replay's seeds, as little-endian 64-bit numbers */             \
    X(metered, FLAG)       /* a pool's seeds count against tokens' quotas */                   \
    X(command, BYTES)      /* a digest that tells one job from another */                      \
    X(outputs, TEXTS)      /* each a file's SHA-256 in hexadecimal, two spaces and its path */ \
    X(caller_record, WIDE) /* made the caller's token, if a revoked one had its name before */ \
    X(keys, TEXTS)         /* of a grant that stands for several: see key_run.h */

#define FIELD_ENUM(name, type) FIELD_##name,
typedef enum field {
    RECORD_FIELDS(FIELD_ENUM) FIELD_COUNT
} field;

/* An absent field is zero or NULL. Text and bytes are borrowed. */
#define FIELD_MEMBER(name, type) field_##type name;
typedef struct record {
    record_kind kind;
    subject_kind subject;
    uint64_t present; /* one FIELD_BIT for each field that is set */
    RECORD_FIELDS(FIELD_MEMBER)
} record;

#define FIELD_BIT(name) (UINT64_C(1) << FIELD_##name)
/* The fields that no file of version 1 holds. */
#define VERSION_2_FIELDS (~UINT64_C(0) << FIELD_first)
#define RECORD_HAS(r, name) (((r)->present & FIELD_BIT(name)) != 0)
#define RECORD_SET(r, name, value) ((r)->present |= FIELD_BIT(name), (r)->name = (value))

typedef struct field_info {
    const char *name;
    field_type type;
    size_t offset_bytes; /* within a record */
} field_info;

extern const field_info record_fields[FIELD_COUNT];
extern const char *const record_kind_names[RECORD_KIND_COUNT];
extern const uint8_t record_kind_traits[RECORD_KIND_COUNT];
extern const char *const subject_kind_names[SUBJECT_KIND_COUNT];

/* The member that holds a field: a uint64_t, a const char * or a span, by its type. */
static inline void *record_member(const record *r, field f)
{
    return (char *)r + record_fields[f].offset_bytes;
}

/* Sets those of `fields` that `from` has. */
void record_copy_fields(record *to, const record *from, uint64_t fields);

/* Makes `fields` absent. */
void record_clear_fields(record *r, uint64_t fields);

/* Appends the canonical bytes. */
void record_encode(const record *r, buffer *out);

/* False unless `bytes` is exactly one canonical record. `out` borrows from it. */
bool record_decode(span bytes, record *out);

/* A hash of the request's canonical bytes, leaving out its keys, a grant's digest, which only says
 * what the grant is for, and what an exclusion says of the list that it is a part of. False if
 * memory ran out. */
bool record_fingerprint(const record *request, buffer *scratch, uint8_t out[FINGERPRINT_BYTES]);

static inline bool record_is(const record *r, enum record_trait trait)
{
    return record_kind_traits[r->kind] & trait;
}

static inline bool record_has_flag(const record *r, const char *flag)
{
    return r->flag && strcmp(r->flag, flag) == 0;
}

static inline size_t list_size(span list)
{
    return list.size / 4;
}

uint32_t list_get(span list, size_t index);
void list_add(buffer *list, uint32_t value);

void engine_to_field(const sw_engine *engine, uint8_t out[ENGINE_BYTES]);
void engine_from_field(span bytes, sw_engine *out);

/* The engine at the `draws` of a record that sets a state or grants engine draws. */
void record_engine(const record *r, sw_engine *out);

#endif
