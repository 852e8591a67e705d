#include "daemon/store/driver.h"

#include "daemon/store/read_ahead.h"
#include "generator/base/fail.h"
#include "generator/base/text.h"

#include <endian.h>
#include <inttypes.h>
#include <xxhash.h>

bool store_is_url(const char *location)
{
    return strncmp(location, "postgresql://", 13) == 0 || strncmp(location, "postgres://", 11) == 0;
}

sw_status store_open(const char *location, store_mode mode, store **out, sw_error *error)
{
    store *s = store_is_url(location) ? postgres_open(location, mode) : sqlite_open(location, mode);
    if (!s)
        return sw_fail_no_memory(error);
    sw_status status = store_status(s, error);
    if (status)
        store_close(s);
    else
        *out = s;
    return status;
}

void store_close(store *s)
{
    if (!s)
        return;
    store_forget(s);
    buffer_free(&s->values);
    buffer_free(&s->contents);
    s->driver->close(s);
}

sw_status store_status(const store *s, sw_error *error)
{
    if (s->fault.status && error)
        *error = s->fault;
    return s->fault.status;
}

void store_check_version(store *s, const char *place, int64_t version)
{
    if (version < 1 || version > SCHEMA_VERSION)
        store_fail(s, SW_UNSUPPORTED,
                   "%s has schema version %" PRId64 ", and this seedwelld knows version %d: it was "
                   "written by a newer release, so upgrade",
                   place, version, SCHEMA_VERSION);
}

void store_commit(store *s)
{
    if (!s->fault.status)
        s->driver->commit(s);
}

void store_add_value(store *s, char type, store_value value)
{
    if (store_driver_type(type) != 'i') {
        buffer_add(&s->contents, value.bytes.data, value.bytes.size);
        buffer_add(&s->contents, "", 1);
    }
    buffer_add(&s->values, &value, sizeof value);
}

/* Neither database notices a flipped bit or a row edited by hand, and a lowered offset would hand
 * out numbers twice. So a row ends with a hash of its other values. */
static uint64_t checksum(const char *types, const store_value *values)
{
    uint64_t hash = 0;
    for (; *types != 'c'; types++, values++) {
        uint64_t number = htole64(values->number);
        span bytes = *types == 'b'   ? values->bytes
                     : *types == 't' ? (span){(const uint8_t *)values->text, strlen(values->text)}
                                     : (span){(const uint8_t *)&number, sizeof number};
        hash = XXH3_64bits_withSeed(bytes.data, bytes.size, hash);
    }
    return hash;
}

/* Points a row's values into `contents`, and checks it. */
static bool finish_row(const char *types, store_value *row, const uint8_t **contents)
{
    for (size_t i = 0, first = 0; types[i]; i++) {
        if (types[i] == 'c') {
            if (row[i].number != checksum(types + first, row + first))
                return false;
            first = i + 1;
        }
        if (store_driver_type(types[i]) == 'i')
            continue;
        span bytes = {*contents, row[i].bytes.size};
        *contents += bytes.size + 1;
        if (types[i] == 'b')
            row[i].bytes = bytes;
        else if (types[i] == 't')
            row[i].text = (const char *)bytes.data;
        else if (!text_to_u64((const char *)bytes.data, bytes.size, &row[i].number))
            return false;
    }
    return true;
}

store_rows store_finish_rows(store *s, statement id)
{
    const statement_info *info = &statements[id];
    if (s->values.failed || s->contents.failed)
        store_fail(s, SW_NO_MEMORY, "out of memory");
    if (s->fault.status || !s->values.size)
        return (store_rows){0};
    store_value *values = (store_value *)(void *)s->values.data;
    size_t width = strlen(info->columns), count = s->values.size / sizeof *values / width;
    const uint8_t *contents = s->contents.data;
    for (size_t i = 0; i < count; i++) {
        if (!finish_row(info->columns, values + i * width, &contents)) {
            store_fail(s, SW_CORRUPT,
                       "the database is damaged or was edited: a row does not match its checksum "
                       "(%s). Restore a backup",
                       strstr(info->sql, "FROM "));
            return (store_rows){0};
        }
    }
    return (store_rows){count, width, values};
}

uint64_t store_begin(store *s)
{
    s->values.size = s->contents.size = 0;
    if (!s->fault.status)
        s->driver->begin(s);
    const store_value *head = store_row(store_finish_rows(s, SQL_LEDGER_HEAD), 0);
    return head ? head[0].number : 0;
}

static const char *decimal(char room[21], uint64_t value)
{
    *text_from_u64(room, value, 1) = '\0';
    return room;
}

store_rows store_run(store *s, statement id, const store_value *parameters)
{
    if (s->fault.status)
        return (store_rows){0};
    store_rows known;
    if ((s->is_scouting || s->ahead.answers) && store_run_ahead(s, id, parameters, &known))
        return known;
    const statement_info *info = &statements[id];
    store_value bound[STORE_VALUES_LIMIT];
    char digits[STORE_VALUES_LIMIT][21];
    for (size_t i = 0; info->parameters[i]; i++) {
        if (info->parameters[i] == 'c')
            bound[i].number = checksum(info->parameters, parameters);
        else if (info->parameters[i] == 'w')
            bound[i].text = decimal(digits[i], parameters[i].number);
        else
            bound[i] = parameters[i];
    }
    s->values.size = s->contents.size = 0;
    s->driver->run(s, id, bound);
    return store_finish_rows(s, id);
}
