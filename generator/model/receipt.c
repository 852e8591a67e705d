#include "generator/model/receipt.h"

#include "generator/base/text.h"
#include "generator/model/key_run.h"
#include "generator/model/plan.h"

#include <jansson.h>

const char *receipt_output_path(const char *output)
{
    size_t digits = strspn(output, "0123456789abcdef");
    return digits == OUTPUT_DIGITS && strncmp(output + digits, "  ", 2) == 0 && output[digits + 2]
               ? output + digits + 2
               : NULL;
}

bool receipt_is_within(const record *receipt, const record *source)
{
    if (source->subject != receipt->subject || strcmp(source->name, receipt->name) != 0)
        return false;
    if (source->subject == SUBJECT_PLAN)
        return source->kind != RECORD_RECEIPT && run_is_bounded(source) &&
               run_gave(source, receipt->item, receipt->seed, &(size_t){0});
    bool philox = source->kind == RECORD_GRANT;
    if ((!philox && source->kind != RECORD_ENGINE_GRANT) || source->seed != receipt->seed ||
        strcmp(source->device, receipt->device) != 0)
        return false;
    record part;
    if (key_run_is(source)) {
        part = *source;
        key_run_narrow_to_offset(&part, receipt->offset);
        source = &part;
    }
    uint64_t start = philox ? source->offset : source->draws;
    uint64_t size = philox ? source->increment : source->count;
    return !RECORD_HAS(receipt, offset) ||
           (receipt->offset >= start && receipt->offset - start <= size &&
            receipt->increment <= size - (receipt->offset - start));
}

run_times receipt_times(const record *receipt)
{
    json_t *detail = receipt->detail ? json_loads(receipt->detail, 0, NULL) : NULL;
    run_times times = {receipt->time, receipt->time};
    text_to_time(json_string_value(json_object_get(detail, "started")), &times.started_us);
    text_to_time(json_string_value(json_object_get(detail, "ended")), &times.ended_us);
    json_decref(detail);
    return times;
}
