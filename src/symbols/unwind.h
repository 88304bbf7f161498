// Steps from a frame to its caller's, over a copy of the stack that may hold anything.
#pragma once

#include "symbols/arch/x86_64/arch.h"

#include <elfutils/libdw.h>
#include <stdbool.h>
#include <stdint.h>

struct unwinder {
    uint64_t registers[ARCH_REGISTER_COUNT];
    uint32_t known;         // a bit for each
    bool is_return_address; // the program counter follows a call, and was not interrupted
    const uint8_t *stack;
    uint64_t stack_address;
    size_t stack_bytes;
};

// How to find the caller's registers from one address. It refers to nothing else: free() it.
struct unwind_rule;

// NULL if the frame's description is damaged.
struct unwind_rule *unwind_rule_from_table(Dwarf_Frame *frame);
// For code that saves no register, and whose frame address is this far above the stack pointer.
struct unwind_rule *unwind_rule_for_stub(int32_t frame_bytes);
// For code that nothing has called.
struct unwind_rule *unwind_rule_for_first_frame(void);

// Whether it is for the code that a signal handler returns to.
bool unwind_rule_is_for_signal(const struct unwind_rule *rule);

enum unwind_result {
    UNWIND_STEPPED,
    UNWIND_AT_FIRST_FRAME,
    UNWIND_STUCK, // the caller's frame is not in the copy, or makes no sense
};

// Without a rule, it follows the frame pointer.
enum unwind_result unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule);
