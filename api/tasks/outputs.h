/* The result files of a task, and whether it wrote them. */
#ifndef SW_API_TASKS_OUTPUTS_H
#define SW_API_TASKS_OUTPUTS_H

#include "generator/base/buffer.h"

#include <seedwell/audit.h>
#include <seedwell/receipts.h>

/* A file, or a folder of them. */
typedef struct output {
    char *path;
    buffer before; /* the stamps of the files that were there at the start, in order */
    sw_lease *lease;
} output;

/* Notes what is there before the task runs. */
sw_status outputs_note(output *o, sw_error *error);

/* All zeros is empty. */
typedef struct output_digests {
    buffer texts;    /* as a receipt holds them */
    size_t left_out; /* files for which it had no room */
} output_digests;

/* Adds each file that is new or has been written since outputs_note, and fails if there is none.
 * The message is fit to be a receipt's cause. */
sw_status outputs_hash(const output *o, sw_meter meter, output_digests *digests, sw_error *error);

void outputs_release(output *o);

#endif
