/* A mark is the heartbeat .running/SEED.N in the receipts folder, named after its task's first
 * seed. The mark of a task that was killed stays until the next run on that seed. */
#include "api/launchers/running.h"

#include "api/launchers/heartbeat.h"
#include "api/wire/json_members.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"

#include <seedwell/receipts.h>

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

enum {
    SILENCE_S = 8 * HEARTBEAT_LONGEST_PERIOD_S /* after which a task elsewhere counts as killed */
};

struct running_mark {
    heartbeat beat;
};

/* A file server stamps files by its own clock, so we have it stamp the folder too. */
static time_t folder_time_s(const char *folder)
{
    struct stat about;
    return utimensat(AT_FDCWD, folder, NULL, 0) || stat(folder, &about) ? time(NULL)
                                                                        : about.st_mtime;
}

static bool is_alive(const heartbeat_view *seen, const json_t *fields, const heartbeat_host *here,
                     time_t now_s)
{
    return heartbeat_is_local(fields, here) ? seen->is_locked : now_s - seen->written_s < SILENCE_S;
}

/* ---- Marking ---- */

static bool remove_if_dead(const heartbeat *h)
{
    heartbeat_view seen;
    if (!heartbeat_read(h->path, &seen))
        return false;
    json_t *fields = json_loads(seen.text, 0, NULL);
    bool is_dead = !is_alive(&seen, fields, &h->here, folder_time_s(h->folder));
    json_decref(fields);
    return is_dead && !unlink(h->path);
}

static json_t *describe(const sw_item *seeds, size_t count, uint64_t started_us)
{
    json_t *values = json_array();
    for (size_t i = 0; i < count; i++)
        json_array_append_new(values, json_integer((json_int_t)seeds[i].seed));
    return json_pack("{ss sI so sI sI}", "plan", seeds->plan, "item", (json_int_t)seeds->item,
                     "seeds", values, "started", (json_int_t)started_us, "slurm_job",
                     (json_int_t)launchers_leading_number("SLURM_JOB_ID"));
}

sw_status running_mark_new(const char *folder, const sw_item *seeds, size_t count,
                           uint64_t started_us, running_mark **out, sw_error *error)
{
    running_mark *m = malloc(sizeof *m);
    if (!m)
        return sw_fail_no_memory(error);
    char name[21] = "";
    text_from_u64(name, seeds->seed, 1);
    sw_status status = heartbeat_open(&m->beat, folder, RUNNING_FOLDER, error);
    m->beat.facts = describe(seeds, count, started_us);
    for (unsigned number = 0; !status && m->beat.fd < 0;)
        if ((status = heartbeat_create(&m->beat, name, number, error)) == SW_CONFLICT) {
            number += !remove_if_dead(&m->beat);
            status = SW_OK;
        }
    if (!status)
        status = heartbeat_start(&m->beat, error);
    if (status)
        running_mark_free(m);
    else
        *out = m;
    return status;
}

heartbeat *running_mark_heartbeat(running_mark *mark)
{
    return mark ? &mark->beat : NULL;
}

void running_mark_free(running_mark *mark)
{
    if (mark)
        heartbeat_close(&mark->beat, NULL);
    free(mark);
}

/* ---- Reading ---- */

typedef struct reader {
    heartbeat_host here;
    time_t now_s;
    sw_running_visitor *visit;
    void *user;
} reader;

static sw_status read_mark(const reader *r, const char *path, sw_error *error)
{
    heartbeat_view seen;
    if (!heartbeat_read(path, &seen))
        return SW_OK;
    json_t *fields = json_loads(seen.text, 0, NULL);
    char job[21] = "";
    if (member_integer(fields, "slurm_job"))
        text_from_u64(job, member_integer(fields, "slurm_job"), 1);
    sw_running task = {.plan = member_text(fields, "plan"),
                       .item = member_integer(fields, "item"),
                       .host = member_text(fields, "host"),
                       .job = job,
                       .process = member_integer(fields, "process"),
                       .started_us = member_integer(fields, "started"),
                       .is_alive = is_alive(&seen, fields, &r->here, r->now_s)};
    /* A task that ends while we read has removed its file before it lets go of the lock. */
    bool has_ended = !task.is_alive && access(path, F_OK);
    const json_t *seeds = json_object_get(fields, "seeds");
    sw_status status = SW_OK;
    for (size_t i = 0; !status && !has_ended && i < json_array_size(seeds); i++) {
        task.seed = (uint64_t)json_integer_value(json_array_get(seeds, i));
        status = r->visit(r->user, &task, error);
    }
    json_decref(fields);
    return status;
}

static sw_status read_marks(const char *folder, reader *r, sw_error *error)
{
    DIR *listing = opendir(folder);
    if (!listing)
        return errno == ENOENT || errno == ESTALE
                   ? SW_OK
                   : sw_fail(error, SW_IO, "cannot read %s: %s", folder, strerror(errno));
    r->now_s = folder_time_s(folder);
    sw_status status = SW_OK;
    for (const struct dirent *entry; !status && (entry = readdir(listing));) {
        if (*entry->d_name == '.')
            continue;
        char *path = path_join(folder, entry->d_name);
        status = path ? read_mark(r, path, error) : sw_fail_no_memory(error);
        free(path);
    }
    closedir(listing);
    return status;
}

sw_status sw_receipts_running(const char *folder, sw_running_visitor *visit, void *user,
                              sw_error *error)
{
    char *marks = path_join(folder, RUNNING_FOLDER);
    reader r = {.here = heartbeat_this_host(), .visit = visit, .user = user};
    sw_status status = marks ? read_marks(marks, &r, error) : sw_fail_no_memory(error);
    free(marks);
    return status;
}
