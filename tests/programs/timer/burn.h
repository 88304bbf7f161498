#pragma once

#include "../record/scene.h"

#include <stdint.h>
#include <time.h>

enum {
    MS = 1000 * 1000
};

static inline uint64_t thread_cpu_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return (uint64_t)now.tv_sec * 1000000000 + (uint64_t)now.tv_nsec;
}

static inline __attribute__((always_inline)) void spin(long turns)
{
    for (long i = 0; i < turns; i++)
        __asm__ volatile("");
}

// Defines a function that uses this much CPU time, nearly all of it in its own code.
#define BURNER(name)                                                                               \
    NOINLINE void name(uint64_t ns)                                                                \
    {                                                                                              \
        __asm__ volatile("# " #name);                                                              \
        for (uint64_t end_ns = thread_cpu_ns() + ns; thread_cpu_ns() < end_ns;)                    \
            spin(100000);                                                                          \
    }
