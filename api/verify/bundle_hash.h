/* The SHA-256 of a bundle's file, worked out by a thread while the scan reads the same file. In the
 * scan's own thread it would add a quarter to the time. */
#ifndef SW_API_VERIFY_BUNDLE_HASH_H
#define SW_API_VERIFY_BUNDLE_HASH_H

#include "generator/base/thread.h"
#include "generator/proofs/sha256.h"

#include <stdatomic.h>
#include <stdbool.h>

/* All zeros is not running. It must stay where it is. */
typedef struct bundle_hash {
    pthread_t thread;
    bool is_running;
    atomic_bool must_stop;
    int fd;
    hashed_file file;
    sw_error failure;
} bundle_hash;

/* It moves the descriptor's offset, which must be 0. Call one of the other two before closing it.
 */
sw_status bundle_hash_start(bundle_hash *h, int fd, sw_error *error);
sw_status bundle_hash_wait(bundle_hash *h, hash256 *out, sw_error *error);
void bundle_hash_cancel(bundle_hash *h);

#endif
