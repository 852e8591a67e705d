#include "api/cursor/python.h"

#include "api/cursor/cursor.h"
#include "generator/base/fail.h"
#include "generator/base/forks.h"

#include <string.h>

uint64_t cursor_limit_for_copy(sw_cursor *cursor)
{
    const cursor_state *s = &cursor->cursor_state;
    if (cursor_may_split_implicitly(cursor)) {
        /* The middle one of an odd number of draws is the cursor's, unless it is a child's. */
        uint64_t draws = (s->end - s->offset) / SW_DRAW_COST, half = (draws + 1) / 2;
        uint64_t first_child = draws / IMPLICIT_PARTS * (IMPLICIT_PARTS - IMPLICIT_CHILDREN);
        cursor->limit = s->offset + (half < first_child ? half : first_child) * SW_DRAW_COST;
    }
    return cursor_has_limit(cursor) ? cursor->limit : 0;
}

void cursor_mark_copy(sw_cursor *cursor, uint64_t limit)
{
    const cursor_state *s = &cursor->cursor_state;
    cursor->is_copy = true;
    cursor->fast_end = s->offset;
    limit += -limit % SW_DRAW_COST; /* a stored one may lie within the middle draw */
    if (limit && limit < s->end && !*s->key)
        cursor->limit = limit > s->offset ? limit : s->offset;
}

bool cursor_hand_over(sw_cursor *cursor)
{
    if (!cursor_claim_new_child(cursor))
        return false;
    cursor_mark_copy(cursor, 0);
    return true;
}

bool cursor_gave_children(const sw_cursor *cursor)
{
    return cursor->gave_children;
}

void cursor_mark_children_given(sw_cursor *cursor)
{
    cursor->gave_children = true;
}

bool cursor_is_new_child(const sw_cursor *cursor)
{
    return cursor->is_new_child && cursor_use(cursor) == SW_CURSOR_UNUSED;
}

bool cursor_is_copy(const sw_cursor *cursor)
{
    return cursor->is_copy;
}

bool cursor_is_inherited(const sw_cursor *cursor)
{
    return cursor->generation != forks_generation;
}

sw_status cursor_take_over(sw_cursor *cursor, sw_client *client, sw_error *error)
{
    if (cursor_is_inherited(cursor) || (client && !cursor->refill)) {
        /* The new cursor shares neither its use nor a refill's thread with another process. */
        sw_cursor *other, old = *cursor;
        RETURN_IF_ERROR(cursor_new(&old.cursor_state, cursor_use(&old),
                                   old.refill ? old.refill->client : client, &other, error));
        *cursor = *other;
        cursor->first = old.first;
        cursor->limit = old.limit;
        cursor->gave_children = old.gave_children;
        *other = old;
        sw_cursor_free(other);
    }
    cursor->is_copy = false;
    cursor->is_new_child = cursor_is_new_child(cursor);
    return SW_OK;
}

static bool is_same_cursor(const cursor_state *a, const cursor_state *b)
{
    if (strcmp(a->generator, b->generator) != 0 || strcmp(a->plan, b->plan) != 0 ||
        strcmp(a->key, b->key) != 0 || a->increment != b->increment)
        return false;
    return a->refills != b->refills
               ? *a->key != 0
               : a->seed == b->seed && a->end == b->end && a->record == b->record;
}

sw_status cursor_catch_up(sw_cursor *cursor, const sw_cursor *saved, sw_error *error)
{
    cursor_state *s = &cursor->cursor_state, later = saved->cursor_state;
    if (!is_same_cursor(s, &later))
        return sw_fail(
            error, SW_INVALID,
            "the blob is that of another cursor, such as another rank's or another key's");
    if (later.refills < s->refills || (later.refills == s->refills && later.offset < s->offset))
        return sw_fail(error, SW_REUSE,
                       "the cursor has drawn past the blob's place, so going back would repeat "
                       "those draws: use Cursor.load to do that on purpose");
    if (later.refills != s->refills && cursor_is_inherited(cursor))
        return sw_fail(error, SW_REUSE, "the cursor crossed a fork: call resume() first");
    if (cursor_use(saved) == SW_CURSOR_SEQUENTIAL)
        cursor_claim_new_child(cursor);
    if (cursor_use(saved) != SW_CURSOR_UNUSED)
        RETURN_IF_ERROR(cursor_choose(cursor, cursor_use(saved), error));
    if (later.refills != s->refills && cursor->refill)
        refill_join(cursor->refill);
    if (later.refills != s->refills)
        cursor->first = later.offset;
    if (later.refills != s->refills || saved->limit < cursor->limit)
        cursor->limit = saved->limit;
    if (cursor->limit < later.offset)
        cursor->limit = later.offset;
    later.notice = s->notice;
    *s = later;
    cursor->fast_end = s->offset;
    return SW_OK;
}

/* Python programs have always had one part more at this count, and their numbers depend on it. A
 * cursor that a C program split is left as it is. */
sw_status cursor_python_split(sw_cursor *cursor, uint64_t children, sw_error *error)
{
    bool adds_a_part = children == IMPLICIT_PARTS && cursor_use(cursor) != USE_SPLIT(children);
    return sw_cursor_split(cursor, children + adds_a_part, error);
}

sw_status cursor_claim_children(sw_cursor *cursor, uint64_t children, sw_error *error)
{
    if (cursor->gave_children)
        return sw_fail(error, SW_REUSE,
                       "the cursor has given its children already, and would give the same ones: "
                       "pass each user a child of its own, or ask for one again with child(i)");
    sw_status status = cursor_python_split(cursor, children, error);
    cursor->gave_children = status == SW_OK;
    return status;
}
