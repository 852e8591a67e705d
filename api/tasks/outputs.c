/* A file counts as written if its stamp has changed. Both stamps come from the file system, so no
 * clocks need agree, and no program can set the time of a file's last change. But chmod and ln move
 * that time too, and would credit a run with an older one's file. */
#include "api/tasks/outputs.h"

#include "api/launchers/lease.h"
#include "api/launchers/running.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"
#include "generator/model/names.h"
#include "generator/model/receipt.h"
#include "generator/proofs/sha256.h"

#include <errno.h>
#include <fts.h>
#include <stdlib.h>
#include <sys/stat.h>

#define SECOND_NS UINT64_C(1000000000)

typedef struct stamp {
    struct {
        uint64_t device, inode, size_bytes, modified_ns;
    } contents;
    struct {
        uint64_t mode, user, group, links;
    } attributes;
    uint64_t changed_ns;
} stamp;

static uint64_t ns_of(struct timespec time)
{
    return (uint64_t)time.tv_sec * SECOND_NS + (uint64_t)time.tv_nsec;
}

static stamp stamp_of(const struct stat *about)
{
    return (stamp){{about->st_dev, about->st_ino, (uint64_t)about->st_size, ns_of(about->st_mtim)},
                   {about->st_mode, about->st_uid, about->st_gid, about->st_nlink},
                   ns_of(about->st_ctim)};
}

static int compare_stamps(const void *a, const void *b)
{
    const stamp *x = a, *y = b;
    return memcmp(&x->contents, &y->contents, sizeof x->contents);
}

/* ---- Walking ---- */

typedef sw_status file_visitor(void *user, const char *path, stamp now, sw_error *error);

static int compare_names(const FTSENT **a, const FTSENT **b)
{
    return strcmp((*a)->fts_name, (*b)->fts_name);
}

/* A folder of results may hold the leases and marks of tasks, which keep changing. */
static bool is_ours(const FTSENT *file)
{
    const char *folder = file->fts_level > 0 ? file->fts_parent->fts_name : "";
    return names_has_prefix(file->fts_name, LEASE_FILE_PREFIX) || !strcmp(folder, LEASE_FOLDER) ||
           !strcmp(folder, RUNNING_FOLDER);
}

static sw_status visit_entry(const FTSENT *e, file_visitor *visit, void *user, sw_error *error)
{
    switch (e->fts_info) {
    case FTS_F:
        return is_ours(e) ? SW_OK : visit(user, e->fts_path, stamp_of(e->fts_statp), error);
    case FTS_DNR:
    case FTS_ERR:
    case FTS_NS:
        return e->fts_errno == ENOENT ? SW_OK
                                      : sw_fail(error, SW_IO, "cannot read the output %s: %s",
                                                e->fts_path, strerror(e->fts_errno));
    case FTS_DEFAULT:
        return e->fts_level
                   ? SW_OK
                   : sw_fail(error, SW_INVALID, "the output %s is no file or folder", e->fts_path);
    default:
        return SW_OK;
    }
}

/* Visits the regular files at or under `path`. Only a link at `path` itself is followed. */
static sw_status walk(char *path, file_visitor *visit, void *user, sw_error *error)
{
    FTS *tree =
        fts_open((char *[]){path, NULL}, FTS_PHYSICAL | FTS_COMFOLLOW | FTS_NOCHDIR, compare_names);
    if (!tree)
        return sw_fail(error, SW_IO, "cannot read the output '%s': %s", path, strerror(errno));
    sw_status status = SW_OK;
    for (const FTSENT *entry; !status && (entry = fts_read(tree));)
        status = visit_entry(entry, visit, user, error);
    fts_close(tree);
    return status;
}

/* ---- Before ---- */

/* A second change within one tick of the file system's clock would leave the stamp as it is. Some
 * file systems count whole seconds. */
static void let_tick_pass(uint64_t changed_ns)
{
    uint64_t until_ns = changed_ns + (changed_ns % SECOND_NS ? 0 : SECOND_NS);
    while (clock_ns(CLOCK_REALTIME_COARSE) <= until_ns && changed_ns <= clock_ns(CLOCK_REALTIME))
        nanosleep(&(struct timespec){.tv_nsec = 500000}, NULL);
}

static sw_status note_file(void *stamps, const char *path, stamp now, sw_error *error)
{
    (void)path;
    let_tick_pass(now.changed_ns);
    buffer_add(stamps, &now, sizeof now);
    return ((buffer *)stamps)->failed ? sw_fail_no_memory(error) : SW_OK;
}

sw_status outputs_note(output *o, sw_error *error)
{
    RETURN_IF_ERROR(walk(o->path, note_file, &o->before, error));
    if (o->before.size)
        qsort(o->before.data, o->before.size / sizeof(stamp), sizeof(stamp), compare_stamps);
    return SW_OK;
}

/* ---- After ---- */

typedef struct hasher {
    const output *output;
    sw_meter meter;
    output_digests *digests;
    size_t written, stale;
} hasher;

/* A file that keeps its size and its time of modification may have been written all the same, as
 * by `cp -p`. That is believed only of a file that was itself promised, and only if nothing else
 * explains the change, since `chmod -R` touches all of a folder. */
static bool is_stale(const output *o, const char *path, const stamp *now)
{
    const stamp *old = o->before.size ? bsearch(now, o->before.data, o->before.size / sizeof *now,
                                                sizeof *now, compare_stamps)
                                      : NULL;
    return old && (old->changed_ns == now->changed_ns || strcmp(path, o->path) != 0 ||
                   memcmp(&old->attributes, &now->attributes, sizeof now->attributes) != 0);
}

static sw_status hash_file(void *user, const char *path, stamp now, sw_error *error)
{
    hasher *h = user;
    if (is_stale(h->output, path, &now)) {
        h->stale++;
        return SW_OK;
    }
    h->written++;
    buffer *texts = &h->digests->texts;
    size_t start = texts->size;
    buffer_format(texts, "%*s", OUTPUT_DIGITS + 2, "");
    text_escape(texts, path);
    buffer_add(texts, "", 1);
    if (texts->failed)
        return sw_fail_no_memory(error);
    if (texts->size > OUTPUTS_BYTES) {
        texts->size = start;
        h->digests->left_out++;
        return SW_OK;
    }
    hashed_file file = {.show = h->meter.show, .user = h->meter.user};
    RETURN_IF_ERROR(sha256_of_file(path, &file, error));
    text_from_bytes((char *)texts->data + start, file.hash.bytes, sizeof file.hash.bytes);
    struct stat about;
    if (stat(path, &about) || (uint64_t)about.st_size != now.contents.size_bytes ||
        stamp_of(&about).changed_ns != now.changed_ns)
        return sw_fail(error, SW_CONFLICT, "the output %s is still being written", path);
    return h->meter.show ? h->meter.show(h->meter.user, 1, 1, error) : SW_OK;
}

sw_status outputs_hash(const output *o, sw_meter meter, output_digests *digests, sw_error *error)
{
    hasher h = {.output = o, .meter = meter, .digests = digests};
    RETURN_IF_ERROR(walk(o->path, hash_file, &h, error));
    if (h.written)
        return SW_OK;
    return h.stale ? sw_fail(error, SW_NOT_FOUND,
                             "stale output %s, which was there before and has not been written",
                             o->path)
                   : sw_fail(error, SW_NOT_FOUND, "missing output %s", o->path);
}

void outputs_release(output *o)
{
    sw_lease_release(o->lease, false);
    buffer_free(&o->before);
    free(o->path);
    *o = (output){0};
}
