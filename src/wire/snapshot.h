// A thread's registers and the top of its stack, which the recorder unwinds.
#pragma once

#include <stdint.h>

// Registers go by DWARF's numbers for x86-64.
enum {
    SNAPSHOT_FRAME_POINTER = 6,
    SNAPSHOT_STACK_POINTER = 7,
    SNAPSHOT_PROGRAM_COUNTER = 16,
    SNAPSHOT_REGISTER_COUNT = 17,
    SNAPSHOT_STACK_BYTES = 32 << 10,
};

struct snapshot_registers {
    uint64_t values[SNAPSHOT_REGISTER_COUNT];
    uint32_t known;             // a bit for each
    uint32_t is_return_address; // the program counter follows a call, and was not interrupted
};
