#include "runtime/snapshot.h"

#include "runtime/thread.h"

#include <sys/param.h>
#include <sys/uio.h>

static uint64_t next_page(uint64_t address)
{
    return (address / WIRE_PAGE_BYTES + 1) * WIRE_PAGE_BYTES;
}

static size_t readable_bytes(uint64_t start, uint64_t end)
{
    uint64_t at = start;
    while (at < end && sys_can_read((void *)at))
        at = next_page(at);
    return MIN(at, end) - start;
}

struct stack_view snapshot_view(uint64_t stack_pointer, void *scratch)
{
    const struct wire_ring *ring = this_thread.writer.ring;
    void *start = (void *)stack_pointer;
    uint64_t high = ring->stack_high;
    if (ring->stack_low <= stack_pointer && stack_pointer < high) {
        uint64_t end = MIN(high, stack_pointer + SNAPSHOT_MAX_BYTES);
        return (struct stack_view){ start, readable_bytes(stack_pointer, end), true };
    }
    // Nothing says where a coroutine's stack ends, and another thread may unmap what lies beyond
    // at any moment. Only the kernel can copy that safely.
    struct iovec to = { scratch, SNAPSHOT_STACK_BYTES };
    struct iovec from = { start, SNAPSHOT_STACK_BYTES };
    long size = scratch ? sys(process_vm_readv, sys(gettid, 0), &to, 1, &from, 1) : 0;
    if (size > 0)
        return (struct stack_view){ scratch, (size_t)size, false };
    return (struct stack_view){ start, readable_bytes(stack_pointer, next_page(stack_pointer)),
                                false };
}

void record_snapshot(struct record *record, const struct snapshot_registers *registers,
                     struct stack_view stack)
{
    record_bytes(record, registers, sizeof(*registers));
    record_bytes(record, stack.memory, stack.size_bytes);
}
