// The table in which the patches of memory.cu count. It starts as zeros.
//
// First come the keys, a hash table of 32-bit words: the low half of a pc, ORed with memory_flags
// and MEMORY_KEY_IS_USED. Then come several copies of a memory_cell for each key, which
// multiprocessors share out so that they seldom contend. Cell 0 counts what found no room.
#pragma once

#include "inspection/memory.h"

enum {
    MEMORY_KEY_IS_USED = 8,
    // The patches' argument is the table's address, with the binary logarithms of the number of
    // keys and of copies in its low bits.
    MEMORY_COPIES_SHIFT = 5,
    MEMORY_ALIGNMENT = 256,
};

enum memory_counter {
    MEMORY_REQUESTS,
    MEMORY_NEEDED,
    MEMORY_TAKEN,
    MEMORY_COUNTER_COUNT,
};

struct memory_cell {
    unsigned long long counters[MEMORY_COUNTER_COUNT], padding;
};
