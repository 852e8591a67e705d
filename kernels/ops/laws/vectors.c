#include "kernels/ops/laws/vectors.h"

#include "kernels/core/tensor.h"
#include "kernels/ops/batches/shares.h"
#include "kernels/ops/laws/law.h"

#include <inttypes.h>
#include <sys/param.h>

enum {
    ELEMENT_WORK = 4,     /* an element of these laws takes about as long as so many simple ones */
    MOST_FACTOR_BITS = 40 /* which keeps the size of the scratch memory in range */
};

ISA_DECLARE(const vector_law, dirichlet_law);
ISA_DECLARE(const vector_law, multivariate_normal_law);
ISA_DECLARE(const vector_law, bartlett_law);

/* The bound keeps the sum of any number of variates finite. */
static const law_spec dirichlet_spec = {.number = VECTOR_DIRICHLET,
                                        .ranges = {LAW_RANGE(0, 1e290, "from 0 to 1e290")}};
static const law_spec multivariate_normal_spec = {.number = VECTOR_NORMAL,
                                                  .ranges = {LAW_FINITE, LAW_FINITE}};
static const law_spec lkj_spec = {
    .number = VECTOR_LKJ, .ranges = {LAW_RANGE(DBL_TRUE_MIN, 1e290, "above 0 and at most 1e290")}};

static int64_t from_end(const sw_tensor *tensor, int back)
{
    return tensor->shape[tensor->ndim - back];
}

static int64_t step_from_end(const sw_tensor *tensor, int back)
{
    int64_t stride = from_end(tensor, back) > 1 ? tensor->strides[tensor->ndim - back] : 0;
    return stride * (int64_t)dtype_size(tensor->dtype);
}

static void make_job(const kernel *self, const sw_call *call, vector_job *job)
{
    job->plan = *(const law_plan *)self->constants;
    geometry shape;
    geometry_of_rows(call, &shape);
    row_map_init(&job->rows, &shape, (uint64_t)shape.shape[shape.ndim - 1]);
    row_map_follow_output(&job->rows, call, &shape);
    job->length = from_end(call->out, 1);
    job->steps[TRACK_OUT] = step_from_end(call->out, 1);
    if (job->plan.number >= VECTOR_WISHART) {
        job->size = divisor_of((uint64_t)job->length);
        if (job->plan.dtypes[0])
            row_map_follow(&job->rows, TRACK_IN, &shape, 0, (uintptr_t)call->args[0].tensor->data,
                           (int64_t)dtype_size(job->plan.dtypes[0]));
        return;
    }
    for (int i = 0; i < job->plan.param_count; i++) {
        const sw_tensor *input = call->args[i].tensor;
        int track = i ? TRACK_FACTOR : TRACK_IN;
        row_map_follow(&job->rows, track, &shape, i, (uintptr_t)input->data,
                       (int64_t)dtype_size(input->dtype));
        job->steps[track] = step_from_end(input, i + 1);
        job->normals = from_end(input, 1);
        job->normal_step = step_from_end(input, 1);
    }
}

/* ---- On the CPU, each thread takes a share of the rows ---- */

static const vector_law *law_of(const vector_job *job)
{
    return job->plan.number == VECTOR_DIRICHLET ? ISA_CHOOSE(dirichlet_law)
           : job->plan.number == VECTOR_NORMAL  ? ISA_CHOOSE(multivariate_normal_law)
                                                : ISA_CHOOSE(bartlett_law);
}

static void fill_share(const share *part)
{
    vector_job job = *(const vector_job *)part->context;
    job.source = (draw_source){.seed = part->seed, .offset = part->offset};
    law_of(&job)->fill(&job, part->begin, part->end, part->memory);
}

static sw_status execute_cpu(const kernel *self, const sw_call *call, sw_error *error)
{
    if (!sw_tensor_count(call->out))
        return shares_run_none(self, call, error);
    RETURN_IF_ERROR(kernel_check_inputs(self, call, error));
    vector_job job;
    make_job(self, call, &job);
    batch rows = {.map = job.rows, .length = (uint64_t)job.length};
    share_task task = {fill_share, &job, ELEMENT_WORK * rows.length,
                       law_of(&job)->scratch_count(&job) * sizeof(double)};
    return shares_run(self, call, &rows, task, error);
}

/* ---- On CUDA ---- */

static sw_status launch(const kernel *self, const sw_call *call, const cuda_target *target,
                        sw_error *error)
{
    vector_job job = {.source = draw_source_of(call, self->cost)};
    make_job(self, call, &job);
    if (job.plan.number != VECTOR_NORMAL)
        return cuda_target_launch(
            target, job.plan.number == VECTOR_DIRICHLET ? &draw_dirichlet : &draw_bartlett,
            job.rows.items, &job, error);
    job.groups = divisor_of(howmany(job.length, VECTOR_GROUP));
    return cuda_target_launch(target, &draw_multivariate_normal, job.rows.items * job.groups.value,
                              &job, error);
}

static sw_status execute_cuda(const kernel *self, const sw_call *call, sw_error *error)
{
    return draw_execute(self, call, launch, error);
}

/* ---- The ops ---- */

sw_status infer_vectors(const sw_call *call, sw_tensor *result, sw_error *error)
{
    return infer_rows(call, from_end(call->args[0].tensor, 1), result, error);
}

static sw_status prepare(const law_spec *spec, const sw_call *call, kernel *out, sw_error *error)
{
    int64_t length = from_end(call->args[0].tensor, 1);
    if (from_end(call->out, 1) != length)
        return sw_fail(error, SW_INVALID,
                       "%s: the output's last axis must have the length %" PRId64 ", as in %s",
                       call->op->name, length, call->op->params[0].name);
    out->check_inputs = law_check_inputs;
    out->execute = call->out->device.type == SW_CUDA ? execute_cuda : execute_cpu;
    return law_plan_call(spec, call, (law_plan *)out->constants, error);
}

sw_status prepare_dirichlet(const sw_call *call, kernel *out, sw_error *error)
{
    if (from_end(call->out, 1) >> MOST_FACTOR_BITS)
        return sw_fail(error, SW_TOO_LARGE, "dirichlet: a row must have fewer than 2^40 shares");
    return prepare(&dirichlet_spec, call, out, error);
}

sw_status prepare_multivariate_normal(const sw_call *call, kernel *out, sw_error *error)
{
    const sw_tensor *factor = call->args[1].tensor;
    int64_t length = from_end(call->args[0].tensor, 1), normals = from_end(factor, 1);
    if (from_end(factor, 2) != length || (length && !normals))
        return sw_fail(error, SW_INVALID,
                       "multivariate_normal: factor has the shape %s, but needs a row for each of "
                       "the %" PRId64 " means, and at least one column",
                       shape_phrase(factor->ndim, factor->shape).text, length);
    if (length && (length * normals >> MOST_FACTOR_BITS ||
                   geometry_whole_count(call) / length > SW_MAX_ELEMENTS / normals))
        return sw_fail(error, SW_TOO_LARGE,
                       "multivariate_normal: a factor must have fewer than 2^40 elements, and a "
                       "draw at most 2^56 normals");
    return prepare(&multivariate_normal_spec, call, out, error);
}

sw_status infer_matrices(const sw_call *call, sw_tensor *result, sw_error *error)
{
    return result->ndim == -1 ? sw_fail(error, SW_INVALID, "%s needs a shape", call->op->name)
                              : SW_OK;
}

/* A shard of flat indices does not say what shape the whole has, so only its size can be checked.
 */
static sw_status prepare_matrices(const law_spec *spec, const sw_call *call, kernel *out,
                                  sw_error *error)
{
    const sw_shard *shard = call->draw.shard;
    int ndim = call->out->ndim;
    const int64_t *shape = shard ? shard->shape : call->out->shape;
    int64_t size = from_end(call->out, 1);
    if (shard && shard->ndim == 1 ? size && shape[0] / size % size
                                  : ndim < 2 || shape[ndim - 2] != size)
        return sw_fail(error, SW_INVALID, "%s: the output's last two axes must have one length",
                       call->op->name);
    out->check_inputs = law_has_tensors(call) ? law_check_inputs : NULL;
    out->execute = call->out->device.type == SW_CUDA ? execute_cuda : execute_cpu;
    return law_plan_call(spec, call, (law_plan *)out->constants, error);
}

static law_spec wishart_spec(const sw_call *call)
{
    double least = nextafter((double)from_end(call->out, 1) - 1, INFINITY);
    return (law_spec){
        .number = VECTOR_WISHART,
        .ranges = {LAW_RANGE(least, DBL_MAX, "finite and above the matrix's size less 1")}};
}

static sw_status check_degrees(const kernel *self, const sw_call *call, sw_error *error)
{
    (void)self;
    law_spec spec = wishart_spec(call);
    return law_check(&spec, call, error);
}

sw_status prepare_wishart_factor(const sw_call *call, kernel *out, sw_error *error)
{
    law_spec spec = wishart_spec(call);
    sw_status status = prepare_matrices(&spec, call, out, error);
    ((law_plan *)out->constants)->spec = NULL; /* which is about to end */
    out->check_inputs = law_has_tensors(call) ? check_degrees : NULL;
    return status;
}

sw_status prepare_lkj_cholesky(const sw_call *call, kernel *out, sw_error *error)
{
    return prepare_matrices(&lkj_spec, call, out, error);
}
