/* sw_rng as a UniformRandomBitGenerator, for C++11 and later.
 *
 *     seedwell::rng g(seed, offset);
 *     std::shuffle(deck.begin(), deck.end(), g);
 *     double x = g.uniform() + g.normal();
 *
 * It can be moved, but not copied. A failure throws seedwell::error, or aborts in a program that is
 * compiled without exceptions. */
#ifndef SEEDWELL_RNG_HPP
#define SEEDWELL_RNG_HPP

#include <seedwell/rng.h>

#include <cstdint>
#include <stdexcept>

namespace seedwell
{

class error : public std::runtime_error
{
  public:
    explicit error(const sw_error &cause) : std::runtime_error(cause.message), code(cause.status)
    {
    }

    sw_status status() const noexcept
    {
        return code;
    }

  private:
    sw_status code;
};

class rng
{
  public:
    using result_type = std::uint64_t;

    rng(std::uint64_t seed, std::uint64_t offset) : rng(sw_rng_open, seed, offset)
    {
    }

    /* Each of these is the sw_rng_ function of the same name. */

    static rng open_next(sw_cursor *cursor)
    {
        return rng(sw_rng_open_next, cursor);
    }

    static rng open_at(const sw_cursor *cursor, std::uint64_t step, std::uint32_t site = 0)
    {
        return rng(sw_rng_open_at, cursor, step, site);
    }

    static rng open_item(const sw_item &item, std::uint64_t stream)
    {
        return rng(sw_rng_open_item, &item, stream);
    }

    static rng open_inherited(std::uint64_t stream)
    {
        return rng(sw_rng_open_inherited, stream);
    }

    static rng resume(const sw_rng_state &state)
    {
        return rng(sw_rng_resume, &state);
    }

    sw_rng_state save() const
    {
        sw_rng_state state;
        sw_error cause;
        if (sw_rng_save(&generator, &state, &cause))
            fail(&cause);
        return state;
    }

    void adopt()
    {
        sw_error cause;
        if (sw_rng_adopt(&generator, &cause))
            fail(&cause);
    }

    /* A copy would repeat the numbers. Pass a reference, or std::ref(g). */
    rng(const rng &) = delete;
    rng &operator=(const rng &) = delete;

    /* If `other` could not draw, the next draw from this one fails. */
    rng(rng &&other) noexcept
    {
        sw_rng_move(&generator, &other.generator, nullptr);
    }

    rng &operator=(rng &&other) noexcept
    {
        sw_rng_move(&generator, &other.generator, nullptr);
        return *this;
    }

    static constexpr result_type min()
    {
        return 0;
    }

    static constexpr result_type max()
    {
        return UINT64_MAX;
    }

    result_type operator()()
    {
        return sw_rng_take_word(&generator, fail);
    }

    double uniform()
    {
        return sw_rng_take_uniform(&generator, fail);
    }

    /* A template, so that a negative bound fails and does not wrap to a huge one. */
    template <class Integer> std::uint64_t below(Integer bound)
    {
        const std::uint64_t checked = bound > 0 ? static_cast<std::uint64_t>(bound) : 0;
        return sw_rng_take_below(&generator, checked, fail);
    }

    double normal()
    {
        return sw_rng_take_real(&generator, SW_RNG_NORMALS, fail);
    }

    double exponential()
    {
        return sw_rng_take_real(&generator, SW_RNG_EXPONENTIALS, fail);
    }

    /* For C code that draws from the same generator. */
    sw_rng *native_handle() noexcept
    {
        return &generator;
    }

  private:
    template <typename... Parameters, typename... Arguments>
    rng(sw_status (*open)(sw_rng *, Parameters...), Arguments... arguments)
    {
        sw_error cause;
        if (open(&generator, arguments..., &cause))
            fail(&cause);
    }

    [[noreturn]] static void fail(const sw_error *cause)
    {
#ifdef __cpp_exceptions
        throw error(*cause);
#else
        sw_rng_abort(cause);
#endif
    }

    sw_rng generator;
};

} // namespace seedwell

#endif
