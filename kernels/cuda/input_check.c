#include "kernels/cuda/input_check.h"

sw_status input_check_open(const cuda_target *target, uint64_t **word, sw_error *error)
{
    static_assert(INPUT_CHECK_GOOD == UINT64_MAX, "a fill of ones makes it");
    bool capturing;
    void *scratch = NULL;
    sw_status status = target->api->is_capturing(target->stream, &capturing, error);
    if (!status && !capturing &&
        !(status = target->api->scratch_new(target->stream, sizeof **word, &scratch, error)))
        status = target->api->fill(target->stream, scratch, UINT8_MAX, sizeof **word, error);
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
