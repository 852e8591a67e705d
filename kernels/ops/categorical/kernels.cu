/* categorical: the running totals of each row of weights, then a search for each element. */
#undef NDEBUG /* the assertion is the only way to refuse inside a graph */
#include "kernels/ops/categorical/kernels.h"

#include "kernels/cuda/access.h"
#include "kernels/cuda/input_check.h"

#include <seedwell/maths/lanes.h>
#include <seedwell/philox.h>

DEVICE_FN void refuse(const weights_check_job *job, uint64_t fault)
{
    assert(job->input_check && "weights must be finite and not negative, and enough positive");
    input_check_record(job->input_check, fault);
}

DEVICE_KERNEL(check_weights, weights_check_job)
{
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        uint64_t row = divide(item, &job->runs), begin = place.item * job->run_length;
        uint32_t above = 0;
        if (job->pass == 0) {
            for (uint64_t k = begin; k < begin + job->run_length && k < job->count; k++) {
                double x = load_real(row_address(&job->rows, &place, TRACK_IN, k), job->dtype);
                if (!(x >= job->zero && x < INFINITY))
                    refuse(job, row * job->count + k);
                above += x > job->zero;
            }
            job->counts[item] = above;
        } else if (place.item == 0) {
            for (uint64_t run = 0; run < job->runs.value; run++)
                above += job->counts[item + run];
            if (above < job->least)
                refuse(job, FAULT_OF_ROW + row);
        }
    }
}

DEVICE_FN double weight_at(const weights_job *job, const row_place *place, uint64_t k)
{
    return load_real(row_address(&job->rows, place, TRACK_IN, k), job->dtype);
}

DEVICE_KERNEL(categorical_weights, weights_job)
{
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        uint64_t row = divide(item, &job->runs), first_run = item - place.item;
        uint64_t begin = place.item * job->run_length, end = begin + job->run_length;
        end = end < job->count ? end : job->count;

        double greatest = -INFINITY;
        if (job->pass == PASS_GREATEST) {
            for (uint64_t k = begin; k < end; k++)
                greatest = sw_lane_max64(greatest, weight_at(job, &place, k));
            job->greatest[item] = greatest;
            continue;
        }

        for (uint64_t run = 0; run < job->runs.value; run++)
            greatest = sw_lane_max64(greatest, job->greatest[first_run + run]);
        uint64_t sum = 0;
        for (uint64_t run = first_run; job->pass == PASS_SUMS && run < item; run++)
            sum += job->totals[run];
        for (uint64_t k = begin; k < end; k++) {
            double weight = weight_at(job, &place, k);
            sum += job->are_logits ? categorical_integer(categorical_weight(weight, greatest), 1,
                                                         job->unit_bits)
                                   : categorical_integer(weight, greatest, job->unit_bits);
            if (job->pass == PASS_SUMS)
                job->sums[row * job->count + k] = sum;
        }
        if (job->pass == PASS_TOTAL)
            job->totals[item] = sum;
    }
}

DEVICE_KERNEL(draw_categorical, categorical_job)
{
    uint64_t seed, offset;
    if (!draw_source_read(&job->source, &seed, &offset))
        return;
    for (uint64_t item = thread.index; item < job->rows.items; item += thread.count) {
        row_place place = row_locate(&job->rows, item);
        uint64_t index = place.at[TRACK_INDEX] + place.item;
        sw_block block = sw_philox_block(seed, offset, index / 2);
        uint64_t field = index % 2 ? (uint64_t)block.words[3] << 32 | block.words[2]
                                   : (uint64_t)block.words[1] << 32 | block.words[0];
        const uint64_t *sums = job->sums + divide(item, &job->samples) * job->count;
        uint32_t last = job->count - 1;
        packet category = {{categorical_search(sums, 0, last, multiply_high(field, sums[last]))}};
        packet_store(row_address(&job->rows, &place, TRACK_OUT, place.item), job->out_bytes,
                     category);
    }
}
