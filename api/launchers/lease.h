/* Leases on files, which sw_lease_release ends as it does those on seeds. */
#ifndef SW_API_LAUNCHERS_LEASE_H
#define SW_API_LAUNCHERS_LEASE_H

#include <seedwell/receipts.h>

#define LEASE_FOLDER ".leases" /* in a receipts folder */
#define LEASE_FILE_PREFIX ".seedwell-lease-"

/* Leases `path` against all other tasks, through a hidden file in its folder, which must exist.
 * SW_CONFLICT if another task has it. */
sw_status lease_take_beside(const char *path, sw_lease **out, sw_error *error);

/* Leases `path`, however it is spelt, against the tasks that share a receipts folder: those on this
 * host, and on all if the two are on one mount. It leaves the path's own folder as it is. */
sw_status lease_take_among(const char *receipts, const char *path, sw_lease **out, sw_error *error);

/* SW_CONFLICT if another task leases a path inside one of `paths`, or a folder above one. `leases`
 * are all that lease_take_among gave this task, one for each path, and any may be NULL. Of two
 * tasks that both take their leases before they check, at least one sees the other. */
sw_status lease_check_nesting(sw_lease *const *leases, const char *const *paths, size_t count,
                              sw_error *error);

/* NULL for NULL. */
struct heartbeat *lease_heartbeat(sw_lease *lease);

#endif
