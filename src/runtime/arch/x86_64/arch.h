// The x86-64 instructions and ABI facts that the runtime's C code needs.
#pragma once

#include "wire/events.h"

#include <stdbool.h>

#define ARCH_VDSO_CLOCK_GETTIME "__vdso_clock_gettime"

// Returns minus the error number on failure, and leaves errno alone.
static inline long arch_syscall(long number, long a, long b, long c, long d, long e, long f)
{
    register long r10 __asm__("r10") = d;
    register long r8 __asm__("r8") = e;
    register long r9 __asm__("r9") = f;
    __asm__ volatile("syscall"
                     : "+a"(number)
                     : "D"(a), "S"(b), "d"(c), "r"(r10), "r"(r8), "r"(r9)
                     : "rcx", "r11", "memory");
    return number;
}

static inline uint64_t arch_counter(void)
{
    uint32_t low;
    uint32_t high;
    __asm__ volatile("rdtsc" : "=a"(low), "=d"(high) : : "memory");
    return (uint64_t)high << 32 | low;
}

static inline void arch_prefetch_for_write(const void *address)
{
    __asm__("prefetchw (%0)" : : "r"(address));
}

// Reads as far down as the runtime goes while signals are blocked.
static inline void arch_touch_stack(void)
{
    __asm__ volatile("cmpb $0, -768(%%rsp)" : : : "cc", "memory");
}

// For a hook that must call the dynamic loader, which uses SSE but nothing wider.
static inline void arch_call_keeping_vectors(void (*function)(void))
{
    _Alignas(16) char state[512];
    __asm__ volatile("fxsave64 %0" : "=m"(state) : : "memory");
    function();
    __asm__ volatile("fxrstor64 %0" : : "m"(state) : "memory");
}

static inline char *arch_thread_pointer(void)
{
    char *pointer;
    __asm__("mov %%fs:0, %0" : "=r"(pointer));
    return pointer;
}

// These two are atomic against the thread's own signal handlers only, so they take no bus lock.
static inline bool arch_replace_word(void *word, uint64_t expected, uint64_t value)
{
    bool replaced;
    __asm__ volatile("cmpxchgq %3, %1"
                     : "=@ccz"(replaced), "+m"(*(uint64_t *)word), "+a"(expected)
                     : "r"(value)
                     : "memory");
    return replaced;
}

static inline bool arch_replace_slot(struct wire_slot *slot, struct wire_slot expected,
                                     struct wire_slot value)
{
    bool replaced;
    __asm__ volatile("cmpxchg16b %1"
                     : "=@ccz"(replaced), "+m"(*slot), "+a"(expected.low), "+d"(expected.high)
                     : "b"(value.low), "c"(value.high)
                     : "memory");
    return replaced;
}

// Copies the slots and raises *head past them, unless *head is no longer `expected`, the process
// has forked, or a signal or preemption intervenes. The thread must have rseq.
bool arch_commit_restartable(_Atomic uint64_t *head, uint64_t expected, struct wire_slot *to,
                             const struct wire_slot *from, uint64_t size_bytes);

// The stack pointer that longjmp() will restore. glibc rotates it and mixes in a secret.
static inline uint64_t arch_jump_target(const void *jump_buffer)
{
    uint64_t secret;
    __asm__("mov %%fs:0x30, %0" : "=r"(secret));
    uint64_t mangled = ((const uint64_t *)jump_buffer)[6];
    return (mangled >> 17 | mangled << 47) ^ secret;
}
