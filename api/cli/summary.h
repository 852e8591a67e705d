/* Describes a tensor that arrives in pieces: its first values, moments and histogram. */
#ifndef SW_CLI_SUMMARY_H
#define SW_CLI_SUMMARY_H

#include "cli.h"

#include <seedwell/tensor.h>

enum {
    SUMMARY_VALUES = 8,
    SUMMARY_BINS = 20
};

/* Start from all zeros. The statistics cover the finite values, and of complex ones the real part.
 * A long double holds every 64-bit integer, and the square of every double. */
typedef struct summary {
    sw_dtype dtype;
    uint64_t count, finite_count;
    long double first_values[SUMMARY_VALUES];
    long double least, most, mean, squared_deviations;

    /* Bin k starts at (first_bin + k) * 2^exponent. Bins merge in pairs as the range grows. */
    int exponent;
    int64_t first_bin;
    uint64_t bins[SUMMARY_BINS];
} summary;

/* The piece is contiguous and on the CPU. */
sw_status summary_add(summary *s, const sw_tensor *piece, sw_error *error);

/* Adds its fields to `report`: for people as short text, and under --json in full. */
void summary_report(const cli *c, const summary *s, json_t *report);

/* Prints nothing under --json, where the report holds it. */
void summary_print_histogram(const cli *c, const summary *s);

#endif
