#include "record/command.h"

#include "record/host_clock.h"
#include "record/sampling/proc_files.h"
#include "record/sensors/sensors.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/eventfd.h>
#include <sys/prctl.h>
#include <sys/signalfd.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MERGED_SIGNAL_NS = 100 * 1000 * 1000,
    TERMINAL_POLL_MS = 50,
    ATTACHED_POLL_MS = 50,
};

// sigaction() refuses the two signals that glibc keeps for itself.
static void exchange_action(int signal, const struct raw_action *wanted, struct raw_action *former)
{
    syscall(SYS_rt_sigaction, signal, wanted, former, sizeof(uint64_t));
}

struct error *command_init(struct command *command)
{
    *command = (struct command){ .signals = -1, .quit = -1, .terminal = -1 };
    // A closed stderr must stay closed for the command, yet not become our trail.
    for (int fd = 0; fd <= STDERR_FILENO; fd++)
        if (fcntl(fd, F_GETFD) < 0)
            open("/dev/null", O_RDWR | O_CLOEXEC);

    // In a pipeline, the others of our group may need the terminal, as a pager does.
    struct stat output;
    if (getpgrp() == getpid() && isatty(STDIN_FILENO) && fstat(STDOUT_FILENO, &output) == 0 &&
        !S_ISFIFO(output.st_mode))
        command->terminal = fcntl(STDIN_FILENO, F_DUPFD_CLOEXEC, 0);

    sigset_t all;
    sigfillset(&all);
    static const int faults[] = { SIGSEGV, SIGBUS, SIGFPE, SIGILL };
    for (size_t i = 0; i < COUNT_OF(faults); i++)
        sigdelset(&all, faults[i]);
    sigprocmask(SIG_BLOCK, &all, &command->original_mask);
    // Our first thread makes glibc catch one of its own, and libraries that we load may set others.
    for (int number = 1; number < NSIG; number++)
        exchange_action(number, NULL, &command->original_actions[number]);
    signal(SIGCHLD, SIG_DFL);
    // Orphans become our children, so we know when the last one has gone.
    prctl(PR_SET_CHILD_SUBREAPER, 1);

    // Sampling takes a descriptor for each CPU, and with --pid for each thread on each.
    getrlimit(RLIMIT_NOFILE, &command->original_file_limit);
    rlim_t most_files = command->original_file_limit.rlim_max;
    setrlimit(RLIMIT_NOFILE, &(struct rlimit){ most_files, most_files });

    command->signals = signalfd(-1, &all, SFD_CLOEXEC | SFD_NONBLOCK);
    command->quit = eventfd(0, EFD_CLOEXEC);
    if (command->signals < 0 || command->quit < 0)
        return error_from_errno(errno, "cannot watch for signals");
    return NULL;
}

// Untraced, the command would lead our process group, and setpgid(0, 0) would leave it there.
static bool has_own_group(const struct command *command)
{
    return getpgrp() == getpid() && getpgid(command->pid) == command->pid &&
           getsid(command->pid) == getsid(0);
}

// Nothing announces a new group, so this is polled. Returns whether it was needed.
static bool pass_terminal_on(const struct command *command)
{
    if (command->terminal < 0 || command->has_ended || !has_own_group(command) ||
        tcgetpgrp(command->terminal) != getpgrp() || tcsetpgrp(command->terminal, command->pid) < 0)
        return false;
    kill(-command->pid, SIGCONT); // it may have tried to read already
    return true;
}

// So that a shell sees the job stop.
static void stop_like_command(struct command *command, int signal)
{
    // SIGSTOP is not job control, so other processes may run on, and wait for us at a full ring.
    witness_continue_us_with(&command->witness, command->pid, signal == SIGSTOP);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, signal);
    raise(signal);
    pthread_sigmask(SIG_UNBLOCK, &one, NULL);
    pthread_sigmask(SIG_BLOCK, &one, NULL);
    witness_continue_us_with(&command->witness, 0, false);
}

static void reap(struct command *command)
{
    int status;
    pid_t pid;
    while ((pid = sensors_reap(command->sensors, &status)) > 0) {
        if (pid != command->pid || command->has_ended)
            continue;
        if (WIFSTOPPED(status)) {
            if (!pass_terminal_on(command))
                stop_like_command(command, WSTOPSIG(status));
        } else {
            command->wait_status = status;
            command->has_ended = true;
        }
    }
    command->has_no_descendants = pid < 0;
}

// The witness merges two signals that we get one by one, so it vouches for the second too.
static bool went_to_group(struct command *command, int signal, pid_t sender)
{
    struct group_signal *last = &command->group_signals[signal];
    uint64_t now_ns = host_clock_now().ns;
    if (witness_take(&command->witness, signal)) {
        *last = (struct group_signal){ sender, host_clock_now().ns };
        return true;
    }
    return signal < SIGRTMIN && last->ns && last->sender == sender &&
           (sender == command->pid || now_ns - last->ns < MERGED_SIGNAL_NS);
}

static bool asks_to_end(int signal)
{
    return signal == SIGINT || signal == SIGTERM || signal == SIGHUP || signal == SIGQUIT;
}

static void take_signal(struct command *command, const struct signalfd_siginfo *info)
{
    int signal = (int)info->ssi_signo;
    pid_t sender = (pid_t)info->ssi_pid;
    if (signal == SIGCHLD) {
        reap(command);
    } else if (sender == getpid() || sender == command->witness.pid) {
        return; // our own failed write, or the witness continuing us
    } else if (command->has_ended) {
        command->is_told_to_end |= asks_to_end(signal);
    } else if (went_to_group(command, signal, sender)) {
        if (sender != command->pid && has_own_group(command))
            kill(-command->pid, signal);
    } else if (signal == SIGUSR2 && command->saves_on_signal) {
        command->is_told_to_save = true;
    } else {
        // What the command sends to its parent is meant for ours.
        kill(sender == command->pid ? getppid() : command->pid, signal);
    }
    arena_wake(command->arena);
}

static void *supervise(void *context)
{
    struct command *command = context;
    for (;;) {
        struct pollfd polls[2 + DOOR_MAX_POLLS] = { { .fd = command->quit, .events = POLLIN },
                                                    { .fd = command->signals, .events = POLLIN } };
        int timeout_ms = command->terminal >= 0 ? TERMINAL_POLL_MS : -1;
        if (poll(polls, 2 + door_polls(command->door, polls + 2), timeout_ms) < 0)
            continue;
        if (polls[0].revents)
            return NULL;
        pass_terminal_on(command);
        struct signalfd_siginfo info;
        if (polls[1].revents && read(command->signals, &info, sizeof(info)) == sizeof(info))
            take_signal(command, &info);
        door_serve(command->door);
    }
}

// A pipe's other end must see it close when the command closes it. All of our own descriptors are
// close-on-exec, so the others are the inherited ones.
static void close_inherited(void)
{
    int null = open("/dev/null", O_RDWR | O_CLOEXEC);
    DIR *directory = opendir("/proc/self/fd");
    for (const struct dirent *entry; directory && (entry = readdir(directory));) {
        int fd = (int)strtol(entry->d_name, NULL, 10);
        if (*entry->d_name != '.' && fd != STDERR_FILENO && fcntl(fd, F_GETFD) == 0)
            dup3(null, fd, O_CLOEXEC);
    }
    if (directory)
        closedir(directory);
    close(null);
}

// posix_spawn() cannot restore an ignored SIGCHLD, and leaves glibc's own signals ignored.
// NOLINTBEGIN(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)
static __attribute__((noinline)) int spawn(struct command *command, char **argv)
{
    volatile int exec_errno = 0;
    pid_t pid = vfork();
    if (pid == 0) {
        for (int number = 1; number < NSIG; number++)
            exchange_action(number, &command->original_actions[number], NULL);
        sigprocmask(SIG_SETMASK, &command->original_mask, NULL);
        setrlimit(RLIMIT_NOFILE, &command->original_file_limit);
        execvp(argv[0], argv);
        exec_errno = errno;
        _exit(127);
    }
    command->pid = pid;
    return pid < 0 ? errno : exec_errno;
}
// NOLINTEND(clang-analyzer-security.insecureAPI.vfork,clang-analyzer-unix.Vfork)

struct error *command_start(struct command *command, char **argv, struct arena *arena,
                            struct door *door, bool saves_on_signal)
{
    command->arena = arena;
    command->door = door;
    command->saves_on_signal = saves_on_signal;
    struct error *failure = witness_start(&command->witness, &arena->session->doorbell);
    if (failure) {
        failure->errno_value = 0;
        return failure;
    }
    int cause = spawn(command, argv);
    if (cause == ENOENT && !strchr(argv[0], '/')) {
        struct error *error =
            access(argv[0], X_OK) == 0
                ? error_create("%s: command not found. Try ./%s", argv[0], argv[0])
                : error_create("%s: command not found", argv[0]);
        error->errno_value = cause;
        return error;
    }
    if (cause == ENOENT && access(argv[0], F_OK) == 0)
        return error_from_errno(cause,
                                "cannot run %s: its interpreter is missing, or its #! line "
                                "ends in CRLF",
                                argv[0]);
    if (cause)
        return error_from_errno(cause, "cannot run %s", argv[0]);

    sensors_follow_command(command->sensors, command->pid);
    cause = pthread_create(&command->thread, NULL, supervise, command);
    if (cause) {
        kill(command->pid, SIGKILL); // it is still waiting at the door
        return error_create("cannot start a thread: %s", strerror(cause));
    }
    command->has_thread = true;
    close_inherited();
    return NULL;
}

static void take_own_signal(struct command *command, int signal)
{
    struct sigaction action;
    if (signal == SIGHUP && sigaction(signal, NULL, &action) == 0 && action.sa_handler == SIG_IGN)
        return; // nohup
    if (signal == SIGTSTP)
        raise(SIGSTOP);
    command->is_told_to_end |= asks_to_end(signal);
    command->is_told_to_save |= signal == SIGUSR2 && command->saves_on_signal;
    arena_wake(command->arena);
}

static void *watch(void *context)
{
    struct command *command = context;
    while (proc_is_running((uint32_t)command->pid)) {
        struct pollfd polls[] = { { .fd = command->quit, .events = POLLIN },
                                  { .fd = command->signals, .events = POLLIN } };
        if (poll(polls, COUNT_OF(polls), ATTACHED_POLL_MS) > 0 && polls[0].revents)
            return NULL;
        struct signalfd_siginfo info;
        if (read(command->signals, &info, sizeof(info)) == sizeof(info))
            take_own_signal(command, (int)info.ssi_signo);
    }
    command->has_no_descendants = true;
    command->has_ended = true;
    arena_wake(command->arena);
    return NULL;
}

struct error *command_attach(struct command *command, pid_t pid, struct arena *arena,
                             bool saves_on_signal)
{
    command->pid = pid;
    command->arena = arena;
    command->saves_on_signal = saves_on_signal;
    int cause = pthread_create(&command->thread, NULL, watch, command);
    command->has_thread = !cause;
    return cause ? error_create("cannot start a thread: %s", strerror(cause)) : NULL;
}

void command_deinit(struct command *command)
{
    if (command->has_thread) {
        eventfd_write(command->quit, 1);
        pthread_join(command->thread, NULL);
    }
    witness_stop(&command->witness);
    const int fds[] = { command->signals, command->quit, command->terminal };
    for (size_t i = 0; i < COUNT_OF(fds); i++)
        if (fds[i] >= 0)
            close(fds[i]);
}
