/* The gsl_rng_type. GSL allocates a state of zeros, and at once sets it to its default seed. */
#include "kernels/rng/rng.h"

#include "generator/base/fail.h"

#include <seedwell/rng_gsl.h>

#include <stdatomic.h>

typedef struct gsl_state {
    sw_rng rng;
    bool is_allocated; /* the call from gsl_rng_alloc is over */
    bool is_seeded;    /* GSL opened `rng`, on `seed` and offset 0 */
    uint64_t seed;
} gsl_state;

/* A default seed of 0 is one that nobody chose, and any other serves one generator. */
static bool take_default_seed(unsigned long seed)
{
    static atomic_ulong taken;
    return seed && atomic_exchange(&taken, seed) != seed;
}

static void set(void *opaque, unsigned long seed)
{
    gsl_state *state = opaque;
    sw_rng *rng = &state->rng;
    bool is_default = !state->is_allocated;
    state->is_allocated = true;
    if (is_default && !take_default_seed(seed))
        return;
    sw_error error;
    if (rng_is_open(rng) && !(state->is_seeded && rng->seed == state->seed && !rng->offset)) {
        error_set(&error, SW_REUSE,
                  "gsl_rng_set would move the generator off the numbers that it was opened on, to "
                  "a seed that others may use: remove that call, or open the generator after it");
        sw_rng_abort(&error);
    }
    if (sw_rng_open(rng, seed, 0, &error))
        sw_rng_abort(&error);
    state->is_seeded = true;
    state->seed = seed;
}

static void explain(const sw_error *error)
{
    sw_error longer;
    error_set(&longer, error->status, "%s.%s", error->message,
              error->status == SW_INVALID
                  ? " A gsl_rng needs an sw_rng_open call or gsl_rng_set, since GSL_RNG_SEED "
                    "seeds only the first"
                  : " sw_rng_of_gsl(r) gives the generator of a gsl_rng");
    sw_rng_abort(&longer);
}

/* No generator of GSL's own has more than 32 bits, and its users' code may count on that. */
static unsigned long get(void *opaque)
{
    return sw_rng_take_word(&((gsl_state *)opaque)->rng, explain) >> 32;
}

static double get_double(void *opaque)
{
    return sw_rng_take_uniform(&((gsl_state *)opaque)->rng, explain);
}

/* Laid out as gsl_rng_type is. */
static const struct {
    const char *name;
    unsigned long max, min;
    size_t size;
    void (*set)(void *state, unsigned long seed);
    unsigned long (*get)(void *state);
    double (*get_double)(void *state);
} description = {"seedwell", UINT32_MAX, 0, sizeof(gsl_state), set, get, get_double};

const void *sw_rng_gsl_type(void)
{
    return &description;
}

sw_rng *sw_rng_gsl_state(const void *type, void *state)
{
    return type == &description ? &((gsl_state *)state)->rng : NULL;
}
