#include "api/verify/bundle_reader.h"

#include "api/verify/scan.h"
#include "generator/base/fail.h"

#include <stdlib.h>

enum {
    LISTED_PLANS = 5
};

void sw_bundle_close(sw_bundle *b)
{
    if (!b)
        return;
    scan_release(&b->scan);
    buffer_free(&b->plan_names);
    free(b);
}

sw_status sw_bundle_open(const char *path, const sw_meter *meter, sw_bundle **out, sw_error *error)
{
    sw_bundle *b = calloc(1, sizeof *b);
    if (!b)
        return sw_fail_no_memory(error);
    b->options.replay.meter = meter ? *meter : (sw_meter){0};
    b->scan.options = &b->options;
    sw_status status = scan_run(&b->scan, path, error);
    b->options.replay.meter = (sw_meter){0};
    if (!status)
        status = scan_refuse_faults(&b->scan, path, CHECK_INTACT, error);
    for (audited_subject *s = NULL; !status && (s = audit_next_plan(&b->scan.audit, s));)
        buffer_add(&b->plan_names, &(const char *){s->subject.name}, sizeof(const char *));
    if (!status && b->plan_names.failed)
        status = sw_fail_no_memory(error);
    if (status)
        sw_bundle_close(b);
    else
        *out = b;
    return status;
}

uint64_t sw_bundle_time_us(const sw_bundle *b)
{
    return b->scan.export.time;
}

const char *const *sw_bundle_plan_names(const sw_bundle *b, size_t *count)
{
    *count = b->plan_names.size / sizeof(const char *);
    return (const char *const *)(void *)b->plan_names.data;
}

static sw_status fail_to_choose(const sw_bundle *b, const char *name, sw_error *error)
{
    size_t count;
    const char *const *names = sw_bundle_plan_names(b, &count);
    if (!count)
        return sw_fail(error, SW_NOT_FOUND, "the bundle holds no plan");
    buffer text = {0};
    if (name)
        buffer_format(&text, "the bundle has no plan '%.200s'; it has", name);
    else
        buffer_format(&text, "the bundle has %zu plans, so name one of them:", count);
    for (size_t i = 0; i < count && i < LISTED_PLANS; i++)
        buffer_format(&text, "%s '%s'", i ? "," : "", names[i]);
    if (count > LISTED_PLANS)
        buffer_format(&text, " and %zu more", count - LISTED_PLANS);
    sw_status status = text.failed ? SW_NO_MEMORY : name ? SW_NOT_FOUND : SW_CONFLICT;
    error_set(error, status, "%.*s", (int)text.size, text.size ? (char *)text.data : "");
    buffer_free(&text);
    return status;
}

sw_status sw_bundle_plan(const sw_bundle *b, const char *name, sw_plan **out, sw_error *error)
{
    size_t count;
    const char *const *names = sw_bundle_plan_names(b, &count);
    const char *wanted = !name && count == 1 ? names[0] : name;
    const audited_subject *s = wanted ? audit_find_plan(&b->scan.audit, wanted) : NULL;
    return s ? scan_plan(s, out, error) : fail_to_choose(b, name, error);
}

sw_status bundle_visit(sw_bundle *b, bundle_visitor *visit, void *user, sw_error *error)
{
    return scan_again(&b->scan, visit, user, error);
}
