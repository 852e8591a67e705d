/* The names of a plan's items, read from the lists and tables that people keep. */
#ifndef SEEDWELL_NAMES_H
#define SEEDWELL_NAMES_H

#include <seedwell/status.h>

#include <stddef.h>

enum {
    SW_NAMES_MAX_COUNT = 1 << 20,
    SW_NAMES_MAX_BYTES = 200 /* of one name */
};

typedef struct sw_names {
    const char *const *names; /* in the file's order: distinct, UTF-8, with no control characters */
    size_t count;             /* at least 1 */
    const char *source;       /* a sentence to show the user, which says what was read */
} sw_names;

/* Reads one name a line, a table, or a JSON or YAML list; "-" is standard input. `columns` is:
 *
 *     "T,N"    headings or keys, whose values are joined with '_'
 *     "2,3"    the same by number, in a table that has no heading
 *     "lines"  each line as it stands
 *     NULL     a plain list, or the column or key "name"
 *
 * Whatever could be read in two ways is refused, with its line and the value that settles it. */
SW_API sw_status sw_names_read(const char *path, const char *columns, sw_names **out,
                               sw_error *error);
SW_API void sw_names_free(sw_names *names);

#endif
