/* Taking offsets from an sw_device_cursor that other threads or streams may share. For C and CUDA.
 */
#ifndef SW_KERNELS_CORE_CURSOR_H
#define SW_KERNELS_CORE_CURSOR_H

#include <seedwell/inline.h>
#include <seedwell/op.h>

/* Atomic operations on a word. On a GPU a load may be stale, which a failed replace puts right. */

SW_INLINE uint64_t shared_load(const uint64_t *word)
{
#ifdef __CUDACC__
    return *word;
#else
    return __atomic_load_n(word, __ATOMIC_ACQUIRE);
#endif
}

/* Stores `wanted` if the word holds `expected`. Returns what it held. */
SW_INLINE uint64_t shared_replace(uint64_t *word, uint64_t expected, uint64_t wanted)
{
#ifdef __CUDA_ARCH__
    return atomicCAS((unsigned long long *)word, expected, wanted);
#else
    return __sync_val_compare_and_swap(word, expected, wanted);
#endif
}

/* Stores a word for the host to load. Whoever sees it also sees this thread's earlier writes. */
SW_INLINE void shared_publish(uint64_t *word, uint64_t value)
{
#if defined(__CUDA_ARCH__)
    __threadfence_system();
    *(volatile uint64_t *)word = value;
#else
    __atomic_store_n(word, value, __ATOMIC_RELEASE);
#endif
}

SW_INLINE void cursor_count_refusal(sw_device_cursor *cursor)
{
#ifdef __CUDA_ARCH__
    atomicAdd((unsigned long long *)&cursor->refused, 1);
#else
    __sync_fetch_and_add(&cursor->refused, 1);
#endif
}

/* Moves the cursor past `cost` offsets and gives the first. If there is no room for them it gives
 * where the cursor stands, counts a refusal and returns false. */
SW_INLINE bool cursor_take(sw_device_cursor *cursor, uint64_t cost, uint64_t *offset)
{
    *offset = shared_load(&cursor->offset);
    while (*offset % SW_DRAW_COST == 0 && *offset <= cursor->end && cursor->end - *offset >= cost) {
        uint64_t found = shared_replace(&cursor->offset, *offset, *offset + cost);
        if (found == *offset)
            return true;
        *offset = found;
    }
    cursor_count_refusal(cursor);
    return false;
}

#endif
