#include "api/wire/report_json.h"

#include "generator/base/json_out.h"
#include "generator/base/text.h"

void wire_write_escaped(buffer *out, const char *name, const char *text)
{
    if (!text)
        return;
    buffer escaped = {0};
    text_escape(&escaped, text);
    buffer_add(&escaped, "", 1);
    out->failed |= escaped.failed;
    if (!escaped.failed)
        json_out_text(out, name, (const char *)escaped.data);
    buffer_free(&escaped);
}

static void write_finding(buffer *out, const finding *f)
{
    json_out_open(out, NULL, '{');
    json_out_text(out, "kind", finding_names[f->kind]);
    if (f->record != NO_RECORD)
        json_out_wide(out, "record", f->record);
    json_out_text(out, "text", f->text);
    json_out_close(out, '}');
}

void wire_write_report(buffer *out, const report *r)
{
    for (check which = 0; which < CHECK_COUNT; which++) {
        const result *each = &r->results[which];
        if (!each->summary)
            continue;
        json_out_open(out, check_names[which], '{');
        json_out_text(out, "verdict", verdict_names[each->verdict]);
        json_out_text(out, "summary", each->summary);
        json_out_open(out, "findings", '[');
        for (size_t i = 0; result_finding(each, i); i++)
            write_finding(out, result_finding(each, i));
        json_out_close(out, ']');
        json_out_small(out, "omitted", each->omitted);
        json_out_close(out, '}');
    }
}
