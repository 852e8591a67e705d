/* Philox in bulk, on the current instruction set. Each block is four words of `out`, in order. */
#ifndef SW_CPU_PHILOX_H
#define SW_CPU_PHILOX_H

#include <stddef.h>
#include <stdint.h>

/* sw_philox(key, low, first + k) for each k below `count`. `out` may have any alignment. */
void philox_fill(uint64_t key, uint64_t low, uint64_t first, size_t count, void *out);

#endif
