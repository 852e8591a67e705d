/* The last axis of a geometry makes a row, and a patch is the same columns of consecutive rows. */
#ifndef SW_PATCH_H
#define SW_PATCH_H

#include "core/geometry.h"

enum {
    PATCH_ROWS = 512,
    PATCH_WIDEST = 16 /* bytes in an element */
};

typedef struct patch {
    int64_t row, rows, column, columns;
} patch;

/* Where each row of the patch starts, for the row `which` of the geometry's strides. */
void patch_find_rows(const geometry *g, int which, patch p, int64_t starts[]);

/* Whether a tensor's rows lie nearer one another than its columns do, as in a transpose. */
bool patch_is_transposed(const geometry *g, int which);

/* Gathers an input's patch into `packed`, row after row, or scatters the output's from it. */
void patch_copy(const geometry *g, int which, patch p, char *data, size_t size, char *packed);

#endif
