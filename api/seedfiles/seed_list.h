/* The seeds of a file, as its reader gathers them. */
#ifndef SW_API_SEEDFILES_SEED_LIST_H
#define SW_API_SEEDFILES_SEED_LIST_H

#include "api/seedfiles/document.h"
#include "api/seedfiles/input.h"

typedef struct seed_list {
    buffer values, lines;
    size_t blanks;
    bool is_exact;                 /* some are in a form that no spreadsheet has touched */
    char source[SW_MESSAGE_BYTES]; /* such as "the column 'seed'" */
} seed_list;

static inline size_t seed_list_count(const seed_list *list)
{
    return list->values.size / sizeof(uint64_t);
}

static inline void seed_list_add(seed_list *list, uint64_t value, uint32_t line)
{
    buffer_add(&list->values, &value, sizeof value);
    buffer_add(&list->lines, &line, sizeof line);
}

/* Adds a seed, or counts a mark for a missing one. `alone` is as for seed_text_parse. */
sw_status seed_list_add_text(seed_list *list, const char *text, bool alone, uint32_t line,
                             sw_error *error);

/* Whether there are several, and they are 0, 1, 2... or 1, 2, 3... */
bool seed_list_counts_rows(const seed_list *list);

void seed_list_describe(seed_list *list, const char *format, ...)
    __attribute__((format(printf, 2, 3)));
void seed_list_free(seed_list *list);

/* ---- The readers ---- */

/* `is_headed` tells, even after a failure, whether the text is a table with a heading for seeds. */
sw_status seeds_from_table(span text, const column_choice *choice, seed_list *out, bool *is_headed,
                           sw_error *error);
sw_status seeds_from_document(const char *path, document *d, const column_choice *choice,
                              seed_list *out, sw_error *error);
sw_status seeds_from_npy(span bytes, const column_choice *choice, seed_list *out, sw_error *error);

#endif
