// What the functions of libticktrail-waits.so share. Each stands in front of the C library's.
#pragma once

#include "runtime/sys.h"
#include "runtime/waits.h"

// Weak, since a program may keep this library in LD_PRELOAD and drop the runtime.
#pragma weak ticktrail_waits_host

// The definition that one of ours stands in front of.
struct next {
    const char *name;
    void *_Atomic function;
};

void *next_find(struct next *next);

// All are looked up at the start, because dlsym() is not safe in a signal handler.
#define DEFINE_NEXT(name)                                                                          \
    static struct next next_##name                                                                 \
        __attribute__((used, section("ticktrail_next"))) = { #name, NULL }

static inline void *next_of(struct next *next)
{
    void *function = next->function;
    return __builtin_expect(function != NULL, 1) ? function : next_find(next);
}

#define NEXT(name) ((__typeof__(&(name)))next_of(&next_##name))

static inline bool is_watching(enum wire_wait_kinds kind)
{
    return &ticktrail_waits_host && (*ticktrail_waits_host.kinds & kind);
}

// Makes the call, whose value is `result` in `has_waited`, and returns that. It is a macro because
// the frame must be that of the function which the program called.
#define RETURN_WAIT(name, waited_for, call_next, has_waited)                                       \
    do {                                                                                           \
        struct wait wait_;                                                                         \
        wait_.frame = __builtin_frame_address(0);                                                  \
        wait_.call = WAIT_##name;                                                                  \
        wait_.object = (uint64_t)(waited_for);                                                     \
        ticktrail_waits_host.begin(&wait_);                                                        \
        __auto_type result = call_next;                                                            \
        ticktrail_waits_host.end(&wait_, has_waited);                                              \
        return result;                                                                             \
    } while (0)
