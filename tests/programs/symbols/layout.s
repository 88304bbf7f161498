# Symbols and unwind rules at known offsets from `first`, which a compiler would not promise.
        .macro function name, size
        .type \name, @function
        .size \name, \size
\name:
        .endm

.ifdef DEBUG_FRAME
        .cfi_sections .debug_frame
.endif
        .text
        .globl first, __write, write_all
        .weak write

        function first, 16              # 0
        .cfi_startproc
        .skip 4
        .cfi_def_cfa_offset 48          # 4
        .skip 4
        .cfi_def_cfa %rbp, 16           # 8
        .skip 4
        .cfi_def_cfa %r10, 0            # 12
        .skip 2
        .cfi_def_cfa %rsp, 24           # 14
        .skip 2
        .cfi_endproc

        .skip 16                        # 16: no symbol

        function __write, 16            # 32
        function wr, 16
        function write_all, 16
        function write, 16
        .skip 16

        function outer, 32              # 48
        .skip 8
        function inner, 8               # 56
        .skip 24

        .type table, @object            # 80
        .size table, 16
table:  .skip 16

        .section .note.GNU-stack, "", @progbits
