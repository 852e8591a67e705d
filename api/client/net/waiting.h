/* Telling a program that the client is waiting for a daemon. Only the CLI listens. */
#ifndef SW_API_CLIENT_NET_WAITING_H
#define SW_API_CLIENT_NET_WAITING_H

#include <stdint.h>

enum {
    WAITING_INTERVAL_MS = 250
};

/* Hears at least every WAITING_INTERVAL_MS what went wrong last, which may be "". A `cause` of NULL
 * ends the wait. */
typedef void waiting_listener(const char *cause, int64_t waited_ms, int64_t limit_ms);

/* Set it before any request. */
extern waiting_listener *waiting_listen;

static inline void waiting_tell(const char *cause, int64_t waited_ms, int64_t limit_ms)
{
    if (waiting_listen)
        waiting_listen(cause, waited_ms, limit_ms);
}

#endif
