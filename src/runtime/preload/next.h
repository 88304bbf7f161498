// The definitions that the runtime's own stand in front of.
#pragma once

// clang-format off
#define HIDDEN_THREAD_STARTERS(X)                                                                  \
    X(timer_create) X(mq_notify) X(getaddrinfo_a) X(aio_read) X(aio_read64) X(aio_write)           \
    X(aio_write64) X(aio_fsync) X(aio_fsync64) X(lio_listio) X(lio_listio64)
// clang-format on

#define NEXT_FUNCTIONS(X)                                                                          \
    X(getenv)                                                                                      \
    X(dlopen)                                                                                      \
    X(longjmp)                                                                                     \
    X(_longjmp)                                                                                    \
    X(siglongjmp)                                                                                  \
    X(__longjmp_chk)                                                                               \
    X(makecontext)                                                                                 \
    X(vfork)                                                                                       \
    X(dlclose)                                                                                     \
    X(mcount)                                                                                      \
    X(__fentry__)                                                                                  \
    X(__monstartup)                                                                                \
    X(_mcleanup)                                                                                   \
    X(sigaction)                                                                                   \
    X(signal)                                                                                      \
    X(syscall)                                                                                     \
    X(prctl)                                                                                       \
    X(pthread_create)                                                                              \
    X(thrd_create)                                                                                 \
    HIDDEN_THREAD_STARTERS(X)                                                                      \
    X(sigaltstack)                                                                                 \
    X(execve)                                                                                      \
    X(execv)                                                                                       \
    X(execvp)                                                                                      \
    X(execvpe)                                                                                     \
    X(fexecve)                                                                                     \
    X(posix_spawn)                                                                                 \
    X(posix_spawnp)                                                                                \
    X(system)                                                                                      \
    X(popen)

#define NEXT_ENUMERATOR(name) NEXT_##name,
enum next_function {
    NEXT_FUNCTIONS(NEXT_ENUMERATOR) NEXT_COUNT
};

// Signal-safe once the runtime has started.
void *next_function(enum next_function function);

#define NEXT(name) ((__typeof__(&(name)))next_function(NEXT_##name))
