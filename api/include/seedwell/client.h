/* A connection to seedwelld, or to several daemons that share a store.
 *
 * A client may be used from many threads at once, and in the child of a fork. Every call retries
 * until its deadline, always under one key, and then gives SW_UNAVAILABLE if nothing was changed or
 * SW_UNKNOWN if something may have been: repeat it with the same key to find out. A change that
 * returns SW_OK survives power loss. */
#ifndef SEEDWELL_CLIENT_H
#define SEEDWELL_CLIENT_H

#include <seedwell/status.h>

#include <stddef.h>
#include <stdint.h>

/* Each counts the terminating zero. */
enum {
    SW_NAME_BYTES = 129,
    SW_KEY_BYTES = 201,
    SW_REASON_BYTES = 201
};

/* The library's version, such as "0.1.0". */
SW_API const char *sw_version(void);

typedef struct sw_client sw_client;

/* A field left at zero comes from the variable named beside it. */
typedef struct sw_client_options {
    const char *url;     /* SEEDWELL_URL: http://, https:// or unix:PATH; several, with commas */
    const char *token;   /* SEEDWELL_TOKEN */
    const char *state;   /* SEEDWELL_STATE: the folder of a daemon of your own */
    const char *ca_file; /* SEEDWELL_CA_FILE: trusted instead of the system's certificates */
    uint32_t timeout_ms; /* SEEDWELL_TIMEOUT, in seconds, or 15 s: for a call with its retries */
} sw_client_options;

/* Makes no connection yet. `options` may be NULL. A missing URL or token is looked for in the state
 * folder, whose admin token goes to that folder's daemon and to no other. If none is there, this
 * waits 2 s for one to appear, and up to the timeout for one that is starting. */
SW_API sw_status sw_client_new(const sw_client_options *options, sw_client **out, sw_error *error);

SW_API void sw_client_free(sw_client *client);

/* What a request may carry besides its own parameters. A call takes NULL for none of them, and
 * the daemon refuses those that make no sense for it. */
typedef struct sw_request {
    const char *key;             /* names the piece of work; if NULL, this one call */
    const char *reuse;           /* the reason to allow something that could repeat numbers */
    const uint32_t *state_index; /* a state other than the generator's current one */
    char **answer;               /* receives the daemon's whole answer and a zero, to free() */
    size_t *answer_size;         /* receives its size, for the routes that do not answer in JSON */
} sw_request;

/* Any route of the HTTP API. `path` starts with a slash, and `body` is a JSON object or NULL. A
 * method other than GET is sent under the key in `request`, else in `body`, else a fresh one. */
SW_API sw_status sw_client_call(sw_client *client, const char *method, const char *path,
                                const char *body, const sw_request *request, sw_error *error);

/* Makes many changes in one commit, all or none. `operations` is the body of POST /v1/batch, or
 * just its array. */
SW_API sw_status sw_batch(sw_client *client, const char *operations, const sw_request *request,
                          sw_error *error);

/* Called with each element of a list as a JSON object. Any status but SW_OK ends the list. */
typedef sw_status sw_visitor(void *user, const char *json, sw_error *error);

/* Visits, in order of name, the "generators", "pools", "plans" or "tokens" that the token may see.
 * Plans come with their progress. `prefix` may be NULL. */
SW_API sw_status sw_list(sw_client *client, const char *subjects, const char *prefix,
                         sw_visitor *visit, void *user, sw_error *error);

/* Zeros ask for every record that the token may see. Give at most one of the four names. */
typedef struct sw_record_query {
    const char *prefix, *generator, *pool, *plan;
    uint64_t from;  /* the first record number of interest */
    uint64_t limit; /* the most to visit */
} sw_record_query;

/* Visits ledger records, oldest first. `next`, if not NULL, gets the `from` that goes on. */
SW_API sw_status sw_records(sw_client *client, const sw_record_query *query, sw_visitor *visit,
                            void *user, uint64_t *next, sw_error *error);

enum {
    SW_TOKEN_BYTES = 68
};

/* Makes a secret and registers its hash. `rights` is "read", "draw" or "admin", over the names that
 * start with `prefix`, or over all if that is NULL. The secret cannot be shown again. */
SW_API sw_status sw_token_create(sw_client *client, const char *name, const char *rights,
                                 const char *prefix, const sw_request *request,
                                 char secret[SW_TOKEN_BYTES], sw_error *error);
SW_API sw_status sw_token_revoke(sw_client *client, const char *name, const sw_request *request,
                                 sw_error *error);

/* A restore or a fork turns every token off, since the lost records may have revoked it. This lets
 * one work again, with its old secret. */
SW_API sw_status sw_token_enable(sw_client *client, const char *name, const sw_request *request,
                                 sw_error *error);

#endif
