/* Philox with one block in each lane. Compiled once for each instruction set. */
#include "kernels/cpu/interleave.h"

#include "kernels/cpu/philox.h"

#include "kernels/cpu/lanes.h"

#include <seedwell/philox.h>

#include <sys/param.h>

/* Registers of blocks in flight, to cover the delay of a round. Six fill AVX-512's registers. */
enum {
    WAYS = SW_LANES32 == 1 ? 2 : SW_LANES32 == 16 ? 6 : 4
};

typedef struct lane_block {
    sw_lane_u32 c[4];
} lane_block;

#if SW_LANES32 == 1

SW_INLINE void multiply(sw_lane_u32 a, uint32_t m, sw_lane_u32 *high, sw_lane_u32 *low)
{
    sw_mul_wide(a, m, high, low);
}

#define deal(numbers) (numbers)

SW_INLINE void store_blocks(char *out, lane_block b)
{
    memcpy(out, &b, sizeof b);
}

#else

#ifdef SW_LANES_NEON

#define AT_TWIST(i) (i)

SW_INLINE void multiply(sw_lane_u32 a, uint32_t m, sw_lane_u32 *high, sw_lane_u32 *low)
{
    sw_lane_unzip32((sw_lane_u32)vmull_n_u32(vget_low_u32(a), m),
                    (sw_lane_u32)vmull_high_n_u32(a, m), low, high);
}

#else

/* x86 multiplies the even lanes and the odd ones apart, and the one-step way to merge the products
 * swaps the middle two of every four lanes. A round moves words 0 and 1 to 2 and 3 and back, so if
 * words 2 and 3 start out with that twist, it never needs undoing. */
#define AT_TWIST(i) ((i) / 4 * 4 + (i) % 2 * 2 + (i) / 2 % 2)
#define AT_LOWS(i) AT_EVENS(i, 4, SW_LANES32)
#define AT_HIGHS(i) (AT_LOWS(i) + 1)

SW_INLINE void multiply(sw_lane_u32 a, uint32_t m, sw_lane_u32 *high, sw_lane_u32 *low)
{
    sw_lane_u64 even = sw_lane_mul_halves((sw_lane_u64)a, sw_lane_u64_of(m));
    sw_lane_u64 odd = sw_lane_mul_halves((sw_lane_u64)a >> 32, sw_lane_u64_of(m));
    *high = sw_lane_shuffle32(even, odd, AT_HIGHS);
    *low = sw_lane_shuffle32(even, odd, AT_LOWS);
}

#endif

/* Blocks are dealt to lanes so that storing them in order moves nothing between 128-bit groups. */
#define AT_DEALT(i) (AT_TWIST(i) % 4 * (SW_LANES32 / 4) + (i) / 4)
#define deal(numbers) sw_lane_shuffle32(numbers, numbers, AT_DEALT)

/* Within each group: lanes 0 and 1, or 2 and 3, of two registers in turn; then one 64-bit pair of
 * words from each of two registers. */
#define AT_GROUP_FRONT(i) AT_FRONTS(i, 4, SW_LANES32)
#define AT_GROUP_BACK(i) (AT_GROUP_FRONT(i) + 2)
#define AT_BLOCK(i, n) ((i) % 2 ? SW_LANES64 + (i)-1 + AT_TWIST(n) % 2 : (i) + (n) % 2)
#define AT_BLOCK0(i) AT_BLOCK(i, 0)
#define AT_BLOCK1(i) AT_BLOCK(i, 1)
#define AT_BLOCK2(i) AT_BLOCK(i, 2)
#define AT_BLOCK3(i) AT_BLOCK(i, 3)

SW_INLINE void store_blocks(char *out, lane_block b)
{
    sw_lane_u32 first[2] = {sw_lane_shuffle32(b.c[0], b.c[1], AT_GROUP_FRONT),
                            sw_lane_shuffle32(b.c[0], b.c[1], AT_GROUP_BACK)};
    sw_lane_u32 second[2] = {sw_lane_shuffle32(b.c[2], b.c[3], AT_GROUP_FRONT),
                             sw_lane_shuffle32(b.c[2], b.c[3], AT_GROUP_BACK)};
    sw_lane_store64(out, 0, sw_lane_shuffle64(first[0], second[AT_TWIST(0) / 2], AT_BLOCK0));
    sw_lane_store64(out, 1, sw_lane_shuffle64(first[0], second[AT_TWIST(1) / 2], AT_BLOCK1));
    sw_lane_store64(out, 2, sw_lane_shuffle64(first[1], second[AT_TWIST(2) / 2], AT_BLOCK2));
    sw_lane_store64(out, 3, sw_lane_shuffle64(first[1], second[AT_TWIST(3) / 2], AT_BLOCK3));
}

#endif

SW_INLINE lane_block counters(uint64_t low, sw_lane_u32 third, sw_lane_u32 fourth)
{
    return (lane_block){{sw_lane_u32_of(low), sw_lane_u32_of(low >> 32), third, fourth}};
}

SW_INLINE void encrypt(uint64_t key, lane_block *blocks, int ways, char *out)
{
    sw_lane_u32 k0 = sw_lane_u32_of(key), k1 = sw_lane_u32_of(key >> 32);
    SW_UNROLL
    for (int round = 0; round < SW_PHILOX_ROUNDS; round++, k0 += SW_PHILOX_W0, k1 += SW_PHILOX_W1) {
        SW_UNROLL
        for (int w = 0; w < ways; w++) {
            sw_lane_u32 *c = blocks[w].c, keyed1 = c[1] ^ k0, keyed3 = c[3] ^ k1, high0, high2;
            multiply(c[0], SW_PHILOX_M0, &high0, &c[3]);
            multiply(c[2], SW_PHILOX_M1, &high2, &c[1]);
            c[0] = high2 ^ keyed1;
            c[2] = high0 ^ keyed3;
        }
    }
    SW_UNROLL
    for (int w = 0; w < ways; w++)
        store_blocks(out + w * sizeof(lane_block), blocks[w]);
}

/* Three of the four counter words are the same throughout, which saves most of two rounds. */
SW_INLINE void fill_groups(uint64_t key, uint64_t low, uint64_t first, size_t groups, int ways,
                           char *out)
{
    sw_lane_u32 third = deal(sw_lane_numbers()) + (uint32_t)first;
    for (; groups; groups--, out += ways * sizeof(lane_block)) {
        lane_block blocks[WAYS];
        SW_UNROLL
        for (int w = 0; w < ways; w++, third += SW_LANES32)
            blocks[w] = counters(low, third, sw_lane_u32_of(first >> 32));
        encrypt(key, blocks, ways, out);
    }
}

__attribute__((noinline)) static void fill_many(uint64_t key, uint64_t low, uint64_t first,
                                                size_t groups, char *out)
{
    fill_groups(key, low, first, groups, WAYS, out);
}

__attribute__((noinline)) static void fill_four(uint64_t key, uint64_t low, uint64_t first,
                                                char *out)
{
    fill_groups(key, low, first, 1, MIN(WAYS, 4), out);
}

__attribute__((noinline)) static void fill_two(uint64_t key, uint64_t low, uint64_t first,
                                               char *out)
{
    fill_groups(key, low, first, 1, 2, out);
}

#if SW_LANES32 >= 8

/* For the smallest calls only the delay counts. With each word in a 64-bit lane, a register holds
 * half as many blocks, but a round needs no shuffle. */
#define AT_HALF_DEALT(i) ((i) % 2 * (SW_LANES64 / 2) + (i) / 2)

SW_INLINE void fill_halves(uint64_t key, uint64_t low, const philox_run *runs, int ways)
{
    sw_lane_u64 c[2][4], k0 = sw_lane_u64_of(key), k1 = k0 >> 32;
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        c[w][0] = sw_lane_u64_of(low);
        c[w][1] = c[w][0] >> 32;
        c[w][2] = (sw_lane_u64){EACH64(AT_HALF_DEALT)} + runs[w].first;
        c[w][3] = c[w][2] >> 32;
    }
    SW_UNROLL
    for (int round = 0; round < SW_PHILOX_ROUNDS; round++, k0 += SW_PHILOX_W0, k1 += SW_PHILOX_W1) {
        SW_UNROLL
        for (int w = 0; w < ways; w++) {
            sw_lane_u64 keyed1 = c[w][1] ^ k0, keyed3 = c[w][3] ^ k1;
            c[w][3] = sw_lane_mul_halves(c[w][0], sw_lane_u64_of(SW_PHILOX_M0));
            c[w][1] = sw_lane_mul_halves(c[w][2], sw_lane_u64_of(SW_PHILOX_M1));
            c[w][0] = c[w][1] >> 32 ^ keyed1;
            c[w][2] = c[w][3] >> 32 ^ keyed3;
        }
    }
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        sw_lane_u32 front = sw_lane_shuffle32(c[w][0], c[w][1], AT_LOWS);
        sw_lane_u32 back = sw_lane_shuffle32(c[w][2], c[w][3], AT_LOWS);
        sw_lane_store32(runs[w].out, 0, sw_lane_shuffle32(front, back, AT_LOWS));
        sw_lane_store32(runs[w].out, 1, sw_lane_shuffle32(front, back, AT_HIGHS));
    }
}

#endif

/* At most SW_LANES32 blocks, with room in `out` for a whole register or half of one. */
static void fill_few(uint64_t key, uint64_t low, uint64_t first, size_t count, char *out)
{
#if SW_LANES32 >= 8
    philox_run runs[] = {{first, out}, {first + SW_LANES64, out + SW_LANES64 * sizeof(sw_block)}};
    if (count <= SW_LANES64)
        fill_halves(key, low, runs, 1);
    else
        fill_halves(key, low, runs, 2);
#else
    if ((uint32_t)first + count > UINT32_MAX) {
        for (size_t k = 0; k < count; k++)
            memcpy(out + k * sizeof(sw_block), sw_philox(key, low, first + k).words,
                   sizeof(sw_block));
    } else {
        fill_groups(key, low, first, 1, 1, out);
    }
#endif
}

__attribute__((noinline)) static void fill(uint64_t key, uint64_t low, uint64_t first, size_t count,
                                           char *out, bool padded)
{
    while (count) {
        uint64_t before_carry = ((uint64_t)1 << 32) - (uint32_t)first;
        size_t some = count < before_carry ? count : before_carry;
        size_t registers = some / SW_LANES32, groups = registers / WAYS;
        if (WAYS == 6 && groups && registers % WAYS == 2)
            groups--; /* two groups of four are quicker than one of six and one of two */
        if (groups) {
            some = groups * WAYS * SW_LANES32;
            fill_many(key, low, first, groups, out);
        } else if (WAYS > 4 && registers >= 4) {
            some = 4 * SW_LANES32;
            fill_four(key, low, first, out);
        } else if (some >= 2 * SW_LANES32 || (padded && some > SW_LANES32)) {
            some = some < 2 * SW_LANES32 ? some : 2 * SW_LANES32;
            fill_two(key, low, first, out);
        } else if (padded || some >= SW_LANES32) {
            some = some < SW_LANES32 ? some : SW_LANES32;
            fill_few(key, low, first, some, out);
        } else {
            sw_block last[SW_LANES32];
            fill_few(key, low, first, some, (char *)last);
            memcpy(out, last, some * sizeof(sw_block));
        }
        first += some;
        count -= some;
        out += some * sizeof(sw_block);
    }
}

void ISA_NAME(philox_fill)(uint64_t key, uint64_t low, uint64_t first, size_t count, void *out)
{
    if (count == SW_LANES32 || (count == SW_LANES64 && SW_LANES32 >= 8))
        fill_few(key, low, first, count, out);
    else
        fill(key, low, first, count, out, false);
}

void ISA_NAME(philox_fill_padded)(uint64_t key, uint64_t low, uint64_t first, size_t count,
                                  void *out)
{
    if (count <= SW_LANES32)
        fill_few(key, low, first, count, out);
    else
        fill(key, low, first, count, out, true);
}

void ISA_NAME(philox_fill_pair)(uint64_t key, uint64_t low, philox_run a, philox_run b,
                                size_t count)
{
#if SW_LANES32 >= 8
    if (count == SW_LANES64) {
        fill_halves(key, low, (philox_run[]){a, b}, 2);
        return;
    }
#endif
    ISA_NAME(philox_fill)(key, low, a.first, count, a.out);
    ISA_NAME(philox_fill)(key, low, b.first, count, b.out);
}

SW_INLINE void pick(uint64_t key, uint64_t low, const uint64_t *highs, int ways, char *out)
{
    lane_block blocks[WAYS];
    SW_UNROLL
    for (int w = 0; w < ways; w++) {
        sw_lane_u32 third, fourth;
        sw_lane_unzip32(sw_lane_load32(highs, 2 * w), sw_lane_load32(highs, 2 * w + 1), &third,
                        &fourth);
        blocks[w] = counters(low, deal(third), deal(fourth));
    }
    encrypt(key, blocks, ways, out);
}

void ISA_NAME(philox_pick)(uint64_t key, uint64_t low, const uint64_t *highs, size_t count,
                           void *out)
{
    char *to = out;
    size_t left = (count + SW_LANES32 - 1) / SW_LANES32;
    SW_UNROLL
    for (int ways = MIN(WAYS, 4); ways; ways /= 2)
        for (; left >= (size_t)ways;
             left -= ways, highs += ways * SW_LANES32, to += ways * sizeof(lane_block))
            pick(key, low, highs, ways, to);
}
