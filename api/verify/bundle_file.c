#include "api/verify/bundle_file.h"

#include "generator/audit/audit.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/search.h"

#include <seedwell/bundle.h>

#include <endian.h>
#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <sys/stat.h>
#include <unistd.h>

#define XXH_INLINE_ALL
#include <xxhash.h>

enum {
    CHECKSUM_BYTES = 4,
    VARINT_BYTES = 10,
    FRAME_LIMIT_BYTES = 1 << 28, /* a plan's run lists every excluded seed that it passes over */
    WINDOW_BYTES = 1 << 16,
    PLACES_LIMIT = 1 << 16
};

static uint32_t checksum_of(span contents)
{
    return htole32((uint32_t)XXH3_64bits(contents.data, contents.size));
}

void bundle_add_frame(buffer *out, span contents)
{
    buffer_add_block(out, contents);
    buffer_add(out, &(uint32_t){checksum_of(contents)}, CHECKSUM_BYTES);
}

bool bundle_read_proof(span hashes, merkle_proof *out)
{
    if (hashes.size % sizeof(hash256) || hashes.size > sizeof out->hashes)
        return false;
    out->count = hashes.size / sizeof(hash256);
    if (hashes.size)
        memcpy(out->hashes, hashes.data, hashes.size);
    return true;
}

/* The file from the reader's place on: at least `size` bytes of it, unless it ends first. */
static sw_status look(const bundle *b, bundle_reader *r, size_t size, span *out, sw_error *error)
{
    uint64_t left = b->size_bytes - r->at.byte, skipped = r->at.byte - r->window_byte;
    size = size < left ? size : left;
    if (skipped >= r->window.size || r->window.size - skipped < size) {
        size_t wanted = size > WINDOW_BYTES ? size : WINDOW_BYTES;
        r->window_byte = r->at.byte;
        r->window.size = skipped = 0;
        if (!buffer_room(&r->window, wanted))
            return sw_fail_no_memory(error);
        ssize_t got =
            pread(b->fd, r->window.data, wanted < left ? wanted : left, (off_t)r->at.byte);
        if (got < 0)
            return sw_fail(error, SW_IO, "cannot read the bundle: %s", strerror(errno));
        r->window.size = (size_t)got;
    }
    *out = (span){r->window.data + skipped, r->window.size - skipped};
    return SW_OK;
}

static sw_status read_frame(const bundle *b, bundle_reader *r, span *out, sw_error *error)
{
    span rest;
    uint64_t size = 0, byte = r->at.byte;
    RETURN_IF_ERROR(look(b, r, VARINT_BYTES, &rest, error));
    if (span_take_varint(&rest, &size) && size <= FRAME_LIMIT_BYTES)
        RETURN_IF_ERROR(look(b, r, VARINT_BYTES + size + CHECKSUM_BYTES, &rest, error));
    rest =
        (span){r->window.data + (byte - r->window_byte), r->window.size - (byte - r->window_byte)};
    const uint8_t *start = rest.data;
    if (!span_take_block(&rest, out) || rest.size < CHECKSUM_BYTES)
        return sw_fail(error, SW_CORRUPT,
                       "the file is cut short, or a length is damaged, at byte %" PRIu64, byte);
    if (memcmp(rest.data, &(uint32_t){checksum_of(*out)}, CHECKSUM_BYTES) != 0)
        return sw_fail(error, SW_CORRUPT, "the frame at byte %" PRIu64 " was damaged or edited",
                       byte);
    r->at.byte += (uint64_t)(rest.data - start) + CHECKSUM_BYTES;
    return SW_OK;
}

/* Each returns what is wrong with the item, or NULL. */
static const char *check_record(const bundle_place *at, bundle_item *item)
{
    if (!record_decode(item->bytes, &item->record))
        return "is no record";
    return item->record.record == at->leaf
               ? NULL
               : "is another record: this one, or a hash before it, was dropped or moved";
}

static const char *check_node(const bundle_place *at, uint64_t size, const bundle_item *item)
{
    bool fits = item->bytes.size == sizeof(hash256) &&
                item->height <= merkle_largest_node(at->leaf, size).height;
    return fits ? NULL : "is a hash that does not fit there: something was dropped or moved";
}

static sw_status read_item(const bundle *b, bundle_reader *r, bundle_item *out, sw_error *error)
{
    span frame;
    out->byte = r->at.byte;
    RETURN_IF_ERROR(read_frame(b, r, &frame, error));
    int tag = frame.size ? frame.data[0] : BUNDLE_TAG_RECORD;
    bool is_proof = tag == BUNDLE_TAG_PROOF, is_node = !is_proof && tag != BUNDLE_TAG_RECORD;
    out->tag = is_node ? BUNDLE_TAG_NODE : tag;
    out->height = is_node ? (unsigned)tag - BUNDLE_TAG_NODE : 0;
    out->bytes = (span){frame.data + !!frame.size, frame.size - !!frame.size};
    const char *fault = is_proof != (r->at.items == PROOF_INTERVAL)
                            ? "is out of turn: an item or a proof was dropped, added or moved"
                        : is_proof ? NULL
                        : is_node  ? check_node(&r->at, b->checkpoint.size, out)
                                   : check_record(&r->at, out);
    if (fault)
        return sw_fail(error, SW_CORRUPT, "the frame at byte %" PRIu64 " %s", out->byte, fault);
    r->at.items = is_proof ? 0 : r->at.items + 1;
    r->at.leaf += is_proof ? 0 : UINT64_C(1) << out->height;
    return SW_OK;
}

static void remember_place(bundle *b)
{
    bundle_place *places = (bundle_place *)b->places.data;
    if (b->places.size == PLACES_LIMIT * sizeof *places) {
        for (size_t i = 0; i < PLACES_LIMIT / 2; i++)
            places[i] = places[2 * i];
        b->places.size /= 2;
        b->stride *= 2;
    }
    buffer_add(&b->places, &b->ahead.at, sizeof b->ahead.at);
}

sw_status bundle_next(bundle *b, bundle_item *out, sw_error *error)
{
    if ((b->frames++ & (b->stride - 1)) == 0)
        remember_place(b);
    if (b->places.failed)
        return sw_fail_no_memory(error);
    sw_status status = read_item(b, &b->ahead, out, error);
    if (!status && !bundle_has_more(b) && b->ahead.at.byte != b->size_bytes)
        return sw_fail(error, SW_CORRUPT, "the file goes on past its end, at byte %" PRIu64,
                       b->ahead.at.byte);
    return status;
}

void bundle_rewind(bundle *b)
{
    if (b->places.size)
        b->ahead.at = *(const bundle_place *)b->places.data;
    b->places.size = b->frames = 0;
}

sw_status bundle_check_unchanged(const bundle *b, sw_error *error)
{
    struct stat now;
    return fstat(b->fd, &now) == 0 && (uint64_t)now.st_size == b->size_bytes &&
                   now.st_mtim.tv_sec == b->modified.tv_sec &&
                   now.st_mtim.tv_nsec == b->modified.tv_nsec
               ? SW_OK
               : sw_fail(error, SW_CORRUPT, "the bundle changed while it was being read");
}

bool bundle_find(bundle *b, uint64_t number, record *out)
{
    if (number >= b->ahead.at.leaf)
        return false;
    if (!b->has_found || b->found.record != number) {
        const bundle_place *places = (const bundle_place *)b->places.data;
        size_t last = b->places.size / sizeof *places - 1;
        size_t nearest = PARTITION_POINT(i, last, places[i + 1].leaf <= number);
        bundle_item item = {.tag = BUNDLE_TAG_NODE};
        bool is_read = true;
        for (b->behind.at = places[nearest]; is_read && b->behind.at.leaf <= number;)
            is_read = read_item(b, &b->behind, &item, NULL) == SW_OK;
        b->has_found = is_read && item.tag == BUNDLE_TAG_RECORD;
        b->found = item.record;
    }
    *out = b->found;
    return b->has_found;
}

static sw_status keep_frame(bundle *b, buffer *out, sw_error *error)
{
    span frame;
    sw_status status = read_frame(b, &b->ahead, &frame, error);
    if (!status)
        buffer_add(out, frame.data, frame.size);
    return !status && out->failed ? sw_fail_no_memory(error) : status;
}

sw_status bundle_open(const char *path, bundle *out, sw_error *error)
{
    *out = (bundle){.fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK), .stride = 16};
    struct stat about;
    if (out->fd < 0 || fstat(out->fd, &about))
        return sw_fail(error, SW_IO, "cannot read %s: %s", path, strerror(errno));
    if (!S_ISREG(about.st_mode))
        return sw_fail(error, SW_INVALID, "%s is not a regular file, as a bundle must be", path);
    out->size_bytes = (uint64_t)about.st_size;
    out->modified = about.st_mtim;
    span start;
    RETURN_IF_ERROR(look(out, &out->ahead, strlen(BUNDLE_MAGIC), &start, error));
    if (!span_starts_with(start, BUNDLE_FORMAT))
        return sw_fail(error, SW_INVALID, "%s is not a bundle: 'seedwell export' writes those",
                       path);
    if (!span_starts_with(start, BUNDLE_MAGIC) && !span_starts_with(start, BUNDLE_MAGIC_1))
        return sw_fail(error, SW_UNSUPPORTED,
                       "%s is a bundle of another version, or was copied as text", path);
    out->ahead.at.byte = strlen(BUNDLE_MAGIC);
    RETURN_IF_ERROR(keep_frame(out, &out->note, error));
    RETURN_IF_ERROR(keep_frame(out, &out->earlier, error));
    return checkpoint_parse(buffer_span(&out->note), &out->checkpoint, error);
}

void bundle_close(bundle *b)
{
    if (b->fd >= 0)
        close(b->fd);
    buffer_free(&b->note);
    buffer_free(&b->earlier);
    buffer_free(&b->ahead.window);
    buffer_free(&b->behind.window);
    buffer_free(&b->places);
}

bool sw_is_bundle(const char *path)
{
    bundle b = {.fd = -1};
    sw_status status = file_is_regular(path) ? bundle_open(path, &b, NULL) : SW_INVALID;
    bundle_close(&b);
    return status != SW_INVALID && status != SW_IO;
}

sw_status bundle_load_checkpoint(const char *path, buffer *note, checkpoint *out, sw_error *error)
{
    bundle b = {.fd = -1};
    sw_status status = file_is_regular(path) ? bundle_open(path, &b, error) : SW_INVALID;
    if (!status)
        buffer_add(note, b.note.data, b.note.size);
    bundle_close(&b);
    if (status == SW_INVALID && !(status = file_read(path, CHECKPOINT_BYTES, note, error)))
        audit_tidy_note(note);
    if (!status)
        status = note->failed ? sw_fail_no_memory(error)
                              : checkpoint_parse(buffer_span(note), out, error);
    if (status == SW_CORRUPT && error)
        error_set(error, status, "%s: %s", path, error->message);
    return status;
}
