/* A closed-loop load generator on loopback, equally cheap for each server: one thread, raw sockets,
 * and one write and one read for each request. It prints the rate and latencies as JSON.
 *
 *   load JOB PORT CONNECTIONS SECONDS LIMIT BATCH GENERATORS SECRET
 *
 * JOB is grant, list or read (HTTP), redis or postgres. It stops after SECONDS or LIMIT operations.
 * SECRET is the token, or the Redis script's hash. Any answer but a success is fatal. */
#include "generator/base/buffer.h"

#include <arpa/inet.h>
#include <err.h>
#include <netinet/tcp.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>

enum {
    LATENCY_SLOTS = 200000 /* of 5 microseconds; the last takes all above a second */
};

typedef struct client {
    int fd;
    uint64_t sent_ns;
    buffer in;
} client;

typedef struct job {
    const char *name;
    void (*write)(buffer *out);
    bool (*is_whole)(span in);
    void (*greet)(int fd);
} job;

static uint64_t batch, generators, random_state;
static const char *secret;

static uint64_t now_ns(void)
{
    struct timespec t;
    clock_gettime(CLOCK_MONOTONIC, &t);
    return (uint64_t)t.tv_sec * 1000000000 + (uint64_t)t.tv_nsec;
}

static uint64_t next_random(void)
{
    uint64_t z = random_state += 0x9E3779B97F4A7C15;
    z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9;
    z = (z ^ z >> 27) * 0x94D049BB133111EB;
    return z ^ z >> 31;
}

static void add_number(buffer *out, uint64_t value)
{
    char digits[20];
    size_t size = 0;
    do
        digits[sizeof digits - ++size] = (char)('0' + value % 10);
    while (value /= 10);
    buffer_add(out, digits + sizeof digits - size, size);
}

/* 32 random hexadecimal digits, like a UUID. */
static void add_key(buffer *out)
{
    char key[32];
    uint64_t words[] = {next_random(), next_random()};
    for (size_t i = 0; i < sizeof key; i++)
        key[i] = "0123456789abcdef"[words[i / 16] >> i % 16 * 4 & 15];
    buffer_add(out, key, sizeof key);
}

static void add_generator(buffer *out)
{
    buffer_add_text(out, "g");
    add_number(out, next_random() % generators);
}

static void add_headers(buffer *out)
{
    buffer_add_text(out, " HTTP/1.1\r\nHost: l\r\nAuthorization: Bearer ");
    buffer_add_text(out, secret);
}

static void write_read(buffer *out)
{
    buffer_add_text(out, "GET /v1/generators/");
    add_generator(out);
    buffer_add_text(out, "/cpu");
    add_headers(out);
    buffer_add_text(out, "\r\n\r\n");
}

static void add_body(buffer *out, const buffer *body)
{
    add_headers(out);
    buffer_add_text(out, "\r\nContent-Length: ");
    add_number(out, body->size);
    buffer_add_text(out, "\r\n\r\n");
    buffer_add(out, body->data, body->size);
}

static void add_grants_path(buffer *out)
{
    buffer_add_text(out, "POST /v1/generators/");
    add_generator(out);
    buffer_add_text(out, "/cpu/grants");
}

static void write_list(buffer *out)
{
    static buffer body;
    body.size = 0;
    add_grants_path(out);
    buffer_add_text(&body, "{\"increment\":4,\"keys\":[\"");
    for (uint64_t i = 0; i < batch; i++) {
        add_key(&body);
        buffer_add_text(&body, i + 1 < batch ? "\",\"" : "\"]}");
    }
    add_body(out, &body);
}

static void write_grant(buffer *out)
{
    static buffer body;
    body.size = 0;
    if (batch == 1) {
        add_grants_path(out);
        buffer_add_text(&body, "{\"increment\":4,\"key\":\"");
        add_key(&body);
        buffer_add_text(&body, "\"}");
    } else {
        buffer_add_text(out, "POST /v1/batch");
        buffer_add_text(&body, "{\"operations\":[");
        for (uint64_t i = 0; i < batch; i++) {
            buffer_add_text(&body, "{\"op\":\"grant\",\"name\":\"");
            add_generator(&body);
            buffer_add_text(&body, "\",\"device\":\"cpu\",\"increment\":4,\"key\":\"");
            add_key(&body);
            buffer_add_text(&body, i + 1 < batch ? "\"}," : "\"}]}");
        }
    }
    add_body(out, &body);
}

static bool is_whole_http(span in)
{
    const uint8_t *end = memmem(in.data, in.size, "\r\n\r\n", 4);
    if (!end)
        return false;
    const char *length = memmem(in.data, (size_t)(end - in.data), "Content-Length: ", 16);
    if (!length || memcmp(in.data, "HTTP/1.1 200", 12) != 0)
        errx(1, "refused: %.*s", (int)in.size, in.data);
    return in.size == (size_t)(end + 4 - in.data) + strtoul(length + 16, NULL, 10);
}

static void write_redis(buffer *out)
{
    for (uint64_t i = 0; i < batch; i++) {
        buffer_add_text(out, "*6\r\n$7\r\nEVALSHA\r\n$40\r\n");
        buffer_add_text(out, secret);
        buffer_add_text(out, "\r\n$1\r\n2\r\n$2\r\ng0\r\n$32\r\n");
        add_key(out);
        buffer_add_text(out, "\r\n$1\r\n4\r\n");
    }
}

/* Each answer is one line that holds an integer. */
static bool is_whole_redis(span in)
{
    if (memchr(in.data, '-', in.size))
        errx(1, "refused: %.*s", (int)in.size, in.data);
    uint64_t lines = 0;
    for (size_t i = 0; i < in.size; i++)
        lines += in.data[i] == '\n';
    return lines == batch;
}

static void add_message(buffer *out, const char *type, const void *body, size_t size)
{
    buffer_add_text(out, type);
    buffer_add(out, &(uint32_t){htonl((uint32_t)size + 4)}, 4);
    buffer_add(out, body, size);
}

/* Bind the key to the prepared statement, execute, sync. */
static void write_postgres(buffer *out)
{
    static buffer bind;
    bind.size = 0;
    buffer_add(&bind, "\0g\0\0\0\0\1\0\0\0\40", 11);
    add_key(&bind);
    buffer_add(&bind, "\0\0", 2);
    add_message(out, "B", bind.data, bind.size);
    add_message(out, "E", "\0\0\0\0\0", 5);
    add_message(out, "S", "", 0);
}

static bool is_whole_postgres(span in)
{
    if (memmem(in.data, in.size, "SERROR", 6) || memmem(in.data, in.size, "SFATAL", 6))
        errx(1, "PostgreSQL refused");
    return in.size >= 6 && memcmp(in.data + in.size - 6, "Z\0\0\0\5I", 6) == 0;
}

static void send_all(int fd, buffer *out)
{
    if (out->failed || write(fd, out->data, out->size) != (ssize_t)out->size)
        err(1, "write");
    out->size = 0;
}

static void receive_some(int fd, buffer *in)
{
    uint8_t *room = buffer_room(in, 1 << 15);
    ssize_t size = room ? read(fd, room, 1 << 15) : -1;
    if (size <= 0)
        err(1, "read");
    in->size += (size_t)size;
}

static void converse(int fd, buffer *talk)
{
    send_all(fd, talk);
    do
        receive_some(fd, talk);
    while (!is_whole_postgres(buffer_span(talk)));
    talk->size = 0;
}

static void greet_postgres(int fd)
{
    static const char startup[] = "\0\3\0\0user\0seedwell\0database\0postgres\0";
    static const char parse[] = "g\0INSERT INTO grants VALUES ($1, nextval('offsets'), 4, now())"
                                " ON CONFLICT DO NOTHING RETURNING start\0\0";
    buffer talk = {0};
    add_message(&talk, "", startup, sizeof startup);
    converse(fd, &talk);
    add_message(&talk, "P", parse, sizeof parse);
    add_message(&talk, "S", "", 0);
    converse(fd, &talk);
    buffer_free(&talk);
}

static const job jobs[] = {
    {"grant", write_grant, is_whole_http, NULL},
    {"list", write_list, is_whole_http, NULL},
    {"read", write_read, is_whole_http, NULL},
    {"redis", write_redis, is_whole_redis, NULL},
    {"postgres", write_postgres, is_whole_postgres, greet_postgres},
};

static void join(client *c, const job *j, uint16_t port, int poller)
{
    struct sockaddr_in to = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    c->fd = socket(AF_INET, SOCK_STREAM, 0);
    if (c->fd < 0 || connect(c->fd, (struct sockaddr *)&to, sizeof to) != 0)
        err(1, "connect");
    setsockopt(c->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (j->greet)
        j->greet(c->fd);
    epoll_ctl(poller, EPOLL_CTL_ADD, c->fd, &(struct epoll_event){EPOLLIN, {c}});
}

static void ask(client *c, const job *j)
{
    static buffer out;
    j->write(&out);
    c->in.size = 0;
    c->sent_ns = now_ns();
    send_all(c->fd, &out);
}

static double percentile_ms(const uint32_t *latencies, uint64_t count, double share)
{
    size_t slot = 0;
    for (uint64_t seen = latencies[0]; (double)seen < share * (double)count;)
        seen += latencies[++slot];
    return (double)(slot + 1) * 0.005;
}

int main(int argc, char **argv)
{
    const job *j = NULL;
    for (size_t i = 0; argc == 9 && i < sizeof jobs / sizeof *jobs; i++)
        if (strcmp(argv[1], jobs[i].name) == 0)
            j = &jobs[i];
    if (!j)
        errx(2, "usage: load JOB PORT CONNECTIONS SECONDS LIMIT BATCH GENERATORS SECRET");
    static client clients[1024];
    static uint32_t latencies[LATENCY_SLOTS];
    uint64_t connections = strtoul(argv[3], NULL, 10), limit = strtoul(argv[5], NULL, 10);
    batch = strtoul(argv[6], NULL, 10);
    generators = strtoul(argv[7], NULL, 10);
    secret = argv[8];
    random_state = now_ns() * 0xD1342543DE82EF95;
    if (connections > sizeof clients / sizeof *clients || !batch || !generators)
        errx(2, "at most 1024 connections, and at least 1 of the rest");

    int poller = epoll_create1(0);
    for (client *c = clients; c < clients + connections; c++)
        join(c, j, (uint16_t)strtoul(argv[2], NULL, 10), poller);
    uint64_t start_ns = now_ns(), end_ns = start_ns + (uint64_t)(strtod(argv[4], NULL) * 1e9);
    for (client *c = clients; c < clients + connections; c++)
        ask(c, j);

    uint64_t answered = 0, waiting = connections;
    while (waiting) {
        struct epoll_event events[64];
        int count = epoll_wait(poller, events, 64, 30000);
        if (count <= 0)
            errx(1, "no answer for 30 s");
        for (int i = 0; i < count; i++) {
            client *c = events[i].data.ptr;
            receive_some(c->fd, &c->in);
            if (!j->is_whole(buffer_span(&c->in)))
                continue;
            uint64_t at_ns = now_ns(), slot = (at_ns - c->sent_ns) / 5000;
            latencies[slot < LATENCY_SLOTS ? slot : LATENCY_SLOTS - 1]++;
            answered++;
            if (at_ns < end_ns && (answered + waiting) * batch <= limit)
                ask(c, j);
            else
                waiting--;
        }
    }
    printf("{\"operations\": %llu, \"seconds\": %f, \"p50_ms\": %f, \"p99_ms\": %f}\n",
           (unsigned long long)answered * batch, (double)(now_ns() - start_ns) / 1e9,
           percentile_ms(latencies, answered, 0.5), percentile_ms(latencies, answered, 0.99));
    return 0;
}
