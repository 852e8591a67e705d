#include "api/cli/commands/receipt_options.h"

#include "api/cli/commands/receipts_folder.h"

#include <seedwell/task.h>

#include <inttypes.h>
#include <stdlib.h>

/* Whether `seedwell exec` gave us this seed. */
static bool find_item(uint64_t seed, sw_item *out)
{
    sw_item_seeds given;
    if (sw_item_inherit_seeds(&given, NULL))
        return false;
    for (size_t i = 0; i < given.count; i++)
        if (given.each[i].seed == seed) {
            *out = given.each[i];
            return true;
        }
    return false;
}

sw_status receipt_options_begin(cli *c, uint64_t seed, sw_auditor **out, sw_error *error)
{
    uint64_t one_in = 0;
    sw_status status = cli_u64(c, "audit", UINT32_MAX, &one_in, error);
    sw_item item;
    bool is_item = cli_has(c, "seed") && find_item(seed, &item);
    if (status || (cli_has(c, "audit") && !one_in))
        return status;
    if (!is_item && !cli_has(c, "generator"))
        return cli_has(c, "audit") || cli_has(c, "receipts") || cli_has(c, "quote-source")
                   ? cli_misuse(c, error,
                                "receipts need --generator, or the {seed} of 'seedwell exec'")
                   : SW_OK;
    char *folder = receipts_folder(c, NULL);
    status =
        folder ? sw_auditor_new(&(sw_auditor_options){folder, (uint32_t)one_in, false}, out, error)
               : sw_fail_no_memory(error);
    free(folder);
    if (!status && cli_has(c, "quote-source"))
        sw_auditor_quote_source(*out);
    return !status && is_item ? sw_auditor_hold_item(*out, &item, error) : status;
}

sw_status receipt_options_hold_item_engine(sw_auditor *auditor, uint64_t seed, uint64_t draws,
                                           uint64_t count, sw_error *error)
{
    sw_item item;
    if (!auditor || !find_item(seed, &item))
        return SW_OK;
    return sw_auditor_hold_item_engine(auditor, &item, draws, count, error);
}

void receipt_options_end(cli *c, sw_auditor *auditor)
{
    if (!auditor)
        return;
    sw_error error;
    uint64_t flagged = 0;
    bool sends = cli_has(c, "generator") && !cli_has(c, "receipts");
    if (sw_auditor_flush(auditor, sends ? cli_online(c) : NULL, &flagged, &error))
        cli_warn("%s", error.message);
    if (flagged)
        cli_warn("receipts that the daemon flagged: %" PRIu64 "; 'seedwell verify' says why",
                 flagged);
    sw_auditor_free(auditor);
}
