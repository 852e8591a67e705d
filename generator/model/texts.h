/* A list of texts as a record holds it: one after another, each ending in a NUL. */
#ifndef SW_GENERATOR_MODEL_TEXTS_H
#define SW_GENERATOR_MODEL_TEXTS_H

#include "generator/base/buffer.h"

/* Takes the first text from `rest`. NULL if it is empty. */
static inline const char *texts_next(span *rest)
{
    if (!rest->size)
        return NULL;
    const char *text = (const char *)rest->data;
    size_t size = strlen(text) + 1;
    *rest = (span){rest->data + size, rest->size - size};
    return text;
}

static inline void texts_add(buffer *texts, const char *text)
{
    buffer_add(texts, text, strlen(text) + 1);
}

/* A count that fits a byte lets the compiler keep one for each lane of a vector. */
static inline size_t texts_count(span texts)
{
    enum {
        BLOCK_BYTES = 240
    };
    size_t count = 0, at = 0;
    for (; texts.size - at >= BLOCK_BYTES; at += BLOCK_BYTES) {
        uint8_t in_block = 0;
        for (size_t i = 0; i < BLOCK_BYTES; i++)
            in_block += !texts.data[at + i];
        count += in_block;
    }
    for (; at < texts.size; at++)
        count += !texts.data[at];
    return count;
}

/* NULL past the last. */
static inline const char *texts_at(span texts, size_t index)
{
    enum {
        STRIDE_BYTES = 4800
    };
    for (size_t passed; texts.size > STRIDE_BYTES &&
                        (passed = texts_count((span){texts.data, STRIDE_BYTES})) < index;) {
        texts = (span){texts.data + STRIDE_BYTES, texts.size - STRIDE_BYTES};
        index -= passed;
    }
    const char *text = texts_next(&texts);
    for (; text && index; index--)
        text = texts_next(&texts);
    return text;
}

static inline bool texts_find(span texts, const char *wanted, size_t *index)
{
    size_t size = strlen(wanted) + 1;
    for (size_t from = 0; from < texts.size;) {
        const uint8_t *at = memmem(texts.data + from, texts.size - from, wanted, size);
        if (!at)
            break;
        from = (size_t)(at - texts.data);
        if (!from || !at[-1]) {
            *index = texts_count((span){texts.data, from});
            return true;
        }
        from += size;
    }
    return false;
}

#endif
