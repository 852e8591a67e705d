#include "stepped.h"

#include "generator/base/fail.h"
#include "kernels/core/float_mode.h"
#include "kernels/cuda/kernel.h"

#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <utlist.h>

typedef struct allocation {
    struct allocation *next;
    int device;
    char *data;
    size_t size;
    device_memory kind;
} allocation;

/* A point in a stream, shared by the event that names it and the tasks that pass or await it. */
typedef struct mark {
    int holders;
    bool reached;
} mark;

struct device_event {
    mark *latest;
};

typedef struct task {
    struct task *next, *prev;
    enum {
        FILL,
        COPY,
        CALL,
        LAUNCH,
        FREE,
        RECORD,
        AWAIT
    } kind;
    void *to;
    const void *from;
    uint8_t byte;
    size_t size; /* of the fill, the copy or the job */
    void (*function)(void *);
    const device_kernel *kernel;
    device_shape shape;
    mark *mark;
    _Alignas(16) char job[];
} task;

struct device_graph {
    task *tasks;
};

/* A task stays at the head of its queue while it runs. */
typedef struct queue {
    task *tasks;
    device_graph *capture;
    pthread_t thread;
    bool started, closing;
} queue;

/* One lock guards everything, and every change is broadcast. */
static struct {
    pthread_mutex_t lock;
    pthread_cond_t changed;
    allocation *allocations;
    queue defaults[STEPPED_DEVICES];
    int live, calls_to_failure;
    bool faulted, paused;
} all = {PTHREAD_MUTEX_INITIALIZER, PTHREAD_COND_INITIALIZER, .calls_to_failure = -1};

static void lock(void)
{
    pthread_mutex_lock(&all.lock);
}

static void unlock(void)
{
    pthread_cond_broadcast(&all.changed);
    pthread_mutex_unlock(&all.lock);
}

#define LOCKED(statement) \
    do {                  \
        lock();           \
        statement;        \
        unlock();         \
    } while (0)

static void *zeroed(size_t size)
{
    void *memory = calloc(1, size);
    assert(memory);
    return memory;
}

/* ---- The tests' controls ---- */

int stepped_live_count(void)
{
    int live;
    LOCKED(live = all.live);
    return live;
}

void stepped_fail_after(int calls)
{
    LOCKED(all.calls_to_failure = calls);
}

bool stepped_failure_is_pending(void)
{
    bool pending;
    LOCKED(pending = all.calls_to_failure >= 0);
    return pending;
}

void stepped_set_faulted(bool faulted)
{
    LOCKED(all.faulted = faulted);
}

void stepped_set_paused(bool paused)
{
    LOCKED(all.paused = paused);
}

void stepped_make_shared(void *memory)
{
    allocation *found;
    LOCKED(LL_SEARCH_SCALAR(all.allocations, found, data, memory); found->kind = DEVICE_SHARED);
}

/* Counts a call that can fail, and the `objects` that it makes if it does not. */
static sw_status admit(int objects, sw_status failure, sw_error *error)
{
    lock();
    bool fails = all.calls_to_failure >= 0 && all.calls_to_failure-- == 0;
    all.live += fails ? 0 : objects;
    unlock();
    return fails ? sw_fail(error, failure, "the stepped device was told to fail") : SW_OK;
}

/* ---- Memory ---- */

static sw_status probe(int device, sw_error *error)
{
    if (device < 0 || device >= STEPPED_DEVICES)
        return sw_fail(error, SW_UNSUPPORTED, "there is no cuda:%d among the stepped ones", device);
    return SW_OK;
}

/* A copy of the allocation that holds `pointer`, or one of no device. */
static allocation find(const void *pointer)
{
    allocation found = {.device = -1};
    lock();
    for (allocation *each = all.allocations; each; each = each->next)
        if ((uintptr_t)pointer - (uintptr_t)each->data < each->size)
            found = *each;
    pthread_mutex_unlock(&all.lock);
    return found;
}

static bool stays_inside(const char *pointer, size_t size)
{
    allocation found = find(pointer);
    return !found.data || size <= found.size - (size_t)(pointer - found.data);
}

static sw_status locate(int device, const void *first, size_t size_bytes, device_memory *out,
                        sw_error *error)
{
    allocation found = find(first);
    *out =
        found.device == device && stays_inside(first, size_bytes) ? found.kind : DEVICE_UNREACHABLE;
    return admit(0, SW_DEVICE, error);
}

static sw_status host_map(int device, void *memory, size_t size_bytes, void **out, sw_error *error)
{
    (void)device, (void)size_bytes;
    *out = memory;
    return admit(0, SW_NO_MEMORY, error);
}

static sw_status memory_new(int device, size_t size_bytes, void **out, sw_error *error)
{
    void *data = NULL;
    sw_status status = size_bytes ? admit(0, SW_NO_MEMORY, error) : SW_OK;
    if (status)
        return status;
    if (size_bytes) {
        if (posix_memalign(&data, 256, size_bytes))
            return sw_fail_no_memory(error);
        allocation *added = zeroed(sizeof *added);
        *added = (allocation){NULL, device, memset(data, 0xD7, size_bytes), size_bytes, DEVICE_OWN};
        LOCKED(LL_PREPEND(all.allocations, added); all.live++);
    }
    *out = data;
    return SW_OK;
}

static void memory_free(int device, void *memory)
{
    if (!memory)
        return;
    allocation *found;
    lock();
    LL_SEARCH_SCALAR(all.allocations, found, data, memory);
    assert(found && found->device == device);
    LL_DELETE(all.allocations, found);
    all.live--;
    unlock();
    explicit_bzero(memory, found->size);
    free(memory);
    free(found);
}

/* ---- Streams ---- */

static void release(mark *m)
{
    if (m && !--m->holders)
        free(m);
}

/* Odd threads go first, last to first, so that no kernel can lean on their order. */
static void step(const task *t)
{
    uint64_t count = (uint64_t)t->shape.blocks * t->shape.threads;
    for (uint64_t k = count / 2; k--;)
        t->kernel->entry(t->job, (device_thread){2 * k + 1, count});
    for (uint64_t k = 0; k < count; k += 2)
        t->kernel->entry(t->job, (device_thread){k, count});
}

static void perform(const task *t)
{
    if (t->kind == FILL)
        memset(t->to, t->byte, t->size);
    else if (t->kind == COPY)
        memcpy(t->to, t->from, t->size);
    else if (t->kind == CALL)
        t->function(t->to);
    else if (t->kind == FREE)
        memory_free(find(t->to).device, t->to);
    else if (t->kind == LAUNCH)
        step(t);
}

static bool is_ready(const task *t)
{
    return t && !all.paused && (t->kind != AWAIT || !t->mark || t->mark->reached);
}

static void *serve(void *argument)
{
    queue *q = argument;
    (void)float_mode_enter(); /* a thread inherits its creator's mode, and a GPU does not */
    lock();
    while (q->tasks || !q->closing) {
        task *t = q->tasks;
        if (!is_ready(t)) {
            pthread_cond_wait(&all.changed, &all.lock);
            continue;
        }
        bool skipped = all.faulted && t->kind != FREE;
        pthread_mutex_unlock(&all.lock);
        if (!skipped)
            perform(t);
        lock();
        if (t->kind == RECORD)
            t->mark->reached = true;
        release(t->mark);
        DL_DELETE(q->tasks, t);
        free(t);
        pthread_cond_broadcast(&all.changed);
    }
    unlock();
    return NULL;
}

static queue *queue_of(device_stream stream)
{
    return stream.handle ? stream.handle : &all.defaults[stream.device];
}

/* Queues a copy of `model`, and of its job. The lock is held. */
static void append(queue *q, const task *model, const void *job)
{
    size_t job_bytes = job && model->kind == LAUNCH ? model->size : 0;
    task *t = zeroed(sizeof *t + job_bytes);
    memcpy(t, model, sizeof *t);
    if (job_bytes)
        memcpy(t->job, job, job_bytes);
    assert(!q->capture || t->kind < RECORD);
    task **list = q->capture ? &q->capture->tasks : &q->tasks;
    DL_APPEND(*list, t);
    if (!q->started)
        q->started = !pthread_create(&q->thread, NULL, serve, q);
    assert(q->started);
}

static sw_status enqueue(device_stream stream, const task *model, const void *job, sw_error *error)
{
    sw_status status = admit(0, SW_DEVICE, error);
    if (!status)
        LOCKED(append(queue_of(stream), model, job));
    return status;
}

static sw_status fill(device_stream stream, void *to, uint8_t byte, size_t size_bytes,
                      sw_error *error)
{
    assert(find(to).device == stream.device && stays_inside(to, size_bytes));
    return enqueue(stream, &(task){.kind = FILL, .to = to, .byte = byte, .size = size_bytes}, NULL,
                   error);
}

static sw_status copy(device_stream stream, void *to, const void *from, size_t size_bytes,
                      sw_error *error)
{
    if (!size_bytes)
        return SW_OK;
    assert(stays_inside(to, size_bytes) && stays_inside(from, size_bytes));
    return enqueue(stream, &(task){.kind = COPY, .to = to, .from = from, .size = size_bytes}, NULL,
                   error);
}

static sw_status scratch_new(device_stream stream, size_t size_bytes, void **out, sw_error *error)
{
    return memory_new(stream.device, size_bytes, out, error);
}

/* A graph keeps its scratch memory until it is freed itself. */
static void scratch_free(device_stream stream, void *memory)
{
    if (memory)
        LOCKED(append(queue_of(stream), &(task){.kind = FREE, .to = memory}, NULL));
}

static sw_status stream_call(device_stream stream, void (*function)(void *), void *argument,
                             sw_error *error)
{
    return enqueue(stream, &(task){.kind = CALL, .function = function, .to = argument}, NULL,
                   error);
}

static sw_status launch(device_stream stream, const device_kernel *kernel, device_shape shape,
                        const void *job, sw_error *error)
{
    if (!shape.blocks || shape.blocks > INT32_MAX || !shape.threads ||
        shape.threads > DEVICE_BLOCK_THREADS)
        return sw_fail(error, SW_DEVICE, "%s: invalid launch shape", kernel->name);
    return enqueue(
        stream,
        &(task){.kind = LAUNCH, .kernel = kernel, .shape = shape, .size = kernel->job_bytes}, job,
        error);
}

static sw_status stream_new(int device, device_stream *out, sw_error *error)
{
    sw_status status = admit(1, SW_DEVICE, error);
    if (!status)
        *out = (device_stream){device, zeroed(sizeof(queue))};
    return status;
}

static void close_queue(queue *q)
{
    LOCKED(q->closing = true);
    if (q->started)
        pthread_join(q->thread, NULL);
}

static void stream_free(device_stream stream)
{
    if (!stream.handle)
        return;
    close_queue(stream.handle);
    free(stream.handle);
    LOCKED(all.live--);
}

__attribute__((destructor)) static void close_default_streams(void)
{
    stepped_set_paused(false);
    for (int device = 0; device < STEPPED_DEVICES; device++)
        close_queue(&all.defaults[device]);
}

static sw_status stream_finish(device_stream stream, sw_error *error)
{
    queue *q = queue_of(stream);
    lock();
    while (q->tasks)
        pthread_cond_wait(&all.changed, &all.lock);
    const char *problem = q->capture    ? "a stream cannot be waited for while it captures"
                          : all.faulted ? "queued work failed"
                                        : NULL;
    unlock();
    return problem ? sw_fail(error, SW_DEVICE, "cuda:%d: %s", stream.device, problem) : SW_OK;
}

/* ---- Events ---- */

static sw_status event_new(int device, device_event **out, sw_error *error)
{
    (void)device;
    sw_status status = admit(1, SW_DEVICE, error);
    if (!status)
        *out = zeroed(sizeof **out);
    return status;
}

static void event_free(device_event *event)
{
    if (event)
        LOCKED(release(event->latest); all.live--);
    free(event);
}

static sw_status event_record(device_stream stream, device_event *event, sw_error *error)
{
    sw_status status = admit(0, SW_DEVICE, error);
    if (status)
        return status;
    lock();
    release(event->latest);
    event->latest = zeroed(sizeof(mark));
    event->latest->holders = 2;
    append(queue_of(stream), &(task){.kind = RECORD, .mark = event->latest}, NULL);
    unlock();
    return SW_OK;
}

static sw_status stream_await(device_stream stream, device_event *event, sw_error *error)
{
    sw_status status = admit(0, SW_DEVICE, error);
    if (status)
        return status;
    lock();
    if (event->latest)
        event->latest->holders++;
    append(queue_of(stream), &(task){.kind = AWAIT, .mark = event->latest}, NULL);
    unlock();
    return SW_OK;
}

/* ---- Graphs ---- */

static sw_status capture_begin(device_stream stream, sw_error *error)
{
    queue *q = stream.handle;
    if (!q || q->capture)
        return sw_fail(error, SW_DEVICE, "this stream cannot begin a capture");
    sw_status status = admit(1, SW_DEVICE, error);
    if (!status)
        LOCKED(q->capture = zeroed(sizeof *q->capture));
    return status;
}

static sw_status capture_end(device_stream stream, device_graph **out, sw_error *error)
{
    queue *q = queue_of(stream);
    if (!q->capture)
        return sw_fail(error, SW_DEVICE, "this stream is not capturing");
    LOCKED(*out = q->capture; q->capture = NULL);
    return SW_OK;
}

static sw_status is_capturing(device_stream stream, bool *out, sw_error *error)
{
    (void)error;
    LOCKED(*out = queue_of(stream)->capture != NULL);
    return SW_OK;
}

static sw_status graph_launch(device_stream stream, device_graph *graph, sw_error *error)
{
    sw_status status = admit(0, SW_DEVICE, error);
    lock();
    for (const task *t = graph->tasks; t && !status; t = t->next)
        if (t->kind != FREE)
            append(queue_of(stream), t, t->job);
    unlock();
    return status;
}

static void graph_free(device_graph *graph)
{
    if (!graph)
        return;
    for (task *t = graph->tasks, *next; t; t = next) {
        next = t->next;
        if (t->kind == FREE)
            perform(t);
        free(t);
    }
    free(graph);
    LOCKED(all.live--);
}

static const device_api stepped = {
    probe,        locate,       host_map,     memory_new, memory_free,  scratch_new,
    scratch_free, fill,         copy,         stream_new, stream_free,  stream_finish,
    stream_await, stream_call,  event_new,    event_free, event_record, capture_begin,
    capture_end,  is_capturing, graph_launch, graph_free, launch};

const device_api *const device_linked = &stepped;
