#include "api/client/net/rollback_guard.h"

#include "generator/base/fail.h"
#include "generator/base/files.h"
#include "generator/base/forks.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/file.h>
#include <unistd.h>

enum {
    LOCK_TRIES = 100 /* a millisecond apart; a holder that was stopped must not stop us */
};

/* ---- The file of an origin ---- */

/* It is one line of a fixed size, written in place. -1 if there is no place for it. */
static int open_kept(const tree_head *head)
{
    checkpoint c;
    char *cache = tree_head_read(head, &c) ? settings_cache_folder() : NULL, *path;
    if (!cache)
        return -1;
    for (char *slash = c.origin; (slash = strchr(slash, '/'));)
        *slash = '-';
    int size = asprintf(&path, "%s/checkpoints/%s.head", cache, c.origin);
    free(cache);
    if (size < 0)
        return -1;
    int fd = open(path, O_RDWR | O_CLOEXEC);
    if (fd < 0) {
        char *name = strrchr(path, '/');
        *name = '\0';
        file_make_folders(path, FILE_PRIVATE, NULL);
        *name = '/';
        fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600);
    }
    free(path);
    return fd;
}

/* Leaves the file locked. */
static tree_head read_kept(int fd)
{
    for (int tries = LOCK_TRIES; flock(fd, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK && tries;
         tries--)
        usleep(1000);
    char line[sizeof(tree_head)];
    ssize_t size = pread(fd, line, sizeof line, 0);
    return tree_head_from(line, size > 0 ? (size_t)size : 0);
}

/* ---- Choosing heads ---- */

static bool is_same_origin(const tree_head *a, const tree_head *b)
{
    return strncmp(a->text, b->text, strcspn(a->text, " ") + 1) == 0;
}

static bool is_ahead(const tree_head *a, const tree_head *b)
{
    checkpoint x, y;
    return is_same_origin(a, b) && tree_head_read(a, &x) && tree_head_read(b, &y) &&
           x.size > y.size;
}

/* Sets the client's newest head unless `offered` is NULL or behind it, and returns it. */
static tree_head remember(sw_client *client, const tree_head *offered)
{
    /* Nobody forks while this is held. */
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    forks_hold();
    pthread_mutex_lock(&lock);
    if (offered && !is_ahead(&client->newest, offered))
        client->newest = *offered;
    tree_head newest = client->newest;
    pthread_mutex_unlock(&lock);
    forks_release();
    return newest;
}

/* Other processes may have been told more than this client. */
static tree_head choose_shown(int fd, const tree_head *own)
{
    if (fd < 0)
        return *own;
    tree_head kept = read_kept(fd);
    flock(fd, LOCK_UN);
    return is_ahead(&kept, own) ? kept : *own;
}

/* A kept head that the daemon has just seen is replaced even if it claims more, for it is then
 * damaged. Any other that is ahead was kept by another process meanwhile. */
static void keep(int fd, const tree_head *head, const tree_head *shown)
{
    tree_head kept = read_kept(fd);
    char line[sizeof *head + 1];
    snprintf(line, sizeof line, "%-*s\n", (int)sizeof *head - 1, head->text);
    if (!is_ahead(&kept, head) || strcmp(kept.text, shown->text) == 0)
        (void)!pwrite(fd, line, sizeof *head, 0);
    /* Closing would not unlock it if another thread had forked meanwhile. */
    flock(fd, LOCK_UN);
}

/* Sets `is_misdirected` if the daemon did nothing but name its origin. The file is opened for each
 * request, which is what makes a network file system show what other hosts wrote. */
static sw_status send_once(sw_client *client, message m, buffer *answer, bool *is_misdirected,
                           sw_error *error)
{
    tree_head own = remember(client, NULL);
    int fd = open_kept(&own);
    tree_head shown = choose_shown(fd, &own), head = shown;
    m.head = &head;
    sw_status status = transport_send(client, &m, answer, error);
    bool is_new = *head.text && strcmp(head.text, shown.text) != 0;
    *is_misdirected = is_new && tree_head_is_bare(&head);
    if (is_new)
        remember(client, &head);
    if (is_new && !*is_misdirected) {
        if (fd >= 0 && !is_same_origin(&head, &shown)) {
            close(fd);
            fd = open_kept(&head);
        }
        if (fd >= 0)
            keep(fd, &head, &shown);
    }
    if (fd >= 0)
        close(fd);
    return status;
}

sw_status rollback_guard_send(sw_client *client, const message *m, buffer *answer, sw_error *error)
{
    sw_error why;
    sw_status status = SW_OK;
    bool is_misdirected = true;
    /* A first request learns the origin, and a fork may change it once more meanwhile. */
    for (int tries = 3; tries && is_misdirected; tries--)
        status = send_once(client, *m, answer, &is_misdirected, &why);
    return status ? sw_fail(error, status, "%s", why.message) : SW_OK;
}
