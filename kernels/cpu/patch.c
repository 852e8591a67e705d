#include "cpu/patch.h"

#include <seedwell/inline.h>

#include <assert.h>
#include <stdlib.h>
#include <string.h>

void patch_find_rows(const geometry *g, int which, patch p, int64_t starts[])
{
    const int64_t *strides = g->strides[which];
    int inner = g->ndim - 2;
    int64_t base =
        p.column * strides[g->ndim - 1] + (which == GEOMETRY_INDEX ? (int64_t)g->first : 0);
    int64_t place[SW_MAX_DIMS], rest = p.row;
    for (int axis = inner; axis >= 0; rest /= g->shape[axis--])
        base += (place[axis] = rest % g->shape[axis]) * strides[axis];
    if (p.rows == 1 || inner < 0) {
        starts[0] = base;
        return;
    }

    for (int64_t done = 0;;) {
        int64_t run = g->shape[inner] - place[inner], step = strides[inner];
        run = run < p.rows - done ? run : p.rows - done;
        for (int64_t k = 0; k < run; k++)
            starts[done + k] = base + k * step;
        if ((done += run) == p.rows)
            return;

        /* As an odometer turns over. */
        int axis = inner;
        do {
            base -= place[axis] * strides[axis];
            place[axis--] = 0;
        } while (axis > 0 && place[axis] + 1 == g->shape[axis]);
        assert(axis >= 0); /* or the patch runs past the last row */
        place[axis]++;
        base += strides[axis];
    }
}

bool patch_is_transposed(const geometry *g, int which)
{
    const int64_t *last = &g->strides[which][g->ndim - 1];
    return g->ndim > 1 && last[-1] != 0 && llabs(last[-1]) < llabs(last[0]);
}

/* The analyser cannot see that patch_find_rows sets every start. */
/* NOLINTBEGIN(clang-analyzer-core.UndefinedBinaryOperatorResult) */

/* Everything here is inlined with `size` and `gather` known. */
typedef struct copier {
    size_t size;
    bool gather;
} copier;

SW_INLINE void copy_bytes(copier c, char *packed, char *spread, size_t size)
{
    memcpy(c.gather ? packed : spread, c.gather ? spread : packed, size);
}

SW_INLINE void copy_row(copier c, char *restrict packed, char *restrict spread, int64_t stride,
                        int64_t count)
{
    for (int64_t k = 0; k < count; k++)
        copy_bytes(c, packed + k * c.size, spread + k * stride * (int64_t)c.size, c.size);
}

SW_INLINE void copy_rows(copier c, patch p, char *packed, char *data, const int64_t *starts,
                         int64_t stride)
{
    for (int64_t row = 0; row < p.rows; row++, packed += p.columns * c.size) {
        char *spread = data + starts[row] * (int64_t)c.size;
        /* As constants, the commonest strides become vector code. */
        if (stride == 1)
            copy_bytes(c, packed, spread, p.columns * c.size);
        else if (c.gather && stride == 0)
            copy_row(c, packed, spread, 0, p.columns);
        else if (c.gather && stride == 2)
            copy_row(c, packed, spread, 2, p.columns);
        else
            copy_row(c, packed, spread, stride, p.columns);
    }
}

/* Four columns at a time where there are that many, which share the look-up of their row. */
SW_INLINE void copy_columns(copier c, patch p, char *packed, char *data, const int64_t *starts,
                            int64_t stride)
{
    int64_t size = (int64_t)c.size, column = 0;
    SW_UNROLL
    for (int64_t some = 4; some; some /= 4) {
        for (; column + some <= p.columns; column += some) {
            char *near = packed + column * size, *far = data + column * stride * size;
            for (int64_t row = 0; row < p.rows; row++, near += p.columns * size)
                copy_row(c, near, far + starts[row] * size, stride, some);
        }
    }
}

/* NOLINTEND(clang-analyzer-core.UndefinedBinaryOperatorResult) */

SW_INLINE void copy_sized(size_t size, const geometry *g, int which, patch p, char *packed,
                          char *data, const int64_t *starts)
{
    int64_t stride = g->strides[which][g->ndim - 1];
    bool by_columns = p.rows > 1 && (p.columns < 8 || patch_is_transposed(g, which));
    if (which == GEOMETRY_OUT && by_columns)
        copy_columns((copier){size, false}, p, packed, data, starts, stride);
    else if (which == GEOMETRY_OUT)
        copy_rows((copier){size, false}, p, packed, data, starts, stride);
    else if (by_columns)
        copy_columns((copier){size, true}, p, packed, data, starts, stride);
    else
        copy_rows((copier){size, true}, p, packed, data, starts, stride);
}

void patch_copy(const geometry *g, int which, patch p, char *data, size_t size, char *packed)
{
    int64_t starts[PATCH_ROWS];
    patch_find_rows(g, which, p, starts);
    switch (size) {
    case 1:
        copy_sized(1, g, which, p, packed, data, starts);
        break;
    case 2:
        copy_sized(2, g, which, p, packed, data, starts);
        break;
    case 4:
        copy_sized(4, g, which, p, packed, data, starts);
        break;
    case 8:
        copy_sized(8, g, which, p, packed, data, starts);
        break;
    default:
        copy_sized(PATCH_WIDEST, g, which, p, packed, data, starts);
    }
}
