/* Drawing from a cursor in its three modes. */
#include "api/cursor/cursor.h"

#include "api/cursor/opening.h"
#include "generator/base/fail.h"
#include "generator/base/forks.h"

#include <inttypes.h>
#include <stdlib.h>

enum {
    SITE_BITS = 24,
    DRAW_BITS = 64 - MODE_BITS - SITE_BITS
};

static sw_cursor_mode mode_of(uint64_t use)
{
    return use & ((1 << MODE_BITS) - 1);
}

static uint64_t children_of(uint64_t use)
{
    return use == USE_IMPLICIT_SPLIT ? IMPLICIT_CHILDREN : use >> MODE_BITS;
}

static uint64_t parts_of(uint64_t use)
{
    return use == USE_IMPLICIT_SPLIT ? IMPLICIT_PARTS : use >> MODE_BITS;
}

static uint64_t sites_of(uint64_t use)
{
    return use >> MODE_BITS & ((1 << SITE_BITS) - 1);
}

static uint64_t site_draws_of(uint64_t use)
{
    return use >> (MODE_BITS + SITE_BITS);
}

static uint64_t draws_in(uint64_t increment)
{
    return increment / SW_DRAW_COST + (increment % SW_DRAW_COST != 0);
}

static uint64_t draws_left(const cursor_state *s)
{
    return (s->end - s->offset) / SW_DRAW_COST;
}

static uint64_t draws_below_limit(const sw_cursor *cursor)
{
    return (cursor->limit - cursor->cursor_state.offset) / SW_DRAW_COST;
}

bool cursor_use_fits(uint64_t use, const cursor_state *s)
{
    switch (mode_of(use)) {
    case SW_CURSOR_ADDRESSED:
        return sites_of(use) && site_draws_of(use);
    case SW_CURSOR_SPLIT:
        return parts_of(use) <= draws_left(s);
    default:
        return use == mode_of(use);
    }
}

sw_status cursor_new(const cursor_state *s, uint64_t use, sw_client *client, sw_cursor **out,
                     sw_error *error)
{
    sw_cursor *cursor = malloc(sizeof *cursor);
    if (!cursor)
        return sw_fail_no_memory(error);
    *cursor = (sw_cursor){.fast_end = s->offset,
                          .generation = forks_generation,
                          .first = s->offset,
                          .limit = s->end,
                          .cursor_state = *s};
    bool refills = client && *s->key;
    if (!shared_word_open(&cursor->use) ||
        (refills && !(cursor->refill = calloc(1, sizeof(refill))))) {
        sw_cursor_free(cursor);
        return sw_fail_no_memory(error);
    }
    if (refills)
        cursor->refill->client = client;
    shared_word_choose(&cursor->use, use);
    *out = cursor;
    return SW_OK;
}

void sw_cursor_free(sw_cursor *cursor)
{
    if (!cursor)
        return;
    if (cursor->refill && cursor->generation == forks_generation)
        refill_join(cursor->refill);
    shared_word_close(&cursor->use);
    free(cursor->refill);
    free(cursor);
}

static const char *const mode_names[] = {"unused", "sequential", "addressed", "split"};

static sw_status wrong_mode(uint64_t use, sw_cursor_mode wanted, sw_error *error)
{
    sw_cursor_mode mode = mode_of(use);
    if (mode == SW_CURSOR_UNUSED)
        return sw_fail(error, SW_INVALID,
                       "the cursor has not been addressed yet: call address() before at()");
    if (mode == wanted)
        return sw_fail(error, SW_REUSE, "the cursor is already %s in another way",
                       mode_names[mode]);
    return sw_fail(error, SW_REUSE,
                   "the cursor is %s, so it cannot also be %s: split it before its first use and "
                   "give each purpose a child, or take a branch",
                   mode_names[mode], mode_names[wanted]);
}

sw_status cursor_choose(sw_cursor *cursor, uint64_t use, sw_error *error)
{
    uint64_t standing = shared_word_choose(&cursor->use, use);
    return standing == use ? SW_OK : wrong_mode(standing, mode_of(use), error);
}

/* An unused cursor and its copies cannot see each other's choice, so they must not differ in it. */
static sw_status choose_layout(sw_cursor *cursor, uint64_t use, sw_error *error)
{
    if (cursor_use(cursor) != SW_CURSOR_UNUSED)
        return cursor_choose(cursor, use, error);
    if (cursor->is_copy)
        return sw_fail(error, SW_REUSE,
                       "the cursor was unpickled before it was %s, so the original may be used in "
                       "another way: do this before pickling, or call resume()",
                       mode_names[mode_of(use)]);
    if (cursor_has_limit(cursor) && mode_of(use) == SW_CURSOR_SPLIT)
        return sw_fail(error, SW_REUSE,
                       "the cursor was pickled before it was split, so its copies divide it in "
                       "another way: call split() before pickling, or use child(i) without it");
    return cursor_choose(cursor, use, error);
}

static sw_status past_limit(sw_error *error)
{
    return sw_fail(error, SW_EXHAUSTED,
                   "the cursor was pickled before its first use, so the upper half of its offsets "
                   "is kept for its copies' children");
}

/* ---- Sequential ---- */

static sw_status make_room(sw_cursor *cursor, uint64_t draws, sw_error *error)
{
    cursor_state *s = &cursor->cursor_state;
    if (draws <= draws_left(s))
        return SW_OK;
    bool fits_a_grant = *s->key && draws <= draws_in(s->increment);
    if (fits_a_grant && cursor->refill) {
        RETURN_IF_ERROR(refill_finish(cursor->refill, s, error));
        cursor->first = cursor->fast_end = s->offset;
        cursor->limit = s->end;
        if (draws <= draws_left(s))
            return SW_OK;
    }
    return sw_fail(error, SW_EXHAUSTED, "the cursor has only %" PRIu64 " offsets left: %s",
                   s->end - s->offset,
                   fits_a_grant ? "resume it with a client, so that it can refill"
                                : "open it on a larger grant");
}

bool cursor_claim_new_child(sw_cursor *cursor)
{
    uint64_t unused = SW_CURSOR_UNUSED;
    if (!cursor->is_new_child ||
        !atomic_compare_exchange_strong(cursor->use.word, &unused, SW_CURSOR_SEQUENTIAL))
        return false;
    cursor->is_new_child = false;
    cursor->generation = forks_generation;
    return true;
}

/* The first draw, the one that passes the middle of a grant, and all that fail. */
__attribute__((noinline)) static sw_status next_slowly(sw_cursor *cursor, uint64_t increment,
                                                       sw_draw *draw, sw_error *error)
{
    if (cursor->is_copy)
        return sw_fail(error, SW_REUSE,
                       "this cursor was copied or pickled, and another copy may hand out the same "
                       "draws: call resume() if this one takes that one's place. A pool's task "
                       "needs a new child(i) that is pickled only once, or else the parent, to "
                       "call child(i) on inside the task");
    if (cursor_has_limit(cursor) && draws_in(increment) > draws_below_limit(cursor))
        return past_limit(error);
    if (cursor->generation != forks_generation && !cursor->is_new_child)
        return sw_fail(error, SW_REUSE,
                       "the cursor crossed a fork, so its next draws are the parent's: split it "
                       "and take a child, or take a branch");
    if (!increment)
        return sw_fail(error, SW_INVALID, "a draw must take at least one offset");
    if (mode_of(cursor_use(cursor)) <= SW_CURSOR_SEQUENTIAL)
        RETURN_IF_ERROR(make_room(cursor, draws_in(increment), error));
    cursor_claim_new_child(cursor);
    RETURN_IF_ERROR(cursor_choose(cursor, SW_CURSOR_SEQUENTIAL, error));
    if (cursor->is_new_child)
        return sw_fail(error, SW_REUSE,
                       "this child crossed a fork, and another process has drawn from it: give "
                       "each process a child of its own");

    cursor_state *s = &cursor->cursor_state;
    draw->seed = s->seed;
    draw->offset = s->offset;
    s->offset += draws_in(increment) * SW_DRAW_COST;
    uint64_t reserve = cursor->refill ? s->increment / 2 : 0;
    bool is_low = s->end - s->offset <= reserve;
    if (is_low && cursor->refill)
        refill_start(cursor->refill, s);
    cursor->fast_end = is_low ? cursor->limit : cursor->limit - reserve - (reserve != 0);
    return SW_OK;
}

sw_status sw_cursor_next(sw_cursor *cursor, uint64_t increment, sw_draw *draw, sw_error *error)
{
    /* An increment of 0, or one that rounds up past 2^64, wraps here and takes the slow way. */
    uint64_t size = (increment + SW_DRAW_COST - 1) / SW_DRAW_COST * SW_DRAW_COST;
    cursor_state *s = &cursor->cursor_state;
    if (size - 1 >= cursor->fast_end - s->offset || cursor->generation != forks_generation)
        return next_slowly(cursor, increment, draw, error);
    draw->seed = s->seed;
    draw->offset = s->offset;
    s->offset += size;
    return SW_OK;
}

/* ---- Addressed ---- */

sw_status sw_cursor_address(sw_cursor *cursor, uint32_t sites, uint64_t increment, sw_error *error)
{
    uint64_t draws = draws_in(increment);
    if (!sites || sites >> SITE_BITS || !draws || draws >> DRAW_BITS)
        return sw_fail(error, SW_INVALID,
                       "a step has from 1 to 2^24 - 1 sites, each of 1 to 2^40 - 4 offsets");
    return choose_layout(cursor, (draws << SITE_BITS | sites) << MODE_BITS | SW_CURSOR_ADDRESSED,
                         error);
}

__attribute__((cold)) static sw_status bad_address(const sw_cursor *cursor, uint64_t step,
                                                   uint32_t site, sw_error *error)
{
    uint64_t use = cursor_use(cursor);
    if (mode_of(use) != SW_CURSOR_ADDRESSED)
        return wrong_mode(use, SW_CURSOR_ADDRESSED, error);
    if (site >= sites_of(use))
        return sw_fail(error, SW_INVALID, "a step has %" PRIu64 " sites, and no site %" PRIu32,
                       sites_of(use), site);
    if (cursor_has_limit(cursor))
        return past_limit(error);
    return sw_fail(error, SW_EXHAUSTED,
                   "step %" PRIu64 " is past the end of the cursor, which holds %" PRIu64
                   " whole steps: open it on a larger grant",
                   step, draws_left(&cursor->cursor_state) / site_draws_of(use) / sites_of(use));
}

sw_status sw_cursor_at(const sw_cursor *cursor, uint64_t step, uint32_t site, sw_draw *draw,
                       sw_error *error)
{
    const cursor_state *s = &cursor->cursor_state;
    uint64_t use = cursor_use(cursor), end;
    if (mode_of(use) != SW_CURSOR_ADDRESSED || site >= sites_of(use) ||
        __builtin_mul_overflow(step, sites_of(use), &end) ||
        __builtin_add_overflow(end, site + 1, &end) ||
        __builtin_mul_overflow(end, site_draws_of(use), &end) || end > draws_below_limit(cursor))
        return bad_address(cursor, step, site, error);
    draw->seed = s->seed;
    draw->offset = s->offset + (end - site_draws_of(use)) * SW_DRAW_COST;
    return SW_OK;
}

/* ---- Split ---- */

sw_status sw_cursor_split(sw_cursor *cursor, uint64_t children, sw_error *error)
{
    if (!children)
        return sw_fail(error, SW_INVALID, "a split needs at least one child");
    if (children > draws_left(&cursor->cursor_state))
        return sw_fail(error, SW_EXHAUSTED,
                       "the cursor holds %" PRIu64 " draws, too few for %" PRIu64 " children",
                       draws_left(&cursor->cursor_state), children);
    return choose_layout(cursor, USE_SPLIT(children), error);
}

bool cursor_may_split_implicitly(const sw_cursor *cursor)
{
    const cursor_state *s = &cursor->cursor_state;
    return cursor_use(cursor) == SW_CURSOR_UNUSED && s->end - s->offset >= UINT64_C(1) << 36 &&
           !*s->key;
}

sw_status sw_cursor_child(const sw_cursor *cursor, uint64_t index, sw_cursor **out, sw_error *error)
{
    uint64_t use = cursor_may_split_implicitly(cursor) ? USE_IMPLICIT_SPLIT : cursor_use(cursor);
    if (use == USE_IMPLICIT_SPLIT && index < IMPLICIT_CHILDREN)
        use = shared_word_choose(&cursor->use, use);
    if (use == SW_CURSOR_UNUSED)
        return sw_fail(error, SW_INVALID, "say how many children this cursor has: split it first");
    if (mode_of(use) != SW_CURSOR_SPLIT)
        return wrong_mode(use, SW_CURSOR_SPLIT, error);
    if (index >= children_of(use))
        return sw_fail(
            error, SW_INVALID, "the cursor has %" PRIu64 " children, and no child %" PRIu64 "%s",
            children_of(use), index,
            use == USE_IMPLICIT_SPLIT ? ": for more, split it before its first use" : "");
    cursor_state part = cursor->cursor_state;
    part.increment = draws_left(&part) / parts_of(use) * SW_DRAW_COST;
    part.offset += (parts_of(use) - children_of(use) + index) * part.increment;
    part.end = part.offset + part.increment;
    *part.key = 0;
    RETURN_IF_ERROR(cursor_new(&part, SW_CURSOR_UNUSED, NULL, out, error));
    (*out)->is_new_child = true;
    return SW_OK;
}

sw_cursor_info sw_cursor_describe(const sw_cursor *cursor)
{
    const cursor_state *s = &cursor->cursor_state;
    uint64_t use = cursor_use(cursor);
    bool addressed = mode_of(use) == SW_CURSOR_ADDRESSED;
    return (sw_cursor_info){.mode = mode_of(use),
                            .seed = s->seed,
                            .offset = s->offset,
                            .end = s->end,
                            .generator = *s->generator ? s->generator : NULL,
                            .record = *s->plan ? 0 : s->record,
                            .plan = *s->plan ? s->plan : NULL,
                            .item = *s->plan ? s->record : 0,
                            .sites = addressed ? sites_of(use) : 0,
                            .site_increment = addressed ? site_draws_of(use) * SW_DRAW_COST : 0,
                            .children = addressed ? 0 : children_of(use),
                            .refills = *s->key};
}

uint64_t cursor_first_offset(const sw_cursor *cursor)
{
    return cursor->first;
}

sw_cursor_notice sw_cursor_get_notice(const sw_cursor *cursor)
{
    return cursor->cursor_state.notice;
}
