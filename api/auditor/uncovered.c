/* Counting the draws that another library made itself, for which there can be no receipt. */
#include "api/auditor/auditor_private.h"

#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/forks.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    ADDRESS_BYTES = 160,
    DETAIL_TEXT_BYTES = 80
};

/* Draws of one kind, under one seed of a generator or plan, that are not yet in a receipt. */
typedef struct uncovered_kind {
    char address[ADDRESS_BYTES];
    holder whose;
    uint64_t waiting, written;
    uint32_t generation; /* a forked child counts only its own */
} uncovered_kind;

static sw_auditor *open_auditors;

void uncovered_open(sw_auditor *a)
{
    pthread_mutex_lock(&auditors_lock);
    a->next_open = open_auditors;
    open_auditors = a;
    pthread_mutex_unlock(&auditors_lock);
}

void uncovered_close(sw_auditor *a)
{
    pthread_mutex_lock(&auditors_lock);
    sw_auditor **link = &open_auditors;
    while (*link && *link != a)
        link = &(*link)->next_open;
    if (*link)
        *link = a->next_open;
    pthread_mutex_unlock(&auditors_lock);
}

/* Equal receipts are stored once, so each gets an id to keep those of several processes apart. */
static sw_status write_kind(sw_auditor *a, uncovered_kind *kind, sw_error *error)
{
    char id[17], detail[DETAIL_TEXT_BYTES];
    RETURN_IF_ERROR(entropy_hex(id, sizeof id, error));
    snprintf(detail, sizeof detail, "{\"draws\":%" PRIu64 ",\"id\":\"%s\"}", kind->waiting, id);
    sw_receipt receipt = pending_receipts_receipt_of(&kind->whose);
    receipt.offset = kind->whose.first;
    receipt.address = kind->address;
    receipt.digest = "none";
    receipt.detail = detail;
    RETURN_IF_ERROR(auditor_write(a, &(receipt_batch){&receipt, .count = 1}, error));
    kind->written += kind->waiting;
    kind->waiting = 0;
    return SW_OK;
}

sw_status uncovered_write(sw_auditor *a, sw_error *error)
{
    for (uncovered_kind *kind = NULL; (kind = table_next(a->uncovered, kind));)
        if (kind->waiting && kind->generation == forks_generation)
            RETURN_IF_ERROR(write_kind(a, kind, error));
    return SW_OK;
}

/* A receipt is written whenever the count has doubled, so a kill loses less than half of it. */
static sw_status count(sw_auditor *a, const char *what, const sw_draw *near, sw_error *error)
{
    const holder *whose =
        near ? owned_ranges_find(&a->owned_ranges, near->seed, near->offset) : NULL;
    whose = whose ? whose : &a->owned_ranges.newest;
    if (!whose->name)
        return SW_OK;
    struct {
        const char *name; /* kept once for each generator and plan */
        uint64_t seed;
        char what[ADDRESS_BYTES];
    } key = {whose->name, whose->seed, ""};
    memcpy(key.what, what, strlen(what));
    uncovered_kind *kind = table_get(&a->uncovered, TABLE_KEY(key), sizeof *kind);
    if (!kind)
        return sw_fail_no_memory(error);
    if (kind->generation != forks_generation) {
        *kind = (uncovered_kind){.whose = *whose, .generation = forks_generation};
        snprintf(kind->address, sizeof kind->address, DRAW_INFO_UNCOVERED "%s", what);
    }
    return ++kind->waiting >= kind->written ? write_kind(a, kind, error) : SW_OK;
}

sw_status sw_auditors_count_uncovered(const char *what, const sw_draw *near, sw_error *error)
{
    if (!what || !*what || strlen(what) >= ADDRESS_BYTES - strlen(DRAW_INFO_UNCOVERED))
        return sw_fail(error, SW_INVALID, "name the kind of draw in 1 to %zu bytes",
                       ADDRESS_BYTES - sizeof DRAW_INFO_UNCOVERED);
    sw_status status = SW_OK;
    pthread_mutex_lock(&auditors_lock);
    for (sw_auditor *a = open_auditors; a && !status; a = a->next_open)
        status = count(a, what, near, error);
    pthread_mutex_unlock(&auditors_lock);
    return status;
}

bool sw_auditors_are_open(void)
{
    pthread_mutex_lock(&auditors_lock);
    bool are_open = open_auditors;
    pthread_mutex_unlock(&auditors_lock);
    return are_open;
}
