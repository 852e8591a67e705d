/* One seed, as people and spreadsheets write it. */
#ifndef SW_API_SEEDFILES_SEED_TEXT_H
#define SW_API_SEEDFILES_SEED_TEXT_H

#include <stdbool.h>
#include <stdint.h>

/* Empty, or a mark for a missing value such as NA. */
bool seed_text_is_blank(const char *text);

/* Whether it starts as a number does, be it a good one or not. */
bool seed_text_is_numeric(const char *text);

/* Whether it starts as a hexadecimal number does. */
bool seed_text_is_hex(const char *text);

/* Returns NULL, or else what is wrong, worded to follow the text. With `alone`, the text is a whole
 * line, where a space could as well part two seeds as group the digits of one. */
const char *seed_text_parse(const char *text, bool alone, uint64_t *out);

#endif
