/* Opening an sw_rng on numbers that the ledger gave. */
#include "kernels/rng/rng.h"

#include "generator/base/fail.h"

#include <seedwell/cursor.h>

#include <inttypes.h>

_Static_assert(sizeof(sw_item) <= 256 * 8, "seedwell_rng.f90 holds an item in this much");

sw_status sw_rng_open_next(sw_rng *rng, sw_cursor *cursor, sw_error *error)
{
    sw_draw draw;
    sw_status status = sw_cursor_next(cursor, SW_DRAW_COST, &draw, error);
    return status ? rng_close(rng, status) : sw_rng_open(rng, draw.seed, draw.offset, error);
}

sw_status sw_rng_open_at(sw_rng *rng, const sw_cursor *cursor, uint64_t step, uint32_t site,
                         sw_error *error)
{
    sw_draw draw;
    sw_status status = sw_cursor_at(cursor, step, site, &draw, error);
    return status ? rng_close(rng, status) : sw_rng_open(rng, draw.seed, draw.offset, error);
}

/* Streams count down from the seed's last draw. A cursor on the same item counts up, and the last
 * child of its implicit split begins 2^45 draws from the end, so a program may use both. */
sw_status sw_rng_open_item(sw_rng *rng, const sw_item *item, uint64_t stream, sw_error *error)
{
    if (!*item->plan)
        return rng_close(rng, sw_fail(error, SW_INVALID,
                                      "the item is empty: take it from a plan, a claim or "
                                      "sw_item_inherit"));
    if (stream >= SW_RNG_ITEM_STREAMS)
        return rng_close(rng, sw_fail(error, SW_EXHAUSTED,
                                      "an item has streams 0 to 2^44 - 1, and no stream %" PRIu64,
                                      stream));
    return sw_rng_open(rng, item->seed, 0 - (stream + 2) * SW_DRAW_COST, error);
}

sw_status sw_rng_open_inherited(sw_rng *rng, uint64_t stream, sw_error *error)
{
    sw_item item;
    sw_status status = sw_item_inherit(&item, error);
    return status ? rng_close(rng, status) : sw_rng_open_item(rng, &item, stream, error);
}
