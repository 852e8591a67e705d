/* The names of a file, as its reader gathers them. */
#ifndef SW_API_SEEDFILES_NAME_LIST_H
#define SW_API_SEEDFILES_NAME_LIST_H

#include "api/seedfiles/document.h"
#include "api/seedfiles/input.h"

typedef struct name_list {
    buffer texts; /* each name and a zero, and then the parts of the next so far */
    size_t count, start;
    table lines;                       /* of each name */
    char source[SW_MESSAGE_BYTES / 2]; /* such as "column 'T'" */
} name_list;

/* Adds a value to the name that is being made. `column` is for messages. */
sw_status name_list_add_part(name_list *list, const char *part, const char *column, uint32_t line,
                             sw_error *error);
sw_status name_list_end_name(name_list *list, uint32_t line, sw_error *error);

sw_status names_from_lines(span text, name_list *out, sw_error *error);
sw_status names_from_table(const char *path, span text, const column_choice *choice, name_list *out,
                           sw_error *error);
sw_status names_from_document(document *d, const column_choice *choice, name_list *out,
                              sw_error *error);

#endif
