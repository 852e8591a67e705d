/* Asking the daemon, for the audit's own use. */
#ifndef SW_QUERIES_H
#define SW_QUERIES_H

#include <seedwell/client.h>

#include <jansson.h>

/* GETs the path that `format` gives. */
sw_status query(sw_client *client, json_t **out, sw_error *error, const char *format, ...)
    __attribute__((format(printf, 4, 5)));

#endif
