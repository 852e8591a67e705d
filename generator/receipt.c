#include "receipt.h"

#include "rules_private.h"

bool receipt_is_within(const record *receipt, const record *source)
{
    if (source->subject != receipt->subject || strcmp(source->name, receipt->name) != 0)
        return false;
    if (source->subject == SUBJECT_PLAN)
        return source->kind != RECORD_RECEIPT && run_is_bounded(source) &&
               run_covers(source, receipt->item) &&
               run_seed(source, receipt->item) == receipt->seed;
    bool philox = source->kind == RECORD_GRANT;
    if ((!philox && source->kind != RECORD_ENGINE_GRANT) || source->seed != receipt->seed ||
        strcmp(source->device, receipt->device) != 0)
        return false;
    uint64_t start = philox ? source->offset : source->draws;
    uint64_t size = philox ? source->increment : source->count;
    return !RECORD_HAS(receipt, offset) ||
           (receipt->offset >= start && receipt->offset - start <= size &&
            receipt->increment <= size - (receipt->offset - start));
}

/* A suspect receipt is evidence, so it is flagged and kept, not refused. */
sw_status rules_receipt(ruling *r)
{
    view *v = r->view;
    record *receipt = r->result, source, earlier;
    record_copy_fields(receipt, r->request, ~FIELD_BIT(key));
    uint64_t item;
    bool found =
        r->subject->kind == SUBJECT_PLAN
            ? registry_plan_of(v, receipt->seed, &source, &item)
            : receipt->grant <= r->subject->links[0] && v->read(v, receipt->grant, &source);
    if (!found || !receipt_is_within(receipt, &source)) {
        RECORD_SET(receipt, flag, FLAG_OUTSIDE_GRANT);
        return SW_OK;
    }
    RECORD_SET(receipt, grant, source.record);
    if (receipt->address && registry_first_receipt(v, r->subject, receipt, &earlier) &&
        strcmp(earlier.digest, receipt->digest) != 0)
        RECORD_SET(receipt, flag, FLAG_CONTRADICTS);
    return SW_OK;
}
