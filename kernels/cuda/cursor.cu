#include "kernels/cuda/access.h"
#include "kernels/cuda/cursor.h"

DEVICE_KERNEL(cursor_claim, claim_job)
{
    sw_device_cursor *cursor = job->source.cursor;
    uint64_t offset;
    if (thread.index > 0)
        return;
    bool is_granted = cursor_take(cursor, job->source.cost, &offset);
    job->own->seed = cursor->seed;
    job->own->offset = offset;
    job->own->refused = !is_granted;
    if (!is_granted)
        shared_publish(job->notice, (uintptr_t)cursor);
}

DEVICE_KERNEL(cursor_poison, poison_job)
{
    if (!job->own->refused)
        return;
    packet value = {{job->words[0], job->words[1], job->words[0], job->words[1]}};
    for (uint64_t item = thread.index; item < job->elements.items; item += thread.count) {
        row_place place = row_locate(&job->elements, item);
        packet_store(row_address(&job->elements, &place, 0, place.item), job->element_bytes, value);
    }
}
