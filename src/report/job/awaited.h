// Which ranks a rank was waiting for at the end. A recorder lists them as it finishes, but one that
// was killed or is still running has not, so the arguments of the open MPI call count as well.
#pragma once

#include "timeline/timeline.h"

struct awaited_rank {
    uint32_t rank, peer;
};

// The call that a thread entered last.
struct latest_call {
    uint32_t stack_number;
    size_t depth;
    uint32_t peers[2], peer_count;
};

// All zeros is an empty one.
struct awaited_ranks {
    VECTOR(struct awaited_rank) pairs; // some more than once
    VECTOR(struct latest_call) calls;  // by thread
};

void awaited_note_call(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                       const struct timeline_stack *stack, const struct timeline_details *details);

// For a stack that is open at the end, before any of its frames has left.
void awaited_add_stack(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                       const struct timeline_stack *stack);

// It passes over a thread that has no rank, and a peer that the job lacks.
void awaited_add(struct awaited_ranks *awaited, const struct timeline_catalog *catalog,
                 uint32_t thread, uint32_t peer);

void awaited_deinit(struct awaited_ranks *awaited);
