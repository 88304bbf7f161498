#include "timeline/sensor_replay.h"

#include "trail/sensor_chunk.h"

#include <sys/param.h>

const struct sensor_description sensor_descriptions[SENSOR_COUNT] = {
    [SENSOR_CPU_TIME] = { "cpu_time", "CPU use", "ns", 1 },
    [SENSOR_MINOR_FAULTS] = { "minor_faults", "Minor page faults", "count", 1 },
    [SENSOR_MAJOR_FAULTS] = { "major_faults", "Major page faults", "count", 1 },
    [SENSOR_CONTEXT_SWITCHES] = { "context_switches", "Context switches", "count", 1 },
    [SENSOR_READ] = { "read", "I/O read", "bytes", 1 },
    [SENSOR_WRITTEN] = { "written", "I/O written", "bytes", 1 },
    [SENSOR_STORAGE_READ] = { "storage_read", "Storage read", "bytes", 1 },
    [SENSOR_STORAGE_WRITTEN] = { "storage_written", "Storage written", "bytes", 1 },
    [SENSOR_MEMORY] = { "memory", "Memory", "bytes", 1 },
    [SENSOR_COUNTER] = { "counter", "Counter", "count", 1 },
    [SENSOR_CPU_FREQUENCY] = { "cpu_frequency", "CPU frequency, mean", "MHz", 1e-3 },
    [SENSOR_TOP_CPU_FREQUENCY] = { "top_cpu_frequency", "CPU frequency, highest", "MHz", 1e-3 },
    [SENSOR_GPU_LOAD] = { "gpu_load", "load", "%", 1 },
    [SENSOR_GPU_MEMORY] = { "gpu_memory", "memory", "bytes", 1 },
    [SENSOR_GPU_POWER] = { "gpu_power", "power", "W", 1e-3 },
    [SENSOR_GPU_TEMPERATURE] = { "gpu_temperature", "temperature", "°C", 1e-3 },
};

struct image {
    uint32_t pid, process;
    uint64_t start_ns;
};

struct sensor_replay {
    const struct pass *pass;
    VECTOR(struct image) images; // the file's processes, by pid and then by start
    bool *selected;              // for each process, or NULL
    reading_visitor *visit;
    void *context;
};

static int compare_images(const void *left, const void *right)
{
    const struct image *a = left, *b = right;
    if (a->pid != b->pid)
        return COMPARE(a->pid, b->pid);
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(a->process, b->process);
}

// The last program to have started under that pid by then, or else the first.
static uint32_t find_process(const struct sensor_replay *replay, uint32_t pid, uint64_t time_ns)
{
    const struct image *images = replay->images.items;
    struct image wanted = { pid, TIMELINE_NONE, time_ns };
    size_t low = 0;
    for (size_t high = replay->images.count; low < high;) {
        size_t middle = low + (high - low) / 2;
        if (compare_images(&images[middle], &wanted) < 0)
            low = middle + 1;
        else
            high = middle;
    }
    if (low && images[low - 1].pid == pid)
        return images[low - 1].process;
    return low < replay->images.count && images[low].pid == pid ? images[low].process
                                                                : TIMELINE_NONE;
}

bool reading_clip(struct timeline_reading *reading, uint64_t from_ns, uint64_t to_ns)
{
    from_ns = MAX(reading->start_ns, from_ns);
    to_ns = MIN(reading->end_ns, to_ns);
    if (from_ns >= to_ns)
        return false;
    if (!sensor_is_level(reading->sensor)) {
        unsigned __int128 amount = reading->value;
        uint64_t length_ns = reading->end_ns - reading->start_ns;
        reading->peak = reading->value =
            (uint64_t)(amount * (to_ns - reading->start_ns) / length_ns -
                       amount * (from_ns - reading->start_ns) / length_ns);
    }
    reading->start_ns = from_ns;
    reading->end_ns = to_ns;
    return true;
}

static void replay_reading(const struct sensor_replay *replay, const struct stored_reading *stored)
{
    struct source *source = replay->pass->source;
    struct timeline_reading reading = {
        .sensor = stored->sensor,
        .flags = stored->flags,
        .source = source->number,
        .process = TIMELINE_NONE,
        .gpu = sensor_is_of_gpu(stored->sensor) ? stored->owner : TIMELINE_NONE,
        .label = stored->label,
        .start_ns = clock_map_convert(&source->clock, stored->start_ticks),
        .end_ns = clock_map_convert(&source->clock, stored->end_ticks),
        .value = stored->value,
        .peak = stored->value + stored->above,
    };
    if (reading.start_ns == reading.end_ns)
        reading.start_ns--;
    if (sensor_is_of_process(reading.sensor)) {
        // An orphan that was never recorded has a last reading, and no entry.
        reading.process = find_process(replay, stored->owner, reading.end_ns);
        if (reading.process == TIMELINE_NONE ||
            (replay->selected && !replay->selected[reading.process]))
            return;
    }
    if (!reading_clip(&reading, replay->pass->from_ns, replay->pass->to_ns))
        return;
    const uint32_t identity[] = { reading.sensor, reading.source, reading.process, reading.gpu };
    reading.series =
        map_key_of(reading.label, strlen(reading.label), map_key_of(identity, sizeof(identity), 0));
    replay->visit(replay->context, &reading);
}

static bool replay_chunk(const struct sensor_replay *replay, const struct chunk *chunk)
{
    struct cursor columns[CHUNK_MAX_COLUMNS];
    if (!trail_reader_unpack(replay->pass->source->reader, chunk, columns))
        return false;
    for (struct stored_reading stored = { 0 }; sensor_chunk_get(columns, &stored);)
        if (stored.sensor < SENSOR_COUNT)
            replay_reading(replay, &stored);
    return !columns[0].failed && !columns[1].failed && !columns[2].failed;
}

void sensor_replay_source(const struct pass *pass, const struct timeline_catalog *catalog,
                          reading_visitor *visit, void *context)
{
    struct source *source = pass->source;
    struct sensor_replay replay = { .pass = pass, .visit = visit, .context = context };
    map_for_each (known, &source->process_ids) {
        uint32_t index = (uint32_t)known->value - 1;
        const struct timeline_process *process = &catalog->processes[index];
        *vector_push(&replay.images) = (struct image){ process->pid, index, process->start_ns };
    }
    vector_sort(&replay.images, compare_images);
    if (pass->threads) {
        replay.selected = xcalloc(catalog->process_count, sizeof(bool));
        for (size_t i = 0; i < catalog->thread_count; i++)
            replay.selected[catalog->threads[i].process] |= pass->threads[i];
    }
    for (struct chunk chunk = { 0 }; trail_reader_next(source->reader, &chunk);)
        if (chunk.header.kind == CHUNK_SENSORS &&
            clock_map_convert(&source->clock, chunk.header.begin_ticks) <= pass->to_ns &&
            clock_map_convert(&source->clock, chunk.header.end_ticks) >= pass->from_ns &&
            !replay_chunk(&replay, &chunk))
            source_note_damage(source, &chunk);
    trail_reader_rest(source->reader);
    vector_deinit(&replay.images);
    free(replay.selected);
}
