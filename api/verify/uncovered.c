#include "api/verify/uncovered.h"

#include "api/auditor/draw_info.h"

#include <string.h>

bool uncovered_add(uncovered_tally *tally, const record *receipt)
{
    size_t skipped = strlen(DRAW_INFO_UNCOVERED);
    if (strncmp(receipt->address, DRAW_INFO_UNCOVERED, skipped) != 0)
        return false;
    span what = {(const uint8_t *)receipt->address + skipped,
                 strlen(receipt->address) - skipped + 1};
    uncovered_draws *draws = table_get(&tally->kinds, what, sizeof *draws + what.size);
    if (!draws) {
        tally->failed = true;
        return true;
    }
    if (!draws->count) {
        memcpy(draws->what, what.data, what.size);
        draws->first_record = receipt->record;
    }
    json_t *detail = receipt->detail ? json_loads(receipt->detail, 0, NULL) : NULL;
    json_int_t count = json_integer_value(json_object_get(detail, "draws"));
    json_decref(detail);
    if (__builtin_add_overflow(draws->count, count > 0 ? count : 1, &draws->count))
        draws->count = UINT64_MAX;
    return true;
}
