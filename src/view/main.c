// Serves the trace on its standard input until it is interrupted. `ticktrail view` runs it as
//   view-server TITLE UI PORT BROWSER
// UI is an address or a folder's real path. BROWSER is a program to give the address to, or "".
#include "base/error.h"
#include "base/memory.h"
#include "view/site.h"

#include <errno.h>
#include <event2/event.h>
#include <fcntl.h>
#include <inttypes.h>
#include <netinet/in.h>
#include <pwd.h>
#include <signal.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <sys/random.h>
#include <unistd.h>

enum {
    ARGUMENT_TITLE = 1,
    ARGUMENT_UI,
    ARGUMENT_PORT,
    ARGUMENT_BROWSER,
    ARGUMENT_COUNT
};

enum {
    MAX_HEADER_BYTES = 1 << 16,
    IDLE_SECONDS = 60
};

// A *port of 0 becomes a free one.
static struct error *listen_on_loopback(struct evhttp *http, uint16_t *port)
{
    struct evhttp_bound_socket *bound = evhttp_bind_socket_with_handle(http, "127.0.0.1", *port);
    struct sockaddr_in address = { 0 };
    socklen_t size = sizeof(address);
    if (!bound ||
        getsockname(evhttp_bound_socket_get_fd(bound), (struct sockaddr *)&address, &size) != 0)
        return error_from_errno(errno, "cannot listen on port %u of 127.0.0.1", *port);
    *port = ntohs(address.sin_port);
    return NULL;
}

// In a session of its own, so that Ctrl-C leaves it open.
static bool start_browser(char *browser, char *address)
{
    posix_spawnattr_t attributes;
    posix_spawnattr_init(&attributes);
    posix_spawnattr_setflags(&attributes, POSIX_SPAWN_SETSID);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDIN_FILENO, "/dev/null", O_RDONLY, 0);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid;
    int failure = posix_spawnp(&pid, browser, &actions, &attributes,
                               (char *[]){ browser, address, NULL }, environ);
    posix_spawn_file_actions_destroy(&actions);
    posix_spawnattr_destroy(&attributes);
    if (failure)
        error_report(error_from_errno(failure, "cannot start the browser, %s", browser));
    return !failure;
}

static void announce(const struct site *site, uint16_t port, char *browser)
{
    autofree char *address = xasprintf("http://127.0.0.1:%u%s", port, site->prefix);
    if (*browser && start_browser(browser, address)) {
        say("opening this address in your browser. Ctrl-C stops serving it");
    } else {
        char host[256] = "";
        gethostname(host, sizeof(host) - 1);
        const struct passwd *user = getpwuid(geteuid());
        say("for a browser on another machine, first run there: ssh -N -L %u:127.0.0.1:%u %s@%s",
            port, port, user ? user->pw_name : "USER", host);
        say("open this address in a browser. Ctrl-C stops serving it");
    }
    puts(address);
    fflush(stdout);
}

static void stop(evutil_socket_t signal_number, short events, void *loop)
{
    (void)signal_number;
    (void)events;
    event_base_loopbreak(loop);
}

static struct error *serve(struct site *site, uint16_t port, char *browser)
{
    struct event_base *loop = event_base_new();
    if (!loop)
        return error_from_errno(errno, "cannot start the server");
    struct evhttp *http = evhttp_new(loop);
    struct event *interrupted = evsignal_new(loop, SIGINT, stop, loop);
    if (!http || !interrupted)
        out_of_memory();
    evsignal_add(interrupted, NULL);
    evhttp_set_allowed_methods(http, EVHTTP_REQ_GET);
    evhttp_set_max_headers_size(http, MAX_HEADER_BYTES);
    evhttp_set_max_body_size(http, 0);
    evhttp_set_timeout(http, IDLE_SECONDS);
    evhttp_set_gencb(http, site_answer, site);
    struct error *error = listen_on_loopback(http, &port);
    if (!error) {
        announce(site, port, browser);
        signal(SIGPIPE, SIG_IGN);
        signal(SIGCHLD, SIG_IGN);
        event_base_dispatch(loop);
    }
    event_free(interrupted);
    evhttp_free(http);
    event_base_free(loop);
    return error;
}

static struct error *make_prefix(char **ret)
{
    uint64_t secret[2];
    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
        return error_from_errno(errno, "cannot get random bytes for the address");
    *ret = xasprintf("/%016" PRIx64 "%016" PRIx64 "/", secret[0], secret[1]);
    return NULL;
}

int main(int argc, char **argv)
{
    if (argc != ARGUMENT_COUNT) {
        say("this program is a part of: ticktrail view");
        return EXIT_FAILURE;
    }
    struct site site = { .title = argv[ARGUMENT_TITLE], .trace_fd = STDIN_FILENO };
    if (*argv[ARGUMENT_UI] == '/')
        site.ui_folder = argv[ARGUMENT_UI];
    else
        site.ui_address = argv[ARGUMENT_UI];
    struct error *error = make_prefix(&site.prefix);
    if (!error)
        error =
            serve(&site, (uint16_t)strtoul(argv[ARGUMENT_PORT], NULL, 10), argv[ARGUMENT_BROWSER]);
    free(site.prefix);
    if (!error)
        return EXIT_SUCCESS;
    error_report(error);
    return EXIT_FAILURE;
}
