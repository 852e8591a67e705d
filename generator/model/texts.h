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

static inline size_t texts_count(span texts)
{
    size_t count = 0;
    for (size_t i = 0; i < texts.size; i++)
        count += !texts.data[i];
    return count;
}

/* NULL past the last. */
static inline const char *texts_at(span texts, size_t index)
{
    const char *text = texts_next(&texts);
    for (; text && index; index--)
        text = texts_next(&texts);
    return text;
}

static inline bool texts_find(span texts, const char *wanted, size_t *index)
{
    size_t at = 0;
    for (const char *text; (text = texts_next(&texts)); at++) {
        if (strcmp(text, wanted) == 0) {
            *index = at;
            return true;
        }
    }
    return false;
}

#endif
