// Stand-ins for functions that C cannot wrap, because they are variadic, do not return once or look
// at their caller. Each calls observe_NAME() with its first argument, its caller's stack pointer and
// its next two arguments, and jumps to the function which that returns.

.macro observed name
    .globl \name
    .type \name, @function
\name:
    .cfi_startproc
    endbr64
    .irp register, rdi, rsi, rdx, rcx, r8, r9, rax
    push %\register
    .cfi_adjust_cfa_offset 8
    .endr
    mov %rdx, %rcx
    mov %rsi, %rdx
    lea 64(%rsp), %rsi
    call observe_\name
    mov %rax, %r11
    .irp register, rax, r9, r8, rcx, rdx, rsi, rdi
    pop %\register
    .cfi_adjust_cfa_offset -8
    .endr
    jmp *%r11
    .cfi_endproc
    .size \name, . - \name
.endm

    .text
    .irp name, longjmp, _longjmp, siglongjmp, __longjmp_chk, makecontext, vfork, dlopen
    observed \name
    .endr
    .irp name, syscall, prctl
    observed \name
    .endr

    .section .note.GNU-stack, "", @progbits
