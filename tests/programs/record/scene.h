#pragma once

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#define NOINLINE __attribute__((noinline))
#define UNTRACED __attribute__((noinline, no_instrument_function))
#define NO_TAIL_CALL() __asm__ volatile("" ::: "memory")

// A traced function that does nothing, and that no compiler merges with another.
#define LEAF(name)                                                                                 \
    NOINLINE void name(void)                                                                       \
    {                                                                                              \
        __asm__ volatile("# " #name ::: "memory");                                                 \
    }

#define CHECK(condition)                                                                           \
    do {                                                                                           \
        if (!(condition)) {                                                                        \
            perror(#condition);                                                                    \
            _exit(99);                                                                             \
        }                                                                                          \
    } while (0)

#define IS(scene) (strcmp(argv[1], scene) == 0)
