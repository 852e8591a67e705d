/* A set of positions, as the stretches [first, end) that it is made of. */
#ifndef SW_STRETCHES_H
#define SW_STRETCHES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

typedef struct stretch {
    uint64_t first, end;
    uint64_t record; /* the first to take any of it */
} stretch;

/* Sorted, with gaps between them. Nearly every seed has just one, which needs no allocation. */
typedef struct stretch_list {
    size_t count;
    stretch *many; /* room for `count` and more, once there have been two */
    stretch only;
} stretch_list;

/* NULL past the last. */
const stretch *stretch_at(const stretch_list *list, size_t index);

/* The first stretch that has any of [first, end), or NULL. */
const stretch *stretch_meeting(const stretch_list *list, uint64_t first, uint64_t end);

/* Merges it with those that it touches. False if memory ran out. */
bool stretch_add(stretch_list *list, stretch added);

void stretch_release(stretch_list *list);

#endif
