/* Loads and stores of a chosen width, which device code gets only by naming an aligned type. */
#ifndef SW_CUDA_ACCESS_H
#define SW_CUDA_ACCESS_H

#include "cuda/kernel.h"
#include "tensor/element.h"

enum {
    PACKET_BYTES = 16 /* the widest access */
};

/* Up to 16 bytes of consecutive elements, held in registers. */
typedef struct __attribute__((aligned(PACKET_BYTES))) packet {
    uint32_t words[PACKET_BYTES / 4];
} packet;

/* `size` is 1, 2, 4, 8 or 16, and the address is a multiple of it. */
#if defined(__CUDACC__)
DEVICE_FN packet packet_load(const char *from, int size)
{
    __builtin_assume(__isGlobal(from));
    uint4 all = {0, 0, 0, 0};
    if (size == 16) {
        all = *(const uint4 *)from;
    } else if (size == 8) {
        uint2 half = *(const uint2 *)from;
        all.x = half.x;
        all.y = half.y;
    } else {
        all.x = size == 4   ? *(const uint32_t *)from
                : size == 2 ? *(const uint16_t *)from
                            : *(const uint8_t *)from;
    }
    packet p = {{all.x, all.y, all.z, all.w}};
    return p;
}

DEVICE_FN void packet_store(char *to, int size, packet p)
{
    __builtin_assume(__isGlobal(to));
    if (size == 16)
        *(uint4 *)to = make_uint4(p.words[0], p.words[1], p.words[2], p.words[3]);
    else if (size == 8)
        *(uint2 *)to = make_uint2(p.words[0], p.words[1]);
    else if (size == 4)
        *(uint32_t *)to = p.words[0];
    else if (size == 2)
        *(uint16_t *)to = (uint16_t)p.words[0];
    else
        *(uint8_t *)to = (uint8_t)p.words[0];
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
