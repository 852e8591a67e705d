/* libmicrohttpd with a handler that does nothing: the ceiling for any server built on it.
 * `nothing PORT` serves on loopback until its standard input ends. */
#include <arpa/inet.h>
#include <microhttpd.h>
#include <poll.h>
#include <stdlib.h>

static enum MHD_Result handle(void *response, struct MHD_Connection *c, const char *path,
                              const char *method, const char *version, const char *upload,
                              size_t *upload_size, void **slot)
{
    (void)path, (void)method, (void)version, (void)upload;
    if (*slot && !*upload_size)
        return MHD_queue_response(c, MHD_HTTP_OK, response);
    *slot = c;
    *upload_size = 0;
    return MHD_YES;
}

int main(int argc, char **argv)
{
    if (argc != 2)
        return 2;
    uint16_t port = (uint16_t)strtoul(argv[1], NULL, 10);
    struct sockaddr_in address = {AF_INET, htons(port), {htonl(INADDR_LOOPBACK)}, {0}};
    struct MHD_Response *response =
        MHD_create_response_from_buffer(2, "{}", MHD_RESPMEM_PERSISTENT);
    struct MHD_Daemon *daemon = MHD_start_daemon(
        MHD_USE_EPOLL, port, NULL, NULL, handle, response, MHD_OPTION_SOCK_ADDR, &address,
        MHD_OPTION_CONNECTION_MEMORY_LIMIT, (size_t)12288, MHD_OPTION_END);
    if (!daemon)
        return 1;
    /* Its own thread can go to sleep on 128 waiting events, in version 0.9.75. */
    struct pollfd watches[] = {
        {0, POLLIN, 0},
        {MHD_get_daemon_info(daemon, MHD_DAEMON_INFO_EPOLL_FD)->epoll_fd, POLLIN, 0}};
    for (MHD_UNSIGNED_LONG_LONG wait_ms; !watches[0].revents; MHD_run(daemon))
        poll(watches, 2, MHD_get_timeout(daemon, &wait_ms) == MHD_YES ? (int)wait_ms : -1);
    MHD_stop_daemon(daemon);
    MHD_destroy_response(response);
    return 0;
}
