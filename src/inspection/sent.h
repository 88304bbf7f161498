// The records that the recorder itself understands, as plugins send them. Each comes with an id.
//
//   Kind                 Id          Payload
//   INSPECTION_KERNEL    sent_choice The name of a kernel that is being launched
//   INSPECTION_CODE      code        The next piece of a cubin
//   INSPECTION_FUNCTION  code, or 0  Its name. The order of these records gives their ids
//   INSPECTION_LAUNCH    launch      A sent_launch, and the host's stack
#pragma once

#include <stdint.h>

enum sent_choice {
    SENT_OTHER_KERNEL,
    SENT_OTHER_LAUNCH,
    SENT_SELECTED,
};

struct sent_launch {
    uint64_t number;
    uint32_t function;
    uint32_t grid[3], block[3];
    uint32_t device, tid;
    uint32_t is_from_graph;
};
