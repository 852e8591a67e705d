/* A growing run of bytes. A failed allocation is remembered, so callers check once, at the end. */
#ifndef SW_GENERATOR_BASE_BUFFER_H
#define SW_GENERATOR_BASE_BUFFER_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

/* Borrowed bytes. */
typedef struct span {
    const uint8_t *data;
    size_t size;
} span;

/* All zeros is an empty buffer. */
typedef struct buffer {
    uint8_t *data;
    size_t size, capacity;
    bool failed; /* memory ran out, and something that was added is missing */
} buffer;

bool buffer_grow(buffer *b, size_t more);
void buffer_free(buffer *b);
void buffer_format(buffer *b, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Room for `more` bytes after the end, which does not move. NULL if memory ran out. */
static inline uint8_t *buffer_room(buffer *b, size_t more)
{
    return more < b->capacity - b->size || buffer_grow(b, more) ? b->data + b->size : NULL;
}

static inline void buffer_add(buffer *b, const void *data, size_t size)
{
    uint8_t *room = buffer_room(b, size);
    if (room && size) {
        memcpy(room, data, size);
        b->size += size;
    }
}

static inline void buffer_add_text(buffer *b, const char *text)
{
    buffer_add(b, text, strlen(text));
}

static inline span buffer_span(const buffer *b)
{
    return (span){b->data, b->size};
}

/* A text without its NUL. */
static inline span text_span(const char *text)
{
    return (span){(const uint8_t *)text, strlen(text)};
}

static inline bool span_equal(span a, span b)
{
    return a.size == b.size && (!a.size || memcmp(a.data, b.data, a.size) == 0);
}

static inline bool span_starts_with(span bytes, const char *text)
{
    return bytes.size >= strlen(text) && memcmp(bytes.data, text, strlen(text)) == 0;
}

/* Unsigned LEB128. */
static inline void buffer_add_varint(buffer *b, uint64_t value)
{
    uint8_t *at = buffer_room(b, 10);
    if (!at)
        return;
    for (; value >= 0x80; value >>= 7)
        *at++ = (uint8_t)value | 0x80;
    *at++ = (uint8_t)value;
    b->size = (size_t)(at - b->data);
}

/* Each takes from the front of `from`, and is false if that is cut short or not the shortest
 * encoding. A block is a varint size and then that many bytes. */
static inline bool span_take_varint(span *from, uint64_t *out)
{
    uint64_t value = 0;
    for (size_t i = 0; i < from->size && i < 10; i++) {
        uint8_t byte = from->data[i];
        value |= (uint64_t)(byte & 0x7F) << 7 * i;
        if (byte < 0x80) {
            *from = (span){from->data + i + 1, from->size - i - 1};
            *out = value;
            return (byte || !i) && (i < 9 || byte == 1);
        }
    }
    return false;
}

static inline bool span_take_block(span *from, span *out)
{
    uint64_t size;
    if (!span_take_varint(from, &size) || size > from->size)
        return false;
    *out = (span){from->data, size};
    *from = (span){from->data + size, from->size - size};
    return true;
}

static inline void buffer_add_block(buffer *b, span block)
{
    buffer_add_varint(b, block.size);
    buffer_add(b, block.data, block.size);
}

#endif
