/* A read-write lock would do, but a child cannot release one that its parent took. */
#include "forks.h"

#include <pthread.h>
#include <stdatomic.h>
#include <unistd.h>

uint32_t forks_generation = 1;

static pthread_mutex_t gate = PTHREAD_MUTEX_INITIALIZER;
static atomic_uint holders;

void forks_hold(void)
{
    pthread_mutex_lock(&gate);
    holders++;
    pthread_mutex_unlock(&gate);
}

void forks_release(void)
{
    holders--;
}

static void before_fork(void)
{
    pthread_mutex_lock(&gate);
    while (holders)
        usleep(50);
}

static void in_parent(void)
{
    pthread_mutex_unlock(&gate);
}

static void in_child(void)
{
    forks_generation++;
    pthread_mutex_unlock(&gate);
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, in_parent, in_child);
}
