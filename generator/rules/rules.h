/* Turns a request into the records that carry it out, or into a refusal. */
#ifndef SW_GENERATOR_RULES_RULES_H
#define SW_GENERATOR_RULES_RULES_H

#include "generator/model/state_access.h"

/* A token with a prefix may take or exclude this many seeds. */
#define TOKEN_QUOTA (UINT64_C(1) << 26)

/* The records lack what the ledger adds: numbers, links, time, caller, key and restore count. */
typedef struct decision {
    bool unchanged; /* the request repeats what is so already, and there is nothing to write */
    bool has_prior; /* `prior` is written first: a notice, or a record of a shared pool */
    record prior, result;
    /* What the records borrow. Start the buffers empty, and free them when done. */
    buffer list, names;
    char pool_name[NAME_BYTES + 1];
} decision;

/* The request has passed request_schema_check and request_check_rights. `s` is its subject, with no
 * records if it does not exist. Changes nothing; the records borrow from the request, the
 * state_access and `out`. A grant for a list of keys, which must be distinct and new, may take only
 * the first of them: ask again for the rest. */
sw_status rules_decide(state_access *sa, const caller *who, const subject *s, const record *request,
                       decision *out, sw_error *error);

/* Whether the request is a first use of a device's default generator, which must be made first. */
bool rules_needs_default(const subject *s, record_kind kind);

/* Whether a restore has closed the subject, and nobody has reopened it. `restore` is what
 * rules_restores gives for its kind. */
static inline bool rules_is_sealed(const subject *s, uint64_t restore)
{
    return s->restore < restore;
}

/* How many restores count against subjects of this kind. */
uint64_t rules_restores(state_access *sa, subject_kind kind);

/* The refusals for a subject, a generator's state and a plan's item that does not exist. `run` is
 * any of the plan's. */
sw_status rules_not_found(const subject *s, sw_error *error);
sw_status rules_check_index(const subject *s, uint64_t state_index, sw_error *error);
sw_status rules_check_item(const subject *s, const record *run, uint64_t item, sw_error *error);

/* The number of a plan's item of this name. */
sw_status rules_find_item(state_access *sa, const subject *plan, const char *name, uint64_t *out,
                          sw_error *error);

#endif
