#include "kernels/ops/laws/single.h"

DEVICE_KERNEL(law_check_range, law_range_job)
{
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        uint64_t bits =
            load_bits(row_address(&job->rows, &place, 0, place.item), dtype_bytes(job->dtype));
        if (!law_range_holds(&job->range, law_real_of(job->dtype, bits))) {
            law_refuse(job->input_check, job->param, item);
            return;
        }
    }
}
