/* The tables, in the words that SQLite and PostgreSQL share. docs/formats.md describes them.
 *
 * Only `ledger` and `secret` are primary: the rest can be worked out from the records. Both
 * databases' integers are signed, so seeds, offsets and draw counts are decimal text. */
#ifndef SW_DAEMON_STORE_SCHEMA_H
#define SW_DAEMON_STORE_SCHEMA_H

/* clang-format off */
#define SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                                        \
    "id " INTEGER " PRIMARY KEY, name " TEXT ", records " INTEGER ", links " BLOB ","              \
    " restore " INTEGER ", retired " INTEGER ","

#define SCHEMA_POOLS(INTEGER, TEXT, BLOB, TABLE)                                                   \
    "CREATE TABLE pools (" SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                     \
    " low " INTEGER ", high " INTEGER ", pool_key " TEXT ", position " INTEGER ","                 \
    " checksum " INTEGER ", UNIQUE (name)" TABLE

/* TABLE ends a table, and CLUSTERED one whose key is not a single integer. */
#define SCHEMA(INTEGER, TEXT, BLOB, TABLE, CLUSTERED)                                              \
    "CREATE TABLE secret (id " INTEGER " PRIMARY KEY, secret " BLOB ", checksum " INTEGER TABLE    \
    "CREATE TABLE purpose (id " INTEGER " PRIMARY KEY, purpose " TEXT TABLE                        \
    "CREATE TABLE ledger (first " INTEGER " PRIMARY KEY, count " INTEGER ", folded " INTEGER ","   \
    " records " BLOB ", checksum " INTEGER TABLE                                                   \
    "CREATE TABLE tree (id " INTEGER " PRIMARY KEY, hash " BLOB ", checksum " INTEGER TABLE        \
    "CREATE TABLE key_pages (id " INTEGER " PRIMARY KEY, entries " BLOB ","                        \
    " checksum " INTEGER TABLE                                                                     \
    "CREATE TABLE key_filters (id " INTEGER " PRIMARY KEY, filter " BLOB ","                       \
    " checksum " INTEGER TABLE                                                                     \
    "CREATE TABLE origins (" SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                   \
    " origin_record " INTEGER ", checksum " INTEGER TABLE                                          \
    "CREATE TABLE generators (" SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                \
    " device " TEXT ", state_index " INTEGER ", first_seed " TEXT ", states " INTEGER ","          \
    " checksum " INTEGER ", UNIQUE (name, device)" TABLE                                           \
    "CREATE TABLE states (generator " INTEGER ", state_index " INTEGER ", seed " TEXT ","          \
    " \"offset\" " TEXT ", draws " TEXT ", engine_record " INTEGER ", since " INTEGER ","          \
    " record " INTEGER ", reuse " TEXT ", checksum " INTEGER ","                                   \
    " PRIMARY KEY (generator, state_index)" CLUSTERED                                              \
    "CREATE TABLE engines (generator " INTEGER ", state_index " INTEGER ", since " INTEGER ","     \
    " draws " TEXT ", position " INTEGER ", words " BLOB ","                                       \
    " PRIMARY KEY (generator, state_index)" TABLE                                                  \
    SCHEMA_POOLS(INTEGER, TEXT, BLOB, TABLE)                                                       \
    "CREATE TABLE plans (" SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                     \
    " pool " TEXT ", items " INTEGER ", checksum " INTEGER ", UNIQUE (name)" TABLE                 \
    "CREATE TABLE tokens (" SCHEMA_SUBJECT(INTEGER, TEXT, BLOB)                                    \
    " prefix " TEXT ", rights " INTEGER ", sha256 " BLOB ", seeds " INTEGER ","                    \
    " checksum " INTEGER ", UNIQUE (name)" TABLE                                                   \
    "CREATE TABLE seeds (seed32 " INTEGER " PRIMARY KEY, holder " INTEGER ","                      \
    " state_index " INTEGER ", \"offset\" " TEXT ", draws " TEXT ", checksum " INTEGER TABLE       \
    "CREATE TABLE lookups (kind " INTEGER ", owner " INTEGER ", position " INTEGER ","             \
    " record " INTEGER ", value0 " INTEGER ", value1 " INTEGER ", checksum " INTEGER ","           \
    " PRIMARY KEY (kind, owner, position)" CLUSTERED
/* clang-format on */

#endif
