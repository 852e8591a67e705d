/* Deadlines for slow and idle clients, and room for new ones. */
#include "server_private.h"

#include <stdlib.h>
#include <utlist.h>

void connections_stop_waiting(server *s, connection *c)
{
    if (c->is_listed)
        DL_DELETE(s->waited_for, c);
    c->is_listed = false;
}

void connections_wait_for(server *s, connection *c)
{
    connections_stop_waiting(s, c);
    c->deadline_ms = s->now_ms + PATIENCE_MS;
    c->is_listed = true;
    DL_APPEND(s->waited_for, c);
}

/* libmicrohttpd sees the hang-up, and closes the connection itself. */
static void hang_up(server *s, connection *c)
{
    connections_stop_waiting(s, c);
    shutdown(c->fd, SHUT_RDWR);
}

void connections_close_overdue(server *s)
{
    /* When full, those that have kept us waiting longest make room for those in the backlog. */
    enum {
        GRACE_MS = 1000
    };
    size_t wanted = s->metrics.connections >= s->connection_limit ? s->connection_limit / 4 + 1 : 0;
    while (s->waited_for) {
        uint64_t deadline_ms = s->waited_for->deadline_ms - (wanted ? PATIENCE_MS - GRACE_MS : 0);
        if (deadline_ms > s->now_ms)
            break;
        hang_up(s, s->waited_for);
        wanted -= wanted > 0;
    }
}

void connections_notify(void *context, struct MHD_Connection *c, void **slot,
                        enum MHD_ConnectionNotificationCode what)
{
    server *s = context;
    connection *ours = *slot;
    if (what == MHD_CONNECTION_NOTIFY_CLOSED) {
        s->metrics.connections--;
        if (ours)
            connections_stop_waiting(s, ours);
        free(ours);
        return;
    }
    s->metrics.connections++;
    int fd = MHD_get_connection_info(c, MHD_CONNECTION_INFO_CONNECTION_FD)->connect_fd;
    *slot = ours = calloc(1, sizeof *ours);
    if (!ours) {
        shutdown(fd, SHUT_RDWR);
        return;
    }
    ours->fd = fd;
    connections_wait_for(s, ours);
}
