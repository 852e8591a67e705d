/* What the Python package needs of a cursor beyond <seedwell/cursor.h>. Python copies objects
 * without the program's say, by pickling them, so a cursor has to know of its copies. */
#ifndef SW_API_CURSOR_PYTHON_H
#define SW_API_CURSOR_PYTHON_H

#include <seedwell/cursor.h>

/* ---- Copies ---- */

/* Call this when a copy is made. If the copy could take children of the implicit split, the cursor
 * keeps its own draws below them from now on. Returns that limit, or 0 if there is none. */
uint64_t cursor_limit_for_copy(sw_cursor *cursor);

/* Makes a newly loaded cursor a copy, with the limit of its original. A copy gives no sequential
 * draw, and can be addressed or split only in the way that its original was. */
void cursor_mark_copy(sw_cursor *cursor, uint64_t limit);

/* If it is a child that has not been used, this makes it a copy, so that the pickle which is being
 * made can take its place. Save it first. */
bool cursor_hand_over(sw_cursor *cursor);

/* Whether cursor_claim_children has succeeded. A copy is told so with cursor_mark_children_given.
 */
bool cursor_gave_children(const sw_cursor *cursor);
void cursor_mark_children_given(sw_cursor *cursor);

bool cursor_is_new_child(const sw_cursor *cursor);
bool cursor_is_copy(const sw_cursor *cursor);

/* Whether it was opened before a fork of which this process is the child. */
bool cursor_is_inherited(const sw_cursor *cursor);

/* Lets a copy or an inherited cursor take the place of its original. Its limit stays. If it has
 * no client for its refills, it borrows `client`, which may be NULL. */
sw_status cursor_take_over(sw_cursor *cursor, sw_client *client, sw_error *error);

/* ---- Loading and splitting ---- */

/* sw_cursor_resume, except that a version 1 blob of 131,073 parts is the implicit split. */
sw_status cursor_python_load(const void *bytes, size_t size, const char *name, sw_client *client,
                             sw_cursor **out, sw_error *error);

/* Moves the cursor on to where `saved` stands, which must be the same cursor at the same place or a
 * later one. */
sw_status cursor_catch_up(sw_cursor *cursor, const sw_cursor *saved, sw_error *error);

/* sw_cursor_split, except that 131,073 children get 131,074 parts. */
sw_status cursor_python_split(sw_cursor *cursor, uint64_t children, sw_error *error);

/* Splits the cursor for a caller that takes every child. A second call gives SW_REUSE. */
sw_status cursor_claim_children(sw_cursor *cursor, uint64_t children, sw_error *error);

#endif
