#include "oracles.h"

#include <algorithm>
#include <cmath>
#include <limits>
#include <vector>

#include <cuda_runtime.h>
#define QUALIFIERS static inline
#include <curand_kernel.h>

namespace
{

using state = curandStatePhilox4_32_10_t;

/* Each makes one call to cuRAND, and so reads four words. */

std::vector<float> uniforms(state *s, float)
{
    float4 v = curand_uniform4(s);
    return {v.x, v.y, v.z, v.w};
}

std::vector<double> uniforms(state *s, double)
{
    double2 v = curand_uniform2_double(s);
    return {v.x, v.y};
}

std::vector<float> normals(state *s, float)
{
    float4 v = curand_normal4(s);
    return {v.x, v.y, v.z, v.w};
}

std::vector<double> normals(state *s, double)
{
    double2 v = curand_normal2_double(s);
    return {v.x, v.y};
}

std::vector<uint64_t> words(state *s, bool wide)
{
    uint4 v = curand4(s);
    if (wide)
        return {(uint64_t)v.x << 32 | v.y, (uint64_t)v.z << 32 | v.w};
    return {v.x, v.y, v.z, v.w};
}

/* Runs each thread's grid-stride loop. A thread's values lie `apart` elements from each other, and
 * its first lies `beside` elements after that of the thread before. */
template <typename Draw, typename Store>
uint64_t launch(const request &r, int64_t threads, int64_t beside, int64_t apart, Draw draw,
                Store store)
{
    uint64_t most_read = 0;
    for (int64_t thread = 0; thread < threads; thread++) {
        state s;
        curand_init(r.draw.seed, thread, r.draw.offset, &s);
        uint64_t read = 0;
        for (int64_t first = thread * beside; first < r.count; read += 4) {
            auto values = draw(&s);
            for (int64_t k = 0; k < (int64_t)values.size() && first + k * apart < r.count; k++)
                store(first + k * apart, values[k]);
            first += threads * values.size();
        }
        most_read = std::max(most_read, read);
    }
    return most_read;
}

template <typename Draw, typename Store> uint64_t strided(const request &r, Draw draw, Store store)
{
    int64_t threads = 256 * std::min<int64_t>((r.count + 255) / 256, r.draw.grid_cap);
    return launch(r, threads, 1, threads, draw, store);
}

template <typename Store> uint64_t packed(const request &r, int64_t threads, Store store)
{
    return launch(r, threads, 4, 1, [](state *s) { return uniforms(s, 0.0f); }, store);
}

double rounded(sw_dtype dtype, double value)
{
    double storage;
    element_set(dtype, &storage, 0, value);
    return element_get(dtype, &storage, 0);
}

template <typename T> T torch_value(const request &r, T v)
{
    if (r.op == NORMAL)
        return std::fma(v, T(r.b), T(r.a));
    if (r.op == BERNOULLI)
        return v < T(r.a);
    T from = rounded(r.dtype, r.a), to = rounded(r.dtype, r.b), range = rounded(r.dtype, to - from);
    T value = rounded(r.dtype, std::fma(v, range, from));
    return value == to ? from : value;
}

template <typename T> T paddle_value(const request &r, T v)
{
    T a = (float)r.a, b = (float)r.b, half_epsilon = std::numeric_limits<T>::epsilon() / 2;
    if (r.op == NORMAL)
        return std::fma(v, b, a);
    if (r.op == UNIFORM)
        return v == 1 ? a : std::fma(v, b - a, a);
    return T(-1) / a * (v < 1 - half_epsilon ? T(logf(v)) : -half_epsilon);
}

template <typename T> uint64_t draw_reals(const request &r, void *out)
{
    bool torch = r.draw.layout == SW_TORCH_CUDA;
    if (r.op == DROPOUT) {
        float keep = 1 - (float)r.a;
        uint64_t read = packed(r, 256 * r.draw.grid_cap, [&](int64_t i, float u) {
            T x = element_get(r.dtype, r.input, i);
            element_set(r.dtype, out, i, u < keep || r.a == 0 ? x * T(1 / keep) : 0);
        });
        return r.a == 0 || r.a == 1 ? 0 : read;
    }
    if (r.op == BERNOULLI_TENSOR || (r.op == BERNOULLI && !torch))
        return packed(r, (r.count + 3) / 4, [&](int64_t i, float u) {
            double p = r.input ? element_get(r.input_dtype, r.input, i) : T(r.a);
            element_set(r.dtype, out, i, u <= p);
        });
    return strided(
        r, [&](state *s) { return r.op == NORMAL ? normals(s, T()) : uniforms(s, T()); },
        [&](int64_t i, T v) {
            element_set(r.dtype, out, i, torch ? torch_value(r, v) : paddle_value(r, v));
        });
}

} // namespace

uint64_t oracle_curand(const request *wanted, void *out)
{
    const request &r = *wanted;
    if (r.op != RANDINT)
        return r.dtype == SW_F64 ? draw_reals<double>(r, out) : draw_reals<float>(r, out);
    uint64_t low = (int64_t)r.a, range = (uint64_t)(int64_t)r.b - low;
    bool wide = r.draw.layout == SW_TORCH_CUDA && range >= 1 << 28;
    return strided(
        r, [&](state *s) { return words(s, wide); },
        [&](int64_t i, uint64_t word) { element_set_integer(r.dtype, out, i, word % range + low); });
}
