/* What a database must do to be a store. Drivers see only the types i, t and b. */
#ifndef SW_DAEMON_STORE_DRIVER_H
#define SW_DAEMON_STORE_DRIVER_H

#include "daemon/store/store.h"

enum {
    /* Raised, with a migration, whenever the tables change. Version 2 has the tables of version 1,
     * but no look-ups of kind 0, without which a daemon of version 1 would issue known seeds. So
     * the migration is the new number, and a connection that writes sets it first. */
    SCHEMA_VERSION = 2,
    STORE_VALUES_LIMIT = 16 /* parameters of one statement */
};

/* None is called once there is a fault, but for close, which also rolls back. */
typedef struct store_driver {
    /* For a writer to a shared store, this runs SQL_LEDGER_HEAD too. */
    void (*begin)(store *s);
    void (*commit)(store *s);
    /* Passes each value of each row to store_add_value. */
    void (*run)(store *s, statement id, const store_value *parameters);
    void (*close)(store *s);
    /* Only for a shared store: sending a read off, and waiting for all that were. */
    void (*ask)(store *s, statement id, const store_value *parameters);
    void (*fetch)(store *s);
} store_driver;

/* Each returns a connection, which may have a fault, or NULL if memory ran out. */
store *sqlite_open(const char *path, store_mode mode);
store *postgres_open(const char *url, store_mode mode);

/* The type that a driver binds or reads for one of a statement's types. */
static inline char store_driver_type(char type)
{
    return type == 'w' ? 't' : type == 'c' ? 'i' : type;
}

/* An integer comes as `number`, and text and bytes both as `bytes`, which is copied. */
void store_add_value(store *s, char type, store_value value);

/* The columns of the oldest read that was sent off and is unanswered, or NULL. A driver adds its
 * values, and then calls store_keep_answer. */
const char *store_awaited_columns(const store *s);
void store_keep_answer(store *s);

/* Between store.c and read_ahead.c: checks the values that were added, and runs a statement from
 * what was read ahead. The second is false if the driver must run it. */
store_rows store_finish_rows(store *s, statement id);
bool store_run_ahead(store *s, statement id, const store_value *parameters, store_rows *out);

/* Sets a fault unless this build can use tables of that version. */
void store_check_version(store *s, const char *place, int64_t version);

#endif
