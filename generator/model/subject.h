/* A generator, pool, plan or token, or the ledger itself, as the fold of its records. */
#ifndef SW_GENERATOR_MODEL_SUBJECT_H
#define SW_GENERATOR_MODEL_SUBJECT_H

#include "generator/model/access.h"
#include "generator/model/pool.h"
#include "generator/proofs/sha256.h"

enum {
    /* Megatron and Paddle keep a handful of states for each device. */
    STATES_LIMIT = 1024,
    /* Strides of 8^0 to 8^11 records. */
    LINK_LEVELS = 12,
    /* A subject's records fall into windows of 8^2: see INDEX_SNAPSHOT. */
    WINDOW_LEVEL = 2,
    WINDOW_RECORDS = 64
};

typedef struct generator_state {
    uint64_t seed, offset;
    uint64_t draws;         /* the engine's position */
    uint64_t engine_record; /* the record whose words `draws` counts from; 0: the seed's own */
    uint64_t since;         /* the record that set this state */
    uint64_t record;        /* the last one that changed this state */
    /* Why this state may repeat numbers. Where it is empty, no other state has ever held the seed
     * and this one has only moved forward, so its position is the seed's high-water mark. */
    char reuse[SHORT_TEXT_BYTES + 1];
} generator_state;

typedef struct subject {
    subject_kind kind;
    char name[NAME_BYTES + 1];
    char device[DEVICE_BYTES + 1]; /* "" unless it is a generator */
    uint64_t records;              /* how many it has; 0 if it does not exist yet */
    uint64_t id;                   /* the ledger number of the first */
    uint64_t links[LINK_LEVELS];   /* at level L, its last record whose sequence 8^L divides */
    uint64_t restore;              /* restores before it was made or last reopened */
    uint64_t retired;              /* 1 if so; for a token revoked, for the ledger halted */
    generator_state *states;       /* owned; a generator has at least one */
    uint64_t state_count;
    union {
        struct {
            uint64_t state_index, first_seed;
        } generator;
        pool_progress pool; /* indexes_apply moves its position */
        struct {
            char pool[NAME_BYTES + 1];
            uint64_t items;
        } plan;
        struct {
            char prefix[NAME_BYTES + 1];
            uint64_t rights;
            hash256 sha256;
            uint64_t seeds; /* that count against its quota; indexes_apply adds them up */
        } token;
        struct {
            uint64_t origin_record;
        } ledger;
    };
} subject;

/* A subject with no records yet. `device` may be NULL. */
void subject_init(subject *s, subject_kind kind, const char *name, const char *device);
bool subject_copy(subject *to, const subject *from);
void subject_release(subject *s);

/* Every record but a subject's first points to its `previous` one. Where the stride of its sequence
 * is above 1 it also has `skip`, the record that many places back. So any record of a subject is a
 * short walk from its last, and a grant costs no index entry. */
uint64_t subject_stride(uint64_t sequence);

/* Gives the record the sequence and links of the subject's next record. */
void subject_stamp(const subject *s, record *r);

/* What is wrong with the record as the subject's next, or NULL. */
const char *subject_check_links(const subject *s, const record *r);

/* Counts the record as the subject's next. */
void subject_advance(subject *s, const record *r);

/* The number of the subject's first record, which is `next` if it has none yet. */
static inline uint64_t subject_id(const subject *s, const record *next)
{
    return s->records ? s->id : next->record;
}

/* Copies a text field, which may be absent, into a member. */
void subject_set_text(char *to, size_t capacity, const char *from);

#endif
