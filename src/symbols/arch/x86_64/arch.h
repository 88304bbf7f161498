// What unwinding and naming need to know about the processor.
#pragma once

#include <elf.h>
#include <string.h>

// Registers go by DWARF's numbers.
enum {
    ARCH_ELF_MACHINE = EM_X86_64,
    ARCH_FRAME_POINTER = 6,
    ARCH_STACK_POINTER = 7,
    ARCH_PROGRAM_COUNTER = 16,
    ARCH_REGISTER_COUNT = 17,
    // From the canonical frame address.
    ARCH_RETURN_ADDRESS_OFFSET = -8,
    ARCH_SAVED_FRAME_POINTER_OFFSET = -16,
    ARCH_RED_ZONE_BYTES = 128,
};

enum {
    ARCH_RELOCATION_BY_RESOLVER = R_X86_64_IRELATIVE,
    ARCH_PLT_ENTRY_BYTES = 16, // unless the section says 8
    ARCH_SHORT_PLT_ENTRY_BYTES = 8,
};

static inline size_t arch_landing_pad_bytes(const uint8_t *code, size_t size)
{
    return size >= 4 && !memcmp(code, "\xf3\x0f\x1e\xfa", 4) ? 4 : 0; // endbr64
}

// The address of the pointer that a PLT entry jumps through, or 0.
static inline uint64_t arch_plt_slot(const uint8_t *code, size_t size, uint64_t address)
{
    size_t at = arch_landing_pad_bytes(code, size);
    at += at < size && code[at] == 0xf2; // bnd
    int32_t distance;
    if (size - at < 6 || memcmp(code + at, "\xff\x25", 2) != 0) // jmp *distance(%rip)
        return 0;
    memcpy(&distance, code + at + 2, sizeof(distance));
    return address + at + 6 + (uint64_t)(int64_t)distance;
}

// How far the frame address is above the stack pointer, this far into _init or _fini. They are
// put together from pieces, and so have no unwind table. 0 if the code is not the usual.
static inline int32_t arch_init_frame_bytes(const uint8_t *code, size_t size, size_t offset)
{
    size_t at = arch_landing_pad_bytes(code, size);
    if (size - at < 4 || memcmp(code + at, "\x48\x83\xec\x08", 4) != 0) // sub $8, %rsp
        return 0;
    return offset <= at || offset == size - 1 ? 8 : 16;
}
