// --shake's patches. A delay depends only on the seed, the instruction, the warp and how often that
// warp has been there, so a pattern replays, and leaving one point out does not change the others.
#include "inspection/shake.h"
#include "plugins/patch/shake_plan.h"
#include "plugins/patch/warp.cuh"

namespace
{

// After so many visits a warp is delayed only at each power of two, or long loops would never end.
constexpr uint32_t FULLY_SHAKEN_VISITS = 16;

HELPER uint32_t count_visit(uint32_t *counter, uint32_t launch)
{
    uint32_t old = *(volatile uint32_t *)counter;
    uint32_t visit = old >> 16 == launch ? min((old & 0xffff) + 1, 0xffff) : 1;
    *(volatile uint32_t *)counter = launch << 16 | visit;
    return visit;
}

HELPER SanitizerPatchResult delay(void *argument, uint64_t pc, shake_point_kind kind)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    volatile shake_plan *plan = (shake_plan *)((uintptr_t)argument << 16 >> 16);
    uint64_t index = (pc - plan->first_pc) / SHAKE_INSTRUCTION_BYTES;
    volatile uint8_t *instruction = (uint8_t *)(plan + 1) + index;
    if (leads(lanes) && index < plan->instruction_count && *instruction) {
        if (*instruction == SHAKE_DELAY) {
            *instruction = SHAKE_DELAY_AGAIN;
            plan->reached[index] = 1 + kind;
        }
        uint64_t site = mix(mix(plan->seed + index) + (block_in_grid() << 10 | thread_in_block()));
        uint32_t visit =
            count_visit(&plan->counters[(site >> 32) % SHAKE_COUNTERS], (uintptr_t)argument >> 48);
        uint64_t random = mix(site + visit);
        // Half go straight on: it is the difference between warps that opens a race.
        if ((visit <= FULLY_SHAKEN_VISITS || !(visit & (visit - 1))) && random >> 63) {
            uint64_t end_ns =
                now_ns() + ((random >> 31 & 0xffffffff) * plan->longest_delay_ns >> 32);
            while (now_ns() < end_ns)
                __nanosleep(200);
        }
    }
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

HELPER shake_point_kind kind_of(uint32_t flags)
{
    return !(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) ? SHAKE_BEFORE_READ
           : flags & SANITIZER_MEMORY_DEVICE_FLAG_READ   ? SHAKE_BEFORE_ATOMIC
                                                         : SHAKE_BEFORE_WRITE;
}

} // namespace

PATCH(shake_shared, void *, uint32_t, uint32_t flags, const void *)
{
    return delay(argument, pc, kind_of(flags));
}

// In global memory, atomics are what synchronises.
PATCH(shake_global, void *, uint32_t, uint32_t flags, const void *)
{
    return kind_of(flags) == SHAKE_BEFORE_ATOMIC ? delay(argument, pc, SHAKE_BEFORE_ATOMIC)
                                                 : SANITIZER_PATCH_SUCCESS;
}

PATCH(shake_matrix, uint32_t, uint32_t, uint32_t flags, uint32_t, const void *)
{
    return delay(argument, pc, kind_of(flags));
}

PATCH(shake_copy, void *, uint32_t, uint32_t)
{
    return delay(argument, pc, SHAKE_BEFORE_WRITE);
}

PATCH(shake_mbarrier, void *, uint32_t kind, uint32_t)
{
    return delay(argument, pc,
                 kind == SANITIZER_CUDA_BARRIER_WAIT ? SHAKE_AFTER_WAIT : SHAKE_BEFORE_ARRIVAL);
}

// A delay before a barrier would hold up every warp alike.
PATCH(shake_barrier, uint32_t, uint32_t, uint32_t)
{
    return delay(argument, pc, SHAKE_AFTER_WAIT);
}

PATCH(shake_warp, uint32_t)
{
    return delay(argument, pc, SHAKE_AFTER_WAIT);
}

PATCH(shake_cluster)
{
    return delay(argument, pc, SHAKE_AFTER_WAIT);
}
