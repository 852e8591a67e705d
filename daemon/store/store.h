/* A connection to the database that holds a ledger: SQLite, or PostgreSQL.
 *
 * The two run the same statements, so a driver only binds values and manages transactions. The
 * first failure is kept in `fault` and turns every later call into one that does nothing and finds
 * nothing; callers check once, before they act on what they learnt. A connection with a fault is
 * only good for closing. One thread at a time uses a connection. */
#ifndef SW_DAEMON_STORE_STORE_H
#define SW_DAEMON_STORE_STORE_H

#include "daemon/store/statements.h"
#include "generator/base/buffer.h"
#include "generator/base/fail.h"
#include "generator/base/hash_table.h"

/* The member in use follows from the statement's types. */
typedef union store_value {
    uint64_t number;
    const char *text;
    span bytes;
} store_value;

/* Valid until the next call on the connection. */
typedef struct store_rows {
    size_t count, width;
    const store_value *values;
} store_rows;

typedef struct store {
    const struct store_driver *driver;
    bool is_shared; /* other daemons may write too */
    /* Set before a commit if store_begin is the next call and comes at once. The other daemons wait
     * in between. */
    bool begins_again;
    sw_error fault;
    buffer values, contents; /* the last result */
    bool is_scouting;        /* see read_ahead.h */
    struct read_ahead {
        table answers; /* by statement and parameters, in the order of asking */
        void *awaited; /* the first of them that has not come */
        size_t asked;
        bool is_deferred;
        buffer key;
    } ahead;
} store;

typedef enum store_mode {
    STORE_READ,
    STORE_WRITE,
    STORE_CREATE /* the same, and an empty database gets its tables */
} store_mode;

/* `location` is a SQLite file or a postgresql:// URL. */
sw_status store_open(const char *location, store_mode mode, store **out, sw_error *error);
void store_close(store *s);
bool store_is_url(const char *location);

/* Begins a transaction: on a connection that writes, the only one until it ends, and on one that
 * reads, a snapshot. A writer to a shared store is told how many records there are. */
uint64_t store_begin(store *s);
/* With no fault afterwards, the transaction survives power loss. With one, it may or may not. */
void store_commit(store *s);

store_rows store_run(store *s, statement id, const store_value *parameters);

/* Records a fault that the caller found, unless there is one already. */
#define store_fail(s, ...) error_set((s)->fault.status ? NULL : &(s)->fault, __VA_ARGS__)

/* Records the fault of running out of memory, unless there was `enough`, which it returns. */
static inline bool store_check_memory(store *s, bool enough)
{
    if (!enough)
        store_fail(s, SW_NO_MEMORY, "out of memory");
    return enough;
}

/* The fault's status, with its message copied to `error`. */
sw_status store_status(const store *s, sw_error *error);

static inline const store_value *store_row(store_rows rows, size_t index)
{
    return index < rows.count ? rows.values + index * rows.width : NULL;
}

/* STORE_RUN(s, SQL_TREE_GET, {id}) */
#define STORE_RUN(s, id, ...) store_run((s), (id), (const store_value[]){__VA_ARGS__})

#endif
