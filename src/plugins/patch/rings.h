// Reads the rings of stream_wire.h, in batches. It makes no call to the driver, so a kernel that
// waits for room gets it whatever the program's threads are waiting for. For one thread.
#pragma once

#include "plugins/patch/stream_wire.h"

// What the host and the device share. It starts as zeros.
struct pinned_rings {
    unsigned long long words[STREAM_RINGS][STREAM_RING_WORDS];
    struct {
        unsigned long long position, padding[7];
    } tails[STREAM_RINGS];
};

// Within a batch, events come by launch and block, and unless `keeps_block_order` by warp too,
// which compresses far better. NULL if memory ran out. Free it with free().
struct rings *rings_create(struct pinned_rings *pinned, bool keeps_block_order);

// Visits what has arrived, at most a lap of each ring. Unless `is_thorough`, it leaves the rings
// that are nearly empty. Returns whether there was anything.
bool rings_read(struct rings *rings, bool is_thorough,
                void (*visit)(void *context, const union stream_header *event), void *context);

// Kernels run on without waiting, and write no more. It happens by itself if a ring holds something
// that is no event, which takes a stray write by the program.
void rings_close(struct rings *rings);
bool rings_are_closed(const struct rings *rings);
