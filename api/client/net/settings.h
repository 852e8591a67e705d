/* Where a client connects and as whom, from its options, the environment and the state folder. */
#ifndef SW_API_CLIENT_NET_SETTINGS_H
#define SW_API_CLIENT_NET_SETTINGS_H

#include <seedwell/client.h>

#include <stddef.h>

enum {
    MAX_URLS = 8
};

#define UNIX_SCHEME "unix:"

typedef struct settings {
    char *urls[MAX_URLS]; /* with no slash at the end */
    size_t url_count;
    char *token;
    char *ca_file; /* NULL for the system's certificates */
    uint32_t timeout_ms;
} settings;

/* `out` starts as zeros, and needs settings_free even after a failure. */
sw_status settings_find(const sw_client_options *options, settings *out, sw_error *error);
void settings_free(settings *s);

/* Reads seconds, such as "30" or "0.5". */
sw_status settings_parse_timeout(const char *what, const char *text, uint32_t *timeout_ms,
                                 sw_error *error);

/* seedwell under $XDG_CACHE_HOME or ~/.cache, to free. NULL if neither is set, or memory ran out.
 */
char *settings_cache_folder(void);

/* NULL if the variable is unset or empty. */
const char *settings_variable(const char *name);

#endif
