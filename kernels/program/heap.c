#include "program/heap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    HUGE_PAGE_BYTES = 1 << 21,
    FIRST_CAPACITY = 4
};

uint64_t heap_limit(uint64_t limit_bytes)
{
    return limit_bytes ? limit_bytes
                       : (uint64_t)sysconf(_SC_PHYS_PAGES) * (uint64_t)sysconf(_SC_PAGESIZE);
}

void *heap_new(size_t size_bytes)
{
    /* Faulting in small pages costs more than drawing the numbers that fill them. */
    bool huge = size_bytes >= HUGE_PAGE_BYTES;
    void *memory;
    if (posix_memalign(&memory, huge ? HUGE_PAGE_BYTES : HEAP_ALIGNMENT, size_bytes + !size_bytes))
        return NULL;
    if (huge)
        madvise(memory, size_bytes, MADV_HUGEPAGE);
    return memory;
}

void *heap_grow(void *items, size_t count, size_t item_bytes)
{
    if (count == 0 && !items)
        return malloc(FIRST_CAPACITY * item_bytes);
    bool full = count >= FIRST_CAPACITY && (count & (count - 1)) == 0;
    return full ? reallocarray(items, 2 * count, item_bytes) : items;
}
