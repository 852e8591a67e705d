/* A lease is the heartbeat NAME.N, with the lowest N that is free. A seed's is .leases/SEED.N in
 * the receipts folder. It is created exclusively, which network file systems do get right, and only
 * after every lower N has been found to be over. Its holder removes it. A file whose holder died is
 * never removed, since two tasks could not agree on who removes it.
 *
 * A task on another host watches the file for renewals. It times that by its own clock, so clocks
 * need not agree. */
#include "api/launchers/lease.h"

#include "api/launchers/heartbeat.h"
#include "api/wire/json_members.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"
#include "generator/proofs/sha256.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <time.h>
#include <unistd.h>

#define SUCCEEDED "succeeded"
#define DIED "died"

enum {
    MISSED_PERIODS = 2,
    SLACK_S = 5,
    WATCHES_A_SECOND = 4,
    HASH_BYTES = 8
};

struct sw_lease {
    heartbeat beat;
};

/* ---- Judging another run's lease ---- */

static bool has_changed(const char *path, const heartbeat_view *before)
{
    heartbeat_view now;
    return !heartbeat_read(path, &now) || strcmp(now.text, before->text) != 0;
}

static bool is_renewed(const char *path, const heartbeat_view *first, json_int_t period_s)
{
    if (period_s > HEARTBEAT_LONGEST_PERIOD_S)
        period_s = HEARTBEAT_LONGEST_PERIOD_S;
    int patience_s = MISSED_PERIODS * (period_s < 1 ? 1 : (int)period_s) + SLACK_S;
    for (int watches = 0; watches < patience_s * WATCHES_A_SECOND; watches++) {
        struct timespec left = {.tv_nsec = 1000000000 / WATCHES_A_SECOND};
        while (nanosleep(&left, &left))
            continue;
        if (has_changed(path, first))
            return true;
    }
    heartbeat_overwrite(path, DIED); /* this only saves later runs the wait */
    return false;
}

/* `file` is what the lease is on, or NULL for a seed. */
static sw_status refuse_twin(const char *path, const char *file, sw_error *error)
{
    heartbeat_view seen;
    heartbeat_read(path, &seen);
    json_t *other = json_loads(seen.text, 0, NULL);
    const char *host = member_text(other, "host");
    char where[HOST_NAME_MAX + 80] = "";
    if (*host)
        snprintf(where, sizeof where, " (process %lld on %s, or one that it started)",
                 json_integer_value(json_object_get(other, "process")), host);
    json_decref(other);
    if (file)
        return sw_fail(error, SW_CONFLICT,
                       "another task%s is using %s: give each task a file of its own, with {item} "
                       "or {name} in the path",
                       where, file);
    return sw_fail(error, SW_CONFLICT,
                   "another task%s is running on the same seed: give each task its own --item",
                   where);
}

/* Slurm starts a job's parallel steps one after another when it has no room for them all. */
static sw_status check_step(const job_place *ours, const json_t *other, sw_error *error)
{
    const char *step = member_text(other, "step");
    if (!*ours->step || strcmp(member_text(other, "job"), ours->job) != 0 ||
        !strcmp(step, ours->step))
        return SW_OK;
    return sw_fail(error, SW_CONFLICT,
                   "step %s of this job has run on the same seed: say which item each step is with "
                   "--item",
                   step);
}

/* SW_OK if the lease at `h->path` is over. */
static sw_status judge(const heartbeat *h, const char *file, sw_error *error)
{
    heartbeat_view seen;
    bool is_alive = false;
    if (!heartbeat_read(h->path, &seen))
        return refuse_twin(h->path, file, error); /* it was there a moment ago */
    json_t *other = json_loads(seen.text, 0, NULL);
    const char *state = member_text(other, "state");
    sw_status status = SW_OK;
    if (!strcmp(state, SUCCEEDED))
        status = check_step(&h->place, other, error);
    else if (heartbeat_is_local(other, &h->here))
        is_alive = seen.is_locked || has_changed(h->path, &seen);
    else if (strcmp(state, DIED) != 0)
        is_alive = is_renewed(h->path, &seen, json_integer_value(json_object_get(other, "period")));
    json_decref(other);
    return is_alive ? refuse_twin(h->path, file, error) : status;
}

/* ---- Our own ---- */

static sw_status take(const char *folder, const char *hidden, const char *name, const char *file,
                      sw_lease **out, sw_error *error)
{
    sw_lease *l = malloc(sizeof *l);
    if (!l)
        return sw_fail_no_memory(error);
    sw_status status = heartbeat_open(&l->beat, folder, hidden, error);
    for (unsigned number = 0; !status && l->beat.fd < 0; number++)
        if ((status = heartbeat_create(&l->beat, name, number, error)) == SW_CONFLICT)
            status = judge(&l->beat, file, error);
    if (!status)
        status = heartbeat_start(&l->beat, error);
    if (status)
        sw_lease_release(l, false);
    else
        *out = l;
    return status;
}

sw_status sw_lease_take(const char *folder, const sw_item *item, sw_lease **out, sw_error *error)
{
    char name[21] = "";
    text_from_u64(name, item->seed, 1);
    return take(folder, LEASE_FOLDER, name, NULL, out, error);
}

typedef struct file_lease_name {
    char text[sizeof LEASE_FILE_PREFIX + 2 * (size_t)HASH_BYTES];
} file_lease_name;

static file_lease_name name_for(const char *place, const char *path)
{
    file_lease_name name = {LEASE_FILE_PREFIX};
    hash256 hash = sha256_of(place, strlen(place) + 1, path, strlen(path));
    text_from_bytes(name.text + strlen(LEASE_FILE_PREFIX), hash.bytes, HASH_BYTES);
    return name;
}

sw_status lease_take_beside(const char *path, sw_lease **out, sw_error *error)
{
    char *real = file_follow_links(path);
    if (!real)
        return sw_fail(error, SW_IO, "cannot write %s: %s", path, strerror(errno));
    const char *slash = strrchr(real, '/');
    file_lease_name name = name_for("", slash ? slash + 1 : real);
    sw_status status = take(dirname(real), NULL, name.text, path, out, error);
    free(real);
    return status;
}

/* Appends the one spelling of a path, and a zero. Of the part that exists, that is the real path,
 * and `mount` gets its mount's id, or 0 if the kernel does not say. */
static sw_status resolve(const char *path, buffer *out, uint64_t *mount, sw_error *error)
{
    char *start = strdup(path), *real = NULL;
    if (!start)
        return sw_fail_no_memory(error);
    size_t size = strlen(start);
    while (!(real = realpath(size ? start : ".", NULL)) && size)
        do
            start[--size] = 0;
        while (size && start[size - 1] != '/');
    free(start);
    if (!real)
        return sw_fail(error, SW_IO, "cannot find the working folder: %s", strerror(errno));
    struct statx about;
    bool is_told = !statx(AT_FDCWD, real, 0, STATX_MNT_ID, &about) && about.stx_mask & STATX_MNT_ID;
    *mount = is_told ? about.stx_mnt_id : 0;
    buffer_add_text(out, real[1] ? real : "");
    free(real);
    for (path += size; (size = strcspn(path += strspn(path, "/"), "/")); path += size)
        if (size > 1 || *path != '.')
            buffer_format(out, "/%.*s", (int)size, path);
    buffer_add(out, "", 1);
    return out->failed ? sw_fail_no_memory(error) : SW_OK;
}

/* Hosts that share the receipts folder share its mount. A path on any other may be each host's own.
 */
sw_status lease_take_among(const char *receipts, const char *path, sw_lease **out, sw_error *error)
{
    buffer folder = {0}, file = {0};
    uint64_t folder_mount = 0, file_mount = 0;
    sw_status status;
    if (!(status = resolve(receipts, &folder, &folder_mount, error)) &&
        !(status = resolve(path, &file, &file_mount, error))) {
        char host[HOST_NAME_MAX + 1] = "";
        if (!file_mount || file_mount != folder_mount)
            gethostname(host, HOST_NAME_MAX);
        file_lease_name name = name_for(host, (const char *)file.data);
        status = take(receipts, LEASE_FOLDER, name.text, path, out, error);
    }
    buffer_free(&folder);
    buffer_free(&file);
    return status;
}

heartbeat *lease_heartbeat(sw_lease *lease)
{
    return lease ? &lease->beat : NULL;
}

void sw_lease_release(sw_lease *lease, bool succeeded)
{
    if (!lease)
        return;
    heartbeat_close(&lease->beat, succeeded && *lease->beat.place.step ? SUCCEEDED : NULL);
    free(lease);
}
