#include "generator/model/stages.h"

bool stages_is_newer(const record *success, const record *receipt)
{
    return !receipt->exit_status && span_equal(success->command, receipt->command) &&
           receipt_times(receipt).ended_us > receipt_times(success).ended_us;
}

/* Whether a run began too soon to have read the output of `earlier`, and is another job. */
static bool began_early(run_times later, run_times earlier)
{
    return later.started_us && later.started_us != earlier.started_us &&
           later.started_us < earlier.ended_us;
}

stage_set stages_too_early(const stage_run *latest, size_t from, size_t width)
{
    stage_set early = 0;
    for (size_t later = from + 1; later < width; later++)
        for (size_t earlier = from; latest[later].succeeded && earlier < later; earlier++)
            if (early || !latest[earlier].succeeded ||
                began_early(latest[later].times, latest[earlier].times))
                early |= UINT32_C(1) << later;
    return early;
}
