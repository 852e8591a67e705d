/* Every statement that the daemon runs. */
#ifndef SW_DAEMON_STORE_STATEMENTS_H
#define SW_DAEMON_STORE_STATEMENTS_H

typedef enum statement {
    SQL_SAVEPOINT,
    SQL_RELEASE,
    SQL_ROLLBACK_TO,
    SQL_SECRET_PUT,
    SQL_SECRET_GET,
    SQL_SECRET_TOUCH,
    SQL_ROLE_PUT,
    SQL_ROLE_GET,
    SQL_PLACE_PUT,
    SQL_PLACE_GET,
    SQL_SERVER_GET,
    SQL_LEDGER_PUT,
    SQL_LEDGER_GET,
    SQL_LEDGER_ROWS,
    SQL_LEDGER_HEAD,
    SQL_LEDGER_UNFENCE,
    SQL_TREE_PUT,
    SQL_TREE_GET,
    SQL_KEY_PAGE_PUT,
    SQL_KEY_PAGE_GET,
    SQL_KEY_FILTER_PUT,
    SQL_KEY_FILTER_GET,
    SQL_ORIGIN_PUT,
    SQL_ORIGIN_GET,
    SQL_GENERATOR_PUT,
    SQL_GENERATOR_GET,
    SQL_GENERATOR_LIST,
    SQL_STATE_PUT,
    SQL_STATES_GET,
    SQL_ENGINE_PUT,
    SQL_ENGINES_STALE,
    SQL_POOL_PUT,
    SQL_POOL_GET,
    SQL_POOL_LIST,
    SQL_PLAN_PUT,
    SQL_PLAN_GET,
    SQL_PLAN_LIST,
    SQL_TOKEN_PUT,
    SQL_TOKEN_GET,
    SQL_TOKEN_LIST,
    SQL_SEED_PUT,
    SQL_SEED_SCAN,
    SQL_SEED_KEYS,
    SQL_LOOKUP_PUT,
    SQL_LOOKUP_DELETE,
    SQL_LOOKUP_SCAN,
    SQL_LOOKUP_FLOOR,
    SQL_LOOKUP_AROUND,
    SQL_LOOKUP_NEXT_OWNER,
    /* Whole tables, a page at a time, for copying and checking a store. */
    SQL_ORIGIN_PAGE,
    SQL_GENERATOR_PAGE,
    SQL_STATE_PAGE,
    SQL_POOL_PAGE,
    SQL_PLAN_PAGE,
    SQL_TOKEN_PAGE,
    SQL_SEED_PAGE,
    SQL_LOOKUP_PAGE,
    SQL_TREE_PAGE,
    SQL_COUNT
} statement;

/* Types, a letter for each value: i an integer, t text, b bytes, w a 64-bit number kept as decimal
 * text, and c a checksum of the values since the last one, which the store adds and checks. A
 * statement with no columns writes. Parameters first appear in the order of their numbers, as
 * SQLite needs. */
typedef struct statement_info {
    const char *parameters, *columns, *sql;
} statement_info;

extern const statement_info statements[SQL_COUNT];

#endif
