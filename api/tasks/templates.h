/* Input files that are made from templates. */
#ifndef SW_API_TASKS_TEMPLATES_H
#define SW_API_TASKS_TEMPLATES_H

#include "api/tasks/placeholders.h"
#include "generator/proofs/sha256.h"

#include <seedwell/receipts.h>

/* All zeros is empty. */
typedef struct template_file {
    char *in, *out;
    buffer filled;
    bool has_seed;
    sw_lease *lease; /* on `out`, so that no other task replaces it before the program reads it */
} template_file;

/* Reads and fills the template at `in`, adds it to `identity`, and notes its seeds in `f`. */
sw_status templates_read(template_file *t, const char *in, filling *f, sha256_state *identity,
                         sw_error *error);

/* Writes each to its `out`, making folders as needed. Nothing is written unless all can be leased,
 * and none would replace a template. */
sw_status templates_write(template_file *each, size_t count, sw_error *error);

void templates_release(template_file *t);

#endif
