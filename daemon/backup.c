/* Backup, restore, and the move to PostgreSQL.
 *
 * Serving from any copy of a ledger would grant again what the original granted after it. So a
 * backup is marked, and no daemon serves from it; a restore seals before the store gets its name;
 * and a move marks the source before it ends. */
#include "commands.h"

#include "copy.h"
#include "fail.h"
#include "files.h"
#include "names.h"
#include "priority.h"

#include <fcntl.h>
#include <inttypes.h>
#include <stdio.h>
#include <unistd.h>

/* Gives a finished SQLite file its name, durably, and never over another file. */
static sw_status publish(const char *partial, const char *path, sw_error *error)
{
    int file = open(partial, O_RDONLY | O_CLOEXEC);
    bool done = file >= 0 && fsync(file) == 0 && access(path, F_OK) != 0 &&
                rename(partial, path) == 0 && file_sync_name(path);
    sw_status status = done ? SW_OK : sw_fail(error, SW_IO, "cannot write %s: %m", path);
    if (file >= 0)
        close(file);
    return status;
}

static sw_status set_purpose(const char *location, const char *purpose, sw_error *error)
{
    store *s;
    sw_status status = store_open(location, STORE_WRITE, &s, error);
    if (status)
        return status;
    store_begin(s);
    identity_set_purpose(s, purpose);
    store_commit(s);
    status = store_status(s, error);
    store_close(s);
    return status;
}

sw_status command_backup(const options *o, sw_error *error)
{
    if (!o->out)
        return sw_fail(error, SW_INVALID, "backup needs --out FILE");
    if (access(o->out, F_OK) == 0)
        return sw_fail(error, SW_CONFLICT, "%s exists: give another name", o->out);
    folder f = {.fd = -1, .lock_fd = -1};
    file_path room, partial;
    snprintf(partial.text, sizeof partial.text, "%s.partial-%d", o->out, (int)getpid());
    uint64_t size;
    sw_status status = o->store ? SW_OK : folder_open(o->state, &f, error);
    priority_lower(NICER_COMMAND);
    if (!status &&
        !(status = copy_ledger(options_location(o, &f, &room), partial.text, STORE_CREATE, &size,
                               error)) &&
        !(status = publish(partial.text, o->out, error)))
        printf("%s holds %" PRIu64 " records, and the signing secret: keep it private\n", o->out,
               size);
    copy_remove_database(partial.text);
    folder_close(&f);
    return status;
}

static sw_status seal(const char *location, const char *reason, sw_error *error)
{
    book *b;
    sw_status status = book_open(location, STORE_WRITE, NULL, &b, error);
    if (status)
        return status;
    book_begin(b);
    book_append_origin(b, reason);
    identity_set_purpose(book_store(b), PURPOSE_LIVE);
    status = book_commit(b, error);
    book_close(b);
    return status;
}

static sw_status restore_to_folder(const options *o, const folder *f, sw_error *error)
{
    file_path path = folder_file(f, DATABASE_FILE),
              partial = folder_file(f, DATABASE_FILE ".partial");
    if (folder_has(f, DATABASE_FILE) || folder_has(f, DATABASE_FILE "-wal"))
        return sw_fail(error, SW_CONFLICT,
                       "%s holds a store already: restore to another folder, or move " DATABASE_FILE
                       "* away",
                       f->path);
    uint64_t size;
    copy_remove_database(partial.text);
    sw_status status = copy_ledger(o->from, partial.text, STORE_CREATE, &size, error);
    if (!status && !(status = seal(partial.text, o->reason, error)) &&
        !(status = folder_give_to_owner(f, DATABASE_FILE ".partial", error)))
        status = publish(partial.text, path.text, error);
    copy_remove_database(partial.text);
    return status;
}

sw_status command_restore(const options *o, sw_error *error)
{
    sw_status status = o->reason ? names_check_line("--reason", o->reason, error) : SW_OK;
    if (status)
        return status;
    folder f = {.fd = -1, .lock_fd = -1};
    file_path room;
    uint64_t size;
    if (!o->store && !(status = folder_use(o->state, &f, error)))
        status = folder_check_is_local(&f, error);
    if (!status && o->from && !o->store) {
        status = restore_to_folder(o, &f, error);
    } else if (!status) {
        const char *location = options_location(o, &f, &room);
        if (!o->from || !(status = copy_ledger(o->from, location, STORE_CREATE, &size, error)))
            status = seal(location, o->reason, error);
    }
    if (!status)
        puts(
            "Restored under a new origin and public key. Every generator, pool and plan is sealed: "
            "known keys still answer,\nand 'seedwell reopen' opens each again, the default pool "
            "first. Tokens are as they were then: revoke again any that you had.");
    folder_close(&f);
    return status;
}

/* A store that is marked as moved may only finish the move that it began. */
static sw_status check_is_original(const char *path, store_mode *target_mode, sw_error *error)
{
    store *s;
    sw_status status = store_open(path, STORE_READ, &s, error);
    if (status)
        return status;
    if (identity_has_purpose(s, PURPOSE_COPY))
        store_fail(s, SW_CONFLICT, "%s is a backup: use 'seedwelld restore --store'", path);
    *target_mode = identity_has_purpose(s, PURPOSE_LIVE) ? STORE_CREATE : STORE_WRITE;
    status = store_status(s, error);
    store_close(s);
    return status;
}

sw_status command_move(const options *o, sw_error *error)
{
    if (!o->to || !store_is_url(o->to))
        return sw_fail(error, SW_INVALID, "move needs --to postgresql://...");
    folder f = {0};
    store_mode mode;
    uint64_t size;
    sw_status status = folder_use(o->state, &f, error);
    file_path path = folder_file(&f, DATABASE_FILE),
              aside = folder_file(&f, DATABASE_FILE ".moved");
    /* At no moment may both be live, and running it again finishes a move that was cut short. */
    if (!status && !(status = check_is_original(path.text, &mode, error)) &&
        !(status = copy_ledger(path.text, o->to, mode, &size, error)) &&
        !(status = set_purpose(path.text, PURPOSE_MOVED, error)) &&
        !(status = set_purpose(o->to, PURPOSE_LIVE, error)) &&
        !(status = publish(path.text, aside.text, error)))
        printf("Moved %" PRIu64
               " records. Start the daemon with --store from now on; %s can be deleted.\n",
               size, aside.text);
    folder_close(&f);
    return status;
}
