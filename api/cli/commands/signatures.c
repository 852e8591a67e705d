#include "api/cli/commands/signatures.h"

#include "api/cli/framework/progress.h"

#include <stdlib.h>

/* `paths` ends in NULL. */
static sw_status check_each(cli *c, const char *const *paths, sw_error *error)
{
    cli_values files = cli_texts(c, "public-key");
    size_t count = files.count;
    if (count && !*paths)
        return cli_misuse(c, error, "--public-key goes with a bundle");
    char **keys = calloc(count + 1, sizeof *keys);
    if (!keys)
        return sw_fail_no_memory(error);
    sw_status status = SW_OK;
    for (size_t i = 0; !status && i < count; i++)
        status = cli_read_text(files.each[i], &keys[i], error);
    for (const char *const *path = paths; !status && *path; path++) {
        const char *unchecked;
        status =
            sw_bundle_check_signature(*path, (const char *const *)keys, count, &unchecked, error);
        if (!status && unchecked)
            cli_warn("%s: %s", *path, unchecked);
    }
    for (size_t i = 0; i < count; i++)
        free(keys[i]);
    free(keys);
    return status;
}

sw_status signatures_check(cli *c, sw_error *error)
{
    return check_each(c, (const char *const *)cli_arguments(c), error);
}

sw_status signatures_open_bundle(cli *c, const char *path, sw_bundle **out, sw_error *error)
{
    RETURN_IF_ERROR(check_each(c, (const char *const[]){path, NULL}, error));
    terminal_meter line;
    sw_meter meter = meter_start(&line, "reading");
    sw_status status = sw_bundle_open(path, &meter, out, error);
    meter_stop(&line);
    return status;
}
