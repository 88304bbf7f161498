// The user registers in a perf sample.
#pragma once

#include "wire/snapshot.h"

#include <asm/perf_regs.h>

// From ax to ip, and from r8 to r15.
#define PERF_REGISTER_MASK (((2ULL << PERF_REG_X86_IP) - 1) | 0xffULL << PERF_REG_X86_R8)

// `values` has one for each bit of the mask, lowest first.
static inline struct snapshot_registers
registers_from_perf(const uint64_t values[static SNAPSHOT_REGISTER_COUNT])
{
    static const uint8_t dwarf_numbers[SNAPSHOT_REGISTER_COUNT] = { 0, 3, 2,  1,  4,  5,  6,  7, 16,
                                                                    8, 9, 10, 11, 12, 13, 14, 15 };
    struct snapshot_registers registers = { .known = (1U << SNAPSHOT_REGISTER_COUNT) - 1 };
    for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
        registers.values[dwarf_numbers[i]] = values[i];
    return registers;
}
