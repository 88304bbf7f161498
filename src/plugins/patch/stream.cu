// The patches of --trace and --races. Each writes one event for the lanes that run it together.
#include "plugins/patch/lanes.cuh"
#include "plugins/patch/stream_wire.h"

typedef unsigned long long word;

struct access {
    word address;
    uint32_t size_bytes, flags;
    const void *value;
};

// Only the warp whose event straddles the limit asks the host, so a full ring costs few reads
// across the bus.
HELPER void wait_for_room(stream_ring *ring, word start, word end)
{
    for (word limit; end > (limit = *(volatile word *)&ring->limit);) {
        if (start <= limit) {
            word newer = *(volatile word *)ring->tail + STREAM_RING_WORDS;
            atomicMax(&ring->limit, newer);
            if (end <= newer)
                return;
        }
        __nanosleep(10000);
    }
}

HELPER void put(word *words, word position, word value)
{
    word lap = position & STREAM_RING_WORDS ? 0 : STREAM_LAP_BIT;
    *(volatile word *)&words[position % STREAM_RING_WORDS] = (value & ~STREAM_LAP_BIT) | lap;
}

// Most warps access a line or a rectangle, which takes no word for each lane.
HELPER void describe_addresses(stream_header &header, uint32_t lanes, word address)
{
    int rank = rank_in(lanes);
    word base = __shfl_sync(lanes, address, first_of(lanes));
    long long offset = address - base;
    header.base = base;
    header.row_shift = 5;
    if (!(lanes & (lanes - 1)))
        return;
    header.stride = __shfl_sync(lanes, (int)offset, first_of(lanes & (lanes - 1)));
    uint32_t astray = __ballot_sync(lanes, offset != rank * (int)header.stride);
    if (!astray)
        return;
    int shift = first_of(__popc(lanes & ((astray & -astray) - 1)));
    header.row_shift = shift;
    header.row_stride = __shfl_sync(lanes, (int)offset, first_of(astray));
    int expected =
        (rank & ((1 << shift) - 1)) * (int)header.stride + (rank >> shift) * (int)header.row_stride;
    header.lists_addresses = __any_sync(lanes, offset != expected);
}

HELPER uint32_t value_word(const access &access, uint32_t index)
{
    if (access.size_bytes == 1)
        return *(const uint8_t *)access.value;
    if (access.size_bytes == 2)
        return *(const uint16_t *)access.value;
    return ((const uint32_t *)access.value)[index];
}

template <typename... Args>
HELPER void write_event(word argument, uint64_t pc, warp_event_kind kind, uint32_t lanes,
                        const access *access, Args... args)
{
    stream_header header = {};
    header.lanes = lanes;
    header.instruction = pc / 16;
    header.block = blockIdx.x + gridDim.x * (blockIdx.y + (word)gridDim.y * blockIdx.z);
    header.warp = (threadIdx.x + blockDim.x * (threadIdx.y + blockDim.y * threadIdx.z)) / 32;
    header.kind = kind;
    header.slot = argument & STREAM_SLOT_MASK;
    uint32_t value_words = 0, count = __popc(lanes), rank = rank_in(lanes);
    if (access) {
        if ((argument & STREAM_WANTS_VALUES) && access->flags == WARP_WRITES && access->value)
            value_words = (access->size_bytes + 3) / 4;
        header.flags = access->flags | (value_words ? WARP_HAS_VALUES : 0);
        header.size_bytes = access->size_bytes;
        describe_addresses(header, lanes, access->address);
    }

    stream_ring *ring =
        (stream_ring *)(argument - argument % STREAM_ALIGNMENT) + header.block % STREAM_RINGS;
    word at = 0, *words = ring->words;
    if (!rank) {
        uint32_t size =
            STREAM_HEADER_WORDS + sizeof...(args) + count * (header.lists_addresses + value_words);
        word limit = *(volatile word *)&ring->limit;
        at = limit >= STREAM_CLOSED ? STREAM_CLOSED : atomicAdd(&ring->head, (word)size);
        if (at + size > limit)
            wait_for_room(ring, at, at + size);
    }
    at = __shfl_sync(lanes, at, first_of(lanes));
    if (at == STREAM_CLOSED)
        return;

    // Words from neighbouring lanes cross the bus as one write.
    const word fixed[] = { header.words[0], header.words[1], header.words[2], header.words[3],
                           (word)args... };
    constexpr uint32_t fixed_count = sizeof(fixed) / sizeof(word);
#pragma unroll 1
    for (uint32_t i = rank; i < fixed_count; i += count) {
        word chosen = fixed[0];
#pragma unroll
        for (uint32_t j = 1; j < fixed_count; j++)
            chosen = i == j ? fixed[j] : chosen;
        put(words, at + i, chosen);
    }
    at += fixed_count;
    if (header.lists_addresses) {
        put(words, at + rank, access->address);
        at += count;
    }
#pragma unroll 1
    for (uint32_t i = 0; i < value_words; i++)
        put(words, at + rank * value_words + i, value_word(*access, i));
}

template <typename... Args>
HELPER SanitizerPatchResult emit(void *argument, uint64_t pc, warp_event_kind kind,
                                 const access *access, Args... args)
{
    if (find_launch(argument)) {
        uint32_t active = __activemask(), alike = active;
        ((alike &= __match_any_sync(active, args)), ...);
        write_event((word)argument, pc, kind, alike, access, args...);
        __syncwarp(active);
    }
    return SANITIZER_PATCH_SUCCESS;
}

template <typename... Args>
HELPER SanitizerPatchResult emit_access(void *argument, uint64_t pc, warp_event_kind kind,
                                        access access, Args... args)
{
    access.flags &= WARP_READS | WARP_WRITES;
    return emit(argument, pc, kind, &access, args...);
}

#define MEMORY_PATCH(name, kind)                                                                   \
    PATCH(name, void *address, uint32_t size, uint32_t flags, const void *value)                   \
    {                                                                                              \
        return emit_access(argument, pc, kind, { (word)address, size, flags, value });             \
    }
MEMORY_PATCH(stream_global, WARP_GLOBAL)
MEMORY_PATCH(stream_shared, WARP_SHARED)
MEMORY_PATCH(stream_local, WARP_LOCAL)
MEMORY_PATCH(stream_remote_shared, WARP_REMOTE_SHARED)

#define BARE_PATCH(name, kind)                                                                     \
    PATCH(name)                                                                                    \
    {                                                                                              \
        return emit(argument, pc, kind, nullptr);                                                  \
    }
BARE_PATCH(stream_async_commit, WARP_ASYNC_COMMIT)
BARE_PATCH(stream_cluster_arrive, WARP_CLUSTER_ARRIVE)
BARE_PATCH(stream_cluster_wait, WARP_CLUSTER_WAIT)
BARE_PATCH(stream_shuffle, WARP_SHUFFLE)
BARE_PATCH(stream_return, WARP_RETURN)
BARE_PATCH(stream_exit, WARP_EXIT)

PATCH(stream_matrix, uint32_t address, uint32_t size, uint32_t flags, uint32_t count, const void *)
{
    return emit_access(argument, pc, WARP_MATRIX, { address, size, flags }, count);
}

PATCH(stream_async_copy, void *source, uint32_t target, uint32_t size)
{
    uint32_t active = __activemask();
    if (find_launch(argument) && ((word)argument & STREAM_WANTS_SOURCES) && source)
        emit_access(argument, pc, WARP_ASYNC_SOURCE, { (word)source, size, WARP_READS });
    __syncwarp(active);
    return emit_access(argument, pc, WARP_ASYNC_COPY, { target, size, WARP_WRITES });
}

PATCH(stream_async_wait, uint32_t groups)
{
    return emit(argument, pc, WARP_ASYNC_WAIT, nullptr, groups);
}

PATCH(stream_barrier, uint32_t index, uint32_t threads, uint32_t)
{
    return emit(argument, pc, WARP_BARRIER, nullptr, index, threads);
}

PATCH(stream_barrier_release, uint32_t index, uint32_t threads, uint32_t)
{
    return emit(argument, pc, WARP_BARRIER_RELEASE, nullptr, index, threads);
}

PATCH(stream_syncwarp, uint32_t members)
{
    return emit(argument, pc, WARP_SYNCWARP, nullptr, members);
}

// The parity of the phase that is open. The API gives neither an mbarrier's count nor the parity
// that is waited for, so nothing else tells the phases apart. In a cluster, the mbarrier may be
// another block's, which cannot be tested: that gives 2.
HELPER uint32_t phase_of(void *argument, uint32_t barrier)
{
    uint32_t parity = 0;
#if __CUDA_ARCH__ >= 900
    uint32_t cluster_blocks;
    asm("mov.u32 %0, %%cluster_nctarank;" : "=r"(cluster_blocks));
    if (cluster_blocks > 1)
        return 2;
#endif
#if __CUDA_ARCH__ >= 800
    if (find_launch(argument))
        asm volatile("{ .reg .pred p; mbarrier.test_wait.parity.shared.b64 p, [%1], 0;"
                     "  selp.u32 %0, 1, 0, p; }"
                     : "=r"(parity)
                     : "r"(barrier));
#endif
    return parity;
}

PATCH(stream_async_barrier, uint32_t barrier)
{
    return emit_access(argument, pc, WARP_ASYNC_BARRIER, { barrier }, phase_of(argument, barrier));
}

// A wait's data is whatever a register held.
PATCH(stream_mbarrier, void *barrier, uint32_t action, uint32_t data)
{
    bool is_valid = action != MBARRIER_INIT && action != MBARRIER_INVALIDATE;
    return emit_access(argument, pc, WARP_MBARRIER, { (word)barrier }, action,
                       action == MBARRIER_WAIT ? 0 : data,
                       is_valid ? phase_of(argument, (word)barrier) : 0);
}

PATCH(stream_call, uint64_t target, uint32_t)
{
    return emit(argument, pc, WARP_CALL, nullptr, (word)target);
}

PATCH(stream_wgmma, uint32_t a, uint32_t a_bytes, uint32_t b, uint32_t b_bytes, uint32_t flags,
      uint32_t members)
{
    return emit(argument, pc, WARP_WGMMA, nullptr, a, a_bytes, b, b_bytes, flags & 1, members);
}

PATCH(stream_wgmma_wait, uint32_t groups, uint32_t members)
{
    return emit(argument, pc, WARP_WGMMA_WAIT, nullptr, groups, members);
}

PATCH(stream_wgmma_fence, uint32_t members)
{
    return emit(argument, pc, WARP_WGMMA_FENCE, nullptr, members);
}

PATCH(stream_async_store, uint32_t address, uint32_t barrier, void *value, uint32_t size)
{
    return emit_access(argument, pc, WARP_ASYNC_STORE, { address, size, WARP_WRITES, value },
                       barrier);
}

PATCH(stream_async_reduction, uint32_t address, uint32_t barrier, uint32_t size)
{
    return emit_access(argument, pc, WARP_ASYNC_REDUCTION,
                       { address, size, WARP_READS | WARP_WRITES }, barrier);
}

// Bulk sizes come in units of 16 bytes.
PATCH(stream_bulk_load, uint64_t source, uint32_t target, uint32_t barrier, uint32_t data,
      uint32_t is_multicast)
{
    return emit(argument, pc, WARP_BULK_LOAD, nullptr, (word)source, target, (data & 0xffff) * 16,
                barrier, is_multicast ? data >> 16 : 0, phase_of(argument, barrier));
}

#define BULK_TO_GLOBAL_PATCH(name, kind)                                                           \
    PATCH(name, uint64_t target, uint32_t source, uint32_t units)                                  \
    {                                                                                              \
        return emit(argument, pc, kind, nullptr, source, (word)target, units * 16);                \
    }
BULK_TO_GLOBAL_PATCH(stream_bulk_store, WARP_BULK_STORE)
BULK_TO_GLOBAL_PATCH(stream_bulk_reduce_global, WARP_BULK_REDUCE_GLOBAL)

#define BULK_TO_SHARED_PATCH(name, kind)                                                           \
    PATCH(name, uint32_t source, uint32_t target, uint32_t barrier, uint32_t units)                \
    {                                                                                              \
        return emit(argument, pc, kind, nullptr, source, target, units * 16, barrier);             \
    }
BULK_TO_SHARED_PATCH(stream_bulk_shared, WARP_BULK_SHARED)
BULK_TO_SHARED_PATCH(stream_bulk_reduce_shared, WARP_BULK_REDUCE_SHARED)
