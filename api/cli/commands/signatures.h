/* --public-key, for the commands that read bundles without verifying them in full. */
#ifndef SW_API_CLI_COMMANDS_SIGNATURES_H
#define SW_API_CLI_COMMANDS_SIGNATURES_H

#include "api/cli/framework/cli.h"

#include <seedwell/bundle.h>

// clang-format off
#define SIGNATURES_OPTION \
    {"public-key", "FILE", "refuse a bundle that none of these keys signed", CLI_REPEATS}
// clang-format on

/* Checks each of the command's arguments, and warns of those whose signature it could not check. */
sw_status signatures_check(cli *c, sw_error *error);

/* Checks one bundle in the same way, and opens it. */
sw_status signatures_open_bundle(cli *c, const char *path, sw_bundle **out, sw_error *error);

#endif
