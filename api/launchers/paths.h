/* Comparing paths that are spelt differently, whether or not their files exist. */
#ifndef SW_API_LAUNCHERS_PATHS_H
#define SW_API_LAUNCHERS_PATHS_H

#include "generator/base/buffer.h"

#include <seedwell/status.h>

/* Appends the one spelling of a path, and a zero. Of the part that exists, that is the real path,
 * and `mount` gets its mount's id, or 0 if the kernel does not say. */
sw_status paths_resolve(const char *path, buffer *out, uint64_t *mount, sw_error *error);

#endif
