#include "state_folder.h"

#include "book/operate.h"
#include "fail.h"
#include "files.h"
#include "folder.h"
#include "log.h"
#include "registry.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <sys/vfs.h>
#include <unistd.h>

/* A new folder counts only once its parent has been synced. */
static void make_folders(char *path)
{
    for (char *end = path; *end;) {
        end = strchrnul(end + 1, '/');
        char kept = *end;
        *end = '\0';
        if (mkdir(path, 0700) == 0)
            file_sync_name(path);
        *end = kept;
    }
}

static sw_status open_folder(const char *path, bool makes, folder *out, sw_error *error)
{
    out->fd = out->lock_fd = -1;
    char *wanted = path ? strdup(path) : wire_state_folder();
    if (!wanted)
        return sw_fail(error, SW_INVALID, "give the state folder with --state");
    if (makes)
        make_folders(wanted);
    char *absolute = realpath(wanted, NULL);
    if (absolute && strlen(absolute) < sizeof out->path)
        out->fd = open(memcpy(out->path, absolute, strlen(absolute) + 1), O_DIRECTORY | O_CLOEXEC);
    sw_status status =
        out->fd >= 0 ? SW_OK : sw_fail(error, SW_IO, "cannot open the state folder %s: %m", wanted);
    free(absolute);
    free(wanted);
    return status;
}

sw_status folder_open(const char *path, folder *out, sw_error *error)
{
    return open_folder(path, false, out, error);
}

sw_status folder_give_to_owner(const folder *f, const char *name, sw_error *error)
{
    struct stat owner;
    if (geteuid() != 0 || (fstat(f->fd, &owner) == 0 &&
                           (owner.st_uid == 0 || fchownat(f->fd, name, owner.st_uid, owner.st_gid,
                                                          AT_SYMLINK_NOFOLLOW) == 0)))
        return SW_OK;
    return sw_fail(error, SW_IO, "cannot give %s/%s to the folder's owner: %m", f->path, name);
}

sw_status folder_use(const char *path, folder *out, sw_error *error)
{
    sw_status status = open_folder(path, true, out, error);
    if (status)
        return status;
    /* Not the database itself: closing any descriptor of that drops SQLite's own locks. */
    out->lock_fd = openat(out->fd, "lock", O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    if (out->lock_fd >= 0 && flock(out->lock_fd, LOCK_EX | LOCK_NB) == 0)
        return folder_give_to_owner(out, "lock", error);
    if (errno == EWOULDBLOCK)
        return sw_fail(error, SW_CONFLICT,
                       "another seedwelld is already using %s: stop it, or use another folder",
                       out->path);
    return sw_fail(error, SW_IO, "cannot lock %s: %m", out->path);
}

void folder_close(folder *f)
{
    if (f->lock_fd >= 0)
        close(f->lock_fd);
    if (f->fd >= 0)
        close(f->fd);
    f->fd = f->lock_fd = -1;
}

file_path folder_file(const folder *f, const char *name)
{
    file_path path;
    snprintf(path.text, sizeof path.text, "%s/%.60s", f->path, name);
    return path;
}

bool folder_has(const folder *f, const char *name)
{
    return faccessat(f->fd, name, F_OK, 0) == 0;
}

sw_status folder_write(const folder *f, const char *name, const char *text, sw_error *error)
{
    buffer line = {0};
    buffer_format(&line, "%s\n", text);
    sw_status status = line.failed ? sw_fail_no_memory(error)
                                   : file_write(folder_file(f, name).text, FILE_PRIVATE,
                                                buffer_span(&line), error);
    buffer_free(&line);
    return status;
}

sw_status folder_hide_from_git(const folder *f, sw_error *error)
{
    static const char patterns[] = "/seedwell.*\n/seedwelld.log\n/" WIRE_TOKEN_FILE
                                   "\n/" WIRE_URL_FILE "\n/*lock\n/.gitignore";
    return folder_has(f, ".gitignore") ? SW_OK : folder_write(f, ".gitignore", patterns, error);
}

sw_status folder_check_is_local(const folder *f, sw_error *error)
{
    static const struct {
        uint32_t magic;
        const char *name;
    } remote[] = {{0x6969, "NFS"},        {0x0BD00BD0, "Lustre"}, {0x47504653, "GPFS"},
                  {0x19830326, "BeeGFS"}, {0x00C36400, "CephFS"}, {0xAAD7AAEA, "PanFS"},
                  {0x517B, "SMB"},        {0xFE534D42, "SMB"},    {0xFF534D42, "CIFS"},
                  {0x01021997, "9P"},     {0x5346414F, "AFS"},    {0x6B414653, "AFS"}};
    /* The database may be a link to somewhere else. */
    struct statfs info;
    if (statfs(folder_file(f, DATABASE_FILE).text, &info) != 0 && statfs(f->path, &info) != 0)
        return sw_fail(error, SW_IO, "cannot examine %s: %m", f->path);
    for (size_t i = 0; i < sizeof remote / sizeof *remote; i++)
        if ((uint32_t)info.f_type == remote[i].magic)
            return sw_fail(
                error, SW_UNSUPPORTED,
                "%s is on %s, where SQLite's locks and syncs are not reliable, so numbers "
                "could be granted twice. Use --state on a local disk, or --store "
                "postgresql://...",
                f->path, remote[i].name);
    return SW_OK;
}

sw_status read_small_file(const char *path, buffer *out, sw_error *error)
{
    return file_read(path, 1 << 20, out, error);
}

/* The token in the ledger with this secret, or NULL. */
static const subject *token_of(view *v, const hash256 *hash)
{
    record made;
    return registry_lookup(v, INDEX_TOKEN, 0,
                           registry_token_position((span){hash->bytes, sizeof *hash}), &made)
               ? v->find(v, SUBJECT_TOKEN, made.name, NULL)
               : NULL;
}

static sw_status register_token(book *b, const hash256 *hash, sw_error *error)
{
    view *v = book_view(b);
    char name[32] = "admin";
    for (unsigned number = 2; v->find(v, SUBJECT_TOKEN, name, NULL); number++)
        snprintf(name, sizeof name, "admin-%u", number);
    operation op = {.request = {.kind = RECORD_TOKEN, .subject = SUBJECT_TOKEN}};
    RECORD_SET(&op.request, name, name);
    RECORD_SET(&op.request, rights, rights_names[RIGHTS_ADMIN]);
    RECORD_SET(&op.request, sha256, ((span){hash->bytes, sizeof *hash}));
    log_line(LOG_INFO, "the token in " WIRE_TOKEN_FILE " is new, and is named '%s'", name);
    outcome ignored;
    return operate(b, &(caller){.rights = RIGHTS_ADMIN}, &op, &ignored, NULL, error);
}

sw_status folder_ensure_token(const folder *f, book *b, sw_error *error)
{
    enum {
        SECRET_LEAST_BYTES = 32
    };
    view *v = book_view(b);
    buffer kept = {0};
    sw_status status = folder_has(f, WIRE_TOKEN_FILE)
                           ? read_small_file(folder_file(f, WIRE_TOKEN_FILE).text, &kept, error)
                           : SW_OK;
    size_t size = kept.size ? strcspn((const char *)kept.data, " \r\n") : 0;
    hash256 hash = sha256_of(NULL, 0, kept.data, size);
    buffer_free(&kept);
    if (status)
        return status;

    book_begin(b);
    const subject *token = token_of(v, &hash);
    if ((status = store_status(book_store(b), error)))
        return status;
    if (size < SECRET_LEAST_BYTES || (token && token->retired)) {
        char secret[64];
        snprintf(secret, sizeof secret, "sw_%016" PRIx64 "%016" PRIx64 "%016" PRIx64, v->random(v),
                 v->random(v), v->random(v));
        hash = sha256_of(NULL, 0, secret, strlen(secret));
        token = NULL;
        if ((status = store_status(book_store(b), error)) ||
            (status = folder_write(f, WIRE_TOKEN_FILE, secret, error)))
            return status;
    }
    if (!token && (status = register_token(b, &hash, error)))
        return status;
    return book_commit(b, error);
}
