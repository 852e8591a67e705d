/* The digest by which a receipt tells two jobs on one seed from a retry. */
#ifndef SW_API_TASKS_IDENTITY_H
#define SW_API_TASKS_IDENTITY_H

#include "generator/base/buffer.h"
#include "generator/proofs/sha256.h"

/* Starts with the plan's name and the words, unfilled. `words` may be NULL. */
void identity_begin(sha256_state *digest, const char *plan, const char *const *words);

void identity_add_template(sha256_state *digest, span contents);

#endif
