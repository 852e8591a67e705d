#include "api/client/net/settings.h"

#include "api/client/net/transport.h"
#include "api/client/net/waiting.h"
#include "api/wire/folder.h"
#include "generator/base/clock.h"
#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/text.h"
#include "generator/model/names.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    DEFAULT_TIMEOUT_MS = 15000,
    MAX_TIMEOUT_S = 86400,
    /* How long a folder may have no daemon before one is given up: a start or a restart takes less.
     */
    RESTART_MS = 2000,
    LOOK_MS = 5,
    MAX_LINE_BYTES = 4096, /* of a URL or a token */
    SOCKET_PATH_BYTES = sizeof((struct sockaddr_un){0}).sun_path - 1
};

#define SPACES " \t\r\n"

const char *settings_variable(const char *name)
{
    const char *value = getenv(name);
    return value && *value ? value : NULL;
}

sw_status settings_parse_timeout(const char *what, const char *text, uint32_t *timeout_ms,
                                 sw_error *error)
{
    size_t whole_size = strcspn(text, ".");
    const char *fraction = text[whole_size] ? text + whole_size + 1 : "0";
    size_t places = strlen(fraction);
    uint64_t seconds = 0, ms = 0;
    bool valid = text_to_u64(text, whole_size, &seconds) && text_to_u64(fraction, places, &ms);
    for (; places < 3; places++)
        ms *= 10;
    if (!valid || places > 3 || seconds > MAX_TIMEOUT_S || seconds + ms == 0)
        return sw_fail(error, SW_INVALID, "%s must be seconds from 0.001 to %d, not '%s'", what,
                       MAX_TIMEOUT_S, text);
    *timeout_ms = (uint32_t)(seconds * 1000 + ms);
    return SW_OK;
}

/* A copy without the spaces that pasting leaves round a value. */
static char *trimmed(const char *text, size_t size)
{
    for (; size && strchr(SPACES, *text); size--)
        text++;
    while (size && strchr(SPACES, text[size - 1]))
        size--;
    return strndup(text, size);
}

static sw_status add_url(settings *s, const char *text, size_t size, sw_error *error)
{
    if (s->url_count == MAX_URLS)
        return sw_fail(error, SW_TOO_LARGE, "a client takes at most %d URLs", MAX_URLS);
    char *url = trimmed(text, size);
    if (!url)
        return sw_fail_no_memory(error);
    s->urls[s->url_count++] = url;
    for (size = strlen(url); size && url[size - 1] == '/';)
        url[--size] = 0;

    if (names_has_prefix(url, UNIX_SCHEME) && size > strlen(UNIX_SCHEME)) {
        if (size - strlen(UNIX_SCHEME) > SOCKET_PATH_BYTES)
            return sw_fail(error, SW_INVALID, "the socket's path in '%s' is longer than %d bytes",
                           url, SOCKET_PATH_BYTES);
        return SW_OK;
    }
    if (strchr(url, '@'))
        return sw_fail(error, SW_INVALID, "a URL takes no user or password: set SEEDWELL_TOKEN");
    if ((!names_has_prefix(url, "http://") && !names_has_prefix(url, "https://")) ||
        strpbrk(url, "?#" SPACES))
        return sw_fail(error, SW_INVALID,
                       "the URL '%s' must be http://HOST:PORT, https://HOST:PORT or unix:PATH",
                       url);
    return SW_OK;
}

static sw_status add_urls(settings *s, const char *list, sw_error *error)
{
    for (;; list++) {
        size_t size = strcspn(list, ",");
        sw_status status = add_url(s, list, size, error);
        if (status || !*(list += size))
            return status;
    }
}

static sw_status set_token(settings *s, const char *text, sw_error *error)
{
    s->token = trimmed(text, strlen(text));
    if (!s->token)
        return sw_fail_no_memory(error);
    const char *at = s->token;
    while (*at > ' ' && *at < 0x7F)
        at++;
    if (*at || at == s->token || at - s->token > MAX_LINE_BYTES)
        return sw_fail(error, SW_INVALID, "the token must be one word of printable ASCII");
    return SW_OK;
}

/* ---- The daemon of the state folder ---- */

typedef struct own_daemon {
    char *folder;
    char *url;        /* what it says that it listens on; NULL after a clean stop */
    char *socket_url; /* NULL if the folder has no socket */
} own_daemon;

static char *read_line(const char *folder, const char *name)
{
    buffer bytes = {0};
    char *path = path_join(folder, name), *line = NULL;
    if (path && file_read(path, MAX_LINE_BYTES, &bytes, NULL) == SW_OK)
        line = trimmed((const char *)bytes.data, bytes.size);
    buffer_free(&bytes);
    free(path);
    return line;
}

static char *find_socket(const char *folder)
{
    char *path = path_join(folder, WIRE_SOCKET_FILE), *url = NULL;
    /* Absolute, since the program may change its directory. */
    char *absolute = path ? realpath(path, NULL) : NULL;
    const char *usable = absolute && strlen(absolute) <= SOCKET_PATH_BYTES ? absolute : path;
    if (absolute && strlen(usable) <= SOCKET_PATH_BYTES &&
        asprintf(&url, UNIX_SCHEME "%s", usable) < 0)
        url = NULL;
    free(absolute);
    free(path);
    return url;
}

/* A daemon that was killed leaves its URL behind, but not its lock. */
static bool is_running(const char *folder)
{
    char *path = path_join(folder, WIRE_LOCK_FILE);
    int fd = path ? open(path, O_RDONLY | O_CLOEXEC) : -1;
    bool is_held = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
    if (fd >= 0)
        close(fd);
    free(path);
    return is_held;
}

static bool same_socket(const char *url, const char *other)
{
    struct stat a, b;
    return names_has_prefix(url, UNIX_SCHEME) && !stat(url + strlen(UNIX_SCHEME), &a) &&
           !stat(other + strlen(UNIX_SCHEME), &b) && a.st_dev == b.st_dev && a.st_ino == b.st_ino;
}

static bool names_own_daemon(const settings *s, const own_daemon *own)
{
    return s->url_count == 1 && ((own->url && !strcmp(s->urls[0], own->url)) ||
                                 (own->socket_url && same_socket(s->urls[0], own->socket_url)));
}

/* Once a daemon has died, anyone on the machine can listen on its port, but only the owner can make
 * a socket in its folder. So the socket is used wherever there is one. */
static sw_status use_own_daemon(settings *s, const own_daemon *own, sw_error *error)
{
    if (s->url_count && !names_own_daemon(s, own))
        return sw_fail(error, SW_UNAUTHORIZED,
                       "no token for %s: set SEEDWELL_TOKEN, or give your own daemon's folder in "
                       "SEEDWELL_STATE",
                       s->urls[0]);
    const char *url = own->socket_url;
    if (!url && own->url && is_running(own->folder))
        url = own->url;
    if (!url)
        return sw_fail(error, SW_UNAVAILABLE,
                       "found no daemon of yours in %s: start seedwelld, or set SEEDWELL_URL and "
                       "SEEDWELL_TOKEN",
                       own->folder ? own->folder : "SEEDWELL_STATE");
    if (s->url_count)
        free(s->urls[--s->url_count]);
    sw_status status = add_url(s, url, strlen(url), error);
    if (status || s->token)
        return status;

    char *token = read_line(own->folder, WIRE_TOKEN_FILE);
    status = token ? set_token(s, token, error)
                   : sw_fail(error, SW_UNAUTHORIZED,
                             "cannot read %s/" WIRE_TOKEN_FILE ": set SEEDWELL_TOKEN", own->folder);
    free(token);
    return status;
}

static sw_status look_in_folder(settings *s, char *folder, sw_error *error)
{
    own_daemon own = {.folder = folder};
    if (folder) {
        own.url = read_line(folder, WIRE_URL_FILE);
        own.socket_url = find_socket(folder);
    }
    sw_status status = use_own_daemon(s, &own, error);
    free(own.url);
    free(own.socket_url);
    return status;
}

/* Waits for a daemon that is starting or restarting. */
static sw_status complete_from_folder(settings *s, const char *state, sw_error *error)
{
    char *folder = state ? strdup(state) : wire_state_folder();
    int64_t started_ms = (int64_t)monotonic_ms();
    unsigned looks = 0;
    sw_error why;
    sw_status status;
    while ((status = look_in_folder(s, folder, &why)) == SW_UNAVAILABLE && folder) {
        int64_t waited_ms = (int64_t)monotonic_ms() - started_ms;
        if (waited_ms >= s->timeout_ms || (waited_ms >= RESTART_MS && !is_running(folder)))
            break;
        if (looks++ % (WAITING_INTERVAL_MS / LOOK_MS / 2) == 0)
            waiting_tell("", waited_ms,
                         is_running(folder) ? s->timeout_ms : MIN(s->timeout_ms, RESTART_MS));
        usleep(LOOK_MS * 1000);
    }
    waiting_tell(NULL, 0, 0);
    free(folder);
    return status ? sw_fail(error, status, "%s", why.message) : SW_OK;
}

sw_status settings_find(const sw_client_options *options, settings *out, sw_error *error)
{
    /* A folder that the caller names outranks a daemon that only the environment names. */
    bool own = options->state && !options->url;
    bool foreign = own && settings_variable("SEEDWELL_URL");
    const char *urls = options->url || own ? options->url : settings_variable("SEEDWELL_URL");
    const char *token =
        options->token || foreign ? options->token : settings_variable("SEEDWELL_TOKEN");
    const char *ca_file =
        options->ca_file ? options->ca_file : settings_variable("SEEDWELL_CA_FILE");
    const char *timeout = options->timeout_ms ? NULL : settings_variable("SEEDWELL_TIMEOUT");

    out->timeout_ms = options->timeout_ms ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
    if (timeout)
        RETURN_IF_ERROR(
            settings_parse_timeout("SEEDWELL_TIMEOUT", timeout, &out->timeout_ms, error));
    if (ca_file && !(out->ca_file = strdup(ca_file)))
        return sw_fail_no_memory(error);
    if (urls)
        RETURN_IF_ERROR(add_urls(out, urls, error));
    if (token)
        RETURN_IF_ERROR(set_token(out, token, error));
    return urls && token ? SW_OK : complete_from_folder(out, options->state, error);
}

void settings_free(settings *s)
{
    for (size_t i = 0; i < s->url_count; i++)
        free(s->urls[i]);
    free(s->token);
    free(s->ca_file);
}

char *settings_cache_folder(void)
{
    const char *cache = settings_variable("XDG_CACHE_HOME"), *home = settings_variable("HOME");
    return cache ? path_join(cache, "seedwell") : home ? path_join(home, ".cache/seedwell") : NULL;
}
