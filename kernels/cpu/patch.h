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

/* Copy a patch of the tensor at `data` into `packed`, row after row, and back. */
void patch_gather(const geometry *g, int which, patch p, const char *data, size_t size,
                  char *packed);
void patch_scatter(const geometry *g, int which, patch p, char *data, size_t size,
                   const char *packed);

#endif
