/* A fast way to parse a body that is mostly a list of keys. */
#ifndef SW_DAEMON_ROUTES_PLAIN_KEYS_H
#define SW_DAEMON_ROUTES_PLAIN_KEYS_H

#include "daemon/routes/request.h"

/* If the body is an object whose `keys` are all printable ASCII with no escapes, returns them as
 * texts, and parses the body into `json` with that array empty. Otherwise it returns nothing and
 * leaves `json` NULL, so whatever is unusual or wrong is for request_parse_body to judge. */
span plain_keys_parse(request *r);

#endif
