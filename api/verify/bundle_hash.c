#include "api/verify/bundle_hash.h"

#include "generator/base/fail.h"

#include <string.h>

static sw_status check_stop(void *user, uint64_t done, uint64_t total, sw_error *error)
{
    (void)done, (void)total;
    return ((bundle_hash *)user)->must_stop ? sw_fail(error, SW_UNAVAILABLE, "cancelled") : SW_OK;
}

static void *hash_file(void *argument)
{
    bundle_hash *h = argument;
    sha256_of_descriptor(h->fd, "the bundle", &h->file, &h->failure);
    return NULL;
}

sw_status bundle_hash_start(bundle_hash *h, int fd, sw_error *error)
{
    h->fd = fd;
    h->file = (hashed_file){.show = check_stop, .user = h};
    int failure = thread_start(&h->thread, hash_file, h);
    h->is_running = !failure;
    return failure ? sw_fail(error, SW_NO_MEMORY, "cannot start a thread: %s", strerror(failure))
                   : SW_OK;
}

sw_status bundle_hash_wait(bundle_hash *h, hash256 *out, sw_error *error)
{
    if (h->is_running)
        pthread_join(h->thread, NULL);
    h->is_running = false;
    if (h->failure.status)
        return sw_fail(error, h->failure.status, "%s", h->failure.message);
    *out = h->file.hash;
    return SW_OK;
}

void bundle_hash_cancel(bundle_hash *h)
{
    h->must_stop = true;
    bundle_hash_wait(h, &(hash256){0}, NULL);
}
