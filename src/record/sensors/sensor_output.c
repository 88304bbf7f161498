#include "record/sensors/sensor_output.h"

enum {
    FLUSHES_TO_HOLD_A_LEVEL = 25
};

static void write_chunk(struct sensor_output *output)
{
    if (output->chunk.header.slice_count)
        sink_chunk(output->sink, output->chunk.header, output->chunk.columns);
    sensor_chunk_deinit(&output->chunk);
}

static void write_reading(struct sensor_output *output, const struct stored_reading *reading)
{
    if (sensor_chunk_bytes(&output->chunk) >= sink_chunk_bytes(output->sink))
        write_chunk(output);
    sensor_chunk_put(&output->chunk, reading);
}

static void write_repeat(struct sensor_output *output, struct stored_reading *repeat)
{
    if (repeat->end_ticks > repeat->start_ticks)
        write_reading(output, repeat);
    repeat->start_ticks = repeat->end_ticks;
}

void sensor_output_put(struct sensor_output *output, const struct stored_reading *reading)
{
    if (!sensor_is_level(reading->sensor)) {
        write_reading(output, reading);
        return;
    }
    const uint64_t identity[] = { reading->sensor, reading->owner, (uintptr_t)reading->label };
    struct map_entry *entry =
        map_insert(&output->levels, map_key_of(identity, sizeof(identity), 0));
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(*reading));
    struct stored_reading *repeat = entry->pointer;
    if (repeat->end_ticks == reading->start_ticks && repeat->value == reading->value &&
        !reading->above) {
        repeat->end_ticks = reading->end_ticks;
        return;
    }
    write_repeat(output, repeat);
    write_reading(output, reading);
    *repeat = *reading;
    repeat->start_ticks = repeat->end_ticks;
    repeat->above = 0;
}

// Forgets those that have had no repeat, which includes all that have ended.
static void write_repeats(struct sensor_output *output, bool forgets_all)
{
    struct map levels = output->levels;
    output->levels = (struct map){ 0 };
    map_for_each (entry, &levels) {
        struct stored_reading *repeat = entry->pointer;
        bool is_kept = !forgets_all && repeat->end_ticks > repeat->start_ticks;
        write_repeat(output, repeat);
        if (is_kept)
            map_insert(&output->levels, entry->key)->pointer = repeat;
        else
            free(repeat);
    }
    map_deinit(&levels);
}

void sensor_output_flush(struct sensor_output *output, bool all)
{
    if (all || ++output->flush_count % FLUSHES_TO_HOLD_A_LEVEL == 0)
        write_repeats(output, all);
    write_chunk(output);
}
