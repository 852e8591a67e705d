/* Which job made each of some files, by the SHA-256 of its bytes. */
#ifndef SW_API_VERIFY_PROVENANCE_H
#define SW_API_VERIFY_PROVENANCE_H

#include "api/verify/jobs.h"
#include "generator/model/receipt.h"

#include <seedwell/audit.h>

typedef struct traced_file {
    const char *path;
    char sha256[OUTPUT_DIGITS + 1];
    uint64_t size_bytes;
    const job_list *jobs; /* that recorded these bytes */
    verdict verdict;
    buffer summary; /* a sentence that ends in a zero, with users' text as it is */
} traced_file;

/* All zeros asks about no file. */
typedef struct provenance {
    traced_file *files;
    size_t count;
    table contents;  /* by digest */
    table namesakes; /* by path: the last job that recorded any file under it */
    jobs jobs;
    verdict verdict;
    size_t traced;
} provenance;

/* Reads the files. Needs provenance_release whether or not it succeeds. */
sw_status provenance_begin(provenance *p, const char *const *paths, size_t count,
                           const sw_meter *meter, sw_error *error);

/* Takes in a receipt with an exit status. */
void provenance_add(provenance *p, const judged_receipt *r);

/* Gives the verdicts, once the audit has its own. */
sw_status provenance_conclude(provenance *p, verdict intact, sw_error *error);

/* The path under which the job recorded the file. */
const char *provenance_recorded_path(const traced_file *f, const job *j);

/* Each appends nothing if no file was asked about. The JSON is a member of the open object. */
void provenance_write_text(const provenance *p, buffer *out);
void provenance_write_json(const provenance *p, buffer *out);

void provenance_release(provenance *p);

#endif
