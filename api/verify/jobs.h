/* The jobs that ran, put together from their receipts. A job that used several seeds left a receipt
 * for each, and those differ only in the seed. The manual calls a job a run; in the code that word
 * is taken by a plan's records. */
#ifndef SW_API_VERIFY_JOBS_H
#define SW_API_VERIFY_JOBS_H

#include "generator/audit/audit.h"

typedef struct job_seed {
    uint64_t record; /* of the receipt */
    uint64_t seed;
    bool is_outside; /* the plan or generator was not given it, and the rest means nothing */
    uint64_t index;  /* among its item's */
    uint64_t source; /* the record that gave it */
} job_seed;

typedef struct job {
    struct job *next;
    const audited_subject *owner;
    record receipt; /* its first; borrows from `bytes` */
    job_seed *seeds;
    size_t seed_count;
    uint8_t bytes[];
} job;

/* Oldest first. All zeros is empty. It must stay where it is. */
typedef struct job_list {
    job *first, *last;
    size_t count;
    uint64_t omitted_receipts;
} job_list;

/* Owns the jobs of any number of lists. All zeros holds none. */
typedef struct jobs {
    table all;
    size_t size_bytes;
    bool failed; /* memory ran out */
} jobs;

/* Adds a receipt with an exit status to its job in the list. If that job is new and there is no
 * room, the receipt is only counted. */
void jobs_add(jobs *j, job_list *list, const judged_receipt *r, bool has_room);
void jobs_release(jobs *j);

/* The reroll that withdrew the seed, or 0. */
uint64_t job_seed_withdrawn_by(const job *j, const job_seed *s);

/* From best to worst. */
typedef enum job_standing {
    JOB_SUCCEEDED,
    JOB_STALE,     /* it succeeded, but may have read what an earlier stage made on an old seed */
    JOB_OUTDATED,  /* it succeeded, but a reroll has replaced the seed of an earlier stage */
    JOB_WITHDRAWN, /* it succeeded, but a reroll has replaced one of its seeds */
    JOB_FAILED,
    JOB_OUTSIDE /* one of its seeds is not its item's */
} job_standing;

job_standing job_standing_of(const job *j);

/* Each appends a phrase, with users' text as it is. */
void job_add_records(const job *j, buffer *out); /* records 7, 8 */
void job_add_owner(const job *j, buffer *out);   /* item 3 ('T0.8') of plan 'sweep' */
void job_add_outcome(const job *j, buffer *out); /* failed with exit status 2 */
void job_add_seeds(const job *j, buffer *out);   /* seed gen 17, seed sim 99 (withdrawn ...) */
void job_add_place(const job *j, buffer *out);   /* lmp on host n1, job 77, from ... to ... */

/* Writes its members into the object that is open in `out`. */
void job_write_json(const job *j, buffer *out);

#endif
