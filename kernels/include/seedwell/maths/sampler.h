/* The shape that all native algorithms share.
 *
 * A draw's Philox words are cut into fields, and a sampler turns each field into one value or two.
 * It may leave a value pending; attempt t then takes its field from the front of block
 * t * 2^56 + i, where i numbers the field's first value. Lastly a finisher turns values, and
 * perhaps an input, into elements of the output's dtype. */
#ifndef SEEDWELL_MATHS_SAMPLER_H
#define SEEDWELL_MATHS_SAMPLER_H

#include <seedwell/maths/constants.h>
#include <seedwell/maths/lanes.h>

enum {
    LAST_ATTEMPT = 255, /* whose value stands, pending or not */
    ATTEMPT_SHIFT = 56
};

/* Where one register's worth of fields, their inputs and their values are. */
typedef struct sampler_step {
    const native_constants *c;
    unsigned attempt;
    const void *fields, *in;
    void *values;
} sampler_step;

/* Writes every value, and returns a bit for each that is pending. */
typedef uint64_t sampler_function(sampler_step s);

typedef struct sampler {
    sampler_function *function;
    unsigned lanes; /* fields in one step */
    unsigned field_bytes, field_values, value_bytes;
    unsigned input_bytes; /* for each value */
    bool retries;
} sampler;

/* `count` values, a whole number of the finisher's lanes. `in` may be `out`. */
typedef struct finisher_run {
    const native_constants *c;
    size_t count;
    const void *values, *in;
    void *out;
} finisher_run;

typedef void finisher_function(finisher_run r);

#endif
