/* Ties a grant's key to the work that drew from it. Two calls at one seed and offset read the same
 * words, so their results correlate, and a key that was typed for one must not serve another. */
#ifndef SW_API_AUDITOR_WORK_KEY_H
#define SW_API_AUDITOR_WORK_KEY_H

#include "api/auditor/work.h"

#include <seedwell/generator.h>

typedef struct work_grant {
    const char *generator;
    bool is_engine;
    uint64_t size; /* in offsets, or engine draws */
    work_digest digest;
} work_grant;

/* The first is filled in unless the work `is_engine`. */
typedef union taken_grant {
    sw_grant offsets;
    sw_engine_grant engine;
} taken_grant;

/* Takes the grant under the request's key, with the digest on record. SW_KEY_MISMATCH if the key
 * was first used for other work. `*is_checked` is false if it was first used with no digest. */
sw_status work_key_take(sw_client *client, const work_grant *wanted, const sw_request *request,
                        taken_grant *out, bool *is_checked, sw_error *error);

#endif
