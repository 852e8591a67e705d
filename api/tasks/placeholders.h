/* Filling in {seed} and its kin, in text whose other braces belong to a program. */
#ifndef SW_API_TASKS_PLACEHOLDERS_H
#define SW_API_TASKS_PLACEHOLDERS_H

#include "generator/base/buffer.h"

#include <seedwell/task.h>

typedef enum text_kind {
    TEXT_PLAIN,
    TEXT_SCRIPT, /* an item's name must not become code in it */
    TEXT_PATH    /* an item's name must not lead it out of its folder */
} text_kind;

typedef struct filling {
    const sw_item_seeds *item;
    uint32_t usable; /* a bit for each seed that may be filled in */

    uint32_t seeds; /* gets a bit for each that was */
    bool has_filled;
    size_t line; /* of the text that was refused, from 1 */
} filling;

/* Adds the text to `out`, filled in and followed by a zero that `size` does not count. A zero must
 * follow `text` too. SW_INVALID if it holds a mistyped placeholder. A backslash before a
 * placeholder, mistyped or not, makes it plain text. */
sw_status placeholders_fill(filling *f, span text, text_kind kind, buffer *out, sw_error *error);

/* The same for a string. `*out` is to free(). */
sw_status placeholders_fill_text(filling *f, const char *text, text_kind kind, char **out,
                                 sw_error *error);

#endif
