/* The choice of instruction set.
 *
 * sw_add_isa_sources (CMake) compiles a file once for each instruction set. Such a file names what
 * it exports with ISA_NAME(x), and ordinary code picks a copy:
 *
 *     ISA_DECLARE(const fill_table, fills);
 *     const fill_table *table = ISA_CHOOSE(fills);
 */
#ifndef SW_ISA_H
#define SW_ISA_H

#include <seedwell/status.h>

#include <stdbool.h>

typedef enum isa {
    ISA_SCALAR,
    ISA_AVX2,   /* with FMA, F16C and BMI2 */
    ISA_AVX512, /* F, BW, DQ and VL */
    ISA_NEON,
    ISA_COUNT
} isa;

const char *isa_name(isa which);

/* Whether this build has it and this CPU and operating system can run it. */
bool isa_available(isa which);

/* The best available, unless SEEDWELL_ISA or isa_force chose another. */
isa isa_current(void);

/* Fails if SEEDWELL_ISA names what is not available. */
sw_status isa_check(sw_error *error);

/* For tests: makes kernels prepared from now on use `which`. False if it is not available. */
bool isa_force(isa which);

#define ISA_JOIN_(name, suffix) name##_##suffix
#define ISA_JOIN(name, suffix) ISA_JOIN_(name, suffix)
#define ISA_NAME(name) ISA_JOIN(name, ISA_SUFFIX)

/* `type` may be a function type. ISA_CHOOSE gives a pointer to the current copy. */
#if defined(__x86_64__)
#define ISA_DECLARE(type, name) extern type name##_scalar, name##_avx2, name##_avx512
#define ISA_CHOOSE(name)                            \
    (isa_current() == ISA_AVX2     ? &name##_avx2   \
     : isa_current() == ISA_AVX512 ? &name##_avx512 \
                                   : &name##_scalar)
#elif defined(__aarch64__)
#define ISA_DECLARE(type, name) extern type name##_scalar, name##_neon
#define ISA_CHOOSE(name) (isa_current() == ISA_NEON ? &name##_neon : &name##_scalar)
#else
#define ISA_DECLARE(type, name) extern type name##_scalar
#define ISA_CHOOSE(name) (&name##_scalar)
#endif

#endif
