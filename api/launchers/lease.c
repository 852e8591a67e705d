/* A lease is the heartbeat NAME.N, with the lowest N that is free. A seed's is .leases/SEED.N in
 * the receipts folder. It is created exclusively, which network file systems do get right, and only
 * after every lower N has been found to be over. Its holder removes it. A file whose holder died is
 * never removed, since two tasks could not agree on who removes it.
 *
 * A task on another host watches the file for renewals. It times that by its own clock, so clocks
 * need not agree. */
#include "api/launchers/lease.h"

#include "api/launchers/heartbeat.h"
#include "api/launchers/paths.h"
#include "api/wire/json_members.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"
#include "generator/proofs/sha256.h"

#include <dirent.h>
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#define SUCCEEDED "succeeded"
#define DIED "died"

enum {
    MISSED_PERIODS = 2,
    SLACK_S = 5,
    WATCHES_A_SECOND = 4,
    HASH_BYTES = 8,
    HASH_DIGITS = 2 * HASH_BYTES,
    NAMED_LEVELS = 14 /* of a path, in the name of its lease; no more fit in NAME_MAX */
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

/* SW_OK if the lease at `path` is over. */
static sw_status judge(const heartbeat *h, const char *path, const char *file, sw_error *error)
{
    heartbeat_view seen;
    bool is_alive = false;
    if (!heartbeat_read(path, &seen))
        return refuse_twin(path, file, error); /* it was there a moment ago */
    json_t *other = json_loads(seen.text, 0, NULL);
    const char *state = member_text(other, "state");
    sw_status status = SW_OK;
    if (!strcmp(state, SUCCEEDED))
        status = check_step(&h->place, other, error);
    else if (heartbeat_is_local(other, &h->here))
        is_alive = seen.is_locked || has_changed(path, &seen);
    else if (strcmp(state, DIED) != 0)
        is_alive = is_renewed(path, &seen, json_integer_value(json_object_get(other, "period")));
    json_decref(other);
    return is_alive ? refuse_twin(path, file, error) : status;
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
            status = judge(&l->beat, l->beat.path, file, error);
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
    char text[sizeof LEASE_FILE_PREFIX + (size_t)NAMED_LEVELS * HASH_DIGITS];
} file_lease_name;

/* The hash of the path, and then of each folder above it. So a listing of the leases shows which
 * paths lie inside which, and none of the others need be opened. */
static file_lease_name name_for(const char *place, const char *path)
{
    file_lease_name name = {LEASE_FILE_PREFIX};
    char *next = name.text + strlen(LEASE_FILE_PREFIX);
    const char *end = path + strlen(path);
    for (int level = 0; end && level < NAMED_LEVELS; level++, next += HASH_DIGITS) {
        hash256 hash = sha256_of(place, strlen(place) + 1, path, (size_t)(end - path));
        text_from_bytes(next, hash.bytes, HASH_BYTES);
        end = memrchr(path, '/', (size_t)(end - path));
    }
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

/* Hosts that share the receipts folder share its mount. A path on any other may be each host's own.
 */
sw_status lease_take_among(const char *receipts, const char *path, sw_lease **out, sw_error *error)
{
    buffer folder = {0}, file = {0};
    uint64_t folder_mount = 0, file_mount = 0;
    sw_status status;
    if (!(status = paths_resolve(receipts, &folder, &folder_mount, error)) &&
        !(status = paths_resolve(path, &file, &file_mount, error))) {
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

static const char *file_name_of(const sw_lease *lease)
{
    return strrchr(lease->beat.path, '/') + 1;
}

/* Whether the path of the lease named `inner` lies inside that of `outer`. */
static bool is_inside(const char *inner, const char *outer)
{
    size_t skip = strlen(LEASE_FILE_PREFIX), size = strlen(inner);
    for (size_t at = skip + HASH_DIGITS; at + HASH_DIGITS <= size; at += HASH_DIGITS)
        if (!strncmp(inner + at, outer + skip, HASH_DIGITS))
            return true;
    return false;
}

static bool is_one_of(const char *name, sw_lease *const *leases, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (leases[i] && !strcmp(name, file_name_of(leases[i])))
            return true;
    return false;
}

static sw_status check_neighbour(const sw_lease *lease, const char *path, const char *name,
                                 sw_error *error)
{
    const char *own = file_name_of(lease);
    bool is_inner = is_inside(name, own);
    if (!is_inner && !is_inside(own, name))
        return SW_OK;
    char what[sizeof error->message], *other = path_join(lease->beat.folder, name);
    if (!other)
        return sw_fail_no_memory(error);
    snprintf(what, sizeof what, is_inner ? "an output inside %s" : "a folder that contains %s",
             path);
    sw_status status = judge(&lease->beat, other, what, error);
    free(other);
    return status;
}

sw_status lease_check_nesting(sw_lease *const *leases, const char *const *paths, size_t count,
                              sw_error *error)
{
    DIR *listing = NULL;
    for (size_t i = 0; !listing && i < count; i++)
        listing = leases[i] ? opendir(leases[i]->beat.folder) : NULL;
    if (!listing)
        return SW_OK;
    sw_status status = SW_OK;
    for (const struct dirent *entry; !status && (entry = readdir(listing));) {
        const char *name = entry->d_name;
        if (strncmp(name, LEASE_FILE_PREFIX, strlen(LEASE_FILE_PREFIX)) != 0 ||
            is_one_of(name, leases, count))
            continue;
        for (size_t i = 0; !status && i < count; i++)
            status = leases[i] ? check_neighbour(leases[i], paths[i], name, error) : SW_OK;
    }
    closedir(listing);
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
