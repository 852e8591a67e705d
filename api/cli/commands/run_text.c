#include "api/cli/commands/run_text.h"

#include "api/cli/framework/cli.h"
#include "api/wire/json_members.h"
#include "generator/base/text.h"

#include <inttypes.h>
#include <string.h>

static void print_if_any(FILE *out, const char *before, const char *text, const char *after)
{
    if (*text)
        cli_print(out, "%s%s%s", before, text, after);
}

void run_text_item(FILE *out, uint64_t item, const char *name, const char *seed_name)
{
    fprintf(out, "item %" PRIu64, item);
    print_if_any(out, " '", name, "'");
    print_if_any(out, ", seed ", seed_name, "");
}

/* 0 if the member is no time. */
static uint64_t member_time_us(const json_t *object, const char *name)
{
    uint64_t time_us = 0;
    text_to_time(json_string_value(json_object_get(object, name)), &time_us);
    return time_us;
}

static void print_times(FILE *out, const json_t *run)
{
    uint64_t started_us = member_time_us(run, "started"), ended_us = member_time_us(run, "ended");
    const char *member = ended_us ? "ended" : started_us ? "started" : "time";
    const char *when = member_text(run, member), *clock = strchr(when, 'T');
    if (clock)
        cli_print(out, ", %s %.10s %.8s UTC", ended_us || started_us ? member : "recorded", when,
                  clock + 1);
    if (!started_us || ended_us < started_us)
        return;
    uint64_t tenths = (ended_us - started_us) / 100000, minutes = tenths / 600;
    if (minutes >= 60)
        fprintf(out, " after %" PRIu64 " h %" PRIu64 " min", minutes / 60, minutes % 60);
    else
        fprintf(out, " after %.1f s", (double)tenths / 10);
}

void run_text_run(FILE *out, const json_t *run)
{
    if (*member_text(run, "cause"))
        cli_print(out, "%s", member_text(run, "cause"));
    else if (json_object_get(run, "exit_status"))
        fprintf(out, "exit status %" PRIu64, member_integer(run, "exit_status"));
    else
        fprintf(out, "process %" PRIu64, member_integer(run, "process"));
    print_if_any(out, ", ", member_text(run, "program"), "");
    print_if_any(out,
                 *member_text(run, "cause") && !*member_text(run, "program") ? ", on " : " on ",
                 member_text(run, "host"), "");
    print_if_any(out, ", job ", member_text(run, "job"), "");
    print_times(out, run);
}
