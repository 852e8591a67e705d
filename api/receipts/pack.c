/* A pack is an ordinary synced receipt file. It is on the disk, under a name that no file has had,
 * before any file that went into it is removed. So a crash or a second packer can at worst leave a
 * receipt in two files, which is harmless, and the lock below only spares that. */
#include "api/receipts/pack.h"

#include "api/receipts/receipts.h"
#include "generator/base/entropy.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/model/texts.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#define PREFIX "pack-"

enum {
    FEWEST_FILES = 16,     /* that are worth packing */
    SMALL_BYTES = 1 << 20, /* a larger file is left alone, so no sync rewrites much */
    FULL_BYTES = 4 << 20
};

typedef struct packer {
    const char *folder;
    int fd; /* the folder's */
    buffer text;
    buffer sources; /* the names of the files that `text` holds, each with a zero after it */
    json_t *keys;
    mode_t mode; /* what all of those allow */
} packer;

bool pack_is_pack(const char *path)
{
    return !strncmp(basename(path), PREFIX, strlen(PREFIX));
}

/* Another user's file is left to that user, who may be the only one that can remove it. */
static bool is_packable(const packer *p, const char *name, struct stat *about)
{
    return receipts_is_synced(name) && !fstatat(p->fd, name, about, AT_SYMLINK_NOFOLLOW) &&
           S_ISREG(about->st_mode) && about->st_size < SMALL_BYTES && about->st_uid == geteuid();
}

static bool write_pack(packer *p)
{
    char tag[33], *path;
    receipts_text_end(&p->text);
    if (p->text.failed || entropy_hex(tag, sizeof tag, NULL) ||
        asprintf(&path, "%s/" PREFIX "%s" RECEIPTS_SUFFIX RECEIPTS_SYNCED, p->folder, tag) < 0)
        return false;
    file_draft draft;
    sw_status status = file_draft_open(path, FILE_PRIVATE, &draft, NULL);
    if (!status) {
        fchmod(draft.fd, p->mode);
        status = file_draft_add(&draft, buffer_span(&p->text), NULL);
    }
    if (!status)
        status = file_draft_commit(&draft, NULL);
    file_draft_close(&draft);
    free(path);
    return !status;
}

static bool replace_sources(packer *p)
{
    bool is_written = !p->text.failed && !p->sources.failed &&
                      (!p->sources.size || !p->text.size || write_pack(p));
    for (span rest = buffer_span(&p->sources); is_written && rest.size;)
        unlinkat(p->fd, texts_next(&rest), 0);
    p->text.size = p->sources.size = 0;
    json_object_clear(p->keys);
    p->mode = 0666;
    return is_written;
}

static sw_status add_receipt(void *user, const record *receipt, sw_error *error)
{
    packer *p = user;
    if (json_object_get(p->keys, receipt->key))
        return SW_OK;
    receipts_text_add(&p->text, receipt);
    return json_object_set_new(p->keys, receipt->key, json_null()) ? sw_fail_no_memory(error)
                                                                   : SW_OK;
}

/* A damaged file stays, for people to look at. */
static void add_file(packer *p, const char *name, mode_t mode)
{
    char *path = path_join(p->folder, name);
    if (path && receipts_read(path, add_receipt, p, NULL) == SW_OK)
        texts_add(&p->sources, name);
    p->mode &= mode;
    free(path);
}

static void pack_files(packer *p, const receipts_listing *files)
{
    struct stat about;
    size_t found = 0;
    for (size_t i = 0; i < files->count && found < FEWEST_FILES; i++)
        found += is_packable(p, files->entries[i]->d_name, &about);
    if (found < FEWEST_FILES)
        return;
    for (size_t i = 0; i < files->count; i++) {
        if (is_packable(p, files->entries[i]->d_name, &about))
            add_file(p, files->entries[i]->d_name, about.st_mode);
        if (p->text.size >= FULL_BYTES && !replace_sources(p))
            return;
    }
    replace_sources(p);
}

void pack_folder(const char *folder)
{
    packer p = {.folder = folder, .fd = open(folder, O_DIRECTORY | O_CLOEXEC), .mode = 0666};
    if (p.fd < 0)
        return;
    receipts_listing files;
    bool is_taken = flock(p.fd, LOCK_EX | LOCK_NB) && errno == EWOULDBLOCK;
    if (!is_taken && !access(folder, W_OK) && !receipts_list(folder, true, &files, NULL)) {
        p.keys = json_object();
        pack_files(&p, &files);
        receipts_listing_free(&files);
    }
    flock(p.fd, LOCK_UN); /* a child that was forked meanwhile would keep it */
    close(p.fd);
    json_decref(p.keys);
    buffer_free(&p.text);
    buffer_free(&p.sources);
}
