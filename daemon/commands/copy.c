#include "daemon/commands/copy.h"

#include "daemon/ledger/ledger.h"
#include "daemon/ledger/tree.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"

#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <unistd.h>

enum {
    QUIET_RECORDS = 16384 /* are copied with no progress shown */
};

static hash256 root_of(record_log *rl, uint64_t size)
{
    merkle_edge edge = {0};
    merkle_load(0, size, tree_source, rl, &edge);
    return merkle_root(&edge);
}

/* Whether the copy so far is a start of the source, by the source's own stored tree. */
static sw_status compare(record_log *source, uint64_t size, ledger *l, sw_error *error)
{
    record_log copy = {.store = ledger_store(l)};
    uint64_t copied = ledger_size(l);
    bool agrees = copied <= size && hash_equal(root_of(source, copied), root_of(&copy, copied));
    record_log_release(&copy);
    if (store_status(source->store, error) || store_status(ledger_store(l), error))
        return error->status;
    return agrees ? SW_OK
                  : sw_fail(error, SW_CORRUPT,
                            "the copy's %" PRIu64
                            " records are not the start of the source's %" PRIu64,
                            copied, size);
}

static sw_status replay(record_log *source, uint64_t size, ledger *l, sw_error *error)
{
    sw_status status = SW_OK;
    for (bool shows_progress = isatty(STDERR_FILENO); !status && ledger_size(l) < size;) {
        ledger_begin(l);
        span bytes;
        while (!ledger_is_group_full(l) && ledger_size(l) < size &&
               !ledger_store(l)->fault.status && record_log_bytes(source, ledger_size(l), &bytes))
            ledger_replay(l, bytes);
        if (!(status = store_status(source->store, error)))
            status = ledger_commit(l, error);
        if (shows_progress && size > QUIET_RECORDS)
            fprintf(stderr, "\r%" PRIu64 " of %" PRIu64 " records%s", ledger_size(l), size,
                    status || ledger_size(l) == size ? "\n" : "");
    }
    while (!status && ledger_has_work(l)) {
        ledger_begin(l);
        status = ledger_commit(l, error);
    }
    return status;
}

sw_status copy_ledger(const char *from, const char *to, store_mode mode, uint64_t *size,
                      sw_error *error)
{
    record_log source = {0};
    ledger *l = NULL;
    ledger_secret id;
    RETURN_IF_ERROR(store_open(from, STORE_READ, &source.store, error));
    *size = record_log_size(&source, NULL);
    if (!ledger_secret_load(source.store, &id) || !*size)
        store_fail(source.store, SW_CORRUPT, "the source holds no ledger");
    sw_status status = store_status(source.store, error);
    if (!status && !(status = ledger_open(to, mode, &id, &l, error)) &&
        !(status = compare(&source, *size, l, error)) &&
        !(status = replay(&source, *size, l, error)))
        status = compare(&source, *size, l, error);
    ledger_close(l);
    record_log_release(&source);
    store_close(source.store);
    return status;
}

sw_status copy_publish(const char *partial, const char *path, sw_error *error)
{
    int file = open(partial, O_RDONLY | O_CLOEXEC);
    bool done = file >= 0 && fsync(file) == 0 && access(path, F_OK) != 0 &&
                rename(partial, path) == 0 && file_sync_name(path);
    sw_status status = done ? SW_OK : sw_fail(error, SW_IO, "cannot write %s: %m", path);
    if (file >= 0)
        close(file);
    return status;
}

void copy_remove_database(const char *path)
{
    static const char *const endings[] = {"-wal", "-shm", "-journal", ""};
    for (size_t i = 0; i < sizeof endings / sizeof *endings; i++) {
        char file[PATH_MAX + 16];
        snprintf(file, sizeof file, "%s%s", path, endings[i]);
        unlink(file);
    }
}
