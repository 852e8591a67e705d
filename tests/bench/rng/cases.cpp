/* The loops that run.py times. Each takes a count and a parameter, and returns a mean. */
#include <seedwell/cursor.h>
#include <seedwell/rng.hpp>
#include <seedwell/rng_gsl.h>

#include <Random123/philox.h>
#include <gsl/gsl_randist.h>

#include <cmath>
#include <cstring>
#include <memory>
#include <random>

#define CASE(name)                                                 \
    extern "C" __attribute__((visibility("default"))) double name( \
        std::int64_t count, [[maybe_unused]] double parameter)

namespace
{

template <typename Draw> double mean(std::int64_t count, Draw draw)
{
    double sum = 0;
    for (std::int64_t i = 0; i < count; i++)
        sum += draw(i);
    return sum / count;
}

double unit(std::uint64_t word)
{
    return static_cast<std::int64_t>(word >> 11) * 0x1p-53;
}

/* A stream for one particle, as users of Random123 write it: a block at a time, all inline. */
template <typename Philox> class counter_stream
{
  public:
    counter_stream(std::uint64_t seed, std::uint64_t particle)
    {
        key[0] = seed;
        counter[1] = particle;
    }

    double uniform()
    {
        if (used == per_block) {
            block = Philox()(counter, key);
            counter[0]++;
            used = 0;
        }
        std::uint64_t word;
        std::memcpy(&word, reinterpret_cast<const char *>(&block) + 8 * used++, sizeof word);
        return unit(word);
    }

    double exponential()
    {
        return -std::log(1 - uniform());
    }

  private:
    static constexpr unsigned per_block = sizeof(typename Philox::ctr_type) / 8;
    typename Philox::ctr_type counter = {}, block = {};
    typename Philox::key_type key = {};
    unsigned used = per_block;
};

/* Follows a particle into a slab 20 mean free paths thick, and counts its flights. */
template <typename Stream> double flights(Stream &&stream, double albedo)
{
    double x = 10, direction = 1;
    for (int flown = 1;; flown++) {
        x += direction * stream.exponential();
        if (x < 0 || x > 20 || stream.uniform() >= albedo)
            return flown;
        direction = 2 * stream.uniform() - 1;
    }
}

template <typename Stream> double uniforms(Stream &&stream, double length)
{
    return mean(length, [&](auto) { return stream.uniform(); });
}

std::unique_ptr<sw_cursor, void (*)(sw_cursor *)> addressed_cursor()
{
    sw_item item = {};
    item.plan[0] = 'p';
    sw_cursor *cursor = nullptr;
    if (sw_cursor_on_item(&item, &cursor, nullptr) ||
        sw_cursor_address(cursor, 1, SW_DRAW_COST, nullptr))
        std::abort();
    return {cursor, sw_cursor_free};
}

template <typename Draw> double with_gsl(const gsl_rng_type *type, std::int64_t count, Draw draw)
{
    std::unique_ptr<gsl_rng, void (*)(gsl_rng *)> r(gsl_rng_alloc(type), gsl_rng_free);
    gsl_rng_set(r.get(), 1);
    return mean(count, [&](auto) { return draw(r.get()); });
}

} // namespace

/* One long stream: `setup` declares the generator `g`. */
#define STREAM(name, setup, draw)                       \
    CASE(name)                                          \
    {                                                   \
        setup;                                          \
        return mean(count, [&](auto) { return draw; }); \
    }
#define OURS seedwell::rng g(1, 0)
#define TWISTER std::mt19937_64 g(1)

STREAM(uniform_ours, OURS, g.uniform())
STREAM(uniform_twister, TWISTER, unit(g()))
STREAM(normal_ours, OURS, g.normal())
STREAM(normal_twister, TWISTER; std::normal_distribution<> law, law(g))
STREAM(exponential_ours, OURS, g.exponential())
STREAM(exponential_twister, TWISTER; std::exponential_distribution<> law, law(g))
STREAM(below_ours, OURS, static_cast<int>(g.below(parameter)))
STREAM(below_twister, TWISTER; std::uniform_int_distribution<> law(0, parameter - 1), law(g))
STREAM(gamma_ours, OURS; std::gamma_distribution<> law(parameter), law(g))
STREAM(gamma_twister, TWISTER; std::gamma_distribution<> law(parameter), law(g))

/* A stream for each particle `i`. */
#define PARTICLES(name, setup, stream)                                                    \
    CASE(slab_##name)                                                                     \
    {                                                                                     \
        setup;                                                                            \
        return mean(count, [&](std::uint64_t i) { return flights(stream, parameter); });  \
    }                                                                                     \
    CASE(short_##name)                                                                    \
    {                                                                                     \
        setup;                                                                            \
        return mean(count, [&](std::uint64_t i) { return uniforms(stream, parameter); }); \
    }

PARTICLES(ours, , seedwell::rng(count, 4 * i))
PARTICLES(cursor, auto cursor = addressed_cursor(), seedwell::rng::open_at(cursor.get(), i))
PARTICLES(philox4x32, , counter_stream<r123::Philox4x32>(count, i))
PARTICLES(philox4x64, , counter_stream<r123::Philox4x64>(count, i))

#define GSL(name, type)                                                                           \
    CASE(gsl_uniform_##name)                                                                      \
    {                                                                                             \
        return with_gsl(type, count, gsl_rng_uniform);                                            \
    }                                                                                             \
    CASE(gsl_normal_##name)                                                                       \
    {                                                                                             \
        return with_gsl(type, count, [](gsl_rng *r) { return gsl_ran_gaussian_ziggurat(r, 1); }); \
    }

GSL(ours, SW_RNG_GSL)
GSL(twister, gsl_rng_mt19937)
