/* The shape that all native algorithms share.
 *
 * A draw's Philox words are cut into fields, and a sampler turns each field into one value or two.
 * It may leave a value pending; attempt t then takes its field from the front of block
 * t * 2^56 + i, where i numbers the field's first value. Lastly a converter turns values, and
 * perhaps an input, into elements of the output's dtype. */
#ifndef SEEDWELL_MATHS_SAMPLER_H
#define SEEDWELL_MATHS_SAMPLER_H

#include <seedwell/maths/constants.h>
#include <seedwell/maths/lanes.h>

enum {
    SW_LAST_ATTEMPT = 255, /* whose value stands, pending or not */
    SW_ATTEMPT_SHIFT = 56
};

/* What a sampler may carry from one pass to the next. A long sampler is one chain of operations,
 * and a CPU overlaps more steps if it runs the parts of that chain in separate loops. */
typedef enum sw_sampler_cut {
    SW_CUT_EXPONENTIAL,
    SW_CUT_NORMAL,
    SW_CUT_BUDGET, /* the exponential that tests a proposal */
    SW_CUT_DEBT,
    SW_CUT_COUNT
} sw_sampler_cut;

/* Where one register's worth of fields, their inputs and their values are. */
typedef struct sw_sampler_step {
    const sw_native_constants *c;
    unsigned attempt;
    const void *fields, *in;
    void *values;
#if SW_LANES32 > 1
    unsigned loads, stores; /* a bit for each cut */
    void *carried;          /* two registers for each cut */
#endif
} sw_sampler_step;

/* Writes every value, and returns a bit for each that is pending. */
typedef uint64_t sw_sampler_function(sw_sampler_step s);

typedef struct sw_sampler_info {
    sw_sampler_function *function;
    unsigned lanes; /* fields in one step */
    unsigned field_bytes, field_values, value_bytes;
    unsigned input_bytes; /* for each value */
    bool retries;
} sw_sampler_info;

/* `count` values, a whole number of the converter's lanes. `in` may be `out`. */
typedef struct sw_converter_run {
    const sw_native_constants *c;
    size_t count;
    const void *values, *in;
    void *out;
} sw_converter_run;

#endif
