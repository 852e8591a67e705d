/* Samplers of floats that cut their fields in a way of their own. */
#ifndef SEEDWELL_MATHS_CONTINUOUS_H
#define SEEDWELL_MATHS_CONTINUOUS_H

#include <seedwell/maths/reals.h>

/* For f16 and bf16, from 16 bits. */
LANE_FN uint64_t sample_uniform16(sampler_step s)
{
    double unit = s.c->uniform.unit;
    lane_f32 z = lane_fma32(lane_from_small32(lane_load_u16(s.fields)), lane_f32_of(unit),
                            lane_f32_of(unit / 2));
    sampler_store32(s, lane_hold32(s.c, lane_place32(s.c, z)));
    return 0;
}

/* For f16 and bf16, two from one word, by Box and Muller with polynomials good to 1e-5. The low
 * half gives the radius and a sign, and the high half an angle within half a turn. Fifteen bits of
 * radius grow coarse in the last 2^-11 of the mass, so a pair that falls there starts again from
 * that radius: an exponential has no memory. */
LANE_FN uint64_t sampler_short_normals(sampler_step s, bool exponentiate)
{
    const double log[] = {-0x1.ffff26p-2, 0x1.00755ep-3, -0x1.41330ep-5,
                          0x1.9d0afcp-6,  0x1.3e8f4ap-7, 0x1.b158c0p-7};
    const double sine[] = {0x1.1c5820p+1, -0x1.d3b25ep-1, 0x1.cc7112p-4, -0x1.94526ap-8};
    const double cosine[] = {0x1.6a0948p+0, -0x1.be91b0p+0, 0x1.6dc678p-2, -0x1.ba750ep-6};

    lane_u32 word = lane_twist32(lane_load32(s.fields, 0)), odd = (word & 0xFFFF) | 1;
    lane_u32 bits = lane_bits32(lane_from_small32(odd));
    lane_f32 t = lane_from_bits32((bits & 0x7FFFFF) | 0x3F800000) - 2.0f;
    lane_f32 octaves = lane_from_small32((127 + 15 + 11 * s.attempt) - (bits >> 23));
    lane_f32 exponential = lane_fma32(t, lane_horner32(t, log, 6), octaves * (float)LANE_LN2);
    lane_f32 radius = lane_sqrt32(exponential) *
                      lane_from_bits32(lane_bits32(lane_f32_of(s.c->scale)) ^ word << 31);

    lane_f32 x = lane_from_signed32(word) * 0x1p-31f, mean = lane_f32_of(s.c->shift);
    lane_f32 pair[2] = {lane_fma32(radius, lane_horner32(x * x, cosine, 4), mean),
                        lane_fma32(radius, x * lane_horner32(x * x, sine, 4), mean)};
    if (exponentiate) {
        pair[0] = lane_exp32(pair[0]);
        pair[1] = lane_exp32(pair[1]);
    }
    sampler_store_pair32(s, pair);

    lane_u32 pending[2] = {odd - 32, odd - 32};
    return sampler_pending_pair32(pending);
}

LANE_FN uint64_t sample_normal16(sampler_step s)
{
    return sampler_short_normals(s, false);
}

LANE_FN uint64_t sample_lognormal16(sampler_step s)
{
    return sampler_short_normals(s, true);
}

/* Two from a block: its first two words give two normals, and the others test one each. */
LANE_FN uint64_t sampler_gamma32(sampler_step s, bool boosted)
{
    lane_u32 even[2], odd[2], words[4], rejected[2];
    lane_unzip32(lane_load32(s.fields, 0), lane_load32(s.fields, 1), &even[0], &odd[0]);
    lane_unzip32(lane_load32(s.fields, 2), lane_load32(s.fields, 3), &even[1], &odd[1]);
    lane_split32(even[0], even[1], &words[0], &words[2]);
    lane_split32(odd[0], odd[1], &words[1], &words[3]);

    lane_f32 z[2], x[2];
    lane_normals32(words[0], words[1], z);
    rejected[0] = lane_gamma32(s.c, boosted, z[0], words[2], &x[0]);
    rejected[1] = lane_gamma32(s.c, boosted, z[1], words[3], &x[1]);
    sampler_store_pair32(s, x);
    return sampler_pending_pair32(rejected);
}

/* One from a block: the top 44 bits of each half give a normal, and the other 40 test it. */
LANE_FN uint64_t sampler_gamma64(sampler_step s, bool boosted)
{
    lane_u64 a, b;
    lane_unzip64(lane_load64(s.fields, 0), lane_load64(s.fields, 1), &a, &b);

    lane_f64 z[2], x;
    lane_polar64(lane_exponential64((a >> 20 | 1) << 20), (b >> 20 | 1) << 20, b << 43,
                 a >> 20 << 63, z);
    lane_u64 rejected = lane_gamma64(s.c, boosted, z[0], a << 44 | b << 44 >> 20 | 1 << 23, &x);
    sampler_store64(s, x);
    return lane_signs64(rejected);
}

LANE_FN uint64_t sample_gamma32(sampler_step s)
{
    return sampler_gamma32(s, false);
}

LANE_FN uint64_t sample_gamma64(sampler_step s)
{
    return sampler_gamma64(s, false);
}

/* Gamma with alpha below 1. */
LANE_FN uint64_t sample_boosted32(sampler_step s)
{
    return sampler_gamma32(s, true);
}

LANE_FN uint64_t sample_boosted64(sampler_step s)
{
    return sampler_gamma64(s, true);
}

#endif
