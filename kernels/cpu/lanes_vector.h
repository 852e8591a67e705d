/* The part of the vocabulary that GCC's and Clang's vector types give at any width. */
#ifndef SW_KERNELS_CPU_LANES_VECTOR_H
#define SW_KERNELS_CPU_LANES_VECTOR_H

#include <seedwell/inline.h>

#include <stdint.h>
#include <string.h>

#define SW_LANES8 (SW_LANES32 * 4)
#define SW_LANES64 (SW_LANES32 / 2)

typedef uint8_t sw_lane_u8 __attribute__((vector_size(SW_LANES8)));
typedef uint16_t sw_lane_u16 __attribute__((vector_size(SW_LANES8)));
typedef uint32_t sw_lane_u32 __attribute__((vector_size(SW_LANES8)));
typedef uint64_t sw_lane_u64 __attribute__((vector_size(SW_LANES8)));
typedef int32_t sw_lane_i32 __attribute__((vector_size(SW_LANES8)));
typedef int64_t sw_lane_i64 __attribute__((vector_size(SW_LANES8)));
typedef float sw_lane_f32 __attribute__((vector_size(SW_LANES8)));
typedef double sw_lane_f64 __attribute__((vector_size(SW_LANES8)));

/* Subtracting zero keeps the sign of a zero, where adding would not. */
#define sw_lane_u32_of(x) ((uint32_t)(x) - (sw_lane_u32){0})
#define sw_lane_u64_of(x) ((uint64_t)(x) - (sw_lane_u64){0})
#define sw_lane_f32_of(x) ((float)(x) - (sw_lane_f32){0})
#define sw_lane_f64_of(x) ((double)(x) - (sw_lane_f64){0})

#define sw_lane_mask8(comparison) ((sw_lane_u8)(comparison))
#define sw_lane_mask32(comparison) ((sw_lane_u32)(comparison))
#define sw_lane_mask64(comparison) ((sw_lane_u64)(comparison))

#define sw_lane_bits32(x) ((sw_lane_u32)(x))
#define sw_lane_bits64(x) ((sw_lane_u64)(x))
#define sw_lane_from_bits32(x) ((sw_lane_f32)(x))
#define sw_lane_from_bits64(x) ((sw_lane_f64)(x))
#define sw_lane_from_signed32(x) __builtin_convertvector((sw_lane_i32)(x), sw_lane_f32)

/* EACH32(f) is f(0), f(1) and so on for each 32-bit lane, and EACH64 likewise. */
#define EACH_OF_2(f, i) f(i), f((i) + 1)
#define EACH_OF_4(f, i) EACH_OF_2(f, i), EACH_OF_2(f, (i) + 2)
#define EACH_OF_8(f, i) EACH_OF_4(f, i), EACH_OF_4(f, (i) + 4)
#define EACH_OF_16(f, i) EACH_OF_8(f, i), EACH_OF_8(f, (i) + 8)
#if SW_LANES32 == 4
#define EACH32(f) EACH_OF_4(f, 0)
#define EACH64(f) EACH_OF_2(f, 0)
#elif SW_LANES32 == 8
#define EACH32(f) EACH_OF_8(f, 0)
#define EACH64(f) EACH_OF_4(f, 0)
#else
#define EACH32(f) EACH_OF_16(f, 0)
#define EACH64(f) EACH_OF_8(f, 0)
#endif

/* Lane i of the result is lane f(i) of `a` followed by `b`. x86 has more shuffles for floats. */
#ifdef __clang__
#define sw_lane_shuffle32(a, b, f) \
    ((sw_lane_u32)__builtin_shufflevector((sw_lane_f32)(a), (sw_lane_f32)(b), EACH32(f)))
#define sw_lane_shuffle64(a, b, f) \
    ((sw_lane_u64)__builtin_shufflevector((sw_lane_f64)(a), (sw_lane_f64)(b), EACH64(f)))
#else
#define sw_lane_shuffle32(a, b, f) \
    ((sw_lane_u32)__builtin_shuffle((sw_lane_f32)(a), (sw_lane_f32)(b), (sw_lane_u32){EACH32(f)}))
#define sw_lane_shuffle64(a, b, f) \
    ((sw_lane_u64)__builtin_shuffle((sw_lane_f64)(a), (sw_lane_f64)(b), (sw_lane_u64){EACH64(f)}))
#endif

#define AT_SELF(i) (i)

/* Within each group of `n` lanes, out of `all`: the even lanes of one register and then of the
 * other; and the lanes in the front half of each, in turn. */
#define AT_EVENS(i, n, all) ((i) / (n) * (n) + 2 * (i) % (n) + 2 * (i) / (n) % 2 * (all))
#define AT_FRONTS(i, n, all) ((i) / (n) * (n) + (i) % (n) / 2 + (i) % 2 * (all))

/* AVX2 is slow to move lanes between its halves, so it splits and joins within them. */
#if SW_LANES32 == 8
#define SPLIT_GROUP 4
#define AT_MIDDLE_SWAPPED(i) ((i) % 2 * 2 + (i) / 2)
#define sw_lane_twist64(x) sw_lane_shuffle64(x, x, AT_MIDDLE_SWAPPED)
#else
#define SPLIT_GROUP SW_LANES32
#define sw_lane_twist64(x) ((sw_lane_u64)(x))
#endif
#define sw_lane_twist32(x) ((sw_lane_u32)sw_lane_twist64(x))

#define AT_EVEN32(i) AT_EVENS(i, SPLIT_GROUP, SW_LANES32)
#define AT_EVEN64(i) AT_EVENS(i, SPLIT_GROUP / 2, SW_LANES64)
#define AT_ODD32(i) (AT_EVEN32(i) + 1)
#define AT_ODD64(i) (AT_EVEN64(i) + 1)
#define AT_FRONT32(i) AT_FRONTS(i, SPLIT_GROUP, SW_LANES32)
#define AT_FRONT64(i) AT_FRONTS(i, SPLIT_GROUP / 2, SW_LANES64)
#define AT_BACK32(i) (AT_FRONT32(i) + SPLIT_GROUP / 2)
#define AT_BACK64(i) (AT_FRONT64(i) + SPLIT_GROUP / 4)
#define AT_HIGH_HALVES(i) (((i) | 1) + (i) % 2 * SW_LANES32)

#define sw_lane_numbers() ((sw_lane_u32){EACH32(AT_SELF)})

SW_INLINE void sw_lane_split32(sw_lane_u32 a, sw_lane_u32 b, sw_lane_u32 *x, sw_lane_u32 *y)
{
    *x = sw_lane_shuffle32(a, b, AT_EVEN32);
    *y = sw_lane_shuffle32(a, b, AT_ODD32);
}

SW_INLINE void sw_lane_split64(sw_lane_u64 a, sw_lane_u64 b, sw_lane_u64 *x, sw_lane_u64 *y)
{
    *x = sw_lane_shuffle64(a, b, AT_EVEN64);
    *y = sw_lane_shuffle64(a, b, AT_ODD64);
}

SW_INLINE void sw_lane_join32(sw_lane_u32 x, sw_lane_u32 y, sw_lane_u32 *a, sw_lane_u32 *b)
{
    *a = sw_lane_shuffle32(x, y, AT_FRONT32);
    *b = sw_lane_shuffle32(x, y, AT_BACK32);
}

SW_INLINE void sw_lane_join64(sw_lane_u64 x, sw_lane_u64 y, sw_lane_u64 *a, sw_lane_u64 *b)
{
    *a = sw_lane_shuffle64(x, y, AT_FRONT64);
    *b = sw_lane_shuffle64(x, y, AT_BACK64);
}

SW_INLINE sw_lane_u64 sw_lane_mul_halves(sw_lane_u64 a, sw_lane_u64 b);

SW_INLINE sw_lane_u32 sw_lane_mul_high(sw_lane_u32 a, sw_lane_u32 b)
{
    sw_lane_u64 even = sw_lane_mul_halves((sw_lane_u64)a, (sw_lane_u64)b);
    sw_lane_u64 odd = sw_lane_mul_halves((sw_lane_u64)a >> 32, (sw_lane_u64)b >> 32);
    return sw_lane_shuffle32(even, odd, AT_HIGH_HALVES);
}

/* The first `size` bytes of a register, from memory. */
SW_INLINE uint64_t sw_lane_load_bytes(const void *from, size_t size)
{
    uint64_t bytes = 0;
    memcpy(&bytes, from, size);
    return bytes;
}

#endif
