// The least that any tracer which times every call can cost: gcc's entry and exit hooks each read
// the clock and store one event in a ring. The ring stays in the cache, and nothing drains it.
#include <stdint.h>

enum {
    RING_EVENTS = 4096
};

struct event {
    uint64_t time;
    void *address;
};

// Not static, or the compiler would drop the stores.
_Thread_local struct event floor_ring[RING_EVENTS];
_Thread_local uint64_t floor_head;

// The hooks run between a caller and its callee, where every register may be in use.
__attribute__((no_caller_saved_registers, target("general-regs-only"))) void __fentry__(void)
{
    floor_ring[floor_head++ % RING_EVENTS] =
        (struct event){ __builtin_ia32_rdtsc(), __builtin_return_address(0) };
}

__attribute__((alias("__fentry__"), no_caller_saved_registers)) void __return__(void);
