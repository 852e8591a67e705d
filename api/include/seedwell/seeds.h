/* The seeds of earlier work: reading them from the files that people keep, and finding repeats. */
#ifndef SEEDWELL_SEEDS_H
#define SEEDWELL_SEEDS_H

#include <seedwell/status.h>

#include <stddef.h>
#include <stdint.h>

typedef struct sw_seeds {
    uint64_t *values; /* a negative seed is taken mod 2^64 */
    uint32_t *lines;  /* where each stood, from 1 */
    size_t count;
    size_t blanks; /* rows of a table that had no seed */
} sw_seeds;

/* Reads a list, a table, JSON, JSON Lines, YAML, .npy, a script or a log, of at most 256 MiB; "-"
 * is standard input. `columns` is headings or keys, or numbers from 1, with commas between, or
 * "all"; if NULL, the one that says "seed". Whatever could be read in two ways, or has lost digits
 * in a spreadsheet, is refused with its cause. */
SW_API sw_status sw_seeds_read(const char *path, const char *columns, sw_seeds *out,
                               sw_error *error);

/* Also writes a sentence to show the user, in UTF-8, which says what was read. */
SW_API sw_status sw_seeds_read_with_source(const char *path, const char *columns, sw_seeds *out,
                                           char source[SW_MESSAGE_BYTES], sw_error *error);
SW_API void sw_seeds_free(sw_seeds *seeds);

/* Two indices into a list of seeds. Equal values are a duplicate, and others a clash. */
typedef struct sw_repeat {
    size_t later, earlier;
} sw_repeat;

/* Finds, in order, each seed that equals an earlier one mod `modulus`: 2^32 for most programs, or
 * 0 for 2^64. The caller frees `*out`. */
SW_API sw_status sw_seeds_check(const uint64_t *values, size_t count, uint64_t modulus,
                                sw_repeat **out, size_t *found, sw_error *error);

#endif
