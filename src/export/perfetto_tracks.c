#include "export/perfetto_tracks.h"

#include "export/lanes.h"
#include "export/perfetto_ids.h"
#include "timeline/job_clock.h"

#include <stdio.h>

struct thread_tracks {
    uint64_t sides[SIDE_TRACK_COUNT];
    stack_tracks samples;
    struct lanes spans;
};

static uint64_t track_of_process(uint32_t process)
{
    return 1 + (uint64_t)process;
}

uint64_t track_of_thread(const struct tracks *tracks, uint32_t thread)
{
    return 1 + tracks->catalog->process_count + thread;
}

struct descriptor {
    size_t packet, body;
};

// A system trace that is joined to this one starts a new process at its fork. Described before
// that, ours would be another with the same pid.
static uint64_t birth_of(struct tracks *tracks, uint64_t uuid, uint64_t parent)
{
    const struct timeline_catalog *catalog = tracks->catalog;
    uint64_t first_thread = track_of_thread(tracks, 0), birth_ns = catalog->start_ns;
    const struct map_entry *known = map_find(&tracks->births, parent);
    if (uuid < first_thread)
        birth_ns = catalog->processes[uuid - track_of_process(0)].start_ns;
    else if (uuid - first_thread < catalog->thread_count)
        birth_ns = catalog->processes[catalog->threads[uuid - first_thread].process].start_ns;
    else if (known)
        birth_ns = known->value;
    return map_insert(&tracks->births, uuid)->value = birth_ns;
}

uint64_t track_time(const struct tracks *tracks, uint64_t track, uint64_t time_ns)
{
    uint64_t birth_ns = map_find(&tracks->births, track)->value;
    return time_ns > birth_ns ? time_ns : birth_ns;
}

static struct descriptor open_descriptor(struct tracks *tracks, uint64_t uuid, uint64_t parent)
{
    byte_buffer *out = &tracks->packets->block;
    size_t packet = packet_open(tracks->packets);
    proto_number(out, PACKET_TIMESTAMP,
                 uuid ? birth_of(tracks, uuid, parent) : tracks->catalog->start_ns);
    size_t body = proto_open(out, PACKET_TRACK_DESCRIPTOR);
    proto_number(out, TRACK_UUID, uuid);
    if (parent)
        proto_number(out, TRACK_PARENT_UUID, parent);
    return (struct descriptor){ packet, body };
}

static void close_descriptor(struct tracks *tracks, struct descriptor descriptor)
{
    proto_close(&tracks->packets->block, descriptor.body);
    packet_close(tracks->packets, descriptor.packet);
}

static uint64_t add_track(struct tracks *tracks, uint64_t parent, const char *name, bool is_counter)
{
    struct descriptor descriptor = open_descriptor(tracks, ++tracks->last_uuid, parent);
    proto_text(&tracks->packets->block, TRACK_NAME, name);
    if (is_counter)
        proto_bytes(&tracks->packets->block, TRACK_COUNTER, NULL, 0);
    close_descriptor(tracks, descriptor);
    return tracks->last_uuid;
}

// The UI shows a track's own name alone, so each says whose it is.
static uint64_t add_named_for_thread(struct tracks *tracks, uint64_t parent, uint32_t index,
                                     const char *role)
{
    const struct timeline_thread *thread = &tracks->catalog->threads[index];
    autofree char *name = xasprintf("%s %u %s", thread->name, thread->tid, role);
    return add_track(tracks, parent, name, false);
}

int rank_digits(const struct timeline_catalog *catalog)
{
    return snprintf(NULL, 0, "%u", catalog->job_size - 1);
}

// "rank 03 app on node1"
static char *name_of_process(const struct timeline_catalog *catalog,
                             const struct timeline_process *process)
{
    const char *host = process->has_rank || has_several_clocks(catalog)
                           ? catalog->sources[process->source].host
                           : "";
    autofree char *rank = process->has_rank
                              ? xasprintf("rank %0*u ", rank_digits(catalog), process->rank)
                              : xstrdup("");
    return xasprintf("%s%s%s%s%s", rank, process->name, process->untraced ? " (untraced)" : "",
                     *host ? " on " : "", host);
}

// Those with no rank follow, by host.
static uint32_t order_of(const struct timeline_catalog *catalog,
                         const struct timeline_process *process)
{
    return process->has_rank ? process->rank
                             : catalog->job_size + catalog->clock->of_source[process->source];
}

static bool is_ordered(const struct timeline_catalog *catalog)
{
    return catalog->job_size || has_several_clocks(catalog);
}

static void describe_process(struct tracks *tracks, uint32_t index, uint32_t pid,
                             const char *remark)
{
    const struct timeline_process *process = &tracks->catalog->processes[index];
    autofree char *name = name_of_process(tracks->catalog, process);
    autofree char *label = pid == process->pid
                               ? xasprintf("%s%s", remark, process->command)
                               : xasprintf("%s[pid %u] %s", remark, process->pid, process->command);
    byte_buffer *out = &tracks->packets->block;
    struct descriptor descriptor = open_descriptor(tracks, track_of_process(index), 0);
    if (is_ordered(tracks->catalog))
        proto_number(out, TRACK_SIBLING_ORDER_RANK, order_of(tracks->catalog, process));
    size_t body = proto_open(out, TRACK_PROCESS);
    proto_number(out, PROCESS_PID, pid);
    proto_text(out, PROCESS_NAME, name);
    proto_number(out, PROCESS_START_TIMESTAMP_NS, process->start_ns);
    proto_text(out, PROCESS_LABELS, label);
    proto_close(out, body);
    close_descriptor(tracks, descriptor);
}

static void describe_thread(struct tracks *tracks, uint32_t index, const struct shown_ids *ids)
{
    const struct timeline_thread *thread = &tracks->catalog->threads[index];
    byte_buffer *out = &tracks->packets->block;
    struct descriptor descriptor = open_descriptor(tracks, track_of_thread(tracks, index), 0);
    size_t body = proto_open(out, TRACK_THREAD);
    proto_number(out, THREAD_PID, ids->pids[thread->process]);
    proto_number(out, THREAD_TID, ids->tids[index]);
    proto_text(out, THREAD_NAME, thread->name);
    proto_close(out, body);
    close_descriptor(tracks, descriptor);
}

// Perfetto takes a second descriptor with one pid or tid for a new process or thread, and gives a
// thread to the latest process with its pid. So each process is followed by all of its threads.
static void describe_processes(struct tracks *tracks, const struct timeline_selection *selection,
                               const char *remark)
{
    const struct timeline_catalog *catalog = tracks->catalog;
    const bool *selected = selection->threads;
    cleanup(shown_ids_deinit) struct shown_ids ids = shown_ids_create(catalog);
    // Lists of thread indexes, plus one.
    autofree uint32_t *first = xcalloc(catalog->process_count, sizeof(uint32_t));
    autofree uint32_t *next = xcalloc(catalog->thread_count, sizeof(uint32_t));
    for (uint32_t thread = (uint32_t)catalog->thread_count; thread-- > 0;) {
        if (!selected || selected[thread]) {
            next[thread] = first[catalog->threads[thread].process];
            first[catalog->threads[thread].process] = thread + 1;
        }
    }
    for (uint32_t process = 0; process < catalog->process_count; process++) {
        if (selection->sources && !selection->sources[catalog->processes[process].source])
            continue;
        if (first[process] || !selected)
            describe_process(tracks, process, ids.pids[process], remark);
        if (first[process] && !tracks->first_process)
            tracks->first_process = track_of_process(process);
        for (uint32_t link = first[process]; link; link = next[link - 1])
            describe_thread(tracks, link - 1, &ids);
    }
}

void tracks_init(struct tracks *tracks, struct packets *packets,
                 const struct timeline_catalog *catalog, const struct timeline_selection *selection,
                 const char *remark)
{
    *tracks = (struct tracks){
        .packets = packets,
        .catalog = catalog,
        .last_uuid = catalog->process_count + catalog->thread_count,
        .threads = xcalloc(catalog->thread_count, sizeof(struct thread_tracks)),
        .devices = xcalloc(catalog->device_count, sizeof(uint64_t)),
    };
    if (is_ordered(catalog)) {
        struct descriptor root = open_descriptor(tracks, 0, 0);
        proto_number(&packets->block, TRACK_PROCESS_ORDERING, PROCESS_ORDERING_EXPLICIT);
        close_descriptor(tracks, root);
    }
    describe_processes(tracks, selection, remark);
    // Ranks' files can be joined, so each numbers its further tracks in a range of its own.
    if (selection->sources)
        tracks->last_uuid += tracks->first_process << 32;
}

void tracks_deinit(struct tracks *tracks)
{
    for (size_t i = 0; i < tracks->catalog->thread_count; i++) {
        lanes_deinit(&tracks->threads[i].spans);
        vector_deinit(&tracks->threads[i].samples);
    }
    map_for_each (stream, &tracks->streams) {
        lanes_deinit(stream->pointer);
        free(stream->pointer);
    }
    map_deinit(&tracks->streams);
    map_deinit(&tracks->births);
    map_deinit(&tracks->counters);
    free(tracks->threads);
    free(tracks->devices);
}

uint64_t track_beside_thread(struct tracks *tracks, uint32_t thread, enum side_track which)
{
    static const char *const roles[] = { [SIDE_MARKS] = "marks",
                                         [SIDE_GAPS] = "lost events",
                                         [SIDE_STATE] = "state",
                                         [SIDE_WAITS] = "waits" };
    uint64_t *track = &tracks->threads[thread].sides[which];
    if (!*track)
        *track =
            add_named_for_thread(tracks, track_of_thread(tracks, thread), thread, roles[which]);
    return *track;
}

// The padding keeps them in order where tracks are sorted by name.
static uint64_t add_stack_track(struct tracks *tracks, uint32_t thread, const char *role,
                                size_t number)
{
    autofree char *deeper = xasprintf("%s from depth %6zu", role, number * LEVELS_PER_TRACK);
    return add_named_for_thread(tracks, track_of_thread(tracks, thread), thread,
                                number ? deeper : role);
}

uint64_t track_of_sampled_frame(struct tracks *tracks, uint32_t thread, size_t level)
{
    stack_tracks *known = &tracks->threads[thread].samples;
    while (level >= known->count * LEVELS_PER_TRACK) {
        uint64_t track = add_stack_track(tracks, thread, "samples", known->count);
        *vector_push(known) = track;
    }
    return known->items[level / LEVELS_PER_TRACK];
}

uint64_t track_of_counter(struct tracks *tracks, uint32_t thread, uint32_t name)
{
    const struct timeline_catalog *catalog = tracks->catalog;
    struct map_entry *entry = map_insert(&tracks->counters, counter_key(catalog, thread, name));
    if (!entry->value)
        entry->value = add_track(tracks, track_of_process(catalog->threads[thread].process),
                                 catalog->names[name].text, true);
    return entry->value;
}

uint64_t track_for_sensor(struct tracks *tracks, uint32_t process, const char *name,
                          const char *unit)
{
    byte_buffer *out = &tracks->packets->block;
    struct descriptor descriptor = open_descriptor(
        tracks, ++tracks->last_uuid, process == TIMELINE_NONE ? 0 : track_of_process(process));
    proto_text(out, TRACK_NAME, name);
    size_t counter = proto_open(out, TRACK_COUNTER);
    proto_text(out, COUNTER_UNIT_NAME, unit);
    proto_close(out, counter);
    close_descriptor(tracks, descriptor);
    return tracks->last_uuid;
}

// It goes in a process, because the UI folds global tracks away.
uint64_t track_for_note(struct tracks *tracks, const char *name)
{
    return add_track(tracks, tracks->first_process, name, false);
}

// Lanes share a name and belong to the process, which makes the UI draw them as rows of one track.
uint64_t track_for_span(struct tracks *tracks, uint32_t thread, uint64_t start_ns, uint64_t end_ns)
{
    struct lane *lane = lanes_take(&tracks->threads[thread].spans, start_ns, end_ns);
    if (!lane->track)
        lane->track = add_named_for_thread(
            tracks, track_of_process(tracks->catalog->threads[thread].process), thread, "spans");
    return lane->track;
}

static uint64_t add_stream_lane(struct tracks *tracks, uint32_t index, uint32_t stream)
{
    const struct timeline_device *device = &tracks->catalog->devices[index];
    if (!tracks->devices[index]) {
        autofree char *name = xasprintf("GPU %u: %s", device->number, device->name);
        tracks->devices[index] = add_track(tracks, track_of_process(device->process), name, false);
    }
    const char *given = timeline_stream_name(tracks->catalog, index, stream);
    autofree char *name =
        xasprintf("GPU %u stream %u: %s", device->number, stream, given ? given : device->name);
    return add_track(tracks, tracks->devices[index], name, false);
}

uint64_t track_for_work(struct tracks *tracks, uint32_t device, uint32_t stream, uint64_t start_ns,
                        uint64_t end_ns)
{
    struct map_entry *entry = map_insert(&tracks->streams, stream_key(device, stream));
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(struct lanes));
    struct lane *lane = lanes_take(entry->pointer, start_ns, end_ns);
    if (!lane->track)
        lane->track = add_stream_lane(tracks, device, stream);
    return lane->track;
}

static char *role_of(const struct timeline_catalog *catalog, const struct timeline_stack *stack)
{
    switch (stack->kind) {
    case STACK_COROUTINE:
        return xasprintf("coroutine %u", stack->number);
    case STACK_SIGNAL:
        return xstrdup("signal stack");
    case STACK_RANGES:
        return stack->domain == TIMELINE_NONE
                   ? xstrdup("ranges")
                   : xasprintf("ranges: %s", catalog->names[stack->domain].text);
    default:
        return xstrdup("calls");
    }
}

void tracks_deepen(struct tracks *tracks, const struct timeline_stack *stack, stack_tracks *known)
{
    uint64_t track = track_of_thread(tracks, stack->thread);
    if (known->count || stack->kind != STACK_THREAD) {
        autofree char *role = role_of(tracks->catalog, stack);
        track = add_stack_track(tracks, stack->thread, role, known->count);
    }
    *vector_push(known) = track;
}
