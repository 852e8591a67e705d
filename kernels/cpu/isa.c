#include "cpu/isa.h"

#include "fail.h"

#include <seedwell/op.h>

#include <stdatomic.h>
#include <stdlib.h>
#include <strings.h>

enum {
    UNCHOSEN = -1,
    REFUSED = -2 /* SEEDWELL_ISA names what cannot run */
};

static atomic_int chosen = UNCHOSEN;

const char *isa_name(isa which)
{
    static const char *const names[ISA_COUNT] = {"scalar", "avx2", "avx512", "neon"};
    return names[which];
}

bool isa_available(isa which)
{
#if defined(__x86_64__)
    /* These builtins also ask whether the operating system saves the registers. Clang has no name
     * for F16C, which every CPU with the other three has. */
    __builtin_cpu_init();
    bool avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma") &&
                __builtin_cpu_supports("bmi2");
    if (which == ISA_AVX2)
        return avx2;
    if (which == ISA_AVX512)
        return avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512vl");
#elif defined(__aarch64__)
    if (which == ISA_NEON)
        return true;
#endif
    return which == ISA_SCALAR;
}

__attribute__((cold, noinline)) static int choose(void)
{
    const char *wanted = getenv("SEEDWELL_ISA");
    int choice = REFUSED;
    for (isa each = ISA_SCALAR; each < ISA_COUNT; each++)
        if (isa_available(each) && (!wanted || !*wanted || !strcasecmp(wanted, isa_name(each))))
            choice = each;
    atomic_store_explicit(&chosen, choice, memory_order_relaxed);
    return choice;
}

static int choice(void)
{
    int known = atomic_load_explicit(&chosen, memory_order_relaxed);
    return known == UNCHOSEN ? choose() : known;
}

isa isa_current(void)
{
    int known = choice();
    return known == REFUSED ? ISA_SCALAR : (isa)known;
}

sw_status isa_check(sw_error *error)
{
    if (choice() != REFUSED)
        return SW_OK;
    return sw_fail(
        error, SW_UNSUPPORTED,
        "SEEDWELL_ISA names no instruction set of this CPU: unset it, or use scalar%s%s%s",
        isa_available(ISA_AVX2) ? " or avx2" : "", isa_available(ISA_AVX512) ? " or avx512" : "",
        isa_available(ISA_NEON) ? " or neon" : "");
}

bool isa_force(isa which)
{
    if (!isa_available(which))
        return false;
    atomic_store_explicit(&chosen, which, memory_order_relaxed);
    return true;
}

const char *sw_isa_name(void)
{
    return isa_name(isa_current());
}
