/* The text of `log`. To a record's own fields it adds an item's name, and where and when it ran. */
#ifndef SW_API_CLI_COMMANDS_LOG_TEXT_H
#define SW_API_CLI_COMMANDS_LOG_TEXT_H

#include "api/cli/framework/cli.h"
#include "generator/base/hash_table.h"

#include <seedwell/bundle.h>

/* Set the first two, and leave the rest zero. */
typedef struct log_text {
    cli *cli;
    const char *bundle_path; /* NULL for the daemon's records */
    sw_bundle *bundle;
    table plans; /* those that the log has come across */
} log_text;

sw_status log_text_record(log_text *l, const char *json, sw_error *error);
void log_text_release(log_text *l);

#endif
