/* The objects of a survey, in words. Users' text is escaped, and no line is ended. */
#ifndef SW_API_CLI_COMMANDS_RUN_TEXT_H
#define SW_API_CLI_COMMANDS_RUN_TEXT_H

#include <jansson.h>
#include <stdint.h>
#include <stdio.h>

/* Such as "item 3 'T0.8', seed sim". Either name may be "". */
void run_text_item(FILE *out, uint64_t item, const char *name, const char *seed_name);

/* Such as "exit status 1, lmp on node7, job 81, ended 2026-03-01 10:15:02 UTC after 12 s". */
void run_text_run(FILE *out, const json_t *run);

#endif
