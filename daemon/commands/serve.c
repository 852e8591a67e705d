/* The daemon's life, from start-up to a clean stop. */
#include "daemon/commands/commands.h"

#include "api/wire/folder.h"
#include "daemon/http/server.h"
#include "daemon/routes/arena.h"
#include "daemon/system/file_system.h"
#include "daemon/system/log.h"
#include "generator/base/fail.h"

#include <signal.h>
#include <stdio.h>
#include <sys/signalfd.h>
#include <systemd/sd-daemon.h>
#include <unistd.h>

#define DEFAULT_LISTEN "127.0.0.1:7333"

static sw_status add_tcp_listeners(const options *o, listeners *l, sw_error *error)
{
    sw_status status = listeners_add_inherited(l, error);
    if (!status && !l->count && !o->listen_count)
        status = listeners_add_tcp(l, DEFAULT_LISTEN, error);
    for (size_t i = 0; i < o->listen_count && !status; i++)
        if (strcmp(o->listen[i], "none") != 0)
            status = listeners_add_tcp(l, o->listen[i], error);
    for (const listener *at = l->each; !status && at < l->each + l->count; at++)
        if (!at->is_local && !o->tls_key && !o->insecure_http)
            return sw_fail(error, SW_INVALID,
                           "listening beyond loopback without TLS would send tokens in the clear: "
                           "give --tls-cert and --tls-key, or --insecure-http");
    return status;
}

/* Whoever finds the socket may read the token at once, so this comes after that is written. */
static sw_status add_socket(const options *o, const folder *f, listeners *l, sw_error *error)
{
    if (o->socket)
        return listeners_add_unix(l, o->socket, error);
    sw_status status = listeners_add_unix(l, folder_file(f, WIRE_SOCKET_FILE).text, error);
    /* A deep state folder has no room for a socket, which matters only if nothing else listens. */
    return status == SW_TOO_LARGE && l->count ? SW_OK : status;
}

static sw_status announce(const options *o, const folder *f, const listeners *l, sw_error *error)
{
    for (const listener *at = l->each; at < l->each + l->count; at++) {
        char url[sizeof at->address + 16];
        snprintf(url, sizeof url, "%s%s",
                 !at->is_tcp  ? "unix:"
                 : o->tls_key ? "https://"
                              : "http://",
                 at->address);
        if (at == l->each)
            RETURN_IF_ERROR(folder_write(f, WIRE_URL_FILE, url, error));
        log_line(LOG_INFO, "listening on %s", url);
    }
    sd_notify(0, "READY=1");
    return SW_OK;
}

/* A folder with a token or a marker has had a ledger, or expects one. If there is none, starting
 * afresh would forget what was granted. */
static sw_status open_ledger(const options *o, const folder *f, const char *location, ledger **out,
                             sw_error *error)
{
    bool is_used = folder_has(f, WIRE_TOKEN_FILE) || folder_has(f, MARKER_FILE);
    if (o->store && folder_has(f, DATABASE_FILE))
        return sw_fail(
            error, SW_CONFLICT,
            "%s holds a SQLite store: leave out --store, or move it with 'seedwelld move'",
            f->path);
    if (!o->store && folder_has(f, MOVED_FILE) && !folder_has(f, DATABASE_FILE))
        return sw_fail(
            error, SW_CONFLICT,
            "the ledger of %s was moved away: give its new place with --state or --store", f->path);
    if (!o->store && is_used && !folder_has(f, DATABASE_FILE))
        return sw_fail(error, SW_CORRUPT,
                       "%s has been used or prepared, but has no " DATABASE_FILE
                       ": give its --store, restore a "
                       "backup, or use an empty folder for a new ledger",
                       f->path);
    if (!o->store)
        RETURN_IF_ERROR(file_system_check(f, error));
    RETURN_IF_ERROR(folder_hide_from_git(f, error));
    return ledger_open(location, is_used ? STORE_WRITE : STORE_CREATE, NULL, out, error);
}

/* Before any thread starts, so that they all inherit the mask. */
static int catch_stop_signals(void)
{
    sigset_t stops;
    sigemptyset(&stops);
    sigaddset(&stops, SIGTERM);
    sigaddset(&stops, SIGINT);
    sigprocmask(SIG_BLOCK, &stops, NULL);
    signal(SIGPIPE, SIG_IGN);
    return signalfd(-1, &stops, SFD_CLOEXEC);
}

sw_status command_serve(const options *o, sw_error *error)
{
    if (!o->tls_cert != !o->tls_key)
        return sw_fail(error, SW_INVALID, "--tls-cert and --tls-key go together");
    folder f;
    file_path room;
    listeners l = {0};
    buffer certificate = {0}, key = {0};
    ledger *opened = NULL;
    service *svc = NULL;
    server *http = NULL;
    int stop_fd = -1;

    sw_status status = folder_use(o->state, &f, error);
    if (status)
        goto done;
    unlinkat(f.fd, WIRE_URL_FILE, 0);
    if (o->tls_key && ((status = read_small_file(o->tls_cert, &certificate, error)) ||
                       (status = read_small_file(o->tls_key, &key, error))))
        goto done;
    const char *location = options_location(o, &f, &room);
    if ((status = add_tcp_listeners(o, &l, error)) ||
        (status = open_ledger(o, &f, location, &opened, error)))
        goto done;
    arena_install();
    stop_fd = catch_stop_signals();
    tls_files tls = {(const char *)certificate.data, (const char *)key.data};
    if ((status = service_start(opened, (service_settings){&f, o->store, o->auto_reopen}, &svc,
                                error)) ||
        (status = add_socket(o, &f, &l, error)) ||
        (status = server_new(svc, &l, tls, &http, error)) || (status = announce(o, &f, &l, error)))
        goto done;

    server_run(http, stop_fd);
    unlinkat(f.fd, WIRE_URL_FILE, 0);
    log_line(LOG_INFO, "stopping at %llu records", (unsigned long long)svc->records);

done:
    server_free(http);
    service_stop(svc);
    listeners_close(&l);
    if (stop_fd >= 0)
        close(stop_fd);
    buffer_free(&certificate);
    buffer_free(&key);
    folder_close(&f);
    return status;
}
