#include "program/callbacks.h"

#include <assert.h>
#include <pthread.h>
#include <utlist.h>

/* Callbacks are few, so all counters share one lock. It guards the list and each `finished`. */
static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static pthread_cond_t one_finished = PTHREAD_COND_INITIALIZER;
static callback_counter *counters;
static uintptr_t last_ticket;

static void count_one(void *ticket)
{
    callback_counter *counter;
    pthread_mutex_lock(&lock);
    DL_SEARCH_SCALAR(counters, counter, ticket, (uintptr_t)ticket);
    if (counter)
        counter->finished++;
    pthread_cond_broadcast(&one_finished);
    pthread_mutex_unlock(&lock);
}

sw_status callbacks_queue(callback_counter *counter, const device_api *api, device_stream stream,
                          sw_error *error)
{
    if (!counter->ticket) {
        pthread_mutex_lock(&lock);
        counter->ticket = ++last_ticket;
        DL_APPEND(counters, counter);
        pthread_mutex_unlock(&lock);
    }
    // NOLINTNEXTLINE(performance-no-int-to-ptr): a ticket is never dereferenced
    sw_status status = api->stream_call(stream, count_one, (void *)counter->ticket, error);
    counter->queued += status == SW_OK;
    return status;
}

sw_status callbacks_drain(callback_counter *counter, const device_api *api, device_stream stream,
                          uint64_t *finished, sw_error *error)
{
    sw_status status = api->stream_finish(stream, error);
    *finished = 0;
    if (!counter->ticket)
        return status;
    pthread_mutex_lock(&lock);
    while (status == SW_OK && counter->finished < counter->queued)
        pthread_cond_wait(&one_finished, &lock);
    *finished = counter->finished;
    DL_DELETE(counters, counter);
    *counter = (callback_counter){0};
    pthread_mutex_unlock(&lock);
    return status;
}
