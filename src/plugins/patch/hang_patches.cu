// --hang's patches: each warp notes on the board whether it does anything new, and where it waits.
#include "plugins/patch/hang_board.h"
#include "plugins/patch/warp.cuh"

namespace
{

constexpr uint32_t ALL_LANES = 0xffffffff, PROBES = 64;
constexpr uint64_t BEING_CLAIMED = 1;
// Writes to the board cross the bus, so a busy warp makes few. The unit is 1,024 ns.
constexpr uint32_t TELLING_INTERVAL = 10000;

HELPER uint32_t now()
{
    return now_ns() >> 10;
}

HELPER uint4 load(const void *address)
{
    uint4 v;
    asm volatile("ld.volatile.global.v4.u32 {%0, %1, %2, %3}, [%4];"
                 : "=r"(v.x), "=r"(v.y), "=r"(v.z), "=r"(v.w)
                 : "l"(address)
                 : "memory");
    return v;
}

HELPER void store(void *address, uint32_t x, uint32_t y, uint32_t z, uint32_t w)
{
    asm volatile("st.volatile.global.v4.u32 [%0], {%1, %2, %3, %4};" ::"l"(address), "r"(x), "r"(y),
                 "r"(z), "r"(w)
                 : "memory");
}

// The calling warp's part of the table. %smid and %warpid would not do: they change when a block is
// preempted.
struct place {
    hang_table *table;
    uint64_t key;
    uint32_t launch, slot, serial;

    __device__ explicit place(void *argument)
    {
        table = (hang_table *)((uint32_t)(uintptr_t)argument * (uint64_t)HANG_TABLE_ALIGNMENT);
        launch = (uintptr_t)argument >> 32;
        uint64_t grid;
        asm("mov.u64 %0, %%gridid;" : "=l"(grid));
        key = (mix(grid ^ (uint64_t)launch << 32) + block_in_grid()) | 1ULL << 63;
    }

    // An odd step keeps neighbouring blocks, which are resident together, out of each other's way.
    __device__ uint32_t probe(uint32_t i) const
    {
        return ((uint32_t)key + i * 2731) % HANG_SLOTS;
    }

    __device__ bool find(uint32_t probes = PROBES)
    {
#pragma unroll 1
        for (uint32_t i = 0; i < probes; i++) {
            uint4 found = load(&table->slots[slot = probe(i)]);
            serial = found.z;
            if ((found.x | (uint64_t)found.y << 32) == key)
                return true;
        }
        return false;
    }

    __device__ bool find_or_complain()
    {
        if (find())
            return true;
        *(volatile uint32_t *)&table->board->overflow = now();
        return false;
    }

    __device__ hang_history *warp() const
    {
        return &table->warps[slot][thread_in_block() / 32];
    }

    __device__ hang_warp_notes *notes() const
    {
        return &table->board->warps[slot][thread_in_block() / 32];
    }
};

HELPER bool claim(place &at, uint64_t pc)
{
#pragma unroll 1
    for (uint32_t i = 0; i < PROBES; i++) {
        volatile hang_slot *slot = &at.table->slots[at.slot = at.probe(i)];
        if (atomicCAS((unsigned long long *)&slot->key, 0, BEING_CLAIMED))
            continue;
        if (i)
            atomicAdd(&at.table->displaced[at.probe(0)], 1);
        uint32_t threads = blockDim.x * blockDim.y * blockDim.z;
        slot->serial = at.serial = slot->serial % UINT32_MAX + 1;
        slot->live_threads = threads;
        __threadfence_block();
        slot->key = at.key;
        hang_block_notes *notes = &at.table->board->blocks[at.slot];
        store(&notes->code, at.serial, threads, pc, pc >> 32);
        store(&notes->place, at.serial, at.launch, blockIdx.x, blockIdx.y | blockIdx.z << 16);
        return true;
    }
    return false;
}

// Lanes that have diverged run by turns, and may overtake each other between the change and the
// telling. Whoever tells last tells the truth.
HELPER void tell_lanes(void *part, const place &at, uint32_t *lanes, uint32_t pc, uint32_t detail)
{
    for (uint32_t told = *(volatile uint32_t *)lanes, latest;; told = latest) {
        store(part, at.serial, told, pc, detail);
        if ((latest = *(volatile uint32_t *)lanes) == told)
            return;
    }
}

HELPER void stop_waiting(const place &at, uint32_t lanes, uint32_t pc)
{
    uint32_t *waiting = &at.warp()->waiting_lanes;
    if (lanes == ALL_LANES) {
        *(volatile uint32_t *)waiting = 0;
        store(&at.notes()->wait, at.serial, 0, pc, 0);
    } else if (!(atomicAnd(waiting, ~lanes) & ~lanes)) {
        tell_lanes(&at.notes()->wait, at, waiting, pc, 0);
    }
}

enum event {
    POLL,  // a read, which is news unless it is remembered
    WRITE, // the same, but nothing can be waited for with it
    NEWS,
    BEAT,
};

HELPER void note(const place &at, event kind, uint32_t lanes, uint32_t pc, uint32_t signature)
{
    hang_history *warp = at.warp();
    uint4 state = load(&warp->news), loop = load(warp->loop_pcs);
    bool is_news = kind == NEWS;
    if (kind == POLL || kind == WRITE) {
        signature += at.serial; // what an earlier block left is not remembered
        is_news = true;
#pragma unroll
        for (int i = 0; i < HANG_REMEMBERED; i += 4) {
            uint4 seen = load(&warp->seen[i]);
            is_news &= seen.x != signature && seen.y != signature && seen.z != signature &&
                       seen.w != signature;
        }
    }
    volatile uint32_t *pcs = warp->loop_pcs;
    if (is_news) {
        ((volatile uint32_t *)warp->seen)[state.x++ % HANG_REMEMBERED] = signature;
        if (loop.x)
            pcs[0] = pcs[1] = pcs[2] = loop.x = loop.y = loop.z = 0;
    } else if (kind == POLL && pc != loop.x && pc != loop.y && !loop.z) {
        pcs[!loop.x ? 0 : !loop.y ? 1 : 2] = pc;
    }
    state.y++;
    uint32_t time = now();
    bool is_due = time - state.z > TELLING_INTERVAL;
    if (is_due || pc > state.w)
        store(&at.notes()->activity, at.serial, state.x, state.y, pc);
    if (is_due)
        store(&at.notes()->loop, at.serial, loop.x, loop.y, loop.z);
    store(&warp->news, state.x, state.y, is_due ? time : state.z, max(pc, state.w));
}

HELPER uint64_t value_at(const void *address, uint32_t size)
{
    switch (size) {
    case 1:
        return *(const volatile uint8_t *)address;
    case 2:
        return *(const volatile uint16_t *)address;
    case 4:
        return *(const volatile uint32_t *)address;
    }
    uint64_t value = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < size / 8; i++)
        value = mix(value) + ((const volatile uint64_t *)address)[i];
    return value;
}

// The bytes about to be stored lie in the thread's stack, with no promise of alignment.
HELPER uint64_t stored_value(const void *bytes, uint32_t size)
{
    uint64_t value = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < size; i++)
        value = value * 257 + ((const uint8_t *)bytes)[i];
    return value;
}

// A patch may not use redux.
HELPER uint32_t sum_over(uint32_t lanes, uint32_t value)
{
    uint32_t sum = 0;
    if (lanes == ALL_LANES) {
        for (int distance = 16; distance; distance /= 2)
            value += __shfl_xor_sync(lanes, value, distance);
        return value;
    }
    for (uint32_t rest = lanes; rest; rest &= rest - 1)
        sum += __shfl_sync(lanes, value, first_of(rest));
    return sum;
}

HELPER SanitizerPatchResult access(void *argument, uint32_t lanes, event kind, uint64_t pc,
                                   uint64_t address, uint64_t value)
{
    uint32_t own =
        mix(mix(address + (pc << 40) + ((uint64_t)thread_in_block() << 54)) + value) >> 32;
    uint32_t signature = sum_over(lanes, own);
    place at(argument);
    if (leads(lanes) && at.find_or_complain())
        note(at, kind, lanes, pc, signature);
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

// The patch runs before the access, so a read's value is what the patch itself finds there.
HELPER SanitizerPatchResult memory(void *argument, uint64_t pc, const void *address, uint32_t size,
                                   uint32_t flags, const void *data)
{
    if (!find_launch(argument) || flags & SANITIZER_MEMORY_DEVICE_FLAG_PREFETCH)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    bool reads = flags & SANITIZER_MEMORY_DEVICE_FLAG_READ || !data;
    return access(argument, lanes, reads ? POLL : WRITE, pc, (uintptr_t)address,
                  reads ? value_at(address, size) : stored_value(data, size));
}

HELPER SanitizerPatchResult wait(void *argument, uint64_t pc, uint32_t barrier)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    place at(argument);
    if (leads(lanes) && at.find_or_complain()) {
        note(at, BEAT, lanes, pc, 0);
        uint32_t *waiting = &at.warp()->waiting_lanes;
        if (lanes == ALL_LANES) {
            *(volatile uint32_t *)waiting = lanes;
            store(&at.notes()->wait, at.serial, lanes, pc, barrier);
        } else {
            atomicOr(waiting, lanes);
            tell_lanes(&at.notes()->wait, at, waiting, pc, barrier);
        }
    }
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

HELPER SanitizerPatchResult release(void *argument, uint64_t pc)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    place at(argument);
    if (leads(lanes) && at.find())
        stop_waiting(at, lanes, pc);
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

} // namespace

PATCH(hang_enter)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    place at(argument);
    // Whichever of the block's warps comes first claims the slot. The lock keeps them from claiming
    // two.
    if (leads(lanes)) {
        uint32_t *lock = &at.table->locks[at.probe(0)];
        bool has_slot = false;
        while (!has_slot && atomicCAS(lock, 0, 1))
            has_slot = at.find(1);
        if (!has_slot) {
            bool may_be_displaced = *(volatile uint32_t *)&at.table->displaced[at.probe(0)];
            has_slot = at.find(may_be_displaced ? PROBES : 1) || claim(at, pc);
            __threadfence_block();
            atomicExch(lock, 0);
        }
        if (has_slot) {
            hang_history *warp = at.warp();
            store(&warp->news, 0, 0, now(), 0);
            store(warp->loop_pcs, 0, 0, 0, 0);
            *(volatile uint32_t *)&warp->exited_lanes = 0;
        }
    }
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH(hang_exit)
{
    if (!find_launch(argument))
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    place at(argument);
    if (leads(lanes) && at.find()) {
        if (lanes == ALL_LANES) {
            store(&at.notes()->exit, at.serial, lanes, pc, 0);
        } else {
            atomicOr(&at.warp()->exited_lanes, lanes);
            tell_lanes(&at.notes()->exit, at, &at.warp()->exited_lanes, pc, 0);
        }
        hang_slot *slot = &at.table->slots[at.slot];
        if (atomicSub(&slot->live_threads, __popc(lanes)) == __popc(lanes)) {
            store(&at.table->board->blocks[at.slot].end, at.serial, 0, 0, 0);
            if (at.slot != at.probe(0))
                atomicSub(&at.table->displaced[at.probe(0)], 1);
            *(volatile uint64_t *)&slot->key = 0;
        }
    }
    __syncwarp(lanes);
    return SANITIZER_PATCH_SUCCESS;
}

PATCH(hang_global, void *address, uint32_t size, uint32_t flags, const void *data)
{
    return memory(argument, pc, address, size, flags, data);
}

PATCH(hang_shared, void *offset, uint32_t size, uint32_t flags, const void *data)
{
    return memory(argument, pc, __cvta_shared_to_generic((uint32_t)(uintptr_t)offset), size, flags,
                  data);
}

// A thread's own memory changes only when it writes there.
PATCH(hang_local, void *offset, uint32_t size, uint32_t flags, const void *data)
{
    if (!find_launch(argument) || !(flags & SANITIZER_MEMORY_DEVICE_FLAG_WRITE) || !data)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    return access(argument, lanes, WRITE, pc, (uintptr_t)offset, stored_value(data, size));
}

PATCH(hang_copy, void *source, uint32_t, uint32_t)
{
    return find_launch(argument) ? access(argument, __activemask(), WRITE, pc, (uintptr_t)source, 0)
                                 : SANITIZER_PATCH_SUCCESS;
}

// A phase that completes stands for the copies and products that no patch can see.
PATCH(hang_mbarrier, void *barrier, uint32_t kind, uint32_t, uint32_t has_passed)
{
    if (!find_launch(argument) || kind != SANITIZER_CUDA_BARRIER_WAIT)
        return SANITIZER_PATCH_SUCCESS;
    uint32_t lanes = __activemask();
    return access(argument, lanes, __any_sync(lanes, has_passed) ? NEWS : POLL, pc,
                  (uintptr_t)barrier, 0);
}

PATCH(hang_barrier_wait, uint32_t index, uint32_t threads, uint32_t)
{
    return wait(argument, pc, hang_barrier(HANG_WAIT_BARRIER, index & 0xff, threads & 0xffff));
}

PATCH(hang_barrier_release, uint32_t, uint32_t, uint32_t)
{
    return release(argument, pc);
}

PATCH(hang_warp_wait, uint32_t)
{
    return wait(argument, pc, hang_barrier(HANG_WAIT_WARP, 0, 0));
}

PATCH(hang_warp_release, uint32_t)
{
    return release(argument, pc);
}

PATCH(hang_cluster_wait)
{
    return wait(argument, pc, hang_barrier(HANG_WAIT_CLUSTER, 0, 0));
}

PATCH(hang_cluster_release)
{
    return release(argument, pc);
}
