/* A typed call: a request record goes out as JSON, and the answer comes back as a record. */
#ifndef SW_API_CLIENT_CALL_H
#define SW_API_CLIENT_CALL_H

#include "api/client/keys.h"
#include "api/client/net/transport.h"
#include "generator/model/names.h"
#include "generator/model/record.h"

#include <seedwell/generator.h>

#include <jansson.h>

typedef struct call {
    const char *method;
    subject_kind subject;
    const char *name; /* for a generator, NAME or NAME/DEVICE */
    const char *tail; /* the rest of the path, or NULL */
    record body;
    uint64_t needs; /* the fields without which an answer is no good */
} call;

/* A POST whose body starts with the reason, if that is not NULL. */
static inline call call_with_reason(subject_kind kind, const char *name, const char *tail,
                                    const char *reason)
{
    call c = {.method = "POST", .subject = kind, .name = name, .tail = tail};
    if (reason)
        RECORD_SET(&c.body, reason, reason);
    return c;
}

typedef struct reply {
    json_t *json, *keep; /* what `fields` borrows from */
    record fields;
} reply;

/* `out` may be NULL. Otherwise it needs reply_free after a success. */
sw_status call_send(sw_client *client, const call *c, const sw_request *request, reply *out,
                    sw_error *error);
void reply_free(reply *r);

/* For a call that needs only numbers: gives those and `restore`, with nothing to free. */
sw_status call_for_numbers(sw_client *client, const call *c, const sw_request *request, record *out,
                           sw_error *error);

/* Sends a message as it is. The answer is parsed into `out`, and its text goes to the request;
 * either may be NULL. */
sw_status call_exchange(sw_client *client, const message *m, const sw_request *request,
                        json_t **out, sw_error *error);

/* GETs a path, and parses the answer. */
sw_status call_get(sw_client *client, const char *path, json_t **out, sw_error *error);

/* Reads the members of an object that are fields. It takes over `json`, even if it fails. */
sw_status reply_read(json_t *json, uint64_t needs, reply *out, sw_error *error);

/* Reads JSON that a user wrote, calling it `what`. */
sw_status call_parse(const char *what, const char *text, json_t **out, sw_error *error);

typedef struct generator_name {
    char name[NAME_BYTES + 1], device[DEVICE_BYTES + 1];
} generator_name;

sw_status generator_name_parse(const char *text, generator_name *out, sw_error *error);

/* What a grant is for: the digest to send, and the one that its key was first sent with, or "". */
typedef struct grant_digest {
    const char *sent;
    char first[SHORT_TEXT_BYTES + 1];
} grant_digest;

/* sw_grant_take and sw_engine_grant_take, with `parent` and `digest` on record unless NULL. */
sw_status grant_take(sw_client *client, const char *generator, uint64_t increment,
                     const char *parent, grant_digest *digest, const sw_request *request,
                     sw_grant *out, sw_error *error);
sw_status engine_grant_take(sw_client *client, const char *generator, uint64_t count,
                            grant_digest *digest, const sw_request *request, sw_engine_grant *out,
                            sw_error *error);

#endif
