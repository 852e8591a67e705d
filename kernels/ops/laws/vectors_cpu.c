/* The vector laws on the CPU, a batch of rows at a time. Compiled once for each instruction set. */
#include "kernels/ops/laws/columns.h"

#include "kernels/ops/laws/gamma.h"
#include "kernels/ops/laws/vectors.h"

#include <sys/param.h>

enum {
    ROOM = 32 * LAW_TILE, /* for the columns of one tile */
    WIDEST = 16,          /* doubles in two registers of any instruction set */
    ROW_WAYS = 4          /* rows that share each load of a factor */
};

typedef struct batch {
    size_t rows;
    uint64_t at[ROW_TRACKS][LAW_TILE]; /* where each row starts, and its number */
} batch;

static size_t rows_in_batch(int64_t length)
{
    return MAX(LAW_TILE / length, ROW_WAYS);
}

static void list_rows(const row_map *map, uint64_t first, size_t rows, batch *b)
{
    assert(rows > 0);
    b->rows = rows;
    for (size_t done = 0, some; done < rows; done += some) {
        row_place place = row_locate(map, first + done);
        some = map->outer_axes ? MIN(rows - done, map->lengths[0].value - place.item) : rows;
        for (int track = 0; track < ROW_TRACKS; track++) {
            uint64_t stride = map->strides[0][track], at = place.at[track] + place.item * stride;
            for (size_t r = 0; r < some; r++, at += stride)
                b->at[track][done + r] = at;
        }
    }
}

static char *address_of(uint64_t at)
{
    return (char *)at; // NOLINT(performance-no-int-to-ptr)
}

/* Reads `count` elements that lie `step` bytes apart. */
static void read_vector(sw_dtype dtype, uint64_t at, int64_t step, size_t count, double *to)
{
    for (size_t k = 0; k < count; k++, at += step) {
        uint64_t bits = 0;
        if (dtype_bytes(dtype) == 8)
            memcpy(&bits, address_of(at), 8);
        else if (dtype_bytes(dtype) == 4)
            memcpy(&bits, address_of(at), 4);
        else
            memcpy(&bits, address_of(at), dtype_bytes(dtype) == 2 ? 2 : 1);
        to[k] = law_real_of(dtype, bits);
    }
}

SW_INLINE void write_rows_as(sw_dtype dtype, const vector_job *job, const uint64_t *starts,
                             size_t rows, const double *values, size_t spacing)
{
    int64_t length = job->length, step = job->steps[TRACK_OUT];
    for (size_t r = 0; r < rows; r++, values += spacing) {
        for (int64_t k = 0; k < length; k++) {
            uint64_t bits = law_element_of(dtype, sw_f64_bits(values[k]));
            memcpy(address_of(starts[r] + k * step), &bits, dtype_bytes(dtype));
        }
    }
}

static void write_rows(const vector_job *job, const uint64_t *starts, size_t rows,
                       const double *values, size_t spacing)
{
    if (job->plan.dtype == SW_F64)
        write_rows_as(SW_F64, job, starts, rows, values, spacing);
    else if (job->plan.dtype == SW_F32)
        write_rows_as(SW_F32, job, starts, rows, values, spacing);
    else
        write_rows_as(job->plan.dtype, job, starts, rows, values, spacing);
}

/* Aims a tile at the elements from `done` on of a batch whose rows have `length` each. */
static void aim_tile(law_tile *t, const batch *b, size_t length, size_t done, uint64_t *indices)
{
    const uint64_t *numbers = b->at[TRACK_INDEX];
    t->count = MIN(b->rows * length - done, LAW_TILE);
    t->first = numbers[0] * length + done;
    t->indices = numbers[b->rows - 1] - numbers[0] == b->rows - 1 ? NULL : indices;
    for (size_t k = 0; t->indices && k < t->count; k++)
        indices[k] = numbers[(done + k) / length] * length + (done + k) % length;
}

/* `length` for each row, from stage 0. */
static void draw_normals(const vector_job *job, const batch *b, size_t length, double *z)
{
    _Alignas(64) double room[ROOM];
    uint64_t indices[LAW_TILE];
    law_tile t = {&job->plan, job->source.seed, job->source.offset, .end = room + ROOM};
    for (size_t done = 0; done < b->rows * length; done += t.count) {
        aim_tile(&t, b, length, done, indices);
        t.free = room;
        memcpy(z + done, law_normals(&t, 0).values, t.count * sizeof *z);
    }
}

/* ---- Dirichlet ---- */

static size_t dirichlet_rows(const vector_job *job)
{
    return MAX(LAW_TILE / job->length, 1);
}

static size_t dirichlet_column(const vector_job *job)
{
    return roundup(dirichlet_rows(job) * job->length, WIDEST);
}

static size_t dirichlet_scratch(const vector_job *job)
{
    return 4 * dirichlet_column(job);
}

/* Turns the parts of `rows` rows of gamma variates into shares, in `x`. */
static void normalise(size_t rows, size_t length, double *x, const double *logs, double *spare)
{
    law_word any = sw_lane_u64_of(0);
    for (size_t k = 0; k * SW_LANES64 < rows * length; k++)
        any |= sw_lane_mask64(sw_lane_from_bits64(sw_lane_load64(logs, k)) != 0.0);
    for (size_t r = 0; law_any(any) && r < rows; r++) {
        double top = -DBL_MAX;
        for (size_t k = r * length; k < (r + 1) * length; k++)
            top = logs[k] > top ? logs[k] : top;
        for (size_t k = r * length; k < (r + 1) * length; k++)
            spare[k] = top;
    }
    for (size_t k = 0; law_any(any) && k * SW_LANES64 < rows * length; k++) {
        law_real scaled = law_gamma_beside(sw_lane_from_bits64(sw_lane_load64(x, k)),
                                           sw_lane_from_bits64(sw_lane_load64(logs, k)),
                                           sw_lane_from_bits64(sw_lane_load64(spare, k)));
        sw_lane_store64(x, k, sw_lane_bits64(scaled));
    }
    for (size_t r = 0; r < rows; r++, x += length) {
        double sum = 0;
        for (size_t k = 0; k < length; k++)
            sum += x[k];
        for (size_t k = 0; sum > 0 && k < length; k++)
            x[k] /= sum;
    }
}

static bool is_shared(const row_map *map, int track)
{
    bool moves = false;
    for (int axis = 0; axis <= map->outer_axes; axis++)
        moves |= map->strides[axis][track] != 0;
    return !moves;
}

static void dirichlet_fill(const vector_job *job, uint64_t begin, uint64_t end, double *scratch)
{
    _Alignas(64) double room[ROOM];
    uint64_t indices[LAW_TILE];
    size_t length = job->length, column = dirichlet_column(job);
    double *x = scratch, *logs = x + column, *spare = logs + column, *alphas = spare + column;
    double *after_set_up = room;
    law_tile t = {&job->plan, job->source.seed, job->source.offset, .end = room + ROOM};
    law_columns set_up = {0};
    bool repeats = is_shared(&job->rows, TRACK_IN) && length <= LAW_TILE;
    batch b;
    for (uint64_t row = begin; row < end; row += b.rows) {
        list_rows(&job->rows, row, MIN(end - row, dirichlet_rows(job)), &b);
        size_t count = b.rows * length;
        bool sets_up = row == begin || !repeats;
        for (size_t r = 0; sets_up && r < b.rows; r++)
            read_vector(job->plan.dtypes[0], b.at[TRACK_IN][r], job->steps[TRACK_IN], length,
                        alphas + r * length);
        for (size_t k = count; k % WIDEST; k++)
            alphas[k] = spare[k] = x[k] = logs[k] = 0;
        for (size_t done = 0; done < count; done += t.count) {
            aim_tile(&t, &b, length, done, indices);
            law_column alpha = {alphas + done, SIZE_MAX};
            if (sets_up) {
                t.free = room;
                set_up = LAW_APPLY(&t, gamma_set_up, alpha);
                after_set_up = t.free;
            }
            t.free = after_set_up;
            law_columns parts = law_gamma_parts_from(&t, 0, alpha, set_up);
            memcpy(x + done, parts.at[0].values, t.count * sizeof *x);
            if (parts.at[1].mask)
                memcpy(logs + done, parts.at[1].values, t.count * sizeof *x);
            else
                memset(logs + done, 0, t.count * sizeof *x);
        }
        normalise(b.rows, length, x, logs, spare);
        write_rows(job, b.at[TRACK_OUT], b.rows, x, length);
    }
}

const vector_law ISA_NAME(dirichlet_law) = {dirichlet_scratch, dirichlet_fill};

/* ---- The multivariate normal ---- */

static size_t normal_scratch(const vector_job *job)
{
    return roundup(job->length, WIDEST) * (job->normals + ROW_WAYS + 1) +
           roundup(rows_in_batch(job->normals) * job->normals, WIDEST);
}

/* Each of `rows` rows of `sums` becomes its mean plus the factor times its normals. The factor is
 * transposed, and its rows are `width` long, as those of `sums` are. */
SW_INLINE void apply_factor(int rows, size_t width, size_t normals, const double *factor,
                            const double *z, const double *const *means, double *sums)
{
    for (size_t k = 0; k < width; k += 2 * SW_LANES64) {
        law_real sum[ROW_WAYS][2];
        SW_UNROLL
        for (int j = 0; j < 2 * rows; j++)
            sum[j / 2][j % 2] = sw_lane_from_bits64(sw_lane_load64(means[j / 2] + k, j % 2));
        for (size_t m = 0; m < normals; m++) {
            SW_UNROLL
            for (int j = 0; j < 2 * rows; j++) {
                law_real f = sw_lane_from_bits64(sw_lane_load64(factor + m * width + k, j % 2));
                sum[j / 2][j % 2] =
                    sw_lane_fma64(f, law_of(z[j / 2 * normals + m]), sum[j / 2][j % 2]);
            }
        }
        SW_UNROLL
        for (int j = 0; j < 2 * rows; j++)
            sw_lane_store64(sums + j / 2 * width + k, j % 2, sw_lane_bits64(sum[j / 2][j % 2]));
    }
}

static void normal_fill(const vector_job *job, uint64_t begin, uint64_t end, double *scratch)
{
    uint64_t loaded = 0;
    size_t length = job->length, normals = job->normals, width = roundup(length, 2 * SW_LANES64);
    double *factor = scratch, *mean = factor + normals * width, *sums = mean + width;
    double *z = sums + ROW_WAYS * width;
    memset(scratch, 0, (z - scratch) * sizeof *scratch);
    const sw_dtype *dtypes = job->plan.dtypes;
    bool has_one_mean = is_shared(&job->rows, TRACK_IN);
    read_vector(dtypes[0], job->rows.origin[TRACK_IN], job->steps[TRACK_IN], length, mean);
    const double *means[ROW_WAYS];
    for (int w = 0; w < ROW_WAYS; w++)
        means[w] = has_one_mean ? mean : sums + w * width;

    batch b;
    for (uint64_t row = begin; row < end; row += b.rows) {
        list_rows(&job->rows, row, MIN(end - row, rows_in_batch(job->normals)), &b);
        draw_normals(job, &b, normals, z);
        for (size_t r = 0, ways; r < b.rows; r += ways) {
            const uint64_t *factors = b.at[TRACK_FACTOR] + r;
            for (size_t m = 0; *factors != loaded && m < normals; m++)
                read_vector(dtypes[1], *factors + m * job->normal_step, job->steps[TRACK_FACTOR],
                            length, factor + m * width);
            loaded = *factors;
            for (ways = 1; ways < MIN(b.rows - r, ROW_WAYS) && factors[ways] == loaded;)
                ways++;
            ways = ways == ROW_WAYS ? ROW_WAYS : 1;
            for (size_t w = 0; !has_one_mean && w < ways; w++)
                read_vector(dtypes[0], b.at[TRACK_IN][r + w], job->steps[TRACK_IN], length,
                            sums + w * width);
            if (ways == ROW_WAYS)
                apply_factor(ROW_WAYS, width, normals, factor, z + r * normals, means, sums);
            else
                apply_factor(1, width, normals, factor, z + r * normals, means, sums);
            write_rows(job, b.at[TRACK_OUT] + r, ways, sums, width);
        }
    }
}

const vector_law ISA_NAME(multivariate_normal_law) = {normal_scratch, normal_fill};

/* ---- Wishart and LKJ factors ---- */

static size_t bartlett_scratch(const vector_job *job)
{
    return roundup(rows_in_batch(job->length) * job->length, WIDEST);
}

/* Turns K normals and a chi-square variate into one row of a factor. */
static void finish_row(const vector_job *job, int64_t row, double square, double *x)
{
    x[row] = sqrt(square);
    memset(x + row + 1, 0, (job->length - 1 - row) * sizeof *x);
    if (job->plan.number != VECTOR_LKJ)
        return;
    for (int64_t k = 0; k < row; k++)
        square += x[k] * x[k];
    double length = sqrt(square);
    for (int64_t k = 0; k <= row; k++)
        x[k] = row ? x[k] / length : 1;
}

static void bartlett_fill(const vector_job *job, uint64_t begin, uint64_t end, double *z)
{
    _Alignas(64) double room[ROOM], alphas[LAW_TILE] = {0};
    uint64_t indices[LAW_TILE];
    law_tile t = {&job->plan, job->source.seed, job->source.offset, .end = room + ROOM};
    batch b;
    for (uint64_t row = begin; row < end; row += b.rows) {
        list_rows(&job->rows, row, MIN(end - row, rows_in_batch(job->length)), &b);
        const uint64_t *numbers = b.at[TRACK_INDEX];
        for (size_t r = 0; r < b.rows; r++) {
            double param = job->plan.reals[0];
            if (job->plan.dtypes[0])
                read_vector(job->plan.dtypes[0], b.at[TRACK_IN][r], 0, 1, &param);
            alphas[r] = bartlett_alpha(job, param, bartlett_row(job, numbers[r]));
        }
        aim_tile(&t, &b, 1, 0, indices);
        t.free = room;
        law_column squares = law_gamma(&t, 1, (law_column){alphas, SIZE_MAX}, law_constant(&t, 2));
        draw_normals(job, &b, job->length, z);
        for (size_t r = 0; r < b.rows; r++)
            finish_row(job, bartlett_row(job, numbers[r]), squares.values[r], z + r * job->length);
        write_rows(job, b.at[TRACK_OUT], b.rows, z, job->length);
    }
}

const vector_law ISA_NAME(bartlett_law) = {bartlett_scratch, bartlett_fill};
