#include "kernels/ops/laws/single.h"

#include "kernels/ops/laws/gamma.h"
#include "kernels/ops/laws/vectors.h"

DEVICE_FN char *element_address(const vector_job *job, const row_place *place, int track, int64_t k)
{
    return row_address(&job->rows, place, track, place->item) + k * job->steps[track];
}

DEVICE_FN double load(const char *from, sw_dtype dtype)
{
    return law_real_of(dtype, load_bits(from, dtype_bytes(dtype)));
}

/* A thread takes a row. Having no memory to keep the variates in, it draws them three times: for
 * their greatest logarithm, for their sum, and for the shares. */
DEVICE_KERNEL(draw_dirichlet, vector_job)
{
    law_tile t = {&job->plan, 0, 0, 0, {0}};
    if (!draw_source_read(&job->source, &t.seed, &t.offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        double top = -DBL_MAX, sum = 0;
        DEVICE_ROLLED
        for (int pass = 0; pass < 3; pass++) {
            DEVICE_ROLLED
            for (int64_t k = 0; k < job->length; k++) {
                t.index = row_index(&job->rows, &place) * job->length + k;
                double alpha = load(element_address(job, &place, TRACK_IN, k), job->plan.dtypes[0]);
                law_columns parts = law_gamma_parts(&t, 0, alpha);
                top = sw_lane_max64(parts.at[1], top);
                double x = pass ? law_gamma_beside(parts.at[0], parts.at[1], top) : 0;
                if (pass < 2)
                    sum += x;
                else
                    law_store(element_address(job, &place, TRACK_OUT, k), job->plan.dtype,
                              sum > 0 ? x / sum : 0);
            }
        }
    }
}

/* A thread takes a group of a row's elements, and draws all the row's normals. */
DEVICE_KERNEL(draw_multivariate_normal, vector_job)
{
    law_tile t = {&job->plan, 0, 0, 0, {0}};
    if (!draw_source_read(&job->source, &t.seed, &t.offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items * job->groups.value;
         item += thread.count) {
        uint64_t row = divide(item, &job->groups);
        row_place place = row_locate(&job->rows, row);
        int64_t first = (int64_t)(item - row * job->groups.value) * VECTOR_GROUP;
        double sums[VECTOR_GROUP] = {0};

        /* Column -1 stands for the mean. */
        DEVICE_ROLLED
        for (int64_t m = -1; m < job->normals; m++) {
            t.index = row_index(&job->rows, &place) * job->normals + m;
            double z = m < 0 ? 1 : law_normals(&t, 0);
            const char *from =
                m < 0 ? element_address(job, &place, TRACK_IN, first)
                      : element_address(job, &place, TRACK_FACTOR, first) + m * job->normal_step;
            int64_t step = m < 0 ? job->steps[TRACK_IN] : job->steps[TRACK_FACTOR];
            sw_dtype dtype = m < 0 ? job->plan.dtypes[0] : job->plan.dtypes[1];
            DEVICE_UNROLL
            for (int k = 0; k < VECTOR_GROUP; k++)
                if (first + k < job->length)
                    sums[k] = fma(load(from + k * step, dtype), z, sums[k]);
        }
        DEVICE_UNROLL
        for (int k = 0; k < VECTOR_GROUP; k++)
            if (first + k < job->length)
                law_store(element_address(job, &place, TRACK_OUT, first + k), job->plan.dtype,
                          sums[k]);
    }
}

/* A thread takes a row. For an LKJ factor it draws the normals twice, first for the row's length.
 */
DEVICE_KERNEL(draw_bartlett, vector_job)
{
    law_tile t = {&job->plan, 0, 0, 0, {0}};
    if (!draw_source_read(&job->source, &t.seed, &t.offset))
        return;
    bool is_lkj = job->plan.number == VECTOR_LKJ;
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        uint64_t number = t.index = row_index(&job->rows, &place);
        int64_t row = bartlett_row(job, number);
        double param = job->plan.reals[0];
        if (job->plan.dtypes[0])
            param = load(element_address(job, &place, TRACK_IN, 0), job->plan.dtypes[0]);
        double square = law_gamma(&t, 1, bartlett_alpha(job, param, row), 2), sum = square;
        DEVICE_ROLLED
        for (int64_t k = 0; is_lkj && k < row; k++) {
            t.index = number * job->length + k;
            double z = law_normals(&t, 0);
            sum += z * z;
        }
        DEVICE_ROLLED
        for (int64_t k = 0; k < job->length; k++) {
            t.index = number * job->length + k;
            double x = k < row ? law_normals(&t, 0) : k == row ? sqrt(square) : 0;
            if (is_lkj && k <= row)
                x = row ? x / sqrt(sum) : 1;
            law_store(element_address(job, &place, TRACK_OUT, k), job->plan.dtype, x);
        }
    }
}
