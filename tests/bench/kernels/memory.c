/* The speed of memory: a pass that reads a case's inputs and writes its output, and computes as
 * little as it can. The build compiles this file with -O3 -march=native. */
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#ifdef __x86_64__
#include <immintrin.h>
#endif

typedef long long piece __attribute__((vector_size(16)));

enum {
    STEP = 64, /* elements, so that each operand moves on by whole cache lines */
    LINE_PIECES = 64 / sizeof(piece),
    AHEAD_PIECES = 32 * LINE_PIECES
};

typedef struct buffer {
    piece *data;
    size_t element_bytes;
} buffer;

/* Writes past the caches, which spares reading the output's lines first. */
static void store(piece *to, piece value)
{
#ifdef __x86_64__
    _mm_stream_si128((__m128i *)to, value);
#else
    *to = value;
#endif
}

__attribute__((visibility("default"))) bool
memory_repeat(const buffer *buffers, int count, size_t elements, int threads, size_t repeats);

/* The first buffer is the output. */
bool memory_repeat(const buffer *buffers, int count, size_t elements, int threads, size_t repeats)
{
    for (size_t repeat = 0; repeat < repeats; repeat++) {
#pragma omp parallel for num_threads(threads) schedule(static)
        for (size_t step = 0; step < elements / STEP; step++) {
            piece seen = {1};
            for (int b = 1; b < count; b++) {
                size_t pieces = buffers[b].element_bytes * LINE_PIECES;
                const piece *from = buffers[b].data + step * pieces;
                for (size_t i = 0; i < pieces; i += LINE_PIECES) {
                    __builtin_prefetch(from + i + AHEAD_PIECES);
                    seen |= from[i];
                }
            }
            size_t pieces = buffers[0].element_bytes * LINE_PIECES;
            piece *to = buffers[0].data + step * pieces;
            for (size_t i = 0; i < pieces; i++)
                store(to + i, seen);
        }
    }
    return true;
}
