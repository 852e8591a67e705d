/* Leases on files, which sw_lease_release ends as it does those on seeds. */
#ifndef SW_API_LAUNCHERS_LEASE_H
#define SW_API_LAUNCHERS_LEASE_H

#include <seedwell/receipts.h>

#define LEASE_FOLDER ".leases" /* in a receipts folder */
#define LEASE_FILE_PREFIX ".seedwell-lease-"

/* Leases `path` against all other tasks, through a hidden file in its folder, which must exist.
 * SW_CONFLICT if another task has it. */
sw_status lease_take_beside(const char *path, sw_lease **out, sw_error *error);

/* Leases `path` against the tasks on this host that share a receipts folder, and leaves the path's
 * own folder as it is. */
sw_status lease_take_on_host(const char *receipts, const char *path, sw_lease **out,
                             sw_error *error);

#endif
