/* Catching a daemon whose state was rolled back by hand, and would grant the same numbers again.
 *
 * The newest signed checkpoint of each daemon is kept in the user's cache folder, and shown to it
 * before changes. A daemon that signed it but no longer holds its records stops granting. All this
 * is best effort: without a cache folder the client works as well, and sees nothing. */
#ifndef SW_WITNESS_H
#define SW_WITNESS_H

#include <seedwell/client.h>

/* Call before each change. It fails only if no daemon answers. */
sw_status witness_before_change(sw_client *client, sw_error *error);

/* Keeps a checkpoint that covers the client's changes, if that can be had at once. */
void witness_leave(sw_client *client);

#endif
