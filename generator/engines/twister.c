/* The engine's inner loops. The build compiles this file once for each instruction set, and names
 * the table of each copy through TWISTER_LOOPS. */
#include "twister.h"

#include <string.h>

#if defined(__AVX2__)
#define LANES 4
#else
#define LANES 2
#endif

/* LANES neighbouring words, at any address that a word may have. */
typedef uint64_t lanes __attribute__((vector_size(8 * LANES), aligned(8), may_alias));

static inline lanes load(const uint64_t *words)
{
    return *(const lanes *)words;
}

static inline void store(uint64_t *words, lanes value)
{
    *(lanes *)words = value;
}

static inline lanes twist(lanes oldest, lanes second, lanes middle)
{
    lanes joined = oldest ^ ((oldest ^ second) & TWISTER_LOW_MASK);
    return middle ^ joined >> 1 ^ (-(second & 1) & TWISTER_MATRIX);
}

static void refill(uint64_t *words)
{
    enum {
        LAST = TWISTER_WORDS - LANES
    };
    for (uint64_t *at = words; at < words + TWISTER_MIDDLE; at += LANES)
        store(at, twist(load(at), load(at + 1), load(at + TWISTER_MIDDLE)));
    for (uint64_t *at = words + TWISTER_MIDDLE; at < words + LAST; at += LANES)
        store(at, twist(load(at), load(at + 1), load(at - TWISTER_MIDDLE)));
    lanes wrapped;
    for (size_t i = 0; i < LANES; i++)
        wrapped[i] = words[(LAST + 1 + i) % TWISTER_WORDS];
    store(words + LAST, twist(load(words + LAST), wrapped, load(words + LAST - TWISTER_MIDDLE)));
}

static void temper(uint64_t *out, const uint64_t *words, size_t count)
{
    size_t i = 0;
    for (; i + LANES <= count; i += LANES) {
        lanes draws = load(words + i);
        TWISTER_TEMPER(draws);
        store(out + i, draws);
    }
    for (; i < count; i++) {
        uint64_t draw = words[i];
        TWISTER_TEMPER(draw);
        out[i] = draw;
    }
}

/* Squaring over GF(2) moves bit i to bit 2i. */
static inline uint64_t spread(uint64_t half)
{
    half = (half | half << 16) & 0x0000FFFF0000FFFF;
    half = (half | half << 8) & 0x00FF00FF00FF00FF;
    half = (half | half << 4) & 0x0F0F0F0F0F0F0F0F;
    half = (half | half << 2) & 0x3333333333333333;
    return (half | half << 1) & 0x5555555555555555;
}

/* Long division from the top. Each word collects what the quotient's words above it send down; the
 * nearest term of the modulus is 311 bits away, so four words at a time are independent. */
static void square(twister_polynomial *power, unsigned carry, const twister_modulus *modulus)
{
    enum {
        PRODUCT_WORDS = 2 * TWISTER_WORDS
    };
    uint64_t product[PRODUCT_WORDS];
    for (size_t i = 0; i < TWISTER_WORDS; i++) {
        product[2 * i] = spread(power->bits[i] & UINT32_MAX) << carry;
        product[2 * i + 1] = spread(power->bits[i] >> 32) << carry;
    }
    uint64_t quotient[PRODUCT_WORDS + LANES] = {0}; /* in place: only the top half is not zero */
    const uint16_t *first = modulus->gaps, *end = first, *all = first + TWISTER_MODULUS_TERMS;
    for (size_t at = PRODUCT_WORDS; at > 0;) {
        at -= LANES;
        while (end < all && at + *end / 64 < PRODUCT_WORDS)
            end++;
        while (first < end && at + *first / 64 + LANES < TWISTER_WORDS)
            first++;
        lanes sum = load(product + at);
        for (const uint16_t *gap = first; gap < end; gap++) {
            const uint64_t *source = quotient + at + *gap / 64;
            unsigned shift = *gap % 64;
            sum ^= load(source) >> shift | load(source + 1) << 1 << (63 - shift);
        }
        store(at >= TWISTER_WORDS ? quotient + at : power->bits + at, sum);
    }
}

/* Lists the terms of `power` from t^first to t^(first + 311), counted from `first`. */
static size_t list_terms(const twister_polynomial *power, size_t first, uint16_t *terms)
{
    size_t count = 0;
    for (size_t i = 0; i < TWISTER_WORDS; i++) {
        terms[count] = i;
        count += power->bits[(first + i) / 64] >> (first + i) % 64 & 1;
    }
    return count;
}

static void apply(uint64_t *words, const twister_polynomial *power)
{
    enum {
        REGISTERS = 13,
        STRIP = REGISTERS * LANES
    }; /* a strip divides the 312 words */
    uint64_t stream[2 * TWISTER_WORDS], *newer = stream + TWISTER_WORDS;
    memcpy(newer, words, TWISTER_WORDS * sizeof *words);
    memset(words, 0, TWISTER_WORDS * sizeof *words);
    for (size_t first = 0; first < 64 * TWISTER_WORDS; first += TWISTER_WORDS) {
        memcpy(stream, newer, TWISTER_WORDS * sizeof *words);
        refill(newer);
        uint16_t terms[TWISTER_WORDS];
        size_t count = list_terms(power, first, terms);
        for (size_t strip = 0; strip < TWISTER_WORDS; strip += STRIP) {
            lanes sums[REGISTERS];
            for (size_t r = 0; r < REGISTERS; r++)
                sums[r] = load(words + strip + r * LANES);
            for (size_t i = 0; i < count; i++)
                for (size_t r = 0; r < REGISTERS; r++)
                    sums[r] ^= load(stream + terms[i] + strip + r * LANES);
            for (size_t r = 0; r < REGISTERS; r++)
                store(words + strip + r * LANES, sums[r]);
        }
    }
}

const twister_loops TWISTER_LOOPS = {refill, temper, square, apply};
