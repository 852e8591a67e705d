#include "api/auditor/pending_receipts.h"

#include "generator/base/fail.h"
#include "generator/base/forks.h"

#include <limits.h>
#include <stdlib.h>

static const char *keep_text(char **room, const char *text, size_t size)
{
    if (!text)
        return NULL;
    char *kept = memcpy(*room, text, size);
    kept[size] = '\0';
    *room += size + 1;
    return kept;
}

entry *entry_new(const draw_info *info, const holder *whose, size_t source_bytes)
{
    size_t file_bytes = info->site.file ? strnlen(info->site.file, PATH_MAX) : 0;
    size_t program_bytes = info->program ? strlen(info->program) : 0;
    entry *e = malloc(sizeof *e + file_bytes + source_bytes + program_bytes + 3);
    if (!e)
        return NULL;
    *e = (entry){.draw_info = *info, .holder = *whose};
    char *room = e->texts;
    e->draw_info.site.file = keep_text(&room, info->site.file, file_bytes);
    e->draw_info.source = keep_text(&room, info->source, source_bytes);
    e->draw_info.program = keep_text(&room, info->program, program_bytes);
    return e;
}

static void entry_free(entry *e)
{
    buffer_free(&e->text.detail);
    free(e);
}

/* The child of a fork cannot call CUDA, even to free. The parent still has these entries. */
static void forget_inherited_devices(pending_receipts *pending)
{
    if (pending->generation == forks_generation)
        return;
    pending->generation = forks_generation;
    table_free(&pending->devices, NULL);
    size_t kept = 0;
    for (size_t i = 0; i < pending->count; i++) {
        if (pending->entries[i]->is_on_device)
            entry_free(pending->entries[i]);
        else
            pending->entries[kept++] = pending->entries[i];
    }
    pending->count = kept;
}

static device_sums *sums_for(pending_receipts *pending, const sw_tensor *tensor)
{
    forget_inherited_devices(pending);
    return table_get(&pending->devices, TABLE_KEY(tensor->device.index), sizeof(device_sums));
}

sw_status pending_receipts_digest_now(pending_receipts *pending, const sw_tensor *tensor,
                                      void *stream, digest *out, sw_error *error)
{
    device_sums *d = sums_for(pending, tensor);
    sw_status status = d ? device_sums_queue(d, tensor, NULL, stream, MAX_PENDING_RECEIPTS, error)
                         : sw_fail_no_memory(error);
    out->size_bytes = digest_size_of(tensor);
    return status ? status : device_sums_collect(d, MAX_PENDING_RECEIPTS, 1, &out->sums, error);
}

sw_status pending_receipts_digest_next(pending_receipts *pending, const sw_tensor *tensor,
                                       const sw_call *fill, void *stream, sw_error *error)
{
    device_sums *d = sums_for(pending, tensor);
    return d ? device_sums_queue(d, tensor, fill, stream, pending->count, error)
             : sw_fail_no_memory(error);
}

/* An entry whose sums could not be had stays `is_on_device`. */
static sw_status collect(pending_receipts *pending, device_sums *d, sw_error *error)
{
    uint64_t(*sums)[DIGEST_CHUNKS] = malloc(pending->count * sizeof *sums);
    sw_status status =
        sums ? device_sums_collect(d, 0, pending->count, sums, error) : sw_fail_no_memory(error);
    for (size_t i = 0; !status && i < pending->count; i++) {
        entry *e = pending->entries[i];
        if (e->is_on_device && e->draw_info.out.device.index == d->stream.device) {
            memcpy(e->draw_info.digest.sums, sums[i], sizeof *sums);
            e->is_on_device = false;
        }
    }
    free(sums);
    return status;
}

sw_receipt pending_receipts_receipt_of(const holder *whose)
{
    return (sw_receipt){.plan = whose->is_plan ? whose->name : NULL,
                        .item = whose->number,
                        .generator = whose->is_plan ? NULL : whose->name,
                        .grant = whose->number,
                        .seed = whose->seed};
}

bool entry_receipt(entry *e, sw_receipt *out)
{
    if (!*e->text.address)
        draw_info_write(&e->draw_info, &e->text);
    *out = pending_receipts_receipt_of(&e->holder);
    out->address = e->text.address;
    out->offset = e->draw_info.offset;
    out->increment = e->draw_info.increment;
    out->digest = e->text.digest;
    out->detail = (const char *)e->text.detail.data;
    return !e->text.detail.failed;
}

sw_status pending_receipts_pack(pending_receipts *pending, receipt_batch *out, sw_error *error)
{
    *out = (receipt_batch){0};
    forget_inherited_devices(pending);
    if (!pending->count)
        return SW_OK;
    sw_status status = SW_OK;
    for (device_sums *d = NULL; (d = table_next(pending->devices, d));) {
        sw_status collected = d->slots ? collect(pending, d, error) : SW_OK;
        status = collected ? collected : status;
    }
    out->receipts = malloc(pending->count * sizeof *out->receipts);
    out->entries = malloc(pending->count * sizeof(entry *));
    for (size_t i = 0; i < pending->count; i++) {
        entry *e = pending->entries[i];
        if (!e->is_on_device && out->receipts && out->entries &&
            entry_receipt(e, &out->receipts[out->count])) {
            out->entries[out->count++] = e;
        } else {
            status = e->is_on_device ? status : sw_fail_no_memory(error);
            entry_free(e);
        }
    }
    pending->count = 0;
    return status;
}

void receipt_batch_release(receipt_batch *p)
{
    for (size_t i = 0; i < p->count; i++)
        entry_free(p->entries[i]);
    free(p->entries);
    free(p->receipts);
}

static void release_device(void *sums)
{
    device_sums_release(sums);
}

void pending_receipts_release(pending_receipts *pending)
{
    forget_inherited_devices(pending);
    while (pending->count)
        entry_free(pending->entries[--pending->count]);
    table_free(&pending->devices, release_device);
}
