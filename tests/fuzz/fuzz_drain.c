// Plays a program that writes anything to its rings. The recorder must survive, and whatever it
// makes of them must be a sound trail.

#include "record/host_clock.h"
#include "record/recorder.h"
#include "timeline/inspection.h"

#include <sys/mman.h>
#include <unistd.h>

enum {
    RING_COUNT = 6
};

struct guest {
    struct cursor input;
    struct arena arena;
    struct wire_ring *rings[RING_COUNT];
    uint64_t ticks;
};

static uint8_t take_byte(struct guest *guest)
{
    return cursor_left(&guest->input) ? *guest->input.at++ : 0;
}

static void scribble(struct guest *guest, void *memory, size_t size)
{
    size_t offset = (size_t)take_byte(guest) % size;
    for (size_t count = take_byte(guest) % 9; count-- && offset < size;)
        ((uint8_t *)memory)[offset++] = take_byte(guest);
}

static void claim(struct guest *guest, uint32_t index)
{
    struct wire_ring *ring = guest->rings[index];
    ring->serial = ++guest->arena.session->last_serial;
    ring->process_serial = index % 3 ? guest->rings[index - index % 3]->serial : ring->serial;
    ring->start_ticks = guest->ticks;
    ring->fork_id = take_byte(guest) % 4;
    ring->stack_low = 0x10000;
    ring->stack_high = 0x20000;
    // No process has these ids, so nothing real is looked up.
    ring->pid = 0x7f000000 + index / 3;
    ring->tid = 0x7f000000 + index;
    guest->arena.session->ring_states[index] = WIRE_RING_READY;
}

static void append(struct wire_ring *ring, const void *bytes, size_t size)
{
    size_t padded = (size + WIRE_SLOT_BYTES - 1) / WIRE_SLOT_BYTES * WIRE_SLOT_BYTES;
    memcpy(wire_block(ring, 0) + ring->head % WIRE_BLOCK_BYTES, bytes, size);
    ring->head += padded;
}

static void append_event(struct guest *guest, struct wire_ring *ring, struct wire_slot slot)
{
    wire_stamp(&slot, guest->ticks += take_byte(guest) % 4);
    append(ring, &slot, sizeof(slot));
}

// Small numbers, so that events often refer to one another.
static uint64_t take_address(struct guest *guest)
{
    uint8_t byte = take_byte(guest);
    return (uint64_t)(byte % 32) << (byte / 32 * 2 + 3);
}

static void act(struct guest *guest, struct recorder *recorder)
{
    uint8_t action = take_byte(guest);
    uint32_t index = action / 16 % RING_COUNT;
    struct wire_ring *ring = guest->rings[index];
    if (guest->arena.session->ring_states[index] == WIRE_RING_FREE)
        claim(guest, index);
    unsigned kind = action % 16;
    if (kind >= WIRE_ENTER && kind <= WIRE_EXIT_INSIDE) {
        for (int count = kind >= WIRE_ENTER_INSIDE ? 2 : 1; count--; kind = take_byte(guest) % 2) {
            uint64_t stack = take_address(guest);
            append_event(guest, ring, wire_slot_of(kind, stack, take_address(guest)));
        }
    } else if (kind >= WIRE_RECORD && kind <= 9) {
        enum wire_record_type type = take_byte(guest) % (WIRE_SAVE + 2);
        uint64_t value = kind % 2 ? take_byte(guest) % 4 : take_address(guest);
        if (type == WIRE_INSPECTION)
            value = value << 8 | take_byte(guest) % 20;
        struct cursor payload = get_part(&guest->input, take_byte(guest) % 32);
        append_event(guest, ring, wire_record_of(type, (uint32_t)cursor_left(&payload), value));
        append(ring, payload.at, cursor_left(&payload));
    } else if (kind == 10) {
        struct cursor raw = get_part(&guest->input, WIRE_SLOT_BYTES);
        append(ring, raw.at, cursor_left(&raw));
    } else if (kind == 11) {
        scribble(guest, ring, sizeof(*ring));
    } else if (kind == 12) {
        scribble(guest, guest->arena.session,
                 offsetof(struct wire_session, ring_states) + RING_COUNT);
    } else if (kind == 13) {
        ring->writer.__data.__lock = FUTEX_OWNER_DIED;
    } else {
        recorder_drain(recorder);
        if (kind == 14)
            recorder_flush(recorder, index % 2);
        if (kind == 15 && !recorder->has_begun)
            recorder_begin(recorder);
    }
}

static void check_trail(const char *path)
{
    struct timeline *timeline;
    if (timeline_open(&path, 1, &timeline) ||
        timeline_read(timeline, &(struct timeline_selection){ 0 },
                      &(struct timeline_visitor){ 0 }) ||
        !timeline_is_complete(timeline))
        abort();
    inspection_close(inspection_open(timeline));
    timeline_close(timeline);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct guest guest = { .input = cursor_over(data, size) };
    uint8_t settings = take_byte(&guest);
    struct record_options options = { .path = "drained.trail",
                                      .drops_when_full = settings & 1,
                                      .delay_ns = settings & 2,
                                      .keep_last_ns = settings & 4 ? 1000000000 : 0,
                                      .max_size_bytes = (settings & 12) == 12 ? 1000 : 0,
                                      .inspection.settings = settings & 4 ? NULL : "modes=4\n" };
    host_clock_init(false);
    struct moment start = host_clock_now();
    guest.ticks = start.ticks;
    struct entry run = { .type = ENTRY_RUN,
                         .run = { .start_ticks = start.ticks, .start_ns = start.ns } };
    struct sink *sink;
    if (arena_init(&guest.arena, false, options.drops_when_full) ||
        sink_create(&options, &run, &sink))
        abort();
    struct wire_layout *layout = &guest.arena.layout;
    layout->ring_count = RING_COUNT;
    layout->ring_blocks = 2;
    size_t memory_size = wire_ring_offset(layout, RING_COUNT);
    char *memory = mmap(NULL, memory_size, PROT_READ | PROT_WRITE, MAP_SHARED, guest.arena.fd, 0);
    for (uint32_t i = 0; i < RING_COUNT; i++)
        guest.rings[i] = (struct wire_ring *)(memory + wire_ring_offset(layout, i));

    sink_begin(sink);
    struct recorder recorder;
    recorder_init(&recorder, &options, &guest.arena, sink, NULL);
    while (cursor_left(&guest.input))
        act(&guest, &recorder);
    recorder_finish(&recorder);
    sink_finish(sink, ENDING_COMMAND_ENDED, 0);
    recorder_deinit(&recorder);
    sink_destroy(sink);
    munmap(memory, memory_size);
    arena_deinit(&guest.arena);
    check_trail(options.path);
    unlink(options.path);
    return 0;
}
