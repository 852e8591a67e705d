/* The PostgreSQL driver, for several daemons on one ledger.
 *
 * Writers take turns through an advisory lock that lasts for a transaction. That is for speed, not
 * for safety: a commit inserts the ledger row whose key is the head that the daemon started from,
 * so a stale daemon's commit fails. The server ends a transaction that stays idle for a second,
 * which frees the lock of a daemon that was paused or cut off; failing that, a waiter reconnects
 * and ends it.
 *
 * Statements that return nothing are pipelined, so a group of grants costs two round trips, and one
 * if its turn was asked for along with the last commit. Reads that are sent ahead share a flight. A
 * warning counts as a failure, since that is all that PostgreSQL says when it gives up waiting for
 * a synchronous standby. */
#include "daemon/store/driver.h"
#include "daemon/store/schema.h"

#include <endian.h>
#include <libpq-fe.h>
#include <openssl/crypto.h>
#include <poll.h>
#include <stdio.h>
#include <stdlib.h>

#define LOCK_ID "1398228300"
#define TAKE_TURN "SELECT pg_advisory_xact_lock(" LOCK_ID ")"
/* The server's idle timer does not run for a client that stopped halfway through a pipeline. */
#define END_STUCK_HOLDER                                                               \
    "SELECT pg_terminate_backend(pid) FROM pg_locks JOIN pg_stat_activity USING (pid)" \
    " WHERE locktype = 'advisory' AND objid = " LOCK_ID " AND granted"                 \
    " AND datname = current_database() AND wait_event = 'ClientRead'"                  \
    " AND clock_timestamp() - state_change > '1 s'"
#define COUNT_WAITS_FOR_STANDBY                                          \
    "SELECT count(*) FROM pg_stat_activity WHERE wait_event = 'SyncRep'" \
    " AND datname = current_database() AND clock_timestamp() - state_change > '1 s'"
/* Whether the database takes any UTF-8, and gives back the same bytes. */
#define KEEPS_TEXT                                                                             \
    "SELECT count(*) FROM current_setting('server_encoding') e WHERE e = pg_client_encoding()" \
    " AND (e = 'UTF8' OR pg_encoding_max_length(pg_char_to_encoding(e)) = 1)"
#define LOCK_NOT_AVAILABLE "55P03"

enum {
    /* A server that says nothing for this long is given up, so that its successor can be tried. */
    SILENCE_LIMIT_MS = 10000,
    /* The same for a second connection, which only helps to name a cause. */
    SECOND_SILENCE_LIMIT_MS = 2000,
    /* Starts text that is stored in hexadecimal. No text of a ledger holds a control character. */
    HEX_MARK = 1,
    /* Unread results are collected this often, lest both sides block on full sockets. */
    PIPELINE_LIMIT = 256,
    OID_BYTEA = 17,
    OID_INT8 = 20,
    OID_TEXT = 25
};

typedef struct postgres_store {
    store base;
    PGconn *connection;
    char *url;       /* NULL for a second connection */
    bool keeps_text; /* see KEEPS_TEXT */
    buffer hex;      /* the text of one statement or value, where it is not kept as it is */
    bool writes, committed, prepared[SQL_COUNT];
    bool has_asked; /* for the next turn */
    size_t in_flight;
} postgres_store;

static void fail_with(postgres_store *s, const char *message)
{
    store_fail(&s->base, SW_IO, "PostgreSQL: %.*s", (int)strcspn(message, "\n"), message);
}

static void check(postgres_store *s, bool done)
{
    if (!done)
        fail_with(s, PQerrorMessage(s->connection));
}

static int64_t ask_on_second_connection(const postgres_store *s, const char *sql);

/* For a wait that ran out. A commit that waits for a standby is silent, and keeps its turn. */
static void fail_waiting(postgres_store *s, const char *message)
{
    if (s->url && ask_on_second_connection(s, COUNT_WAITS_FOR_STANDBY))
        message = "commits are waiting for a synchronous standby, and none answers. Start one, or "
                  "clear synchronous_standby_names, which a promoted standby may have copied from "
                  "its primary";
    fail_with(s, message);
}

static void fail_with_result(postgres_store *s, const PGresult *result)
{
    const char *state = PQresultErrorField(result, PG_DIAG_SQLSTATE);
    bool has_waited = state && strcmp(state, LOCK_NOT_AVAILABLE) == 0;
    (has_waited ? fail_waiting : fail_with)(s, PQresultErrorMessage(result));
}

static void on_notice(void *context, const PGresult *notice)
{
    static const char *const harmless[] = {"DEBUG", "LOG", "INFO", "NOTICE"};
    const char *severity = PQresultErrorField(notice, PG_DIAG_SEVERITY_NONLOCALIZED);
    for (size_t i = 0; severity && i < sizeof harmless / sizeof *harmless; i++)
        if (strcmp(severity, harmless[i]) == 0)
            return;
    fail_with(context, PQresultErrorMessage(notice));
}

/* NULL between two statements' results, and after a fault. */
static PGresult *next_result(postgres_store *s)
{
    while (!s->base.fault.status) {
        int unsent = PQflush(s->connection);
        check(s, unsent >= 0);
        if (!unsent && !PQisBusy(s->connection))
            return PQgetResult(s->connection);
        struct pollfd watch = {PQsocket(s->connection), POLLIN | (unsent ? POLLOUT : 0), 0};
        if (unsent >= 0 &&
            poll(&watch, 1, s->url ? SILENCE_LIMIT_MS : SECOND_SILENCE_LIMIT_MS) == 0)
            fail_waiting(s, "the server stopped answering");
        check(s, PQconsumeInput(s->connection));
    }
    return NULL;
}

/* ---- Text in a database whose encoding cannot hold it ---- */

static bool is_ascii(const char *text)
{
    while (*text && (unsigned char)*text < 0x80)
        text++;
    return !*text;
}

/* Gives each text that needs it its hexadecimal form, which lasts until the next statement. */
static void encode_texts(postgres_store *s, const char *types, store_value *values)
{
    size_t starts[STORE_VALUES_LIMIT] = {0}; /* counted from 1 */
    s->hex.size = 0;
    for (size_t i = 0; types[i]; i++) {
        if (types[i] != 't' || is_ascii(values[i].text))
            continue;
        starts[i] = s->hex.size + 1;
        buffer_add(&s->hex, &(char){HEX_MARK}, 1);
        for (const char *at = values[i].text; *at; at++)
            buffer_format(&s->hex, "%02x", (unsigned char)*at);
        buffer_add(&s->hex, "", 1);
    }
    store_check_memory(&s->base, !s->hex.failed);
    for (size_t i = 0; types[i] && !s->hex.failed; i++)
        if (starts[i])
            values[i].text = (const char *)s->hex.data + starts[i] - 1;
}

/* What is not hexadecimal stays as it is, for the row's checksum to refuse. */
static span decode_text(postgres_store *s, span stored)
{
    if (!stored.size || stored.data[0] != HEX_MARK)
        return stored;
    s->hex.size = 0;
    uint8_t *room = buffer_room(&s->hex, stored.size);
    size_t size;
    if (!room)
        store_fail(&s->base, SW_NO_MEMORY, "out of memory");
    else if (OPENSSL_hexstr2buf_ex(room, stored.size, &size, (const char *)stored.data + 1, '\0'))
        return (span){room, size};
    return stored;
}

/* ---- Statements ---- */

static void add_rows(postgres_store *s, const PGresult *result, const char *types)
{
    if ((size_t)PQnfields(result) != strlen(types)) {
        fail_with(s, "a table does not have the columns that it should");
        return;
    }
    for (int row = 0; row < PQntuples(result); row++) {
        for (int i = 0; types[i]; i++) {
            store_value value = {.bytes = {(const uint8_t *)PQgetvalue(result, row, i),
                                           (size_t)PQgetlength(result, row, i)}};
            if (store_driver_type(types[i]) == 'i') {
                uint64_t big_endian = 0;
                memcpy(&big_endian, value.bytes.data, value.bytes.size == 8 ? 8 : 0);
                value.number = be64toh(big_endian);
            } else if (types[i] == 't') {
                value.bytes = decode_text(s, value.bytes);
            }
            store_add_value(&s->base, types[i], value);
        }
    }
}

static void end_flight(postgres_store *s)
{
    check(s, PQpipelineSync(s->connection));
}

/* Waits for the oldest flight. `columns` are those of the last statement that was sent. */
static void collect(postgres_store *s, const char *columns)
{
    for (bool synced = false; !synced && !s->base.fault.status;) {
        PGresult *result = next_result(s);
        check(s, PQstatus(s->connection) == CONNECTION_OK);
        if (!result)
            continue;
        ExecStatusType status = PQresultStatus(result);
        synced = status == PGRES_PIPELINE_SYNC;
        s->in_flight -= !synced;
        const char *awaited = store_awaited_columns(&s->base);
        if (status == PGRES_TUPLES_OK && awaited) {
            add_rows(s, result, awaited);
            store_keep_answer(&s->base);
        } else if (status == PGRES_TUPLES_OK && !s->in_flight && *columns) {
            add_rows(s, result, columns);
        } else if (status == PGRES_COMMAND_OK) {
            s->committed = strcmp(PQcmdStatus(result), "COMMIT") == 0;
        } else if (!synced && status != PGRES_TUPLES_OK) {
            fail_with_result(s, result);
        }
        PQclear(result);
    }
}

static void send_plain(postgres_store *s, const char *sql)
{
    check(s, PQsendQueryParams(s->connection, sql, 0, NULL, NULL, NULL, NULL, 1));
    s->in_flight++;
}

static void send_statement(postgres_store *s, statement id, const store_value *parameters)
{
    const statement_info *info = &statements[id];
    Oid oids[STORE_VALUES_LIMIT];
    const char *values[STORE_VALUES_LIMIT];
    int sizes[STORE_VALUES_LIMIT], binary[STORE_VALUES_LIMIT], count = 0;
    uint64_t numbers[STORE_VALUES_LIMIT];
    for (; info->parameters[count]; count++) {
        char type = store_driver_type(info->parameters[count]);
        const store_value *value = &parameters[count];
        numbers[count] = type == 'i' ? htobe64(value->number) : 0;
        oids[count] = type == 'i' ? OID_INT8 : type == 't' ? OID_TEXT : OID_BYTEA;
        sizes[count] = (int)(type == 'i'   ? 8
                             : type == 't' ? strlen(value->text)
                                           : value->bytes.size);
        values[count] = type == 'i' || !sizes[count] ? (const char *)&numbers[count]
                        : type == 't'                ? value->text
                                                     : (const char *)value->bytes.data;
        binary[count] = 1;
    }
    char name[16];
    snprintf(name, sizeof name, "s%d", (int)id);
    if (!s->prepared[id]) {
        check(s, PQsendPrepare(s->connection, name, info->sql, count, oids));
        s->prepared[id] = true;
        s->in_flight++;
    }
    check(s, PQsendQueryPrepared(s->connection, name, count, values, sizes, binary, 1));
    s->in_flight++;
}

static void postgres_ask(store *base, statement id, const store_value *parameters)
{
    postgres_store *s = (postgres_store *)base;
    store_value encoded[STORE_VALUES_LIMIT];
    if (!s->keeps_text) {
        memcpy(encoded, parameters, strlen(statements[id].parameters) * sizeof *encoded);
        encode_texts(s, statements[id].parameters, encoded);
    }
    send_statement(s, id, s->keeps_text ? parameters : encoded);
}

static void postgres_fetch(store *base)
{
    end_flight((postgres_store *)base);
    collect((postgres_store *)base, "");
}

static void postgres_run(store *base, statement id, const store_value *parameters)
{
    postgres_store *s = (postgres_store *)base;
    postgres_ask(base, id, parameters);
    if (s->in_flight >= PIPELINE_LIMIT || *statements[id].columns) {
        end_flight(s);
        collect(s, statements[id].columns);
    }
}

static void ask_for_turn(postgres_store *s)
{
    send_plain(s, "BEGIN ISOLATION LEVEL READ COMMITTED");
    send_plain(s, TAKE_TURN);
    send_statement(s, SQL_LEDGER_HEAD, &(store_value){0});
    end_flight(s);
    s->has_asked = true;
}

static void postgres_begin(store *base)
{
    postgres_store *s = (postgres_store *)base;
    if (!s->writes) {
        send_plain(s, "BEGIN ISOLATION LEVEL REPEATABLE READ");
        return;
    }
    if (!s->has_asked)
        ask_for_turn(s);
    s->has_asked = false;
    collect(s, statements[SQL_LEDGER_HEAD].columns);
}

static void postgres_commit(store *base)
{
    postgres_store *s = (postgres_store *)base;
    send_plain(s, "COMMIT");
    end_flight(s);
    if (base->begins_again)
        ask_for_turn(s);
    collect(s, "");
    if (!s->committed)
        fail_with(s, "the transaction was rolled back");
}

static void postgres_close(store *base)
{
    postgres_store *s = (postgres_store *)base;
    PQfinish(s->connection);
    buffer_free(&s->hex);
    free(s->url);
    free(s);
}

/* ---- Opening ---- */

/* Runs statements before the pipeline starts, and returns the last one's first value as a number.
 */
static int64_t execute(postgres_store *s, const char *sql)
{
    if (!s->base.fault.status)
        check(s, PQsendQuery(s->connection, sql));
    int64_t answer = 0;
    for (PGresult *result; (result = next_result(s)); PQclear(result)) {
        if (PQresultStatus(result) != PGRES_COMMAND_OK && PQresultStatus(result) != PGRES_TUPLES_OK)
            fail_with_result(s, result);
        answer = PQntuples(result) ? strtoll(PQgetvalue(result, 0, 0), NULL, 10) : 0;
    }
    return answer;
}

static void connect_to(postgres_store *s, const char *url)
{
    /* The URL comes last, so it may override these. */
    static const char *const names[] = {
        "connect_timeout",      "tcp_user_timeout", "keepalives_idle", "keepalives_interval",
        "target_session_attrs", "application_name", "dbname",          NULL};
    const char *values[] = {"2", "2000", "1", "1", "read-write", "seedwelld", url, NULL};
    s->connection = PQconnectdbParams(names, values, 1);
    check(s, PQstatus(s->connection) == CONNECTION_OK);
    PQsetNoticeReceiver(s->connection, on_notice, s);
}

/* As execute, but a failure is only an answer of 0. */
static int64_t ask_on_second_connection(const postgres_store *s, const char *sql)
{
    postgres_store second = {0};
    connect_to(&second, s->url);
    int64_t answer = execute(&second, sql);
    PQfinish(second.connection);
    return answer;
}

/* Durability rests on the session's settings, so the session must be ours alone. A pooler shows by
 * the process id that it makes up. One that pools transactions hands our idle session to the next
 * client, or gives us another. */
static void check_session(postgres_store *s)
{
    const char *sql = "SELECT pg_backend_pid()";
    int64_t ours = execute(s, sql);
    if (s->base.fault.status || ours == PQbackendPID(s->connection))
        return;
    /* Other clients may take the session in between. No answer means that the pool is full. */
    for (int64_t round = 0, theirs = 1; round < 3 && theirs && !s->base.fault.status; round++)
        if ((theirs = ask_on_second_connection(s, sql)) == ours || execute(s, sql) != ours)
            store_fail(&s->base, SW_UNSUPPORTED,
                       "the PostgreSQL URL leads to a pooler that shares sessions, such as "
                       "PgBouncer in transaction mode, where the settings that make a commit "
                       "durable would be lost: connect directly, or use pool_mode = session");
}

static void check_tables(postgres_store *s, store_mode mode)
{
    execute(s, s->writes ? "BEGIN;" TAKE_TURN : "BEGIN");
    if (!execute(s, "SELECT count(*) FROM pg_tables WHERE schemaname = 'seedwell'") &&
        mode == STORE_CREATE) {
        /* IF NOT EXISTS would need the right to make a schema even where there is one. */
        if (!execute(s, "SELECT count(to_regnamespace('seedwell'))"))
            execute(s, "CREATE SCHEMA seedwell");
        execute(s, "CREATE TABLE version (version BIGINT);" SCHEMA("BIGINT", "TEXT COLLATE \"C\"",
                                                                   "BYTEA", ");", ");")
                /* Records are mostly random bytes, and compressing them only costs time. */
                "ALTER TABLE ledger ALTER records SET STORAGE EXTERNAL");
        execute(s, "INSERT INTO version VALUES (1)");
    }
    if (!execute(s, "SELECT count(to_regclass('seedwell.version'))"))
        store_fail(&s->base, SW_CORRUPT,
                   "the schema 'seedwell' of this PostgreSQL database holds no Seedwell store");
    char upgrade[64];
    snprintf(upgrade, sizeof upgrade, "UPDATE version SET version = %d", SCHEMA_VERSION);
    int64_t version = execute(s, "SELECT version FROM version");
    store_check_version(&s->base, "the PostgreSQL store", version);
    if (s->writes && version < SCHEMA_VERSION) {
        /* In version 1, no two pools can start at the same seed. */
        execute(s, "ALTER TABLE pools DROP CONSTRAINT IF EXISTS pools_low_key");
        execute(s, upgrade);
    }
    execute(s, "COMMIT");
}

store *postgres_open(const char *url, store_mode mode)
{
    static const store_driver driver = {postgres_begin, postgres_commit, postgres_run,
                                        postgres_close, postgres_ask,    postgres_fetch};
    postgres_store *s = calloc(1, sizeof *s);
    if (!s)
        return NULL;
    s->base = (store){.driver = &driver, .is_shared = true};
    s->writes = mode != STORE_READ;

    PQconninfoOption *parsed = PQconninfoParse(url, NULL);
    PQconninfoFree(parsed);
    if (!parsed) {
        /* libpq's own message would quote the URL, password and all. */
        store_fail(&s->base, SW_INVALID, "the PostgreSQL URL is malformed");
        return &s->base;
    }
    if (!(s->url = strdup(url))) {
        store_fail(&s->base, SW_NO_MEMORY, "out of memory");
        return &s->base;
    }
    connect_to(s, url);
    check_session(s);
    /* A server, database or role may be set to keep warnings from its clients. */
    execute(s, "SET client_min_messages = warning");
    s->keeps_text = execute(s, KEEPS_TEXT);

    /* Every statement goes by an index, however small its table was when it was planned. */
    execute(s, "SET search_path = seedwell; SET jit = off; SET enable_seqscan = off;"
               "SET enable_hashjoin = off; SET enable_mergejoin = off; SET enable_sort = off;"
               "SET enable_bitmapscan = off; SET plan_cache_mode = force_generic_plan");
    if (s->writes)
        execute(s, "SET idle_in_transaction_session_timeout = 1000; SET lock_timeout = "
                   "1500;" END_STUCK_HOLDER ";"
                   "SELECT set_config('synchronous_commit', 'on', false)"
                   " WHERE current_setting('synchronous_commit') <> 'remote_apply'");
    if (execute(s, "SELECT count(*) WHERE current_setting('fsync') = 'off'"))
        store_fail(&s->base, SW_UNSUPPORTED,
                   "this PostgreSQL server runs with fsync = off, so it could lose grants");
    check_tables(s, mode);
    if (!s->base.fault.status)
        check(s, PQsetnonblocking(s->connection, 1) == 0 && PQenterPipelineMode(s->connection));
    return &s->base;
}
