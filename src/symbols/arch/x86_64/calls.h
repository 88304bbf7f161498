// Recognizes call instructions by their last bytes, which is all that a return address leads to.
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <string.h>

enum {
    ARCH_CALL_BYTES = 6 // that these functions look at, before the return address
};

// The target of a direct call that returns to this address, or 0.
static inline uint64_t arch_call_target(const uint8_t before[static ARCH_CALL_BYTES],
                                        uint64_t return_address)
{
    int32_t distance;
    memcpy(&distance, before + 2, sizeof(distance));
    return before[1] == 0xe8 ? return_address + (uint64_t)(int64_t)distance : 0;
}

// Any of the ways in which compilers call mcount(): directly, by the GOT or by a register.
static inline bool arch_is_hook_call(const uint8_t before[static ARCH_CALL_BYTES])
{
    return before[1] == 0xe8 || (before[0] == 0xff && before[1] == 0x15) ||
           (before[4] == 0xff && (before[5] & 0xf8) == 0xd0);
}
