#ifndef SW_API_PYTHON_NATIVE_HUGE_PAGES_H
#define SW_API_PYTHON_NATIVE_HUGE_PAGES_H

#include <stddef.h>
#include <stdint.h>
#include <sys/mman.h>

enum {
    HUGE_PAGE_BYTES = 2 << 20
};

/* Faulting in a large new tensor takes several times as long as filling it. NumPy asks likewise. */
static inline void ask_for_huge_pages(char *data, size_t size_bytes)
{
    size_t lead_bytes = -(uintptr_t)data % HUGE_PAGE_BYTES;
    if (size_bytes >= lead_bytes + HUGE_PAGE_BYTES)
        madvise(data + lead_bytes, size_bytes - lead_bytes, MADV_HUGEPAGE);
}

#endif
