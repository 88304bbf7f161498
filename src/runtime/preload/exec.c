// Announces each program that the process starts. One that then never reaches the recorder, because
// it is static, setuid or has a cleared environment, is listed as untraced. Nothing about the call
// is changed. All of this may run in the child of a vfork().

#include "runtime/clock.h"
#include "runtime/preload/next.h"
#include "runtime/process.h"
#include "runtime/record.h"
#include "runtime/thread.h"

#include <errno.h>
#include <spawn.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

enum {
    MAX_WORDS = 32,
    MAX_WORD_BYTES = 256
};

static void announce(long pid, uint64_t began_ticks, const char *const *words)
{
    if (!runtime_is_on)
        return;
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_EXEC, (uint64_t)pid);
    record_number(&record, began_ticks);
    for (size_t i = 0; words && i < MAX_WORDS && words[i]; i++) {
        record_chars(&record, words[i], MAX_WORD_BYTES);
        record_text(&record, NULL);
    }
    record_end(&record);
}

void *observe_vfork(uint64_t unused, uint64_t stack_pointer)
{
    (void)unused;
    this_thread.vfork_stack_pointer = stack_pointer;
    return next_function(NEXT_vfork);
}

static void before_exec(char *const *argv)
{
    // The child of a vfork() makes its calls in its parent's ring, and they end here.
    if (this_thread.vfork_stack_pointer && !process_is_caller())
        ticktrail_unwind_v1(this_thread.vfork_stack_pointer);
    announce(sys(getpid, 0), clock_ticks(), (const char *const *)argv);
}

static int exec_failed(int result)
{
    if (runtime_is_on)
        process_emit_value(WIRE_EXEC_FAILED, (uint64_t)sys(getpid, 0));
    return result;
}

EXPORT int execve(const char *path, char *const argv[], char *const envp[])
{
    before_exec(argv);
    return exec_failed(NEXT(execve)(path, argv, envp));
}

EXPORT int execv(const char *path, char *const argv[])
{
    before_exec(argv);
    return exec_failed(NEXT(execv)(path, argv));
}

EXPORT int execvp(const char *file, char *const argv[])
{
    before_exec(argv);
    return exec_failed(NEXT(execvp)(file, argv));
}

EXPORT int execvpe(const char *file, char *const argv[], char *const envp[])
{
    before_exec(argv);
    return exec_failed(NEXT(execvpe)(file, argv, envp));
}

EXPORT int fexecve(int fd, char *const argv[], char *const envp[])
{
    before_exec(argv);
    return exec_failed(NEXT(fexecve)(fd, argv, envp));
}

// Straight to the kernel, since an older C library has none.
EXPORT int execveat(int fd, const char *path, char *const argv[], char *const envp[], int flags)
{
    before_exec(argv);
    errno = (int)-sys(execveat, fd, path, argv, envp, flags);
    return exec_failed(-1);
}

// Turns the variadic forms into the vector ones, as the C library does.
static int exec_list(enum next_function function, const char *path, const char *first, va_list rest,
                     bool takes_environment)
{
    va_list counting;
    va_copy(counting, rest);
    size_t count = 1;
    while (va_arg(counting, char *))
        count++;
    va_end(counting);

    char *argv[count + 1];
    argv[0] = (char *)first;
    for (size_t i = 1; i <= count; i++)
        argv[i] = va_arg(rest, char *);
    char *const *envp = takes_environment ? va_arg(rest, char *const *) : environ;
    before_exec(argv);
    return exec_failed(((__typeof__(&execve))next_function(function))(path, argv, envp));
}

#define EXEC_LIST(name, function, takes_environment)                                               \
    EXPORT int name(const char *path, const char *arg, ...)                                        \
    {                                                                                              \
        va_list rest;                                                                              \
        va_start(rest, arg);                                                                       \
        int result = exec_list(function, path, arg, rest, takes_environment);                      \
        va_end(rest);                                                                              \
        return result;                                                                             \
    }

EXEC_LIST(execl, NEXT_execve, false)
EXEC_LIST(execle, NEXT_execve, true)
EXEC_LIST(execlp, NEXT_execvpe, false)

#define SPAWN(name)                                                                                \
    EXPORT int name(pid_t *pid, const char *path, const posix_spawn_file_actions_t *actions,       \
                    const posix_spawnattr_t *attributes, char *const argv[], char *const envp[])   \
    {                                                                                              \
        pid_t unwanted;                                                                            \
        pid = pid ? pid : &unwanted;                                                               \
        uint64_t began_ticks = clock_ticks();                                                      \
        int error = NEXT(name)(pid, path, actions, attributes, argv, envp);                        \
        if (!error)                                                                                \
            announce(*pid, began_ticks, (const char *const *)argv);                                \
        return error;                                                                              \
    }

SPAWN(posix_spawn)
SPAWN(posix_spawnp)

// These two hide the shell's pid. The shell is traced unless the program has changed its
// environment.
static void before_shell(const char *command)
{
    bool preloads = false;
    for (char **variable = environ; variable && *variable; variable++)
        for (const char *at = after_prefix(*variable, "LD_PRELOAD="); at && *at; at++)
            preloads |= after_prefix(at, WIRE_RUNTIME_FILE) != NULL;
    if (!preloads || !session_variable(environ))
        announce(0, clock_ticks(), (const char *const[]){ "sh", "-c", command, NULL });
}

EXPORT int system(const char *command)
{
    before_shell(command);
    return NEXT(system)(command);
}

EXPORT FILE *popen(const char *command, const char *mode)
{
    before_shell(command);
    return NEXT(popen)(command, mode);
}
