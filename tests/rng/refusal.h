/* Catching the failure of a draw. Include this before <seedwell/rng.h>. */
#ifndef SW_TESTS_RNG_REFUSAL_H
#define SW_TESTS_RNG_REFUSAL_H

#include <seedwell/status.h>

#include <setjmp.h>

static _Thread_local jmp_buf escape;
static _Thread_local sw_error refusal;

static void catch_refusal(const sw_error *error)
{
    refusal = *error;
    longjmp(escape, 1);
}

#define SW_RNG_HANDLER catch_refusal
#include <seedwell/rng.h>

/* Draws one value of a kind, and returns the status that the handler got, if any. */
static inline sw_status try_draw(sw_rng *rng, sw_rng_kind kind)
{
    if (setjmp(escape))
        return refusal.status;
    sw_rng_take(rng, kind, SW_RNG_HANDLER);
    return SW_OK;
}

#endif
