/* Packing synced receipts into few files, since each file takes a block and an inode. */
#ifndef SW_API_RECEIPTS_PACK_H
#define SW_API_RECEIPTS_PACK_H

#include <stdbool.h>

/* This only saves room, so files that cannot be packed stay as they are. */
void pack_folder(const char *folder);

/* Whether a file holds the receipts of tasks that have nothing to do with each other. */
bool pack_is_pack(const char *path);

#endif
