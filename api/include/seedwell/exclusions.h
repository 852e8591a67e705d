/* Long exclusions: following one, and giving up one that was cut short. */
#ifndef SEEDWELL_EXCLUSIONS_H
#define SEEDWELL_EXCLUSIONS_H

#include <seedwell/audit.h>
#include <seedwell/plan.h>

/* sw_pool_exclude, which calls the meter before each part of the list. */
SW_API sw_status sw_pool_exclude_with_meter(sw_client *client, const char *name,
                                            const uint64_t *seeds, size_t count, const char *reason,
                                            const char *key, sw_meter meter, sw_exclusions *out,
                                            sw_error *error);

/* While a long list is only partly excluded, plans and claims are refused in every pool that holds
 * any of the rest. This lifts that for the unfinished lists of pool `name`, and puts `reason` on
 * record. Their seeds that were excluded stay so, and the rest may be issued. SW_CONFLICT if the
 * pool has no such list. */
SW_API sw_status sw_pool_abandon_exclusions(sw_client *client, const char *name, const char *reason,
                                            const sw_request *request, sw_error *error);

#endif
