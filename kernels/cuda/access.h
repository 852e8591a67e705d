/* Loads and stores of a chosen width, and the elements inside them. */
#ifndef SW_KERNELS_CUDA_ACCESS_H
#define SW_KERNELS_CUDA_ACCESS_H

#include "kernels/core/element.h"
#include "kernels/cuda/kernel.h"

enum {
    PACKET_BYTES = 16 /* the widest access */
};

/* Up to 16 bytes of consecutive elements, held in registers. */
typedef struct __attribute__((aligned(PACKET_BYTES))) packet {
    uint32_t words[PACKET_BYTES / 4];
} packet;

/* `size` is 1, 2, 4, 8 or 16, and the address is a multiple of it. */
#if defined(__CUDACC__)
/* In PTX, because nvcc splits plain accesses or forgets that they are global, and its intrinsics
 * add an ordering that nothing here needs. */
DEVICE_FN packet packet_load(const char *from, int size)
{
    packet p = {{0}};
    uint32_t *w = p.words;
    size_t at = __cvta_generic_to_global(from);
    if (size == 16)
        asm volatile("ld.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                     : "=r"(w[0]), "=r"(w[1]), "=r"(w[2]), "=r"(w[3])
                     : "l"(at));
    else if (size == 8)
        asm volatile("ld.global.v2.u32 {%0, %1}, [%2];" : "=r"(w[0]), "=r"(w[1]) : "l"(at));
    else if (size == 4)
        asm volatile("ld.global.u32 %0, [%1];" : "=r"(w[0]) : "l"(at));
    else if (size == 2)
        asm volatile("ld.global.u16 %0, [%1];" : "=r"(w[0]) : "l"(at));
    else
        asm volatile("ld.global.u8 %0, [%1];" : "=r"(w[0]) : "l"(at));
    return p;
}

DEVICE_FN void packet_store(char *to, int size, packet p)
{
    const uint32_t *w = p.words;
    size_t at = __cvta_generic_to_global(to);
    if (size == 16)
        asm volatile("st.global.v4.u32 [%0], {%1, %2, %3, %4};"
                     :
                     : "l"(at), "r"(w[0]), "r"(w[1]), "r"(w[2]), "r"(w[3]));
    else if (size == 8)
        asm volatile("st.global.v2.u32 [%0], {%1, %2};" : : "l"(at), "r"(w[0]), "r"(w[1]));
    else if (size == 4)
        asm volatile("st.global.u32 [%0], %1;" : : "l"(at), "r"(w[0]));
    else if (size == 2)
        asm volatile("st.global.u16 [%0], %1;" : : "l"(at), "r"(w[0]));
    else
        asm volatile("st.global.u8 [%0], %1;" : : "l"(at), "r"(w[0]));
}
#else
/* The host would forgive a misaligned address. A GPU does not, so neither do these. */
DEVICE_FN packet packet_load(const char *from, int size)
{
    assert(((uintptr_t)from & (size - 1)) == 0);
    packet p = {{0}};
    memcpy(&p, from, size);
    return p;
}

DEVICE_FN void packet_store(char *to, int size, packet p)
{
    assert(((uintptr_t)to & (size - 1)) == 0);
    memcpy(to, &p, size);
}
#endif

DEVICE_FN int packet_width(int bytes)
{
    return bytes < PACKET_BYTES ? bytes : PACKET_BYTES;
}

/* `bytes` is zero or a power of two, and the address is a multiple of its packet_width. */
DEVICE_FN void packets_load(const char *from, int bytes, packet *data)
{
    DEVICE_UNROLL
    for (int k = 0; k * PACKET_BYTES < bytes; k++)
        data[k] = packet_load(from + k * PACKET_BYTES, packet_width(bytes));
}

DEVICE_FN void packets_store(char *to, int bytes, const packet *data)
{
    DEVICE_UNROLL
    for (int k = 0; k * PACKET_BYTES < bytes; k++)
        packet_store(to + k * PACKET_BYTES, packet_width(bytes), data[k]);
}

/* An element of at most 8 bytes, as an integer. */
DEVICE_FN uint64_t load_bits(const char *from, int size)
{
    packet p = packet_load(from, size);
    return p.words[0] | (uint64_t)p.words[1] << 32;
}

DEVICE_FN void store_bits(char *to, int size, uint64_t bits)
{
    packet p = {{(uint32_t)bits, (uint32_t)(bits >> 32), 0, 0}};
    packet_store(to, size, p);
}

DEVICE_FN element packet_get(packet p, sw_dtype dtype, int k)
{
    int size = dtype_bytes(dtype), word = k * size / 4;
    if (size < 4)
        return element_of(p.words[word] >> k * size % 4 * 8 & ((1u << 8 * size) - 1));
    element x = element_of(p.words[word]);
    if (dtype == SW_COMPLEX64)
        x.high = p.words[word + 1];
    else if (size >= 8)
        x.low |= (uint64_t)p.words[word + 1] << 32;
    if (size == 16)
        x.high = p.words[2] | (uint64_t)p.words[3] << 32;
    return x;
}

/* An f16, bf16, f32 or f64 in memory. */
DEVICE_FN double load_real(const char *from, sw_dtype dtype)
{
    element x = packet_get(packet_load(from, dtype_bytes(dtype)), dtype, 0);
    return dtype == SW_F64 ? sw_f64_from_bits(x.low) : element_f32(dtype, x);
}

/* The place of element `k` must hold zeros. */
DEVICE_FN void packet_put(packet *p, sw_dtype dtype, int k, element x)
{
    int size = dtype_bytes(dtype), word = k * size / 4;
    p->words[word] |= (uint32_t)x.low << k * size % 4 * 8;
    if (size >= 8)
        p->words[word + 1] = (uint32_t)(dtype == SW_COMPLEX64 ? x.high : x.low >> 32);
    if (size == 16) {
        p->words[2] = (uint32_t)x.high;
        p->words[3] = (uint32_t)(x.high >> 32);
    }
}

#endif
