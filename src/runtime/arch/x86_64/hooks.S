// The hooks' fast paths. Timing needs the TSC and rseq; hook_slowly() handles everything else.
//
// gcc calls its hooks with arguments and results in any register, even r10 and r11 before a tail
// jump, so these change only the flags.

#include "runtime/arch/x86_64/offsets.h"
#include "runtime/hooks.h"
#include "wire/counters.h"
#include "wire/events.h"

// Points the thread's rseq area at a section, which the kernel abandons for `abort` if a signal or
// preemption interrupts it. Leaves the offset of this_thread in `thread`.
.macro begin_restartable start, end, abort, thread, scratch1, scratch2
    .pushsection .data.rel.ro, "aw"
    .balign 32
.Lsection\@:
    .long 0, 0
    .quad \start, \end - \start, \abort
    .popsection
    mov this_thread@gottpoff(%rip), \thread
    mov %fs:THREAD_RSEQ_DISTANCE(\thread), \scratch1
    lea .Lsection\@(%rip), \scratch2
    mov \scratch2, %fs:(\thread, \scratch1)
\start:
.endm

.macro abort_target label
    .byte 0x0f, 0xb9, 0x3d // makes the signature the operand of a ud1
    .long RSEQ_SIGNATURE
\label:
.endm

// The red zone is ours: the caller has just made a call.
.macro save_scratch
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov %rdx, -24(%rsp)
.endm

.macro restore_scratch
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    mov -24(%rsp), %rdx
.endm

.macro call_slow_path kind
    push $\kind
    .cfi_adjust_cfa_offset 8
    call slow_path
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
.endm

// Jumps to `differs` unless the counter at %rax is this call's.
.macro compare_counter site, from, differs
    mov \site, %rcx
    xor this_process + PROCESS_SALT(%rip), %rcx
    cmp %rcx, (%rax)
    jne \differs
    mov \from, %rcx
    cmp %rcx, COUNTER_FROM(%rax)
    jne \differs
.endm

// Adds 1 to the call's counter and runs `finish`, or goes on below if it has none. One instruction
// does the adding, so a signal cannot split it.
.macro count site, from, finish=ret
    mov %rax, -8(%rsp)
    mov %rcx, -16(%rsp)
    mov \from, %rcx
    mov \site, %rax
    lea (%rax, %rcx, 8), %eax
    imul $WIRE_COUNTER_HASH, %eax, %eax
    shr $WIRE_COUNTER_HASH_SHIFT, %eax
    and counter_mask(%rip), %eax
    mov this_thread@gottpoff(%rip), %rcx
    add %fs:THREAD_COUNTERS(%rcx), %rax
    compare_counter \site, \from, .Lsearch\@
.Lfound\@:
    incq COUNTER_COUNT(%rax)
    js .Lpatch\@
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    \finish

.Lpatch\@:
    btrq $WIRE_PATCH_BIT, COUNTER_COUNT(%rax)
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
    call_slow_path HOOK_PATCH
    \finish

.Lsearch\@:
    movl $WIRE_COUNTER_PROBES, -24(%rsp)
.Lnext\@:
    cmpq $0, (%rax)
    je .Labsent\@
    decl -24(%rsp)
    jz .Labsent\@
    add $WIRE_COUNTER_BYTES, %rax
    compare_counter \site, \from, .Lnext\@
    jmp .Lfound\@
.Labsent\@:
    mov -8(%rsp), %rax
    mov -16(%rsp), %rcx
.endm

.macro count_early_call
    cmpb $0, runtime_has_started(%rip)
    jne .Lstarted\@
    incq runtime_early_calls(%rip)
.Lstarted\@:
.endm

// `from` is where an entry finds its function's return address.
.macro hook name, kind, inside, from
    .globl \name
    .type \name, @function
    .balign 64
\name:
    .cfi_startproc
    endbr64
    // First, because an IFUNC resolver can get here before relocation, or before there is TLS.
    cmpb $WIRE_HOOKS_TIME, hook_mode(%rip)
    jne .Lselect_\name
.Ltime_\name:
    save_scratch
.Lretry_\name:
    begin_restartable .Lstart_\name, .Lend_\name, .Labort_\name, %rcx, %rdx, %rax
    rdtsc
    or this_process + PROCESS_KEY(%rip), %rdx
    cmp %rdx, %fs:THREAD_FAST_KEY(%rcx)
    jne .Lslow_\name
    mov %fs:THREAD_RING(%rcx), %rdx
    mov (%rdx), %rdx
    sub %fs:THREAD_BLOCK_START(%rcx), %rdx
    // One slot stays free, for the two bytes that the last store spills.
    cmp $WIRE_BLOCK_SIZE - WIRE_SLOT_BYTES * (2 + \inside), %rdx
    ja .Lslow_\name
    add %fs:THREAD_BLOCK(%rcx), %rdx
    // The recorder's cache holds the ring, and a store that waits for it holds up every later one.
    prefetchw 1024(%rdx)

    // Each store overwrites the unused top of the one before.
    mov %eax, (%rdx)
    lea 8 * (1 - \inside) + \kind(%rsp), %rax
    mov %rax, 4(%rdx)
    mov (%rsp), %rax
    mov %rax, 10(%rdx)
    .if \inside
    mov %rbp, %rax
    and $-8, %rax
    cmp (%rsp), %rsi // the hook returns to the function's caller if it was jumped to
    jne 1f
    inc %rax
1:
    mov %rax, 20(%rdx)
    mov %rdi, 26(%rdx)
    .endif
    // Publish last: the recorder may read this slot even after we are killed.
    mov %fs:THREAD_RING(%rcx), %rax
    addq $WIRE_SLOT_BYTES * (1 + \inside), (%rax)
.Lend_\name:
    restore_scratch
    ret

    abort_target .Labort_\name
    jmp .Lretry_\name

.Lslow_\name:
    restore_scratch
.Lcall_\name:
    call_slow_path \kind
    ret

    .balign 64
.Lselect_\name:
    .ifnb \from
    cmpb $WIRE_HOOKS_HOT, hook_mode(%rip)
    jne .Lnot_hot_\name
    count (%rsp), \from
    jmp .Lcall_\name
.Lnot_hot_\name:
    .endif
    cmpb $HOOKS_OFF, hook_mode(%rip)
    je .Loff_\name
    .if \kind == WIRE_EXIT_INSIDE
    cmp (%rsp), %rsi
    jne .Lwas_called
    count %rdi, $0
    jmp .Ltime_\name
.Lwas_called:
    .endif
    count (%rsp), $0
    jmp .Ltime_\name

.Loff_\name:
    cmpb $0, runtime_is_on(%rip)
    jne .Lcall_\name
    .ifnb \from
    count_early_call
    .endif
    ret
    .cfi_endproc
    .size \name, . - \name
.endm

.macro pass_on next
    cmpq $0, \next(%rip)
    jne .Lpass\@
    ret
.Lpass\@:
    jmp *\next(%rip)
.endm

// For plain -pg, which has no exit hooks.
.macro gprof_hook name, kind, from, next
    .globl \name
    .type \name, @function
    .balign 64
\name:
    .cfi_startproc
    endbr64
    cmpb $0, runtime_is_on(%rip)
    je .Loff_\name
    count (%rsp), \from, "pass_on \next"
    call_slow_path \kind
.Loff_\name:
    count_early_call
    pass_on \next
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .globl hooks_begin, hooks_end
    .hidden hooks_begin, hooks_end
hooks_begin:
    nop // so that the label names no hook
    hook ticktrail_enter_v1, WIRE_ENTER, 0, 8(%rsp)
    hook ticktrail_exit_v1, WIRE_EXIT, 0
    hook ticktrail_enter_inside_v1, WIRE_ENTER_INSIDE, 1, %rsi
    hook ticktrail_exit_inside_v1, WIRE_EXIT_INSIDE, 1

#ifdef RUNTIME_PRELOADED
    // For programs built with -finstrument-functions and none of our link flags.
    .globl __cyg_profile_func_enter, __cyg_profile_func_exit
    .set __cyg_profile_func_enter, ticktrail_enter_inside_v1
    .set __cyg_profile_func_exit, ticktrail_exit_inside_v1

    gprof_hook ticktrail_mcount, HOOK_MCOUNT, 8(%rbp), gprof_mcount
    .symver ticktrail_mcount, mcount@GLIBC_2.2.5 // see versions.map
    gprof_hook __fentry__, HOOK_FENTRY, 8(%rsp), gprof_fentry
#endif
hooks_end:
    nop

// The runtime's C code is compiled to use no vector register, so only these need saving.
    .type slow_path, @function
slow_path:
    .cfi_startproc
    push %rbp
    .cfi_def_cfa_offset 16
    .cfi_offset %rbp, -16
    mov %rsp, %rbp
    .cfi_def_cfa_register %rbp
    .irp register, rax, rcx, rdx, rsi, rdi, r8, r9, r10, r11
    push %\register
    .endr
    and $-16, %rsp
    mov %rsi, %r8
    mov %rdi, %rcx
    mov (%rbp), %rdx
    lea 24(%rbp), %rsi
    mov 16(%rbp), %edi
    call hook_slowly
    lea -72(%rbp), %rsp
    .irp register, r11, r10, r9, r8, rdi, rsi, rdx, rcx, rax, rbp
    pop %\register
    .endr
    .cfi_def_cfa %rsp, 8
    ret
    .cfi_endproc
    .size slow_path, . - slow_path

    .globl arch_commit_restartable
    .hidden arch_commit_restartable
    .type arch_commit_restartable, @function
arch_commit_restartable:
    .cfi_startproc
    begin_restartable .Lcommit_start, .Lcommit_end, .Lcommit_failed, %r9, %r10, %rax
    mov this_process + PROCESS_GENERATION(%rip), %rax
    cmp %rax, %fs:THREAD_GENERATION(%r9)
    jne .Lcommit_failed
    cmp %rsi, (%rdi)
    jne .Lcommit_failed
    add %r8, %rsi
1:
    mov -16(%rcx, %r8), %rax
    mov -8(%rcx, %r8), %r10
    mov %rax, -16(%rdx, %r8)
    mov %r10, -8(%rdx, %r8)
    sub $WIRE_SLOT_BYTES, %r8
    jnz 1b
    mov %rsi, (%rdi)
.Lcommit_end:
    mov $1, %eax
    ret
    abort_target .Lcommit_failed
    xor %eax, %eax
    ret
    .cfi_endproc
    .size arch_commit_restartable, . - arch_commit_restartable

    .section .note.GNU-stack, "", @progbits
