/* Opening, saving and moving a generator, and all that a draw does outside its inline test. */
#include "kernels/rng/rng.h"

#include "generator/base/fail.h"
#include "kernels/rng/fill.h"

#include <seedwell/op.h>
#include <seedwell/philox.h>

#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>

_Static_assert(sizeof(sw_rng) == 784 * 8 && sizeof(sw_rng_state) == 6 * 8,
               "users' programs and seedwell_rng.f90 hold these sizes");

#define OPEN_MARK UINT64_C(0x31474E5257534E4F)

uint64_t sw_rng_epoch;

static void start_epoch(void)
{
    sw_rng_epoch += UINT64_C(0x9E3779B97F4A7C15); /* no multiple is like a distance in memory */
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(NULL, NULL, start_epoch);
}

/* ---- Opening ---- */

bool rng_is_open(const sw_rng *rng)
{
    return rng && rng->mark == OPEN_MARK;
}

static void empty_buffers(sw_rng *rng, uint64_t key)
{
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        rng->next[kind] = key + SW_RNG_BUFFER;
}

sw_status rng_close(sw_rng *rng, sw_status status)
{
    if (rng) {
        rng->mark = rng->key = 0;
        empty_buffers(rng, 0);
    }
    return status;
}

sw_status sw_rng_open(sw_rng *rng, uint64_t seed, uint64_t offset, sw_error *error)
{
    if (!rng)
        return sw_fail(error, SW_INVALID, "the generator to open is NULL, or of another GSL type");
    if (offset % SW_DRAW_COST)
        return rng_close(rng, sw_fail(error, SW_INVALID,
                                      "a generator's offset must be a multiple of 4, and %" PRIu64
                                      " is not: give generator i the offset 4 * i",
                                      offset));
    sw_status status = isa_check_environment(error);
    if (status)
        return rng_close(rng, status);
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        rng->made[kind] = rng->batch[kind] = 0;
    empty_buffers(rng, 0);
    rng->key = 0;
    rng->mark = OPEN_MARK;
    rng->home = (uintptr_t)rng;
    rng->epoch = sw_rng_epoch;
    rng->seed = seed;
    rng->offset = offset;
    return SW_OK;
}

/* ---- Who may draw ---- */

static sw_status check_open(const sw_rng *rng, sw_error *error)
{
    if (!rng_is_open(rng))
        return sw_fail(error, SW_INVALID,
                       "the generator is not open: it was never opened, opening it failed, or it "
                       "was moved to another");
    return SW_OK;
}

static sw_status check_original(const sw_rng *rng, sw_error *error)
{
    RETURN_IF_ERROR(check_open(rng, error));
    if (rng->home != (uintptr_t)rng)
        return sw_fail(error, SW_REUSE,
                       "this generator is a copy, so it would repeat the original's numbers: pass "
                       "the original by address, open another, or call sw_rng_adopt if the "
                       "original will draw no more");
    if (rng->epoch != sw_rng_epoch)
        return sw_fail(error, SW_REUSE,
                       "the generator crossed a fork, so its next numbers are the parent's: open "
                       "one in each process, or call sw_rng_adopt if the parent will draw no more");
    return SW_OK;
}

/* Makes a generator that no thread has drawn from this thread's. Of two that try, one fails. */
static bool claim(sw_rng *rng, uint64_t key)
{
    if (check_original(rng, NULL) || !__sync_bool_compare_and_swap(&rng->key, 0, key))
        return false;
    empty_buffers(rng, key);
    return true;
}

static sw_status explain_refusal(const sw_rng *rng, sw_rng_kind kind, sw_error *error)
{
    static const char *const names[] = {"words", "normals", "exponentials"};
    RETURN_IF_ERROR(check_original(rng, error));
    if (__atomic_load_n(&rng->key, __ATOMIC_RELAXED) != sw_rng_key(rng))
        return sw_fail(error, SW_REUSE,
                       "another thread draws from this generator, and two at once would repeat "
                       "numbers: open one for each piece of work, or call sw_rng_adopt if that "
                       "thread will draw no more");
    return sw_fail(error, SW_EXHAUSTED, "the generator has given all its 2^54 %s: open another",
                   names[kind]);
}

/* ---- Drawing ---- */

void sw_rng_abort(const sw_error *error)
{
    fprintf(stderr, "seedwell: %s\n", error->message);
    abort();
}

__attribute__((noreturn)) static void stop(sw_rng_handler *handler, const sw_error *error)
{
    handler(error);
    sw_rng_abort(error);
}

void sw_rng_refuse_bound(sw_rng_handler *handler)
{
    sw_error error;
    error_set(&error, SW_INVALID, "an integer's bound must be at least 1");
    stop(handler, &error);
}

__attribute__((cold, noinline, noreturn)) static void refuse(const sw_rng *rng, sw_rng_kind kind,
                                                             sw_rng_handler *handler)
{
    sw_error error;
    explain_refusal(rng, kind, &error);
    stop(handler, &error);
}

size_t sw_rng_refill(sw_rng *rng, sw_rng_kind kind, sw_rng_handler *handler)
{
    uint64_t key = sw_rng_key(rng);
    if (__atomic_load_n(&rng->key, __ATOMIC_RELAXED) != key && !claim(rng, key))
        refuse(rng, kind, handler);

    /* A fibre that has changed threads may have tested with a stale key, and still have values. */
    size_t place = rng->next[kind] - key;
    if (place >= SW_RNG_BUFFER) {
        if (rng->made[kind] == SW_RNG_LENGTH)
            refuse(rng, kind, handler);
        place = ISA_CHOOSE(rng_fill)(rng, kind);
    }
    rng->next[kind] = key + place + 1;
    return place;
}

uint64_t sw_rng_call_bits(sw_rng *rng)
{
    return sw_rng_bits(rng);
}

double sw_rng_call_uniform(sw_rng *rng)
{
    return sw_rng_uniform(rng);
}

uint64_t sw_rng_call_below(sw_rng *rng, uint64_t bound)
{
    return sw_rng_below(rng, bound);
}

double sw_rng_call_normal(sw_rng *rng)
{
    return sw_rng_normal(rng);
}

double sw_rng_call_exponential(sw_rng *rng)
{
    return sw_rng_exponential(rng);
}

/* ---- Saving and moving ---- */

static uint64_t mix(uint64_t key, uint64_t low, uint64_t high)
{
    sw_block block = sw_philox(key, low, high);
    return block.words[0] | (uint64_t)block.words[1] << 32;
}

static uint64_t checksum_of(const sw_rng_state *state)
{
    return mix(mix(state->seed, state->offset, state->drawn[0]), state->drawn[1], state->drawn[2]);
}

sw_status sw_rng_save(const sw_rng *rng, sw_rng_state *out, sw_error *error)
{
    RETURN_IF_ERROR(check_open(rng, error));
    sw_rng_state state = {.seed = rng->seed, .offset = rng->offset};
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        state.drawn[kind] = rng->made[kind] - (rng->key + SW_RNG_BUFFER - rng->next[kind]);
    state.checksum = checksum_of(&state);
    *out = state;
    return SW_OK;
}

sw_status sw_rng_resume(sw_rng *rng, const sw_rng_state *state, sw_error *error)
{
    bool is_sound = state->checksum == checksum_of(state);
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        is_sound &= state->drawn[kind] <= SW_RNG_LENGTH;
    if (!is_sound)
        return rng_close(rng, sw_fail(error, SW_CORRUPT,
                                      "the generator's state is damaged, or is not one that "
                                      "sw_rng_save gave"));
    RETURN_IF_ERROR(sw_rng_open(rng, state->seed, state->offset, error));
    for (int kind = 0; kind < SW_RNG_KINDS; kind++)
        rng->made[kind] = state->drawn[kind];
    return SW_OK;
}

static sw_status transfer(sw_rng *to, sw_rng *from, sw_error *error)
{
    sw_rng_state state;
    sw_status status = sw_rng_save(from, &state, error);
    if (status)
        return rng_close(to, status);
    RETURN_IF_ERROR(sw_rng_resume(to, &state, error));
    return to == from ? SW_OK : rng_close(from, SW_OK);
}

sw_status sw_rng_move(sw_rng *to, sw_rng *from, sw_error *error)
{
    sw_status status = check_original(from, error);
    return status ? rng_close(to, status) : transfer(to, from, error);
}

sw_status sw_rng_adopt(sw_rng *rng, sw_error *error)
{
    return transfer(rng, rng, error);
}
