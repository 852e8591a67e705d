/* The folders in which this user's tasks leave the receipts of each plan. With them, `status` finds
 * receipts that are not synced, even from another folder or with a copy of the plan's file. */
#ifndef SW_API_RECEIPTS_KNOWN_FOLDERS_H
#define SW_API_RECEIPTS_KNOWN_FOLDERS_H

#include <seedwell/status.h>

#include <stdbool.h>

/* The folder need not exist yet. If there is no cache to write in, this does nothing. */
void known_folders_add(const char *plan, const char *folder);

bool known_folders_has(const char *plan, const char *folder);

typedef sw_status folder_visitor(void *user, const char *folder, sw_error *error);

/* Visits each that exists once, for a plan or for all whose names start with `name`. Plans are
 * known by name alone, so a folder may be of another ledger's plan. */
sw_status known_folders_visit(const char *name, bool is_prefix, folder_visitor *visit, void *user,
                              sw_error *error);

#endif
