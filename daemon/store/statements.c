#include "daemon/store/statements.h"

/* The types of each table's columns. */
#define SUBJECT "itibii"
#define ORIGIN SUBJECT "ic"
#define GENERATOR SUBJECT "tiwic"
#define POOL SUBJECT "iiwic"
#define PLAN SUBJECT "tic"
#define TOKEN SUBJECT "tibic"
#define STATE "iiwwwiiitc"
#define SEED "iiiwwc"
#define LOOKUP "iiiiiic"
#define LEDGER "iiibc"
#define NUMBERED_BYTES "ibc"

#define SET(column) ", " column " = excluded." column
#define ON_CONFLICT(key) " ON CONFLICT (" key ") DO UPDATE SET checksum = excluded.checksum"
#define UPDATE_SUBJECT ON_CONFLICT("id") SET("records") SET("links") SET("restore") SET("retired")
#define VALUES_7 "VALUES ($1, $2, $3, $4, $5, $6, $7"

/* As SQL_GENERATOR_LIST, with - in place of a device. */
#define LIST(table)                                                                     \
    "SELECT * FROM " table " WHERE name >= $1 AND (name, '-') > ($1, $2) AND name < $3" \
    " ORDER BY name LIMIT $4"
#define NOTE_PUT(id)                                           \
    "INSERT INTO purpose VALUES (" id ", $1) ON CONFLICT (id)" \
    " DO UPDATE SET purpose = excluded.purpose"
#define NOTE_GET(id) "SELECT purpose FROM purpose WHERE id = " id
#define BOTH(one, other) "SELECT * FROM (" one ") a UNION ALL SELECT * FROM (" other ") b"
#define LOOKUPS "SELECT * FROM lookups WHERE kind = $1 AND owner = $2 AND position "
#define LOOKUP_FLOOR LOOKUPS "<= $3 ORDER BY position DESC LIMIT 1"
#define PAGE(table, key, after) \
    "SELECT * FROM " table " WHERE (" key ") > (" after ") ORDER BY " key " LIMIT 1000"

/* clang-format off */
const statement_info statements[SQL_COUNT] = {
    [SQL_SAVEPOINT] = {"", "", "SAVEPOINT batch"},
    [SQL_RELEASE] = {"", "", "RELEASE batch"},
    [SQL_ROLLBACK_TO] = {"", "", "ROLLBACK TO batch"},

    [SQL_SECRET_PUT] = {NUMBERED_BYTES, "", "INSERT INTO secret VALUES ($1, $2, $3)"},
    [SQL_SECRET_GET] = {"", NUMBERED_BYTES, "SELECT * FROM secret"},
    [SQL_SECRET_TOUCH] = {"", "", "UPDATE secret SET id = id"},
    [SQL_ROLE_PUT] = {"t", "", NOTE_PUT("0")},
    [SQL_ROLE_GET] = {"", "t", NOTE_GET("0")},
    [SQL_PLACE_PUT] = {"t", "", NOTE_PUT("1")},
    [SQL_PLACE_GET] = {"", "t", NOTE_GET("1")},
    /* PostgreSQL alone: the cluster, database, table and timeline, and whether commits wait for a
     * standby. The control file's timeline would lag behind a promotion. */
    [SQL_SERVER_GET] = {"", "ti",
        "SELECT concat_ws('/', system_identifier,"
        " (SELECT oid FROM pg_database WHERE datname = current_database()),"
        " 'ledger'::regclass::oid, left(pg_walfile_name(pg_current_wal_lsn()), 8)),"
        " (current_setting('synchronous_standby_names') <> '')::int::bigint"
        " FROM pg_control_system()"},

    /* `first` is the key, so of two writers that continue from the same head only one can commit. */
    [SQL_LEDGER_PUT] = {LEDGER, "", "INSERT INTO ledger VALUES ($1, $2, $3, $4, $5)"},
    [SQL_LEDGER_GET] = {"i", LEDGER,
        "SELECT * FROM ledger WHERE first <= $1 ORDER BY first DESC LIMIT 1"},
    /* PostgreSQL alone: the rows that hold some records, each once, but for very large ones. */
    [SQL_LEDGER_ROWS] = {"t", LEDGER,
        "SELECT * FROM ledger WHERE first = ANY (ARRAY("
        "SELECT (SELECT first FROM ledger WHERE first <= n ORDER BY first DESC LIMIT 1)"
        " FROM unnest(string_to_array($1, ',')::bigint[]) n))"
        " AND octet_length(records) <= 49152"},
    [SQL_LEDGER_HEAD] = {"", "i", "SELECT first + count FROM ledger ORDER BY first DESC LIMIT 1"},
    [SQL_LEDGER_UNFENCE] = {"i", "", "DELETE FROM ledger WHERE first = $1 AND count = 0"},

    [SQL_TREE_PUT] = {NUMBERED_BYTES, "", "INSERT INTO tree VALUES ($1, $2, $3)"},
    [SQL_TREE_GET] = {"i", NUMBERED_BYTES, "SELECT * FROM tree WHERE id = $1"},

    /* These follow from the records alone, so it does not matter which daemon writes one first. */
    [SQL_KEY_PAGE_PUT] = {NUMBERED_BYTES, "",
        "INSERT INTO key_pages VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"},
    [SQL_KEY_PAGE_GET] = {"i", NUMBERED_BYTES, "SELECT * FROM key_pages WHERE id = $1"},
    [SQL_KEY_FILTER_PUT] = {NUMBERED_BYTES, "",
        "INSERT INTO key_filters VALUES ($1, $2, $3) ON CONFLICT DO NOTHING"},
    [SQL_KEY_FILTER_GET] = {"i", NUMBERED_BYTES, "SELECT * FROM key_filters WHERE id = $1"},

    [SQL_ORIGIN_PUT] = {ORIGIN, "",
        "INSERT INTO origins " VALUES_7 ", $8)" UPDATE_SUBJECT SET("origin_record")},
    [SQL_ORIGIN_GET] = {"t", ORIGIN, "SELECT * FROM origins WHERE name = $1"},

    [SQL_GENERATOR_PUT] = {GENERATOR, "",
        "INSERT INTO generators " VALUES_7 ", $8, $9, $10, $11)"
        UPDATE_SUBJECT SET("state_index") SET("states")},
    [SQL_GENERATOR_GET] = {"tt", GENERATOR,
        "SELECT * FROM generators WHERE name = $1 AND device = $2"},
    [SQL_GENERATOR_LIST] = {"ttti", GENERATOR STATE,
        "SELECT * FROM generators g CROSS JOIN states s"
        " WHERE (name, device) > ($1, $2) AND name < $3"
        " AND s.generator = g.id AND s.state_index = g.state_index"
        " ORDER BY name, device LIMIT $4"},
    [SQL_STATE_PUT] = {STATE, "",
        "INSERT INTO states " VALUES_7 ", $8, $9, $10)" ON_CONFLICT("generator, state_index")
        SET("seed") SET("\"offset\"") SET("draws") SET("engine_record") SET("since") SET("record")
        SET("reuse")},
    [SQL_STATES_GET] = {"i", STATE,
        "SELECT * FROM states WHERE generator = $1 ORDER BY state_index"},

    [SQL_ENGINE_PUT] = {"iiiwib", "",
        "INSERT INTO engines VALUES ($1, $2, $3, $4, $5, $6)"
        " ON CONFLICT (generator, state_index) DO UPDATE SET since = excluded.since"
        SET("draws") SET("position") SET("words")},
    [SQL_ENGINES_STALE] = {"iiii", STATE,
        "SELECT s.* FROM states s LEFT JOIN engines e"
        " ON e.generator = s.generator AND e.state_index = s.state_index"
        " WHERE (s.generator, s.state_index) > ($1, $2) AND s.record >= $3"
        " AND (e.since IS NULL OR e.since <> s.since OR e.draws <> s.draws)"
        " ORDER BY s.generator, s.state_index LIMIT $4"},

    [SQL_POOL_PUT] = {POOL, "",
        "INSERT INTO pools " VALUES_7 ", $8, $9, $10, $11)" UPDATE_SUBJECT SET("position")},
    [SQL_POOL_GET] = {"t", POOL, "SELECT * FROM pools WHERE name = $1"},
    [SQL_POOL_LIST] = {"ttti", POOL, LIST("pools")},

    [SQL_PLAN_PUT] = {PLAN, "",
        "INSERT INTO plans " VALUES_7 ", $8, $9)" UPDATE_SUBJECT SET("items")},
    [SQL_PLAN_GET] = {"t", PLAN, "SELECT * FROM plans WHERE name = $1"},
    [SQL_PLAN_LIST] = {"ttti", PLAN, LIST("plans")},

    [SQL_TOKEN_PUT] = {TOKEN, "",
        "INSERT INTO tokens " VALUES_7 ", $8, $9, $10, $11)" UPDATE_SUBJECT SET("seeds")
        SET("prefix") SET("rights") SET("sha256")},
    [SQL_TOKEN_GET] = {"t", TOKEN, "SELECT * FROM tokens WHERE name = $1"},
    [SQL_TOKEN_LIST] = {"ttti", TOKEN, LIST("tokens")},

    [SQL_SEED_PUT] = {SEED, "",
        "INSERT INTO seeds VALUES ($1, $2, $3, $4, $5, $6)" ON_CONFLICT("seed32")
        SET("\"offset\"") SET("draws")},
    [SQL_SEED_SCAN] = {"iii", SEED,
        "SELECT * FROM seeds WHERE seed32 >= $1 AND seed32 < $2 ORDER BY seed32 LIMIT $3"},
    [SQL_SEED_KEYS] = {"i", "i",
        "SELECT seed32 FROM seeds WHERE seed32 >= $1 ORDER BY seed32 LIMIT 16384"},

    [SQL_LOOKUP_PUT] = {LOOKUP, "",
        "INSERT INTO lookups " VALUES_7 ")" ON_CONFLICT("kind, owner, position")
        SET("record") SET("value0") SET("value1")},
    [SQL_LOOKUP_DELETE] = {"iii", "",
        "DELETE FROM lookups WHERE kind = $1 AND owner = $2 AND position = $3"},
    [SQL_LOOKUP_SCAN] = {"iiii", LOOKUP, LOOKUPS ">= $3 ORDER BY position LIMIT $4"},
    [SQL_LOOKUP_FLOOR] = {"iii", LOOKUP, LOOKUP_FLOOR},
    [SQL_LOOKUP_AROUND] = {"iii", LOOKUP,
        BOTH(LOOKUP_FLOOR, LOOKUPS "> $3 ORDER BY position LIMIT 1")},
    [SQL_LOOKUP_NEXT_OWNER] = {"ii", LOOKUP,
        "SELECT * FROM lookups WHERE kind = $1 AND owner >= $2 ORDER BY owner LIMIT 1"},

    [SQL_ORIGIN_PAGE] = {"i", ORIGIN, PAGE("origins", "id", "$1")},
    [SQL_GENERATOR_PAGE] = {"i", GENERATOR, PAGE("generators", "id", "$1")},
    [SQL_STATE_PAGE] = {"ii", STATE, PAGE("states", "generator, state_index", "$1, $2")},
    [SQL_POOL_PAGE] = {"i", POOL, PAGE("pools", "id", "$1")},
    [SQL_PLAN_PAGE] = {"i", PLAN, PAGE("plans", "id", "$1")},
    [SQL_TOKEN_PAGE] = {"i", TOKEN, PAGE("tokens", "id", "$1")},
    [SQL_SEED_PAGE] = {"i", SEED, PAGE("seeds", "seed32", "$1")},
    [SQL_LOOKUP_PAGE] = {"iii", LOOKUP, PAGE("lookups", "kind, owner, position", "$1, $2, $3")},
    [SQL_TREE_PAGE] = {"i", NUMBERED_BYTES, PAGE("tree", "id", "$1")},
};
/* clang-format on */
