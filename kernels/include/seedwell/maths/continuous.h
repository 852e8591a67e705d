/* Samplers of floats that cut their fields in a way of their own. */
#ifndef SEEDWELL_MATHS_CONTINUOUS_H
#define SEEDWELL_MATHS_CONTINUOUS_H

#include <seedwell/maths/reals.h>

/* For f16 and bf16, from 16 bits. */
SW_INLINE uint64_t sw_sample_uniform16(sw_sampler_step s)
{
    double unit = s.c->uniform.unit;
    sw_lane_f32 z = sw_lane_fma32(sw_lane_from_small32(sw_lane_load_u16(s.fields)),
                                  sw_lane_f32_of(unit), sw_lane_f32_of(unit / 2));
    sw_sampler_store32(s, sw_lane_hold32(s.c, sw_lane_place32(s.c, z)));
    return 0;
}

/* For f16 and bf16, two from one word, by Box and Muller with polynomials good to 1e-5. The low
 * half gives the radius and a sign, and the high half an angle within half a turn. Fifteen bits of
 * radius grow coarse in the last 2^-11 of the mass, so a pair that falls there starts again from
 * that radius: an exponential has no memory. */
SW_INLINE uint64_t sw_sampler_short_normals(sw_sampler_step s, bool exponentiate)
{
    const double log[] = {-0x1.ffff26p-2, 0x1.00755ep-3, -0x1.41330ep-5,
                          0x1.9d0afcp-6,  0x1.3e8f4ap-7, 0x1.b158c0p-7};
    const double sine[] = {0x1.1c5820p+1, -0x1.d3b25ep-1, 0x1.cc7112p-4, -0x1.94526ap-8};
    const double cosine[] = {0x1.6a0948p+0, -0x1.be91b0p+0, 0x1.6dc678p-2, -0x1.ba750ep-6};

    sw_lane_u32 word = sw_lane_twist32(sw_lane_load32(s.fields, 0)), odd = (word & 0xFFFF) | 1;
    sw_lane_u32 bits = sw_lane_bits32(sw_lane_from_small32(odd));
    sw_lane_f32 t = sw_lane_from_bits32((bits & 0x7FFFFF) | 0x3F800000) - 2.0f;
    sw_lane_f32 octaves = sw_lane_from_small32((127 + 15 + 11 * s.attempt) - (bits >> 23));
    sw_lane_f32 exponential =
        sw_lane_fma32(t, sw_lane_horner32(t, log, 6), octaves * (float)SW_LN2);
    sw_lane_f32 radius =
        sw_lane_sqrt32(exponential) *
        sw_lane_from_bits32(sw_lane_bits32(sw_lane_f32_of(s.c->scale)) ^ word << 31);

    sw_lane_f32 x = sw_lane_from_signed32(word) * 0x1p-31f, mean = sw_lane_f32_of(s.c->shift);
    sw_lane_f32 pair[2] = {sw_lane_fma32(radius, sw_lane_horner32(x * x, cosine, 4), mean),
                           sw_lane_fma32(radius, x * sw_lane_horner32(x * x, sine, 4), mean)};
    if (exponentiate) {
        pair[0] = sw_lane_exp32(sw_sampler_carry32(s, SW_CUT_NORMAL, 0, pair[0]));
        pair[1] = sw_lane_exp32(sw_sampler_carry32(s, SW_CUT_NORMAL, 1, pair[1]));
    }
    sw_sampler_store_pair32(s, pair);

    sw_lane_u32 pending[2] = {odd - 32, odd - 32};
    return sw_sampler_pending_pair32(pending);
}

SW_INLINE uint64_t sw_sample_normal16(sw_sampler_step s)
{
    return sw_sampler_short_normals(s, false);
}

SW_INLINE uint64_t sw_sample_lognormal16(sw_sampler_step s)
{
    return sw_sampler_short_normals(s, true);
}

/* Two from a block: its first two words give two normals, and the others test one each. */
SW_INLINE uint64_t sw_sampler_gamma32(sw_sampler_step s, bool small_alpha)
{
    sw_lane_u32 even[2], odd[2], words[4], rejected[2];
    sw_lane_unzip32(sw_lane_load32(s.fields, 0), sw_lane_load32(s.fields, 1), &even[0], &odd[0]);
    sw_lane_unzip32(sw_lane_load32(s.fields, 2), sw_lane_load32(s.fields, 3), &even[1], &odd[1]);
    sw_lane_split32(even[0], even[1], &words[0], &words[2]);
    sw_lane_split32(odd[0], odd[1], &words[1], &words[3]);

    sw_lane_f32 z[2], x[2];
    sw_sampler_polar32(s, sw_lane_exponential32(words[0]), words[0], words[1], z);
    rejected[0] = sw_lane_gamma32(s, 0, small_alpha, z[0], words[2], &x[0]);
    rejected[1] = sw_lane_gamma32(s, 1, small_alpha, z[1], words[3], &x[1]);
    sw_sampler_store_pair32(s, x);
    return sw_sampler_pending_pair32(rejected);
}

/* The top 44 bits of each word give two normals, and the other 40 are returned as a word. */
SW_INLINE sw_lane_u64 sw_lane_normals_and_word(sw_lane_u64 a, sw_lane_u64 b, sw_lane_f64 z[2])
{
    sw_lane_polar64(sw_lane_exponential64((a >> 20 | 1) << 20), (b >> 20 | 1) << 20, b << 43,
                    a >> 20 << 63, z);
    return a << 44 | b << 44 >> 20 | 1 << 23;
}

/* One from a block, which gives a normal and a word to test it. */
SW_INLINE uint64_t sw_sampler_gamma64(sw_sampler_step s, bool small_alpha)
{
    sw_lane_u64 a, b;
    sw_lane_unzip64(sw_lane_load64(s.fields, 0), sw_lane_load64(s.fields, 1), &a, &b);

    sw_lane_f64 z[2], x;
    sw_lane_u64 word = sw_lane_normals_and_word(a, b, z);
    z[0] = sw_sampler_carry64(s, SW_CUT_NORMAL, 0, z[0]);
    sw_lane_u64 rejected = sw_lane_gamma64(s, 0, small_alpha, z[0], word, &x);
    sw_sampler_store64(s, x);
    return sw_lane_signs64(rejected);
}

SW_INLINE uint64_t sw_sample_gamma32(sw_sampler_step s)
{
    return sw_sampler_gamma32(s, false);
}

SW_INLINE uint64_t sw_sample_gamma64(sw_sampler_step s)
{
    return sw_sampler_gamma64(s, false);
}

/* Gamma with alpha below 1. */
SW_INLINE uint64_t sw_sample_gamma_small32(sw_sampler_step s)
{
    return sw_sampler_gamma32(s, true);
}

SW_INLINE uint64_t sw_sample_gamma_small64(sw_sampler_step s)
{
    return sw_sampler_gamma64(s, true);
}

#endif
