#include "kernels/cuda/input_check.h"

sw_status input_check_open(const cuda_target *target, uint64_t **word, sw_error *error)
{
    static const uint64_t good = INPUT_CHECK_GOOD;
    bool capturing;
    void *scratch = NULL;
    sw_status status = target->api->is_capturing(target->stream, &capturing, error);
    if (!status && !capturing &&
        !(status = target->api->scratch_new(target->stream, sizeof good, &scratch, error)))
        status = target->api->copy(target->stream, scratch, &good, sizeof good, error);
    *word = scratch;
    return status;
}

sw_status input_check_close(const cuda_target *target, uint64_t *word, sw_status status,
                            uint64_t *input_check, sw_error *error)
{
    *input_check = INPUT_CHECK_GOOD;
    if (word && !status &&
        !(status = target->api->copy(target->stream, input_check, word, sizeof *word, error)))
        status = target->api->stream_finish(target->stream, error);
    target->api->scratch_free(target->stream, word);
    return status;
}
