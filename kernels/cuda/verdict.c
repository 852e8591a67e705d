#include "cuda/verdict.h"

#include "native/prepare.h"

sw_status verdict_open(const cuda_target *target, uint64_t **word, sw_error *error)
{
    static const uint64_t good = VERDICT_GOOD;
    bool capturing;
    void *scratch = NULL;
    sw_status status = target->api->is_capturing(target->stream, &capturing, error);
    if (!status && !capturing &&
        !(status = target->api->scratch_new(target->stream, sizeof good, &scratch, error)))
        status = target->api->copy(target->stream, scratch, &good, sizeof good, error);
    *word = scratch;
    return status;
}

sw_status verdict_close(const cuda_target *target, uint64_t *word, sw_status status,
                        uint64_t *verdict, sw_error *error)
{
    *verdict = VERDICT_GOOD;
    if (word && !status &&
        !(status = target->api->copy(target->stream, verdict, word, sizeof *word, error)))
        status = target->api->stream_finish(target->stream, error);
    target->api->scratch_free(target->stream, word);
    return status;
}

sw_status cuda_check_probabilities(const cuda_target *target, const sw_call *call, sw_error *error)
{
    const sw_tensor *p = call->args[0].tensor;
    probabilities_job job = {.dtype = p->dtype};
    row_map_of_tensor(&job.rows, p);
    uint64_t verdict;
    sw_status status = verdict_open(target, &job.verdict, error);
    if (!status)
        status = cuda_target_launch(target, &check_probabilities, job.rows.items, &job, error);
    status = verdict_close(target, job.verdict, status, &verdict, error);
    return status || verdict == VERDICT_GOOD ? status : native_refuse_probabilities(error);
}
