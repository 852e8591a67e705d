#include "witness.h"

#include "files.h"
#include "json_out.h"
#include "ledger/checkpoint.h"
#include "transport.h"

#include <jansson.h>
#include <stdlib.h>
#include <sys/stat.h>

enum {
    INTERVAL_MS = 2000
};

/* Where this client's checkpoint is kept, to free; NULL if there is no place for it. */
static char *cache_path(const settings *s)
{
    const char *cache = settings_variable("XDG_CACHE_HOME"), *home = settings_variable("HOME");
    if (!cache && !home)
        return NULL;
    hash256 hash = {{0}};
    for (size_t i = 0; i < s->url_count; i++)
        hash = sha256_of(&hash, sizeof hash, s->urls[i], strlen(s->urls[i]));
    buffer path = {0};
    buffer_format(&path, "%s%s/seedwell/checkpoints/", cache ? cache : home,
                  cache ? "" : "/.cache");
    for (size_t i = 0; i < 16; i++)
        buffer_format(&path, "%02x", hash.bytes[i]);
    buffer_add(&path, "", 1);
    if (!path.failed)
        return (char *)path.data;
    buffer_free(&path);
    return NULL;
}

static void make_parents(char *path)
{
    for (char *slash = path; (slash = strchr(slash + 1, '/'));) {
        *slash = 0;
        mkdir(path, 0700);
        *slash = '/';
    }
}

/* False if there is none, or it is damaged. */
static bool read_kept(const char *path, buffer *note, checkpoint *out)
{
    return file_read(path, CHECKPOINT_BYTES, note, NULL) == SW_OK &&
           checkpoint_parse(buffer_span(note), out, NULL) == SW_OK;
}

/* Another process may have kept a newer one meanwhile, so the file is read again. */
static void keep(char *path, span answer)
{
    json_t *json = json_loadb((const char *)answer.data, answer.size, 0, NULL);
    const json_t *text = json_object_get(json, "checkpoint");
    span note = {(const uint8_t *)json_string_value(text), json_string_length(text)};
    buffer old_note = {0};
    checkpoint fresh, old;
    bool has_old = read_kept(path, &old_note, &old);
    if (text && checkpoint_parse(note, &fresh, NULL) == SW_OK &&
        (!has_old || strcmp(old.origin, fresh.origin) != 0 || old.size < fresh.size)) {
        if (!has_old)
            make_parents(path);
        file_write(path, FILE_UNSYNCED, note, NULL);
    }
    buffer_free(&old_note);
    json_decref(json);
}

static sw_status exchange_checkpoints(sw_client *client, bool is_optional, sw_error *error)
{
    char *path = cache_path(&client->settings);
    if (!path)
        return SW_OK;
    buffer note = {0}, body = {0}, answer = {0};
    message m = {.method = "GET", .path = "/v1/checkpoint", .is_optional = is_optional};
    if (read_kept(path, &note, &(checkpoint){0})) {
        json_out_open(&body, NULL, '{');
        json_out_text(&body, "checkpoint", (const char *)note.data);
        json_out_close(&body, '}');
        m.method = "POST";
        m.body = buffer_span(&body);
    }
    sw_status status = transport_send(client, &m, &answer, error);
    if (!status)
        keep(path, buffer_span(&answer));
    buffer_free(&note);
    buffer_free(&body);
    buffer_free(&answer);
    free(path);
    return status;
}

sw_status witness_before_change(sw_client *client, sw_error *error)
{
    if (transport_now_ms() < client->witness_due_ms)
        return SW_OK;
    /* A daemon that has been caught refuses the change itself, and still answers its known keys. */
    sw_error why;
    if (exchange_checkpoints(client, false, &why) == SW_UNAVAILABLE) {
        if (error)
            *error = why;
        return SW_UNAVAILABLE;
    }
    client->witness_due_ms = transport_now_ms() + INTERVAL_MS;
    return SW_OK;
}

void witness_leave(sw_client *client)
{
    if (client->witness_due_ms)
        exchange_checkpoints(client, true, NULL);
}
