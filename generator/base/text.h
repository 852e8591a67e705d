/* Decimal numbers, and strict reading of the text that users type. */
#ifndef SW_TEXT_H
#define SW_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Reads exactly `size` decimal digits. False for none, a sign, a space or a value past 2^64 - 1. */
bool text_to_u64(const char *text, size_t size, uint64_t *out);

/* Writes from `width` to 20 decimal digits and no NUL, and returns their end. snprintf takes five
 * times as long, and every answer to a grant holds several numbers. */
char *text_from_u64(char *out, uint64_t value, size_t width);

/* The length of the longest prefix that is well-formed UTF-8. */
size_t text_utf8_prefix(const char *text, size_t size);

/* The size of the well-formed character at `text` if it is a control or reorders text; else 0. */
size_t text_control_size(const char *text);

#endif
