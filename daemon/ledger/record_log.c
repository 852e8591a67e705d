#include "daemon/ledger/record_log.h"

#include "daemon/store/read_ahead.h"

#include <inttypes.h>

enum {
    /* Large enough that a row's cost vanishes, and small enough to read for one record's sake. */
    ROW_BYTES = 8000,
    FETCHED_BYTES = 16 << 20 /* past this, no more is read ahead */
};

typedef struct fetched_row {
    uint64_t first, count;
    size_t start_bytes, size_bytes;
} fetched_row;

static const fetched_row *find_fetched(const record_log *rl, uint64_t number)
{
    const fetched_row *rows = (const fetched_row *)(const void *)rl->fetched.data;
    for (size_t i = 0; i < rl->fetched.size / sizeof *rows; i++)
        if (number - rows[i].first < rows[i].count)
            return &rows[i];
    return NULL;
}

bool record_log_fetch(record_log *rl)
{
    size_t size_before = rl->fetched.size;
    store_rows rows = {0};
    if (rl->wanted.size && rl->fetched_bytes.size < FETCHED_BYTES) {
        buffer_add(&rl->wanted, "", 1);
        if (store_check_memory(rl->store, !rl->wanted.failed))
            rows = STORE_RUN(rl->store, SQL_LEDGER_ROWS, {.text = (const char *)rl->wanted.data});
    }
    rl->wanted.size = 0;
    for (size_t i = 0; i < rows.count; i++) {
        const store_value *row = store_row(rows, i);
        fetched_row kept = {row[0].number, row[1].number, rl->fetched_bytes.size,
                            row[3].bytes.size};
        buffer_add(&rl->fetched_bytes, row[3].bytes.data, kept.size_bytes);
        if (!rl->fetched_bytes.failed)
            buffer_add(&rl->fetched, &kept, sizeof kept);
    }
    return rl->fetched.size > size_before;
}

void record_log_forget(record_log *rl)
{
    buffer_free(&rl->wanted);
    buffer_free(&rl->fetched);
    buffer_free(&rl->fetched_bytes);
}

void record_log_release(record_log *rl)
{
    record_log_forget(rl);
    buffer_free(&rl->row);
    buffer_free(&rl->blocks);
    rl->count = 0;
}

uint64_t record_log_size(record_log *rl, uint64_t *flushed_until)
{
    const store_value *row = store_row(STORE_RUN(rl->store, SQL_LEDGER_GET, {INT64_MAX}), 0);
    if (flushed_until)
        *flushed_until = row ? row[2].number : 0;
    return row ? row[0].number + row[1].number : 0;
}

static bool damaged(record_log *rl, uint64_t number)
{
    store_fail(rl->store, SW_CORRUPT, "record %" PRIu64 " is missing or damaged. Restore a backup",
               number);
    return false;
}

static bool load_row(record_log *rl, uint64_t number)
{
    const fetched_row *at_hand = find_fetched(rl, number);
    if (!at_hand && rl->store->is_scouting) {
        if (!rl->store->fault.status)
            buffer_format(&rl->wanted, "%s%" PRIu64, rl->wanted.size ? "," : "", number);
        store_defer(rl->store);
        return false;
    }
    rl->count = rl->row.size = rl->blocks.size = 0;
    store_value fetched[4];
    const store_value *row = fetched;
    if (at_hand) {
        fetched[0].number = at_hand->first;
        fetched[1].number = at_hand->count;
        fetched[3].bytes =
            (span){rl->fetched_bytes.data + at_hand->start_bytes, at_hand->size_bytes};
    } else {
        row = store_row(STORE_RUN(rl->store, SQL_LEDGER_GET, {number}), 0);
    }
    if (!row)
        return damaged(rl, number);
    buffer_add(&rl->row, row[3].bytes.data, row[3].bytes.size);
    span rest = buffer_span(&rl->row), block;
    while (span_take_block(&rest, &block))
        buffer_add(&rl->blocks, &block, sizeof block);
    if (rl->row.failed || rl->blocks.failed)
        store_fail(rl->store, SW_NO_MEMORY, "out of memory");
    if (rl->blocks.size != row[1].number * sizeof block || number - row[0].number >= row[1].number)
        return damaged(rl, number);
    rl->first = row[0].number;
    rl->count = row[1].number;
    return true;
}

bool record_log_bytes(record_log *rl, uint64_t number, span *out)
{
    if (number - rl->first >= rl->count && !load_row(rl, number))
        return false;
    memcpy(out, rl->blocks.data + (number - rl->first) * sizeof *out, sizeof *out);
    return true;
}

bool record_log_read(record_log *rl, uint64_t number, record *out)
{
    span bytes;
    return record_log_bytes(rl, number, &bytes) &&
           ((record_decode(bytes, out) && out->record == number) || damaged(rl, number));
}

void record_log_write(record_log *rl, uint64_t first, span blocks, uint64_t flushed_until)
{
    while (blocks.size) {
        span row = blocks, block;
        uint64_t count = 0;
        while (row.size - blocks.size < ROW_BYTES && span_take_block(&blocks, &block))
            count++;
        row.size -= blocks.size;
        STORE_RUN(rl->store, SQL_LEDGER_PUT, {first}, {count}, {flushed_until}, {.bytes = row});
        first += count;
    }
}

static bool step_back(record_log *rl, record *r, bool far)
{
    uint64_t to = far ? r->skip : r->previous;
    return (to < r->record || damaged(rl, r->record)) && record_log_read(rl, to, r);
}

uint64_t record_log_count_below(record_log *rl, uint64_t last, uint64_t number)
{
    record r;
    bool found = record_log_read(rl, last, &r);
    while (found && r.record >= number)
        found = r.sequence && step_back(rl, &r, RECORD_HAS(&r, skip) && r.skip >= number);
    return found ? r.sequence + 1 : 0;
}

bool record_log_list(record_log *rl, uint64_t last, uint64_t sequence, size_t count,
                     uint64_t *numbers)
{
    record r;
    for (bool found = count && record_log_read(rl, last, &r); found;) {
        uint64_t index = r.sequence - sequence;
        if (index < count)
            numbers[index] = r.record;
        if (!index)
            return true;
        bool far = RECORD_HAS(&r, skip) && index + 1 >= count + subject_stride(r.sequence);
        found = step_back(rl, &r, far);
    }
    return !count;
}
