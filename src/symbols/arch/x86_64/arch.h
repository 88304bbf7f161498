// What unwinding needs to know about the processor.
#pragma once

#include <elf.h>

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
