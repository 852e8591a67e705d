#include "generator/base/text.h"

#include "generator/base/buffer.h"

#include <time.h>

bool text_to_u64(const char *text, size_t size, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < size; i++) {
        unsigned digit = (unsigned char)text[i] - (unsigned)'0';
        if (digit > 9 || __builtin_mul_overflow(value, 10, &value) ||
            __builtin_add_overflow(value, digit, &value))
            return false;
    }
    if (size)
        *out = value;
    return size > 0;
}

char *text_from_u64(char *out, uint64_t value, size_t width)
{
    char digits[20];
    size_t size = 0;
    for (; value || size < width; value /= 10)
        digits[sizeof digits - ++size] = (char)('0' + value % 10);
    return mempcpy(out, digits + sizeof digits - size, size);
}

char *text_from_bytes(char *out, const void *bytes, size_t size)
{
    static const char digits[] = "0123456789abcdef";
    for (const uint8_t *at = bytes; size--; at++) {
        *out++ = digits[*at >> 4];
        *out++ = digits[*at & 15];
    }
    return out;
}

size_t text_mark_size(const void *text, size_t size)
{
    size_t mark_size = strlen(TEXT_BYTE_ORDER_MARK);
    return size >= mark_size && memcmp(text, TEXT_BYTE_ORDER_MARK, mark_size) == 0 ? mark_size : 0;
}

/* glibc's mbrtowc depends on the host program's locale, so it cannot answer this. */
size_t text_utf8_prefix(const char *text, size_t size)
{
    static const uint32_t least[] = {0, 0, 0x80, 0x800, 0x10000};
    const unsigned char *bytes = (const unsigned char *)text;
    size_t at = 0;
    while (at < size) {
        if (bytes[at] < 0x80) {
            at++;
            continue;
        }
        size_t length = (size_t)__builtin_clz(~((uint32_t)bytes[at] << 24));
        if (length < 2 || length > 4 || length > size - at)
            break;
        uint32_t point = bytes[at] & (0x7FU >> length);
        size_t i = 1;
        for (; i < length && (bytes[at + i] & 0xC0) == 0x80; i++)
            point = point << 6 | (bytes[at + i] & 0x3F);
        if (i < length || point < least[length] || point > 0x10FFFF || point >> 11 == 0x1B)
            break;
        at += length;
    }
    return at;
}

size_t text_control_size(const char *text)
{
    const unsigned char *at = (const unsigned char *)text;
    if (at[0] < 0x20 || at[0] == 0x7F)
        return 1;
    if (at[0] == 0xC2 && at[1] < 0xA0)
        return 2;
    bool reorders = at[0] == 0xE2 && ((at[1] == 0x80 && at[2] >= 0xA8 && at[2] <= 0xAE) ||
                                      (at[1] == 0x81 && at[2] >= 0xA6 && at[2] <= 0xA9));
    return reorders ? 3 : 0;
}

void text_escape(buffer *out, const char *text)
{
    const char *end = text + strlen(text), *valid_end = text;
    while (text < end) {
        if (text >= valid_end)
            valid_end = text + text_utf8_prefix(text, (size_t)(end - text));
        size_t escaped = text == valid_end ? 1 : text_control_size(text);
        if (!escaped)
            buffer_add(out, text++, 1);
        while (escaped--)
            buffer_format(out, "\\x%02x", (unsigned char)*text++);
    }
}

bool text_to_time(const char *text, uint64_t *time_us)
{
    struct tm parts = {0};
    uint64_t micros;
    const char *rest = text ? strptime(text, "%FT%T.", &parts) : NULL;
    if (!rest || strlen(rest) != 7 || rest[6] != 'Z' || !text_to_u64(rest, 6, &micros))
        return false;
    *time_us = (uint64_t)timegm(&parts) * 1000000 + micros;
    return true;
}
