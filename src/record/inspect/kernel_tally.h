// Counts the launches of every kernel, selected or not. All zeros is an empty one.
#pragma once

#include "base/bytes.h"
#include "base/map.h"
#include "record/sink.h"

struct tallied_kernel {
    char *mangled, *name;
    uint64_t launch_count, stored_count;
    bool is_named; // by --kernel
};

struct kernel_tally {
    VECTOR(struct tallied_kernel) kernels; // in the order of their first launches
    struct map positions;                  // plus 1
    bool has_selected;
};

// False if `choice` is no sent_choice.
bool kernel_tally_add(struct kernel_tally *tally, struct cursor name, uint32_t choice);

// Gives an INSPECTION_KERNEL's payload for each kernel that was launched since the last call.
void kernel_tally_flush(struct kernel_tally *tally,
                        void (*store)(void *context, struct cursor kernel), void *context);

// If no launch was selected, says why, and which kernels there were.
void kernel_tally_say_if_none(const struct kernel_tally *tally, struct sink *sink);

void kernel_tally_deinit(struct kernel_tally *tally);
