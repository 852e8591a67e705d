/* The Trace Event Format, as JSON: one "complete" event for each span, with times in microseconds.
 */
#include "core/tensor.h"
#include "fail.h"
#include "text.h"

#include <seedwell/op.h>
#include <seedwell/trace.h>

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a span's context holds its start time");

struct sw_trace {
    sw_observer_handle handle;
    char *path;
    int pid; /* the child of a fork shares the file, and must leave it alone */
    int fd;
    uint64_t origin_ns;
    pthread_mutex_t lock;
    FILE *file; /* under the lock; NULL once closed, though spans may still be open */
};

static int this_pid; /* asking at each event would be a quarter of its cost */

static void note_pid(void)
{
    this_pid = getpid();
}

__attribute__((constructor)) static void follow_forks(void)
{
    note_pid();
    pthread_atfork(NULL, NULL, note_pid);
}

static uint64_t now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static void write_string(FILE *file, const char *key, const char *text)
{
    fprintf(file, ",\"%s\":\"", key);
    const char *end = text + strlen(text), *valid_end = text;
    for (const char *at = text; at < end; at++) {
        if (at >= valid_end)
            valid_end = at + text_utf8_prefix(at, (size_t)(end - at));
        if (at == valid_end)
            fputs("\\ufffd", file);
        else if ((unsigned char)*at < ' ' || *at == '"' || *at == '\\')
            fprintf(file, "\\u%04x", *at);
        else
            putc_unlocked(*at, file);
    }
    putc_unlocked('"', file);
}

/* As a string, because viewers read numbers as doubles. */
static void write_u64(FILE *file, const char *key, uint64_t value)
{
    fprintf(file, ",\"%s\":\"%" PRIu64 "\"", key, value);
}

static void write_time(FILE *file, const char *key, uint64_t ns)
{
    fprintf(file, ",\"%s\":%" PRIu64 ".%03" PRIu64, key, ns / 1000, ns % 1000);
}

static void write_details(FILE *file, const sw_event *event)
{
    const sw_call *call = event->scope == SW_SCOPE_KERNEL ? event->call : NULL;
    if (event->site && event->site->file) {
        write_string(file, "file", event->site->file);
        fprintf(file, ",\"line\":%" PRIu32, event->site->line);
    }
    if (event->program)
        fprintf(file, ",\"step\":%" PRIu64, event->step);
    if (event->increment) {
        write_u64(file, "seed", event->seed);
        write_u64(file, "offset", event->offset);
        write_u64(file, "increment", event->increment);
    }
    if (call) {
        write_string(file, "dtype", sw_dtype_name(call->out->dtype));
        write_string(file, "shape", shape_phrase(call->out->ndim, call->out->shape).text);
    }
    if (call && call->op->flags & SW_OP_RANDOM) {
        write_string(file, "layout", sw_layout_name(call->draw.layout));
        if (!call->draw.cursor && !call->draw.engine) {
            write_u64(file, "seed", call->draw.seed);
            write_u64(file, "offset", call->draw.offset);
        }
    }
}

static sw_status note_start(void *user, const sw_event *event, void **context, sw_error *error)
{
    (void)user, (void)event, (void)error;
    uint64_t start_ns = now_ns();
    memcpy(context, &start_ns, sizeof start_ns);
    return SW_OK;
}

static sw_status write_event(void *user, const sw_event *event, void *context, sw_error *error)
{
    static const char *const categories[] = {"kernel", "instruction", "step", "grant"};
    (void)error;
    sw_trace *trace = user;
    uint64_t start_ns = (uintptr_t)context, end_ns = now_ns();
    if (this_pid != trace->pid)
        return SW_OK;
    pthread_mutex_lock(&trace->lock);
    FILE *file = trace->file;
    if (file) {
        fprintf(file, ",\n{\"ph\":\"X\",\"pid\":%d,\"tid\":%" PRIu64, trace->pid, event->thread_id);
        write_string(file, "name", event->name ? event->name : "");
        write_string(file, "cat", categories[__builtin_ctz(event->scope)]);
        write_time(file, "ts", start_ns - trace->origin_ns);
        write_time(file, "dur", end_ns - start_ns);
        fprintf(file, ",\"args\":{\"status\":\"%s\"", sw_status_name(event->status));
        write_details(file, event);
        fputs("}}", file);
    }
    pthread_mutex_unlock(&trace->lock);
    return SW_OK;
}

/* The stream's own functions, since a child's exit flushes the buffer that it inherited. */
static ssize_t write_bytes(void *user, const char *bytes, size_t size)
{
    const sw_trace *trace = user;
    size_t done = this_pid == trace->pid ? 0 : size;
    while (done < size) {
        ssize_t written = write(trace->fd, bytes + done, size - done);
        if (written < 0 && errno != EINTR)
            break;
        done += written < 0 ? 0 : (size_t)written;
    }
    return (ssize_t)done;
}

static int close_file(void *user)
{
    return close(((sw_trace *)user)->fd);
}

static void destroy(void *user)
{
    sw_trace *trace = user;
    if (trace->file)
        fclose(trace->file);
    pthread_mutex_destroy(&trace->lock);
    free(trace->path);
    free(trace);
}

static sw_status fail_write(const char *path, sw_error *error)
{
    return sw_fail(error, SW_IO, "cannot write the trace %s: %s", path, strerror(errno));
}

sw_status sw_trace_open(const char *path, double probability, sw_trace **out, sw_error *error)
{
    sw_trace *trace = malloc(sizeof *trace);
    if (!trace)
        return sw_fail_no_memory(error);
    *trace = (sw_trace){.path = strdup(path),
                        .pid = this_pid,
                        .origin_ns = now_ns(),
                        .lock = PTHREAD_MUTEX_INITIALIZER,
                        .fd = open(path, O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC, 0666)};
    const cookie_io_functions_t functions = {.write = write_bytes, .close = close_file};
    if (trace->fd >= 0 && !(trace->file = fopencookie(trace, "w", functions)))
        close_file(trace);
    sw_status status = trace->path && trace->file ? SW_OK : fail_write(path, error);
    if (status == SW_OK) {
        /* Viewers accept an array that lacks its end, so a crash leaves a trace too. */
        fprintf(
            trace->file,
            "[{\"ph\":\"M\",\"pid\":%d,\"name\":\"process_name\",\"args\":{\"name\":\"seedwell\"}}",
            trace->pid);
        const sw_observer observer = {
            .user = trace, .start = note_start, .end = write_event, .destroy = destroy};
        status = sw_observer_add(&observer, probability, &trace->handle, error);
    }
    if (status == SW_OK)
        *out = trace;
    else
        destroy(trace);
    return status;
}

sw_status sw_trace_close(sw_trace *trace, sw_error *error)
{
    if (!trace)
        return SW_OK;
    if (this_pid != trace->pid) /* the lock may be held by a thread that is not here */
        return sw_observer_remove(trace->handle, error);
    pthread_mutex_lock(&trace->lock);
    FILE *file = trace->file;
    trace->file = NULL;
    pthread_mutex_unlock(&trace->lock);
    bool failed = fputs("]\n", file) == EOF || ferror(file);
    failed |= fclose(file) != 0;
    sw_status status = failed ? fail_write(trace->path, error) : SW_OK;
    sw_observer_remove(trace->handle, NULL);
    return status;
}
