/* Reading a bundle's plans and seeds, with no daemon. */
#ifndef SEEDWELL_BUNDLE_H
#define SEEDWELL_BUNDLE_H

#include <seedwell/audit.h>
#include <seedwell/plan.h>

/* An open bundle. Calls that take it as const are thread-safe. */
typedef struct sw_bundle sw_bundle;

/* Whether the path names a regular file that starts as a bundle does. */
SW_API bool sw_is_bundle(const char *path);

/* Reads the whole file, and gives SW_CORRUPT unless its records are complete and hash to its
 * checkpoint. sw_bundle_check_signature says who wrote that checkpoint. `meter` may be NULL. */
SW_API sw_status sw_bundle_open(const char *path, const sw_meter *meter, sw_bundle **out,
                                sw_error *error);
SW_API void sw_bundle_close(sw_bundle *bundle);

/* When it was exported, by the daemon's clock, in microseconds since 1970. */
SW_API uint64_t sw_bundle_time_us(const sw_bundle *bundle);

/* Its plans and claims, oldest first. The names last until it is closed. */
SW_API const char *const *sw_bundle_plan_names(const sw_bundle *bundle, size_t *count);

/* A plan as it stood at the export, to free with sw_plan_free. `name` may be NULL if the bundle has
 * just one. */
SW_API sw_status sw_bundle_plan(const sw_bundle *bundle, const char *name, sw_plan **out,
                                sw_error *error);

/* sw_whois for the bundle's records. It reads the file again. */
SW_API sw_status sw_bundle_whois(sw_bundle *bundle, uint64_t seed, const uint64_t *offset,
                                 char **out, sw_error *error);

#endif
