// What x86-64 decides about signal handlers and about the registers of a snapshot.
#pragma once

#include "runtime/arch/x86_64/arch.h"
#include "wire/snapshot.h"

#include <asm/prctl.h>
#include <signal.h>
#include <stddef.h>
#include <sys/syscall.h>
#include <ucontext.h>

enum {
    ARCH_SA_RESTORER = 0x04000000,
    ARCH_CONTEXT_BYTES = 304, // the kernel's ucontext
    // With AVX-512. The kernel itself refuses signal stacks that are too small for AMX.
    ARCH_SIGNAL_FRAME_BYTES = 4096,
};

// As the kernel takes it.
struct arch_sigaction {
    void (*handler)(int number, siginfo_t *info, void *context);
    uint64_t flags;
    void (*restorer)(void);
    uint64_t mask;
};

// Where a handler returns to. Unwinders know it by these very bytes, if no function ends before it.
#define ARCH_DEFINE_RESTORER(name)                                                                 \
    __attribute__((visibility("hidden"))) void name(void);                                         \
    __asm__(".pushsection .text\nnop\n" #name ": movq $15, %rax\nsyscall\n.popsection")

// Unlike arch_thread_pointer(), it works when the program has pointed the register elsewhere.
static inline void *arch_ask_thread_pointer(void)
{
    void *pointer = NULL;
    arch_syscall(SYS_arch_prctl, ARCH_GET_FS, (long)&pointer, 0, 0, 0, 0);
    return pointer;
}

// When two signals come at once, the second interrupts the first one's handler before it has begun.
// Returns the context that the first interrupted, or NULL.
static inline const ucontext_t *arch_context_beneath(const ucontext_t *context)
{
    const greg_t *registers = context->uc_mcontext.gregs;
    bool is_at_start = registers[REG_RDX] == registers[REG_RSP] + 8 && registers[REG_RAX] == 0 &&
                       registers[REG_RSI] == registers[REG_RDX] + ARCH_CONTEXT_BYTES;
    return is_at_start ? (const ucontext_t *)registers[REG_RDX] : NULL;
}

static inline void arch_interrupted_registers(const ucontext_t *context,
                                              struct snapshot_registers *ret)
{
    static const uint8_t places[SNAPSHOT_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP
    };
    for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
        ret->values[i] = (uint64_t)context->uc_mcontext.gregs[places[i]];
    ret->known = (1U << SNAPSHOT_REGISTER_COUNT) - 1;
    ret->is_return_address = false;
}

// Those of whoever called the function with this __builtin_frame_address(0).
static inline void arch_caller_registers(const uint64_t *frame, struct snapshot_registers *ret)
{
    ret->values[SNAPSHOT_FRAME_POINTER] = frame[0];
    ret->values[SNAPSHOT_PROGRAM_COUNTER] = frame[1];
    ret->values[SNAPSHOT_STACK_POINTER] = (uintptr_t)(frame + 2);
    ret->known = 1U << SNAPSHOT_FRAME_POINTER | 1U << SNAPSHOT_PROGRAM_COUNTER |
                 1U << SNAPSHOT_STACK_POINTER;
    ret->is_return_address = true;
}

// The program may have replaced memcpy().
static inline void arch_copy(void *to, const void *from, size_t size)
{
#ifdef __clang_analyzer__
    __builtin_memcpy(to, from, size);
#else
    __asm__ volatile("rep movsb" : "+D"(to), "+S"(from), "+c"(size) : : "memory");
#endif
}
