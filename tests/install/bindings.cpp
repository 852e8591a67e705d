/* seedwell::rng in the standard library, and the GSL type in GSL. usage: bindings CASE */
#include <seedwell/cursor.h>
#include <seedwell/rng.hpp>
#include <seedwell/rng_gsl.h>

#include <gsl/gsl_monte_miser.h>
#include <gsl/gsl_randist.h>
#include <sys/wait.h>
#include <unistd.h>

#include <algorithm>
#include <atomic>
#include <cassert>
#include <cmath>
#include <functional>
#include <latch>
#include <map>
#include <numeric>
#include <random>
#include <string>
#include <thread>
#include <vector>

using seedwell::rng;

static_assert(std::uniform_random_bit_generator<rng>);
static_assert(!std::is_copy_constructible_v<rng> && !std::is_copy_assignable_v<rng>);
static_assert(std::is_nothrow_move_constructible_v<rng>);

static sw_status failure_of(const std::function<void()> &work)
{
    try {
        work();
    } catch (const seedwell::error &error) {
        return error.status();
    }
    return SW_OK;
}

/* Within five standard errors. */
static void expect_mean(const std::function<double()> &draw, double mean, double variance)
{
    double sum = 0, count = 100000;
    for (int i = 0; i < count; i++)
        sum += draw();
    assert(std::abs(sum / count - mean) < 5 * std::sqrt(variance / count));
}

static void standard_library()
{
    rng g(1, 0);
    expect_mean(std::bind(std::binomial_distribution<>(1000, 0.3), std::ref(g)), 300, 210);
    expect_mean(std::bind(std::poisson_distribution<>(50), std::ref(g)), 50, 50);
    expect_mean(std::bind(std::uniform_int_distribution<>(1, 6), std::ref(g)), 3.5, 35.0 / 12);
    std::vector<int> deck(11);
    expect_mean(
        [&] {
            std::iota(deck.begin(), deck.end(), 0);
            std::ranges::shuffle(deck, g);
            return deck[0];
        },
        5, 10);
}

static void moves()
{
    std::vector<rng> grown;
    for (int i = 0; i < 20; i++) {
        grown.emplace_back(7, 4 * i);
        grown.back().normal();
    }
    std::reverse(grown.begin(), grown.end());
    for (int i = 0; i < 20; i++) {
        rng fresh(7, 4 * i), &old = grown[19 - i];
        fresh.normal();
        assert(old.normal() == fresh.normal() && old() == sw_rng_bits(fresh.native_handle()));
        rng resumed = rng::resume(old.save());
        assert(resumed.exponential() == fresh.exponential() && resumed.below(9) == fresh.below(9));
    }
    rng taken = std::move(grown[0]);
    assert(failure_of([&] { grown[0](); }) == SW_INVALID);
    assert(failure_of([&] { taken.below(0); }) == SW_INVALID);
    assert(failure_of([&] { taken.below(-1); }) == SW_INVALID);
    assert(failure_of([] { rng(1, 2); }) == SW_INVALID);
    assert(failure_of([] { rng::resume({}); }) == SW_CORRUPT);
}

static void sources()
{
    sw_item item = {.plan = "p", .seed = 9};
    sw_cursor *sequential, *addressed;
    assert(!sw_cursor_on_item(&item, &sequential, nullptr));
    assert(!sw_cursor_on_item(&item, &addressed, nullptr));
    assert(!sw_cursor_address(addressed, 2, 4, nullptr));
    assert(rng::open_next(sequential)() == rng(9, 0)());
    assert(rng::open_at(addressed, 5, 1)() == rng(9, 44)());
    assert(rng::open_item(item, 1)() == rng(9, -12)());
    assert(failure_of([] { rng::open_inherited(0); }) == SW_NOT_FOUND);
}

/* Of two threads that start together, exactly one draws, and it misses nothing. */
static void race()
{
    for (int trial = 0; trial < 200; trial++) {
        rng shared(trial, 0), alone(trial, 0);
        std::latch start(2), end(2);
        std::atomic<int> refused = 0;
        auto draw = [&] {
            start.arrive_and_wait();
            refused += failure_of([&] {
                           for (int i = 0; i < 1000; i++) {
                               auto word = shared();
                               assert(word == alone());
                           }
                       }) == SW_REUSE;
            end.arrive_and_wait();
        };
        std::thread other(draw);
        draw();
        other.join();
        shared.adopt();
        alone.adopt();
        assert(refused == 1 && shared() == alone());
    }
}

/* The inline test must see the fork that the shared library heard of. */
static void forks()
{
    rng g(1, 0);
    g();
    if (!fork())
        _exit(failure_of([&] { g(); }));
    int status;
    wait(&status);
    assert(WIFEXITED(status) && WEXITSTATUS(status) == SW_REUSE);
    g();
}

static gsl_rng *opened_gsl()
{
    gsl_rng *r = gsl_rng_alloc(SW_RNG_GSL);
    assert(!sw_rng_open(sw_rng_of_gsl(r), 5, 8, nullptr));
    return r;
}

static void gsl_values()
{
    gsl_rng *r = opened_gsl();
    rng same(5, 8);
    assert(std::string(gsl_rng_name(r)) == "seedwell" && gsl_rng_size(r) >= sizeof(sw_rng));
    assert(gsl_rng_min(r) == 0 && gsl_rng_max(r) == UINT32_MAX);
    assert(gsl_rng_uniform(r) == same.uniform() && gsl_rng_get(r) == same() >> 32);
    expect_mean([&] { return gsl_ran_beta(r, 2, 3); }, 0.4, 0.04);
    expect_mean([&] { return std::pow(gsl_ran_gaussian_ziggurat(r, 1), 2); }, 1, 2);
    expect_mean([&] { return gsl_rng_uniform_int(r, 11); }, 5, 10);

    double low[] = {0, 0}, high[] = {1, 1}, integral, deviation;
    gsl_monte_function f = {[](double *x, size_t, void *) { return x[0] * x[1]; }, 2, nullptr};
    gsl_monte_miser_integrate(&f, low, high, 2, 50000, r, gsl_monte_miser_alloc(2), &integral,
                              &deviation);
    assert(std::abs(integral - 0.25) < 5 * deviation && deviation < 1e-3);
    assert(sw_rng_open(sw_rng_of_gsl(gsl_rng_alloc(gsl_rng_taus)), 1, 0, nullptr) == SW_INVALID);
}

static void gsl_seeds()
{
    gsl_rng_env_setup();
    gsl_rng *r = gsl_rng_alloc(SW_RNG_GSL);
    assert(gsl_rng_uniform(r) == rng(123, 0).uniform());
    for (unsigned long seed : {0UL, -1UL}) {
        r = gsl_rng_clone(r);
        gsl_rng_set(r, seed);
        assert(gsl_rng_uniform(r) == rng(seed, 0).uniform());
    }
}

static void gsl_checkpoint()
{
    gsl_rng *r = opened_gsl(), *restored = gsl_rng_alloc(SW_RNG_GSL);
    FILE *file = fopen("checkpoint", "w+");
    gsl_rng_get(r);
    gsl_rng_fwrite(file, r);
    rewind(file);
    gsl_rng_fread(file, restored);
    assert(!sw_rng_adopt(sw_rng_of_gsl(restored), nullptr));
    assert(gsl_rng_get(restored) == gsl_rng_get(r));
}

int main(int, char **argv)
{
    std::map<std::string, std::function<void()>> cases = {
        {"standard_library", standard_library},
        {"moves", moves},
        {"sources", sources},
        {"race", race},
        {"forks", forks},
        {"gsl_values", gsl_values},
        {"gsl_seeds", gsl_seeds},
        {"gsl_checkpoint", gsl_checkpoint},
        {"gsl_unseeded", [] { gsl_rng_get(gsl_rng_alloc(SW_RNG_GSL)); }},
        {"gsl_second_default", [] { gsl_seeds(), gsl_rng_get(gsl_rng_alloc(SW_RNG_GSL)); }},
        {"gsl_set_after_open", [] { gsl_rng_set(opened_gsl(), 5); }},
        {"gsl_clone", [] { gsl_rng_uniform(gsl_rng_clone(opened_gsl())); }},
    };
    cases.at(argv[1])();
}
