#include "forks.h"

#include <pthread.h>

uint32_t forks_generation = 1;

static pthread_rwlock_t gate = PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;

void forks_hold(void)
{
    pthread_rwlock_rdlock(&gate);
}

void forks_release(void)
{
    pthread_rwlock_unlock(&gate);
}

static void before_fork(void)
{
    pthread_rwlock_wrlock(&gate);
}

/* The lock remembers the parent's threads, so the child starts with a new one. */
static void in_child(void)
{
    forks_generation++;
    gate = (pthread_rwlock_t)PTHREAD_RWLOCK_WRITER_NONRECURSIVE_INITIALIZER_NP;
}

__attribute__((constructor)) static void watch_forks(void)
{
    pthread_atfork(before_fork, forks_release, in_child);
}
