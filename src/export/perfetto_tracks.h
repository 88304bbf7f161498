// Which track each thing goes on. Functions return a track's uuid, and describe the track when it
// is new, so none may be called while a packet is open.
#pragma once

#include "base/map.h"
#include "export/perfetto_packets.h"

enum {
    // Perfetto 47 drops slices below 255 levels, and 58 below 512. An instant takes a level too.
    LEVELS_PER_TRACK = 250
};

enum side_track {
    SIDE_MARKS,
    SIDE_GAPS,
    SIDE_STATE,
    SIDE_WAITS,
    SIDE_TRACK_COUNT
};

struct tracks {
    struct packets *packets;
    const struct timeline_catalog *catalog;
    uint64_t last_uuid;
    uint64_t first_process; // the track of the first that has a selected thread
    struct thread_tracks *threads;
    uint64_t *devices;
    struct map births;   // by track: the time of its descriptor
    struct map streams;  // to struct lanes
    struct map counters; // to a uuid
};

// The tracks of one stack: a new one for every LEVELS_PER_TRACK. Free it with vector_deinit().
typedef VECTOR(uint64_t) stack_tracks;

// Describes the selection's processes and threads. The remark goes before each one's command.
void tracks_init(struct tracks *tracks, struct packets *packets,
                 const struct timeline_catalog *catalog, const struct timeline_selection *selection,
                 const char *remark);
void tracks_deinit(struct tracks *tracks);

// To which ranks are padded, so that names sort as ranks do.
int rank_digits(const struct timeline_catalog *catalog);

uint64_t track_of_thread(const struct tracks *tracks, uint32_t thread);
uint64_t track_beside_thread(struct tracks *tracks, uint32_t thread, enum side_track which);
uint64_t track_of_sampled_frame(struct tracks *tracks, uint32_t thread, size_t level);
uint64_t track_of_counter(struct tracks *tracks, uint32_t thread, uint32_t name);
uint64_t track_for_note(struct tracks *tracks, const char *name);

// The time, or that of the track's descriptor if it is later. An earlier event would make Perfetto
// put the track in a process of its own.
uint64_t track_time(const struct tracks *tracks, uint64_t track, uint64_t time_ns);

// A new track, of the machine if the process is TIMELINE_NONE.
uint64_t track_for_sensor(struct tracks *tracks, uint32_t process, const char *name,
                          const char *unit);

// Each returns a lane that is free for this interval.
uint64_t track_for_span(struct tracks *tracks, uint32_t thread, uint64_t start_ns, uint64_t end_ns);
uint64_t track_for_work(struct tracks *tracks, uint32_t device, uint32_t stream, uint64_t start_ns,
                        uint64_t end_ns);

void tracks_deepen(struct tracks *tracks, const struct timeline_stack *stack, stack_tracks *known);

// The outermost frame is at level 0.
static inline uint64_t track_of_frame(struct tracks *tracks, const struct timeline_stack *stack,
                                      stack_tracks *known, size_t level)
{
    while (__builtin_expect(level >= known->count * LEVELS_PER_TRACK, 0))
        tracks_deepen(tracks, stack, known);
    return known->items[level / LEVELS_PER_TRACK];
}

// Map keys.
static inline uint64_t stream_key(uint32_t device, uint32_t stream)
{
    return ((uint64_t)device + 1) << 32 | stream;
}

static inline uint64_t counter_key(const struct timeline_catalog *catalog, uint32_t thread,
                                   uint32_t name)
{
    return ((uint64_t)catalog->threads[thread].process + 1) << 32 | name;
}
