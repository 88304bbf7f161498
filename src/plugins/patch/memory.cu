// The patches of --memory. The lanes that run an access work out its cost together.
#include "plugins/patch/lanes.cuh"
#include "plugins/patch/memory_wire.h"

constexpr uint32_t SECTOR_BYTES = 32, WAVEFRONT_BYTES = 128, MAX_PROBES = 256;

HELPER uint32_t find_cell(uint32_t *keys, uint32_t key_count, uint32_t key)
{
    uint32_t index = key / 16;
#pragma unroll 1
    for (uint32_t left = MAX_PROBES; left; left--, index++) {
        if (!(index &= key_count - 1))
            continue;
        // A key never changes, so one from the cache will do.
        uint32_t found = keys[index];
        if (!found)
            found = atomicCAS(&keys[index], 0, key);
        if (!found || found == key)
            return index;
    }
    return 0;
}

HELPER void count(void *argument, uint64_t pc, uint32_t flags, uint32_t lanes, uint32_t needed,
                  uint32_t taken)
{
    uintptr_t bits = (uintptr_t)argument % MEMORY_ALIGNMENT;
    uint32_t key_count = 1u << bits % (1 << MEMORY_COPIES_SHIFT), multiprocessor;
    uint32_t *keys = (uint32_t *)((uintptr_t)argument - bits);
    asm("mov.u32 %0, %%smid;" : "=r"(multiprocessor));
    uint32_t copy = multiprocessor & ((1u << (bits >> MEMORY_COPIES_SHIFT)) - 1);
    // Additions from neighbouring lanes reach the cache as one.
#pragma unroll 1
    for (uint32_t i = rank_in(lanes); i < MEMORY_COUNTER_COUNT; i += __popc(lanes)) {
        uint32_t index = find_cell(keys, key_count, (uint32_t)pc | flags | MEMORY_KEY_IS_USED);
        memory_cell *cell = (memory_cell *)(keys + key_count) + copy * key_count + index;
        uint64_t amount = i == MEMORY_REQUESTS ? 1 : i == MEMORY_NEEDED ? needed : taken;
        // atomicAdd() cannot know that the table is global, and would wait for the outcome.
        asm volatile("red.global.add.u64 [%0], %1;" : : "l"(&cell->counters[i]), "l"(amount));
    }
    __syncwarp(lanes);
}

template <typename T> HELPER uint32_t count_distinct(uint32_t lanes, T value)
{
    return __popc(__ballot_sync(lanes, !rank_in(__match_any_sync(lanes, value))));
}

// An access is aligned to its size, so it lies in one sector.
HELPER void count_global(void *argument, uint64_t pc, uint32_t lanes, uint64_t address,
                         uint32_t size, uint32_t flags)
{
    uint64_t base = __shfl_sync(lanes, address, first_of(lanes));
    uint32_t bytes = __popc(lanes) * size, taken;
    if (__all_sync(lanes, address == base + rank_in(lanes) * size)) {
        taken = ((uint32_t)base % SECTOR_BYTES + bytes + SECTOR_BYTES - 1) / SECTOR_BYTES;
    } else {
        bytes = count_distinct(lanes, address) * size;
        taken = count_distinct(lanes, address / SECTOR_BYTES);
    }
    count(argument, pc, flags, lanes, (bytes + SECTOR_BYTES - 1) / SECTOR_BYTES, taken);
}

// The warp is served in phases of `phase_lanes`. A phase takes a wavefront for each distinct
// address in its busiest bank.
HELPER void count_shared(void *argument, uint64_t pc, uint32_t lanes, uint32_t address,
                         uint32_t size, uint32_t flags, uint32_t phase_lanes)
{
    uint32_t width = max(size, 4u), phase = rank_in(~0u) / phase_lanes;
    uint32_t unit = address / width * 8 + phase,
             bank = address % WAVEFRONT_BYTES / width * 8 + phase;
    bool is_first = !rank_in(__match_any_sync(lanes, unit));
    uint32_t firsts = __ballot_sync(lanes, is_first);
    uint32_t rivals_before = rank_in(__match_any_sync(lanes, bank) & firsts);
    uint32_t wavefronts = count_distinct(lanes, (is_first ? rivals_before : 0) * 8 + phase);
    count(argument, pc, flags | MEMORY_IS_SHARED, lanes, count_distinct(lanes, phase), wavefronts);
}

HELPER bool all_pair_up(uint32_t lanes, uint32_t address, uint32_t distance)
{
    uint32_t partner = rank_in(~0u) ^ distance, other = __shfl_sync(lanes, address, partner);
    return __all_sync(lanes, !(lanes >> partner & 1) || other == address);
}

// A phase has as many lanes as fill a wavefront, or twice that if they load in pairs.
HELPER uint32_t lanes_in_phase(uint32_t lanes, uint32_t address, uint32_t size, uint32_t flags)
{
    if (size <= 4)
        return 32;
    bool has_pairs =
        flags == MEMORY_READS && (all_pair_up(lanes, address, 1) || all_pair_up(lanes, address, 2));
    return WAVEFRONT_BYTES / size << has_pairs;
}

PATCH(memory_global, void *address, uint32_t size, uint32_t flags, const void *)
{
    flags &= MEMORY_READS | MEMORY_WRITES;
    if (find_launch(argument) && flags)
        count_global(argument, pc, __activemask(), (uint64_t)address, size, flags);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH(memory_shared, void *pointer, uint32_t size, uint32_t flags, const void *)
{
    uint32_t lanes = __activemask(), address = (uint32_t)(uintptr_t)pointer;
    flags &= MEMORY_READS | MEMORY_WRITES;
    if (find_launch(argument))
        count_shared(argument, pc, lanes, address, size, flags,
                     lanes_in_phase(lanes, address, size, flags));
    return SANITIZER_PATCH_SUCCESS;
}

// Eight lanes name the rows of each matrix.
PATCH(memory_matrix, uint32_t address, uint32_t size, uint32_t flags, uint32_t matrices,
      const void *)
{
    uint32_t active = __activemask(), naming = __ballot_sync(active, rank_in(~0u) < 8 * matrices);
    if (find_launch(argument) && rank_in(~0u) < 8 * matrices)
        count_shared(argument, pc, naming, address, size, flags & (MEMORY_READS | MEMORY_WRITES),
                     8);
    __syncwarp(active);
    return SANITIZER_PATCH_SUCCESS;
}

// A lane with no source writes zeros.
PATCH(memory_async_copy, void *source, uint32_t target, uint32_t size)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t active = __activemask(), reading = __ballot_sync(active, source != nullptr);
    if (source)
        count_global(argument, pc, reading, (uint64_t)source, size, MEMORY_READS);
    count_shared(argument, pc, active, target, size, MEMORY_WRITES, WAVEFRONT_BYTES / size);
    return SANITIZER_PATCH_SUCCESS;
}
