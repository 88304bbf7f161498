// The runtime goes straight to the kernel. The C library's wrappers set errno and are cancellation
// points, and the program or a sanitizer may have replaced them, even with instrumented code.
#pragma once

#include "runtime/arch/x86_64/arch.h"

#include <errno.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>

#define EXPORT __attribute__((visibility("default")))
#define HIDDEN __attribute__((visibility("hidden")))

#define sys(name, ...) sys_(SYS_##name, __VA_ARGS__, 0, 0, 0, 0, 0, 0)
#define sys_(number, a, b, c, d, e, f, ...)                                                        \
    arch_syscall(number, (long)(a), (long)(b), (long)(c), (long)(d), (long)(e), (long)(f))

// NULL if the system call failed.
static inline void *sys_pointer(long result)
{
    return result < 0 ? NULL : (void *)result; // NOLINT(performance-no-int-to-ptr)
}

// Returns the mask to restore.
static inline uint64_t signals_block(void)
{
    // A stack overflow must happen now, while the program's handler for it can still run.
    arch_touch_stack();
    uint64_t all = ~0ULL;
    uint64_t old = 0;
    sys(rt_sigprocmask, SIG_SETMASK, &all, &old, sizeof(all));
    return old;
}

static inline void signals_restore(uint64_t mask)
{
    sys(rt_sigprocmask, SIG_SETMASK, &mask, NULL, sizeof(mask));
}

// The kernel reads the new mask before it finds that the operation is unknown.
static inline bool sys_can_read(const void *address)
{
    uintptr_t word = (uintptr_t)address & ~7ULL;
    return word && sys(rt_sigprocmask, -1, word, NULL, sizeof(uint64_t)) == -EINVAL;
}

// What follows `prefix` in `text`, or NULL.
static inline const char *after_prefix(const char *text, const char *prefix)
{
    for (; *prefix; text++, prefix++)
        if (*text != *prefix)
            return NULL;
    return text;
}
