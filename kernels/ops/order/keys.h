/* The CPU's loop over the keys of a weighted choice, compiled once for each instruction set. */
#ifndef SW_KERNELS_OPS_ORDER_KEYS_H
#define SW_KERNELS_OPS_ORDER_KEYS_H

#include "kernels/cpu/per_isa.h"

#include <stddef.h>
#include <stdint.h>

enum {
    KEYS_PADDING = 8 /* lanes in the widest register */
};

/* Replaces each field by its key. It reads and spoils up to the next multiple of KEYS_PADDING. */
typedef void keys_maker(uint64_t *fields, const double *weights, size_t count);
ISA_DECLARE(keys_maker, keys_make);

#endif
