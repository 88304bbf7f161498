// The payload of INSPECTION_INSTRUCTIONS and INSPECTION_STALLS: a header, then rows, little-endian.
// Rows for one instruction and counter add up.
#pragma once

#include <stdint.h>

struct counters_header {
    uint32_t function; // the launch's kernel, or a function that it called
    // How many of the function's launches the rows cover: more than 1 if a graph has it several
    // times, and 0 for a called function and in a record that continues another.
    uint32_t launch_count;
};

struct counters_row {
    uint32_t offset;
    uint32_t counter; // an instruction_counter or a stall_reason
    uint64_t value;
};

// These numbers and the next are stored in trails.
enum instruction_counter {
    COUNTER_EXECUTED,       // by warps
    COUNTER_ACTIVE_LANES,   // that came to the instruction
    COUNTER_PREDICATE_TRUE, // those of them that its predicate let run
    INSTRUCTION_COUNTER_COUNT
};

enum stall_reason {
    STALL_MISC,
    STALL_SELECTED,
    STALL_NOT_SELECTED,
    STALL_LONG_SCOREBOARD,
    STALL_SHORT_SCOREBOARD,
    STALL_BARRIER,
    STALL_MEMBAR,
    STALL_WAIT,
    STALL_BRANCH_RESOLVING,
    STALL_NO_INSTRUCTIONS,
    STALL_IMC_MISS,
    STALL_LG_THROTTLE,
    STALL_MIO_THROTTLE,
    STALL_TEX_THROTTLE,
    STALL_MATH_PIPE_THROTTLE,
    STALL_DISPATCH,
    STALL_DRAIN,
    STALL_SLEEPING,
    STALL_WARPGROUP_ARRIVE,
    STALL_REASON_COUNT
};

static const struct {
    const char *name; // NVIDIA's
    const char *meaning;
} stall_reasons[STALL_REASON_COUNT] = {
    [STALL_MISC] = { "misc", "another reason" },
    [STALL_SELECTED] = { "selected", "no wait: it issued an instruction" },
    [STALL_NOT_SELECTED] = { "not_selected", "ready, but another warp went first" },
    [STALL_LONG_SCOREBOARD] = { "long_scoreboard", "a global, local or texture access" },
    [STALL_SHORT_SCOREBOARD] = { "short_scoreboard", "shared memory, or a special function" },
    [STALL_BARRIER] = { "barrier", "other warps, at a barrier" },
    [STALL_MEMBAR] = { "membar", "a memory fence" },
    [STALL_WAIT] = { "wait", "the instruction's fixed latency" },
    [STALL_BRANCH_RESOLVING] = { "branch_resolving", "a branch's target" },
    [STALL_NO_INSTRUCTIONS] = { "no_instructions", "fetching the instruction" },
    [STALL_IMC_MISS] = { "imc_miss", "a miss in the constant cache" },
    [STALL_LG_THROTTLE] = { "lg_throttle", "a full queue of global and local accesses" },
    [STALL_MIO_THROTTLE] = { "mio_throttle", "a full queue of shared-memory accesses" },
    [STALL_TEX_THROTTLE] = { "tex_throttle", "a full queue of texture accesses" },
    [STALL_MATH_PIPE_THROTTLE] = { "math_pipe_throttle", "a busy arithmetic unit" },
    [STALL_DISPATCH] = { "dispatch_stall", "the dispatcher" },
    [STALL_DRAIN] = { "drain", "its last stores, before it exits" },
    [STALL_SLEEPING] = { "sleeping", "a sleep or a yield" },
    [STALL_WARPGROUP_ARRIVE] = { "warpgroup_arrive", "a warpgroup's matrix product" },
};
