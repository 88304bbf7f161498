#include "record/witness.h"

#include "base/descriptors.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    // Long enough for a service manager, which signals each process in turn.
    SIGNAL_WAIT_NS = 20 * 1000 * 1000,
    WATCH_INTERVAL_MS = 50,
    ANSWER_TIMEOUT_MS = 1000,
};

struct request {
    int signal; // or 0, to watch a process
    pid_t pid;
    bool or_if_needed;
};

static bool is_stopped(pid_t pid)
{
    char text[512];
    snprintf(text, sizeof(text), "/proc/%d/stat", pid);
    int fd = open(text, O_RDONLY);
    if (fd < 0)
        return false;
    ssize_t size = read(fd, text, sizeof(text) - 1);
    close(fd);
    text[size > 0 ? size : 0] = 0;
    const char *name_end = strrchr(text, ')');
    return name_end && !strncmp(name_end, ") T", 3);
}

static _Noreturn void serve(int socket, const _Atomic uint32_t *doorbell)
{
    // So that `pkill ticktrail` misses it, and that signal is passed on.
    prctl(PR_SET_NAME, "signal-witness");
    for (char *at = program_invocation_name; *at; at++)
        *at = '-';
    // It must not hold the command's pipes open.
    dup2(socket, 0);
    close_from(1);

    pid_t recorder = getppid();
    struct request request = { 0 };
    for (uint32_t rings_before = 0;;) {
        if (poll(&(struct pollfd){ .events = POLLIN }, 1, request.pid ? WATCH_INTERVAL_MS : -1) ==
            0) {
            // Until the recorder answers, since it may not have stopped yet.
            if (!is_stopped(request.pid) || (request.or_if_needed && *doorbell != rings_before))
                kill(recorder, SIGCONT);
            continue;
        }
        if (read(0, &request, sizeof(request)) != sizeof(request))
            _exit(0);
        rings_before = *doorbell;
        if (request.signal) {
            sigset_t one;
            sigemptyset(&one);
            sigaddset(&one, request.signal);
            bool has_it =
                sigtimedwait(&one, NULL, &(struct timespec){ .tv_nsec = SIGNAL_WAIT_NS }) > 0;
            send(0, &has_it, sizeof(has_it), MSG_NOSIGNAL);
        }
    }
}

struct error *witness_start(struct witness *witness, const _Atomic uint32_t *doorbell)
{
    int sockets[2];
    if (socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets) < 0)
        return error_from_errno(errno, "cannot create a socket");
    // A fork with no exit signal, so that it is no child to wait for.
    pid_t pid = (pid_t)syscall(SYS_clone, 0, NULL, NULL, NULL, NULL);
    if (pid == 0)
        serve(sockets[1], doorbell);
    int cause = errno;
    close(sockets[1]);
    *witness = (struct witness){ pid, sockets[0] };
    return pid < 0 ? error_from_errno(cause, "cannot create a process") : NULL;
}

void witness_stop(struct witness *witness)
{
    if (witness->pid <= 0)
        return;
    kill(witness->pid, SIGKILL);
    waitpid(witness->pid, NULL, __WCLONE);
    close(witness->socket);
    witness->pid = 0;
}

bool witness_take(const struct witness *witness, int signal)
{
    bool has_it = false;
    while (recv(witness->socket, &has_it, sizeof(has_it), MSG_DONTWAIT) > 0) // a late answer
        has_it = false;
    struct pollfd answer = { .fd = witness->socket, .events = POLLIN };
    if (send(witness->socket, &(struct request){ .signal = signal }, sizeof(struct request),
             MSG_NOSIGNAL) > 0 &&
        poll(&answer, 1, ANSWER_TIMEOUT_MS) > 0)
        recv(witness->socket, &has_it, sizeof(has_it), 0);
    return has_it;
}

void witness_continue_us_with(const struct witness *witness, pid_t pid, bool or_if_needed)
{
    struct request request = { .pid = pid, .or_if_needed = or_if_needed };
    send(witness->socket, &request, sizeof(request), MSG_NOSIGNAL);
}
