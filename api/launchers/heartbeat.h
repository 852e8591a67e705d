/* A file that shows that its task is alive: a JSON object that the task locks and keeps rewriting.
 * A task on the same host asks the kernel about the lock. Locks may not reach other hosts, so a
 * task there goes by the rewriting. */
#ifndef SW_API_LAUNCHERS_HEARTBEAT_H
#define SW_API_LAUNCHERS_HEARTBEAT_H

#include "api/launchers/launchers.h"

#include <jansson.h>

#include <limits.h>
#include <pthread.h>

enum {
    HEARTBEAT_BYTES = 2048, /* every state has this size, so that one write replaces the last */
    /* Renewals start a second apart, when twins are likeliest, and slow down to spare the server.
     */
    HEARTBEAT_LONGEST_PERIOD_S = 15
};

typedef struct heartbeat_host {
    char name[HOST_NAME_MAX + 1], boot[40];
} heartbeat_host;

heartbeat_host heartbeat_this_host(void);

/* ---- Our own ---- */

typedef struct heartbeat {
    char *outer; /* the folder above `folder`, or NULL if `folder` is the user's */
    char *folder, *path;
    bool made_outer;
    int fd;
    job_place place;
    heartbeat_host here;
    json_t *facts; /* written besides the usual ones; may be NULL */
    bool is_locked;
    bool is_abandoned; /* heartbeat_close is to leave the file as a task that was killed would */
    int period_s;
    json_int_t renewals;

    pid_t process; /* a forked child has this memory, but not the thread */
    pthread_t renewer;
    int stop; /* an eventfd, or -1 if there is no renewer */
} heartbeat;

/* The file will be in `folder`, or in its subfolder `hidden` if that is not NULL. Both are then
 * made as needed, and removed when they are empty. Call heartbeat_close even after a failure. */
sw_status heartbeat_open(heartbeat *h, const char *folder, const char *hidden, sw_error *error);

/* Makes the file NAME.NUMBER, and sets `h->path`. SW_CONFLICT, with no message, if it exists. */
sw_status heartbeat_create(heartbeat *h, const char *name, unsigned number, sw_error *error);

/* Locks and writes the file, and starts the thread that renews it. */
sw_status heartbeat_start(heartbeat *h, sw_error *error);

/* Leaves `last_state` in the file, or removes the file if that is NULL. */
void heartbeat_close(heartbeat *h, const char *last_state);

/* ---- Another task's ---- */

typedef struct heartbeat_view {
    char text[HEARTBEAT_BYTES + 1];
    bool is_locked; /* or it may be */
    time_t written_s;
} heartbeat_view;

/* False if the file has gone. */
bool heartbeat_read(const char *path, heartbeat_view *out);

/* Whether its lock can be believed here. */
bool heartbeat_is_local(const json_t *fields, const heartbeat_host *here);

/* Replaces the file's fields with a state alone, if it can. */
void heartbeat_overwrite(const char *path, const char *state);

#endif
