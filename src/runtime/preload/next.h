// The definitions that the runtime's own stand in front of.
#pragma once

#define NEXT_FUNCTIONS(X)                                                                          \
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
