/* Decimal and hexadecimal digits, and strict reading and safe printing of text from users. */
#ifndef SW_GENERATOR_BASE_TEXT_H
#define SW_GENERATOR_BASE_TEXT_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define TEXT_BYTE_ORDER_MARK "\xEF\xBB\xBF"

struct buffer;

/* Reads exactly `size` decimal digits. False for none, a sign, a space or a value past 2^64 - 1. */
bool text_to_u64(const char *text, size_t size, uint64_t *out);

/* Reads what json_out_time writes. False for anything else, NULL included. */
bool text_to_time(const char *text, uint64_t *time_us);

/* Writes from `width` to 20 decimal digits and no NUL, and returns their end. snprintf takes five
 * times as long, and every answer to a grant holds several numbers. */
char *text_from_u64(char *out, uint64_t value, size_t width);

/* Writes two lower-case digits for each byte and no NUL, and returns their end. */
char *text_from_bytes(char *out, const void *bytes, size_t size);

/* The size of the byte order mark that the text starts with, or 0. */
size_t text_mark_size(const void *text, size_t size);

/* The length of the longest prefix that is well-formed UTF-8. */
size_t text_utf8_prefix(const char *text, size_t size);

/* The size of the well-formed character at `text` if it is a control or reorders text; else 0. */
size_t text_control_size(const char *text);

/* Appends text with an escape in place of each byte that is not fit for JSON or a terminal. */
void text_escape(struct buffer *out, const char *text);

#endif
