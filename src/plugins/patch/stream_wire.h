// How the patches of stream.cu hand events to the host: through rings in pinned memory.
//
// A block uses one ring, so its events are in one order, and few warps contend for each counter.
// The top bit of every word flips with each lap. The host so sees which words have arrived, the
// device needs no fence, and a kernel that faults or hangs keeps nothing back.
#pragma once

#include "inspection/trace.h"

enum {
    STREAM_RINGS = 128,
    STREAM_RING_WORDS = 1 << 15,
    STREAM_HEADER_WORDS = 4,
};

// The patches' argument is the address of the device's stream_ring array, with these in its low
// bits. A launch so needs no copy to the device.
enum stream_argument {
    STREAM_SLOT_MASK = (1 << 15) - 1,
    STREAM_WANTS_VALUES = 1 << 15,
    STREAM_WANTS_SOURCES = 1 << 16,
    STREAM_IS_ON = 1 << 17, // keeps the low half from being 0
    STREAM_ALIGNMENT = 1 << 18,
};

#define STREAM_LAP_BIT (1ull << 63)
// As a tail, it tells the device that nobody reads any more.
#define STREAM_CLOSED (1ull << 62)

// Positions count words from the start, and never wrap.
struct stream_ring {
    unsigned long long head;  // reserved so far
    unsigned long long limit; // the last tail that the device has seen, plus STREAM_RING_WORDS
    unsigned long long *words;
    unsigned long long *tail; // pinned
    char padding[96];
};

// After it come the kind's arguments, a word each; then the lanes' addresses, if they are listed;
// and then each lane's value, at 4 bytes to a word. Lanes that took no part are left out, and the
// others are ranked from 0.
union stream_header {
    unsigned long long words[STREAM_HEADER_WORDS];
    struct {
        unsigned long long lanes : 32, instruction : 28, flags : 3, : 1; // the pc is 16 times it
        unsigned long long block : 42, warp : 5, kind : 6, size_bytes : 6, row_shift : 3,
            lists_addresses : 1, : 1;
        // Lanes lie in rows of 1 << row_shift.
        long long base : 63, : 1;
        long long stride : 24, row_stride : 24;
        unsigned long long slot : 15, : 1;
    };
};
