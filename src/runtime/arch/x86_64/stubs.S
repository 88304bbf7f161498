// Linked into every instrumented module. Each hook jumps to the runtime if there is one, and
// otherwise returns. They are hidden so that no call passes through a PLT, whose lazy resolver
// would clobber r10 and r11, and weak so that the link flags may be given twice.
//
// Compiled programs depend on the names that end in _v1, so those never change.

.macro begin_stub name
    .weak \name
    .hidden \name
    .type \name, @function
    .balign 16
\name:
    .cfi_startproc
    endbr64
.endm

.macro end_stub name
    .cfi_endproc
    .size \name, . - \name
.endm

.macro hook_stub name, target
    .weak \target
    begin_stub \name
    cmpq $0, \target@GOTPCREL(%rip)
    je 1f
    jmp *\target@GOTPCREL(%rip)
1:
    ret
    end_stub \name
.endm

    .text
    hook_stub __fentry__, ticktrail_enter_v1
    hook_stub __return__, ticktrail_exit_v1
    hook_stub __cyg_profile_func_enter, ticktrail_enter_inside_v1
    hook_stub __cyg_profile_func_exit, ticktrail_exit_inside_v1

    hook_stub __ticktrail_loaded, ticktrail_loaded_v1
    .section .init_array.00001, "aw", @init_array
    .balign 8
    .quad __ticktrail_loaded
    .text

// A C++ catch ends every call below it, and no exit hook says so. The linker redirects this one,
// because a preloaded definition could not find a C++ library that was opened with RTLD_LOCAL.
    .weak ticktrail_unwind_v1, __real___cxa_begin_catch
    begin_stub __wrap___cxa_begin_catch
    mov ticktrail_unwind_v1@GOTPCREL(%rip), %rax
    test %rax, %rax
    jz 1f
    push %rdi
    .cfi_adjust_cfa_offset 8
    lea 16(%rsp), %rdi
    call *%rax
    pop %rdi
    .cfi_adjust_cfa_offset -8
1:
    jmp *__real___cxa_begin_catch@GOTPCREL(%rip)
    end_stub __wrap___cxa_begin_catch

    .section .note.GNU-stack, "", @progbits

// Marks the stubs as fit for control-flow protection, or the whole module would lose it.
#include <cet.h>
