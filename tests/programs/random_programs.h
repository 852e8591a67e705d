/* Random programs, with the right answers worked out by plain calls to the op table. */
#ifndef SW_RANDOM_PROGRAMS_H
#define SW_RANDOM_PROGRAMS_H

#include <seedwell/program.h>

typedef struct random_program random_program;

/* Its tensors are rows of `width` elements, single rows and single elements, so that some ops fuse
 * and others broadcast. It has constants, updates, shards, unused values and up to three steps. */
random_program *random_program_new(uint64_t seed, int64_t width, int line_count);
void random_program_free(random_program *self);

const char *random_program_text(const random_program *self);

/* Compiles it. The caller frees the result. */
sw_program *random_program_compile(const random_program *self);

/* Runs it, and fails unless every output of every step is right. */
sw_status random_program_check(const random_program *self, sw_executor *executor, sw_error *error);

#endif
