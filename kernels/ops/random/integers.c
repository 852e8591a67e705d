/* Preparing the ops that give integers. */
#include "kernels/core/geometry.h"
#include "kernels/core/tensor.h"
#include "kernels/ops/laws/specs.h"
#include "kernels/ops/random/prepare.h"

#include <seedwell/maths/discrete.h>
#include <seedwell/maths/functions.h>

/* Past this, the errors of f32 would begin to show in 10^12 draws. */
enum {
    POISSON_F32_UP_TO = 4096
};

static int log2_size(const sw_call *call)
{
    return __builtin_ctzll(dtype_size(call->out->dtype));
}

static bool is_wide(const sw_call *call)
{
    return dtype_size(call->out->dtype) == 8;
}

/* One past the greatest value of the output's dtype. */
static __int128_t dtype_end(const sw_call *call)
{
    int is_signed = dtype_is_in(call->out->dtype, SW_SIGNED_DTYPES);
    return (__int128_t)1 << ((8 << log2_size(call)) - is_signed);
}

sw_status prepare_bits(const sw_call *call, kernel *out, sw_error *error)
{
    (void)error;
    return native_choose(call, SW_NATIVE_bits8 + log2_size(call), out);
}

static sw_status read_bound(const sw_call *call, int index, __int128_t *out, sw_error *error)
{
    sw_arg arg = call->args[index];
    if (arg.kind == SW_ARG_INT)
        *out = arg.integer;
    else if (arg.kind == SW_ARG_UINT)
        *out = arg.natural;
    else if (arg.kind == SW_ARG_ABSENT)
        *out = dtype_end(call);
    else if (!(fabs(arg.real) <= 0x1p64) || (double)(*out = (__int128_t)arg.real) != arg.real)
        return native_refuse(call, index, "a whole number from -2^63 to 2^64", error);
    return SW_OK;
}

sw_status prepare_randint(const sw_call *call, kernel *out, sw_error *error)
{
    if (law_has_tensors(call))
        return law_prepare(&randint_spec, call, out, error);
    __int128_t low = 0, high = 0, end = dtype_end(call);
    __int128_t begin = dtype_is_in(call->out->dtype, SW_SIGNED_DTYPES) ? -end : 0;
    RETURN_IF_ERROR(read_bound(call, 0, &low, error));
    RETURN_IF_ERROR(read_bound(call, 1, &high, error));
    if (low >= high)
        return sw_fail(error, SW_INVALID, "randint: low (%.0Lf) must be below high (%.0Lf)",
                       (long double)low, (long double)high);
    if (low < begin || high > end)
        return sw_fail(error, SW_INVALID,
                       "randint: for %s, low and high must be from %.0Lf to %.0Lf",
                       sw_dtype_name(call->out->dtype), (long double)begin, (long double)end);

    /* The narrowest field that is seldom rejected. */
    sw_native_constants *c = native_constants_of(out);
    uint64_t range = c->randint.range = (uint64_t)(high - low), widest = range - 1;
    int variant;
    if (widest < 1 << 16 && (c->randint.reject = (1u << 16) % (uint32_t)range) <= 1 << 8)
        variant = SW_NATIVE_randint16_i8 + log2_size(call);
    else if (widest <= UINT32_MAX && (c->randint.reject = ((uint64_t)1 << 32) % range) <= 1 << 28)
        variant = SW_NATIVE_randint32_i16 + log2_size(call) - 1;
    else {
        c->randint.reject = range ? (0 - range) % range : 0;
        variant = widest <= UINT32_MAX ? SW_NATIVE_randint_long_i32 + is_wide(call)
                                       : SW_NATIVE_randint64_i64;
    }
    bool widens = is_wide(call) && variant != SW_NATIVE_randint64_i64;
    c->base = (uint64_t)low;
    c->randint.low = widens ? 0 : (uint64_t)low;
    return native_choose(call, variant, out);
}

static void fill_poisson_table(double rate, sw_native_constants *c)
{
    int32_t *limits = c->poisson_table.limits;
    double mass = c->poisson_table.first_mass = sw_lane_exp64(-rate) * 0x1p32;
    int count = 0, likely = 1, least = 0;
    int64_t words = 0;
    for (int k = 1; mass >= 1 || !words; mass *= rate / k++) {
        words += (int64_t)mass;
        if (words == 0)
            least++;
        else
            limits[count++] = (int32_t)(words - 1 + INT32_MIN);
        likely += words && words < (INT64_C(1) << 32) - (1 << 23);
    }
    c->poisson_table.rate = rate;
    c->poisson_table.spare_words = (uint32_t)((INT64_C(1) << 32) - words);
    c->poisson_table.likely = likely;
    c->poisson_table.count = count;
    c->poisson_table.least = least;
    while (count % 16) /* the largest SW_LANES_RANK */
        limits[count++] = INT32_MAX;
}

static void fill_poisson_series(double rate, sw_native_constants *c)
{
    static const double series[SW_POISSON_TERMS][5] = SW_POISSON_SERIES;
    double inverse = 1 / rate, step = 1 / sqrt(rate), power = rate;
    for (int n = 0; n < SW_POISSON_TERMS; n++, power *= step) {
        double sum = 0;
        for (int k = 4; k >= 0; k--)
            sum = sum * inverse + series[n][k];
        c->poisson_series.terms[n] = sum * power;
    }
    /* The sampler takes the floor, and adds the whole part as an integer. */
    c->poisson_series.whole = (uint64_t)rate;
    c->least = -(double)c->poisson_series.whole;
    c->poisson_series.terms[0] += rate + c->least;
}

sw_status prepare_poisson(const sw_call *call, kernel *out, sw_error *error)
{
    sw_native_constants *c = native_constants_of(out);
    double rate = arg_real(call->args[0]);
    /* The law also takes the rates near 2^63, where only its normals are sure not to overflow. */
    if (law_has_tensors(call) || !(rate >= 0 && rate <= (is_wide(call) ? 0x1p62 : 0x1p30)))
        return law_prepare(is_wide(call) ? &poisson_i64_spec : &poisson_i32_spec, call, out, error);
    c->base = 0;
    if (rate < SW_POISSON_SERIES_FROM) {
        fill_poisson_table(rate, c);
        return native_choose(call, SW_NATIVE_poisson_table_i32 + is_wide(call), out);
    }
    fill_poisson_series(rate, c);
    int family =
        rate <= POISSON_F32_UP_TO ? SW_NATIVE_poisson_series32_i32 : SW_NATIVE_poisson_series64_i32;
    return native_choose(call, family + is_wide(call), out);
}

sw_status prepare_randperm(const sw_call *call, kernel *out, sw_error *error)
{
    sw_native_constants *c = native_constants_of(out);
    uint64_t count = c->permutation.count = geometry_whole_count(call);
    if (count > dtype_end(call))
        return sw_fail(error, SW_INVALID, "randperm: %s cannot number %llu items: use i64",
                       sw_dtype_name(call->out->dtype), (unsigned long long)count);
    if (count > SW_SHUFFLE_LIMIT) {
        uint32_t bits = c->permutation.low_bits = (64 - __builtin_clzll(count - 1)) / 2;
        c->permutation.highs = (uint32_t)((count - 1) >> bits) + 1;
        c->permutation.last_lows = (uint32_t)((count - 1) & ((1u << bits) - 1)) + 1;
        /* Two indices stay related while their hashes collide, which small halves often do. */
        c->permutation.double_rounds = bits < 7 ? 11 - bits : 4;
    }
    return native_choose(call, SW_NATIVE_randperm_i32 + is_wide(call), out);
}
