/* Which instruction set the engines and the kernels use. Every choice gives the same bits. */
#ifndef SW_ISA_H
#define SW_ISA_H

#include <seedwell/status.h>

#include <stdbool.h>

/* In rising order of preference. */
typedef enum isa {
    ISA_SCALAR,
    ISA_NEON,
    ISA_AVX2,   /* with FMA, F16C and BMI2 */
    ISA_AVX512, /* F, BW, DQ and VL */
    ISA_COUNT
} isa;

/* The spelling that SEEDWELL_ISA takes. */
const char *isa_name(isa set);

/* Whether this build, processor and operating system can all run `set`. */
bool isa_is_supported(isa set);

/* The set that SEEDWELL_ISA names, if it is supported, and otherwise the best. Thread-safe. */
isa isa_current(void);

/* Replaces the choice for the whole process. False, with no change, if `set` is not supported. */
bool isa_force(isa set);

/* Fails if SEEDWELL_ISA was set to something that isa_current could not honour. */
sw_status isa_check_environment(sw_error *error);

#endif
