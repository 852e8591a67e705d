/* The SQLite driver.
 *
 * WAL mode with synchronous=FULL: a commit returns only after its frames are synced, and other
 * connections see it only after that. Recovery may bring back a commit whose sync never finished,
 * so a connection that writes starts with a checkpoint, which syncs all that can be read. That must
 * not truncate the log: SQLite does not sync a truncation, and if a power cut left only the start
 * of the old log, recovery would undo some pages. Starting a log over syncs a new header first.
 *
 * One connection writes and checkpoints, and the others are read-only: up to SQLite 3.51.2, a
 * checkpoint on one connection racing a write on another can lose commits.
 *
 * To read a database in WAL mode, SQLite makes -wal and -shm files beside it. Nothing writes to a
 * backup, so that alone is opened as immutable, which needs neither. */
#include "daemon/store/driver.h"
#include "daemon/store/schema.h"
#include "daemon/system/log.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <sqlite3.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <unistd.h>

#define APPLICATION_ID 0x5357454C /* "SWEL" */
#define QUOTE(text) #text
#define NUMBER(macro) QUOTE(macro)

enum {
    /* A checkpoint holds up one group, so it should befall well under 1% of them. */
    CHECKPOINT_PAGES = 4000,
    /* 64 MiB. Only a reader keeps a checkpoint from finishing with the log this long. */
    LONG_LOG_PAGES = 16384
};

typedef struct sqlite_store {
    store base;
    sqlite3 *db;
    bool writes;
    int reported_pages; /* of the log, while a reader holds it; else 0 */
    sqlite3_stmt *prepared[SQL_COUNT], *begin, *commit;
} sqlite_store;

/* Why the file or folder cannot be written, or 0. */
static int write_error(const char *path)
{
    bool is_refused = faccessat(AT_FDCWD, path, W_OK, AT_EACCESS) != 0;
    return is_refused && errno != ENOENT ? errno : 0;
}

/* Sets a fault if the database or its folder is read-only, which SQLite's messages do not say. */
static void fail_to_write(sqlite_store *s, const char *path)
{
    char room[PATH_MAX];
    snprintf(room, sizeof room, "%s", path);
    const char *folder = dirname(room);
    int cause = write_error(folder);
    if (cause)
        store_fail(&s->base, SW_IO, "cannot write in %s: %s%s", folder, strerror(cause),
                   s->writes ? ""
                             : ". Even to read a database that is not a backup, SQLite makes files "
                               "beside it: make the folder writable, or use a copy of all of it");
    else if (s->writes && (cause = write_error(path)))
        store_fail(&s->base, SW_IO, "cannot write %s: %s", path, strerror(cause));
}

static bool check(sqlite_store *s, int code)
{
    if (code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
        return true;
    const char *path = s->db ? sqlite3_db_filename(s->db, "main") : NULL;
    if (path && (code == SQLITE_CANTOPEN || code == SQLITE_READONLY))
        fail_to_write(s, path);
    bool damaged = code == SQLITE_CORRUPT || code == SQLITE_NOTADB;
    int cause = code == SQLITE_CANTOPEN || code == SQLITE_IOERR ? sqlite3_system_errno(s->db) : 0;
    store_fail(&s->base,
               damaged                ? SW_CORRUPT
               : code == SQLITE_NOMEM ? SW_NO_MEMORY
                                      : SW_IO,
               "%s: %s%s%s", path ? path : "database", sqlite3_errmsg(s->db),
               damaged ? ". It was left as it is: restore a backup"
               : cause ? ": "
                       : "",
               cause ? strerror(cause) : "");
    return false;
}

static bool prepare(sqlite_store *s, const char *sql, sqlite3_stmt **kept)
{
    return *kept ||
           check(s, sqlite3_prepare_v3(s->db, sql, -1, SQLITE_PREPARE_PERSISTENT, kept, NULL));
}

static void run_plain(sqlite_store *s, const char *sql, sqlite3_stmt **kept)
{
    if (prepare(s, sql, kept)) {
        check(s, sqlite3_step(*kept));
        sqlite3_reset(*kept);
    }
}

static void sqlite_begin(store *base)
{
    sqlite_store *s = (sqlite_store *)base;
    run_plain(s, s->writes ? "BEGIN IMMEDIATE" : "BEGIN", &s->begin);
}

static void sqlite_commit(store *base)
{
    sqlite_store *s = (sqlite_store *)base;
    run_plain(s, "COMMIT", &s->commit);
}

static int bind_value(sqlite3_stmt *prepared, int at, char type, store_value value)
{
    if (type == 'i')
        return sqlite3_bind_int64(prepared, at, (sqlite3_int64)value.number);
    if (type == 't')
        return sqlite3_bind_text(prepared, at, value.text, -1, SQLITE_STATIC);
    /* A NULL pointer would bind NULL. */
    return sqlite3_bind_blob64(prepared, at, value.bytes.size ? value.bytes.data : (const void *)"",
                               value.bytes.size, SQLITE_STATIC);
}

static void add_row(sqlite_store *s, sqlite3_stmt *prepared, const char *types)
{
    for (int i = 0; types[i]; i++) {
        store_value value;
        if (store_driver_type(types[i]) == 'i') {
            value.number = (uint64_t)sqlite3_column_int64(prepared, i);
        } else {
            value.bytes.data = sqlite3_column_blob(prepared, i);
            if (!value.bytes.data && sqlite3_errcode(s->db) == SQLITE_NOMEM)
                check(s, SQLITE_NOMEM);
            value.bytes.size = value.bytes.data ? (size_t)sqlite3_column_bytes(prepared, i) : 0;
        }
        store_add_value(&s->base, types[i], value);
    }
}

static void sqlite_run(store *base, statement id, const store_value *parameters)
{
    sqlite_store *s = (sqlite_store *)base;
    const statement_info *info = &statements[id];
    if (!prepare(s, info->sql, &s->prepared[id]))
        return;
    sqlite3_stmt *prepared = s->prepared[id];
    int code = SQLITE_OK;
    for (int i = 0; info->parameters[i] && code == SQLITE_OK; i++)
        code = bind_value(prepared, i + 1, store_driver_type(info->parameters[i]), parameters[i]);
    if (code == SQLITE_OK)
        while ((code = sqlite3_step(prepared)) == SQLITE_ROW)
            add_row(s, prepared, info->columns);
    check(s, code);
    sqlite3_reset(prepared);
}

static void sqlite_close(store *base)
{
    sqlite_store *s = (sqlite_store *)base;
    for (size_t i = 0; i < SQL_COUNT; i++)
        sqlite3_finalize(s->prepared[i]);
    sqlite3_finalize(s->begin);
    sqlite3_finalize(s->commit);
    sqlite3_close(s->db);
    free(s);
}

static void execute(sqlite_store *s, const char *sql)
{
    if (!s->base.fault.status)
        check(s, sqlite3_exec(s->db, sql, NULL, NULL, NULL));
}

static int64_t ask(sqlite_store *s, const char *sql)
{
    sqlite3_stmt *prepared = NULL;
    int64_t answer = 0;
    if (!s->base.fault.status && prepare(s, sql, &prepared) && check(s, sqlite3_step(prepared)))
        answer = sqlite3_column_int64(prepared, 0);
    sqlite3_finalize(prepared);
    return answer;
}

/* Whether the file has no tables yet. It is not written to until it is known to be ours. */
static bool check_identity(sqlite_store *s, const char *path, store_mode mode)
{
    int64_t id = ask(s, "PRAGMA application_id");
    if (mode == STORE_CREATE && !id && !ask(s, "SELECT count(*) FROM sqlite_master"))
        return true;
    if (id != APPLICATION_ID)
        store_fail(
            &s->base, SW_CORRUPT,
            "%s is not a Seedwell database: it is empty or another program's. It was left as "
            "it is",
            path);
    store_check_version(&s->base, path, ask(s, "PRAGMA user_version"));
    return false;
}

/* A log cannot start over while any reader is in the middle of a query, and no reader can be made
 * to let go. So each doubling is reported. */
static int after_commit(void *context, sqlite3 *db, const char *name, int pages)
{
    sqlite_store *s = context;
    int copied = pages;
    if (pages >= CHECKPOINT_PAGES)
        sqlite3_wal_checkpoint_v2(db, name, SQLITE_CHECKPOINT_PASSIVE, NULL, &copied);
    const char *path = sqlite3_db_filename(db, name);
    if (copied >= 0 && copied < pages && pages >= LONG_LOG_PAGES &&
        pages / 2 >= s->reported_pages) {
        log_line(LOG_WARNING,
                 "a query that has not ended keeps %s-wal from being emptied, and it has grown to "
                 "%d pages. End that query before the disk fills: 'fuser %s-shm' lists the readers",
                 path, pages, path);
        s->reported_pages = pages;
    } else if (pages < s->reported_pages) {
        log_line(LOG_INFO, "%s-wal has been emptied", path);
        s->reported_pages = 0;
    }
    return SQLITE_OK;
}

static void start_writing(sqlite_store *s, const char *path, bool is_new)
{
    execute(s, "PRAGMA synchronous = FULL; PRAGMA journal_mode = WAL;"
               "PRAGMA journal_size_limit = 67108864; PRAGMA cache_size = -32768;"
               /* Savepoints would otherwise need a temporary folder. */
               "PRAGMA temp_store = MEMORY");
    sqlite3_wal_hook(s->db, after_commit, s);
    if (!ask(s, "SELECT journal_mode = 'wal' FROM pragma_journal_mode"))
        store_fail(&s->base, SW_UNSUPPORTED, "%s is on a file system that cannot do WAL mode",
                   path);
    if (is_new)
        execute(s, "BEGIN; PRAGMA application_id = " NUMBER(APPLICATION_ID) ";" SCHEMA(
                       "INTEGER", "TEXT", "BLOB", ") STRICT;", ") STRICT, WITHOUT ROWID;"));
    char version[48];
    sqlite3_snprintf(sizeof version, version, "PRAGMA user_version = %d", SCHEMA_VERSION);
    bool is_old = !is_new && ask(s, "PRAGMA user_version") < SCHEMA_VERSION;
    /* In version 1, no two pools can start at the same seed. */
    if (is_old)
        execute(s,
                "BEGIN IMMEDIATE; CREATE TEMP TABLE old_pools AS SELECT * FROM pools;"
                "DROP TABLE pools;" SCHEMA_POOLS(
                    "INTEGER", "TEXT", "BLOB",
                    ") STRICT;") "INSERT INTO pools SELECT * FROM old_pools; DROP TABLE old_pools");
    if (is_new || is_old) {
        execute(s, version);
        execute(s, "COMMIT");
    }
    /* A long reader, such as a backup, can keep the checkpoint from finishing; syncing the log
     * itself then does as well. */
    sqlite3_file *log = NULL;
    if (s->base.fault.status)
        return;
    int code = sqlite3_wal_checkpoint_v2(s->db, NULL, SQLITE_CHECKPOINT_FULL, NULL, NULL);
    if (code == SQLITE_BUSY)
        code = sqlite3_file_control(s->db, "main", SQLITE_FCNTL_JOURNAL_POINTER, (void *)&log);
    check(s, log ? log->pMethods->xSync(log, SQLITE_SYNC_NORMAL) : code);
}

/* `name` is the path, or a URI for it. */
static sqlite_store *open_database(const char *path, const char *name, store_mode mode, int flags)
{
    static const store_driver driver = {sqlite_begin, sqlite_commit, sqlite_run,
                                        sqlite_close, NULL,          NULL};
    sqlite_store *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->base.driver = &driver;
    s->writes = mode != STORE_READ;
    flags |= (s->writes ? SQLITE_OPEN_READWRITE : SQLITE_OPEN_READONLY) |
             (mode == STORE_CREATE ? SQLITE_OPEN_CREATE : 0) | SQLITE_OPEN_NOMUTEX;
    int code = sqlite3_open_v2(name, &s->db, flags, NULL);
    if (code != SQLITE_OK) {
        /* The error that SQLite keeps is that of its second try, which only reads. */
        int cause = sqlite3_system_errno(s->db);
        if (mode == STORE_CREATE)
            fail_to_write(s, path);
        store_fail(&s->base, SW_IO, "%s: %s", path, cause ? strerror(cause) : sqlite3_errstr(code));
        return s;
    }
    sqlite3_busy_timeout(s->db, 500);
    bool is_new = check_identity(s, path, mode);
    if (s->writes)
        start_writing(s, path, is_new);
    return s;
}

/* Whether the file says that it is a mere copy, and no log beside it could say otherwise. */
static bool is_backup(sqlite_store *s)
{
    struct stat log;
    return ask(s, "SELECT purpose = 'copy' FROM purpose WHERE id = 0") &&
           (stat(sqlite3_filename_wal(sqlite3_db_filename(s->db, "main")), &log) == 0
                ? !log.st_size
                : errno == ENOENT);
}

/* NULL unless it is a backup. */
static sqlite_store *open_backup(const char *path)
{
    buffer uri = {0};
    buffer_add_text(&uri, "file:");
    for (const unsigned char *at = (const unsigned char *)path; *at; at++)
        buffer_format(&uri, isalnum(*at) ? "%c" : "%%%02x", *at);
    buffer_add(&uri, "?immutable=1", sizeof "?immutable=1");
    sqlite_store *s =
        uri.failed ? NULL : open_database(path, (char *)uri.data, STORE_READ, SQLITE_OPEN_URI);
    buffer_free(&uri);
    if (!s || is_backup(s))
        return s;
    sqlite_close(&s->base);
    return NULL;
}

store *sqlite_open(const char *path, store_mode mode)
{
    sqlite_store *s = mode == STORE_READ ? open_backup(path) : NULL;
    return (store *)(s ? s : open_database(path, path, mode, 0));
}
