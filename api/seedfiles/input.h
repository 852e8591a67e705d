/* A user's file of seeds or names: its bytes, its text, and the columns that were asked for. */
#ifndef SW_API_SEEDFILES_INPUT_H
#define SW_API_SEEDFILES_INPUT_H

#include "generator/base/buffer.h"

#include <seedwell/status.h>

enum {
    INPUT_MAX_BYTES = 256 << 20,
    INPUT_MAX_COLUMNS = 64,
    INPUT_MAX_TITLE_ROWS = 200 /* above a table's heading */
};

/* Turns what file_read gave into text with a zero after it, and no byte-order marks, code fence or
 * trailing space. Lines keep their numbers. */
sw_status input_decode(buffer *bytes, sw_error *error);

/* The size of the first line, with its LF, CRLF or CR. */
size_t input_line_size(span text);

/* Passes over space, and over the lines that start with '#' or "//". */
const char *input_skip_comments(const char *text);

/* Whether the path ends in one of `extensions`, a list such as ".yaml .yml". */
bool input_has_extension(const char *path, const char *extensions);

/* Writes the sentence "PATH: read COUNT NOUNs from SOURCE". */
void input_tell(char out[SW_MESSAGE_BYTES], const char *path, size_t count, const char *noun,
                const char *source);

/* Passes a status on, and puts the file's name before the message of a failure. */
sw_status input_blame(const char *path, sw_status status, sw_error *error);

/* The value of --column. */
typedef struct column_choice {
    size_t count; /* 0 if there was none */
    const char *names[INPUT_MAX_COLUMNS];
    size_t places[INPUT_MAX_COLUMNS]; /* from 0, if `by_place` */
    bool by_place;                    /* all are numbers */
    char text[SW_MESSAGE_BYTES];
} column_choice;

sw_status column_choice_parse(const char *text, column_choice *out, sw_error *error);

static inline bool column_choice_is_all(const column_choice *choice)
{
    return choice->count == 1 && !strcmp(choice->names[0], "all");
}

/* A list of words for a message: 'a', 'b', 'c'. It ends in "..." when no more fit. */
typedef struct quoted_list {
    char text[400];
    size_t count;
} quoted_list;

void quoted_list_add(quoted_list *list, const char *word);

quoted_list column_choice_list(const column_choice *choice);

static inline const char *plural(size_t count)
{
    return count == 1 ? "" : "s";
}

#endif
