#include "record/arena.h"

#include "base/units.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    MIN_RINGS = 2,
    AMPLE_RINGS = 256,
    ADDRESS_SPACE_SHARE = 16,
};

// Sparse as it is, the memfd counts against `ulimit -f`, and what is mapped of it against
// `ulimit -v`, most of which the program should keep. Rings get smaller before they get few.
static struct error *fit_limits(struct wire_layout *layout)
{
    struct rlimit file = { RLIM_INFINITY, RLIM_INFINITY };
    struct rlimit memory = file;
    getrlimit(RLIMIT_FSIZE, &file);
    getrlimit(RLIMIT_AS, &memory);
    uint64_t room = MIN(file.rlim_cur, memory.rlim_cur / ADDRESS_SPACE_SHARE);
    while (layout->ring_blocks > 2 && wire_ring_offset(layout, AMPLE_RINGS) > room)
        layout->ring_blocks /= 2;
    if (wire_ring_offset(layout, MIN_RINGS) > room)
        return error_create(
            "the file size limit of %s leaves no room for the rings. Raise it to %s "
            "or more with ulimit -f, and use --max-size to limit the trail",
            format_size(room).text, format_size(wire_ring_offset(layout, MIN_RINGS)).text);
    layout->ring_count =
        (uint32_t)MIN((room - WIRE_SESSION_BYTES) / wire_ring_bytes(layout), WIRE_MAX_RINGS);
    return NULL;
}

static void *map(const struct arena *arena, uint64_t offset, uint64_t size)
{
    void *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, arena->fd, (off_t)offset);
    return memory == MAP_FAILED ? NULL : memory;
}

struct error *arena_init(struct arena *arena, bool uses_tsc, bool drops_when_full)
{
    *arena = (struct arena){ .fd = -1 };
    arena->layout.ring_blocks = WIRE_MAX_BLOCKS;
    arena->layout.uses_tsc = uses_tsc;
    arena->layout.drops_when_full = drops_when_full;
    struct error *error = fit_limits(&arena->layout);
    if (error)
        return error;
    // Sealed, because a process that shrank it would kill us with SIGBUS.
    arena->fd = memfd_create("ticktrail", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    if (arena->fd < 0 ||
        ftruncate(arena->fd, (off_t)wire_ring_offset(&arena->layout, arena->layout.ring_count)) <
            0 ||
        fcntl(arena->fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL) < 0 ||
        !(arena->session = map(arena, 0, WIRE_SESSION_BYTES)))
        return error_from_errno(errno, "cannot create the shared memory for the rings");
    return NULL;
}

// It is never unlocked, so the links in it, which the program could overwrite, are never followed.
void arena_hold_lifeline(struct arena *arena)
{
    pthread_mutexattr_t attributes;
    pthread_mutexattr_init(&attributes);
    pthread_mutexattr_setpshared(&attributes, PTHREAD_PROCESS_SHARED);
    pthread_mutexattr_setrobust(&attributes, PTHREAD_MUTEX_ROBUST);
    pthread_mutex_init(&arena->session->recorder, &attributes);
    pthread_mutexattr_destroy(&attributes);
    pthread_mutex_lock(&arena->session->recorder);
    arena->holds_lifeline = true;
}

void arena_deinit(struct arena *arena)
{
    // The kernel will write to a lifeline that we hold.
    if (arena->session && !arena->holds_lifeline)
        munmap(arena->session, WIRE_SESSION_BYTES);
    vector_for_each (slot, &arena->slots)
        if (slot->mapping)
            munmap(slot->mapping, wire_ring_bytes(&arena->layout));
    vector_deinit(&arena->slots);
    if (arena->fd >= 0)
        close(arena->fd);
}

static int compare_serials(const void *a, const void *b)
{
    return COMPARE((*(struct ring *const *)a)->serial, (*(struct ring *const *)b)->serial);
}

void arena_adopt(struct arena *arena, ring_list *rings)
{
    // A ring that is published during the scan may depend on one that the scan has passed.
    uint64_t last_serial = arena->session->last_serial;
    const uint8_t *states = (const uint8_t *)arena->session->ring_states;
    const uint8_t *end = states + arena->layout.ring_count;
    for (const uint8_t *at = states; (at = memchr(at, WIRE_RING_READY, (size_t)(end - at))); at++) {
        uint32_t index = (uint32_t)(at - states);
        vector_extend_to(&arena->slots, (size_t)index + 1);
        struct arena_slot *slot = &arena->slots.items[index];
        if (slot->is_adopted || arena->session->ring_states[index] != WIRE_RING_READY)
            continue;
        if (!slot->mapping)
            slot->mapping = map(arena, wire_ring_offset(&arena->layout, index),
                                wire_ring_bytes(&arena->layout));
        if (!slot->mapping)
            out_of_memory();
        uint64_t serial = slot->mapping->serial;
        if (serial > last_serial && serial <= arena->session->last_serial)
            continue;
        slot->is_adopted = true;
        struct ring *ring = ring_create(slot->mapping, index, arena->layout.ring_blocks);
        *vector_push(rings) = ring;
    }
    vector_sort(rings, compare_serials);
}

void arena_release(struct arena *arena, struct ring *ring)
{
    if (ring->writer_died) {
        // Most threads touch only the first page, which the next one will want.
        if (ring->tail > WIRE_PAGE_BYTES - WIRE_RING_HEADER_BYTES)
            madvise((char *)ring->shared + WIRE_PAGE_BYTES,
                    wire_ring_bytes(&arena->layout) - WIRE_PAGE_BYTES, MADV_REMOVE);
        memset(ring->shared, 0, sizeof(*ring->shared));
        arena->slots.items[ring->index].is_adopted = false;
        arena->session->ring_states[ring->index] = WIRE_RING_FREE;
    }
    ring_destroy(ring);
}

uint32_t arena_doorbell(const struct arena *arena)
{
    return arena->session->doorbell;
}

void arena_sleep(struct arena *arena, uint32_t doorbell, uint64_t timeout_ns)
{
    struct timespec timeout = { (time_t)(timeout_ns / 1000000000),
                                (long)(timeout_ns % 1000000000) };
    arena->session->recorder_sleeps = 1;
    syscall(SYS_futex, &arena->session->doorbell, FUTEX_WAIT, doorbell, &timeout);
    arena->session->recorder_sleeps = 0;
}

void arena_wake(struct arena *arena)
{
    arena->session->doorbell++;
    syscall(SYS_futex, &arena->session->doorbell, FUTEX_WAKE, 1);
}
