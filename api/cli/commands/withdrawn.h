/* Warnings of runs that an old copy of a plan's file started on a seed that was withdrawn. */
#ifndef SW_API_CLI_COMMANDS_WITHDRAWN_H
#define SW_API_CLI_COMMANDS_WITHDRAWN_H

#include <seedwell/client.h>

/* For a survey's `on_withdrawn`. `count` is a uint64_t that starts at 0. It names the first few. */
sw_status withdrawn_warn(void *count, const char *json, sw_error *error);

/* Says how many there were, if any, and what to do. */
void withdrawn_conclude(uint64_t count);

/* Both, for the plan of this name, by the daemon's receipts. */
sw_status withdrawn_report(sw_client *client, const char *name, sw_error *error);

#endif
