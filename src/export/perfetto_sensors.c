#include "export/perfetto_sensors.h"

#include "base/units.h"
#include "timeline/job_clock.h"
#include "timeline/readings.h"

#include <sys/param.h>

enum {
    VALUES_PER_STEP = 2 // its own, and a 0 if a gap follows
};

// Readings that are drawn as one value.
struct step {
    uint64_t start_ns, end_ns;
    double value; // the sum of amounts, or the highest level
};

struct series {
    enum sensor sensor;
    uint64_t reading_count, first_ns, last_ns; // the last is a start
    uint64_t end_ns;
    bool is_left_out;
    uint64_t track;
    struct step step; // not written yet
};

struct plot {
    struct trace *trace;
    struct map by_series;
    VECTOR(struct series *) all;
    uint64_t cell_ns; // readings that start within this time of a step's start join it
};

static void count_reading(void *context, const struct timeline_reading *reading)
{
    struct plot *plot = context;
    struct map_entry *entry = map_insert(&plot->by_series, reading->series);
    struct series *series = entry->pointer;
    if (!series) {
        series = entry->pointer = xcalloc(1, sizeof(*series));
        *series = (struct series){ .sensor = reading->sensor, .first_ns = reading->start_ns };
        *vector_push(&plot->all) = series;
    }
    series->reading_count++;
    series->last_ns = MAX(series->last_ns, reading->start_ns);
    series->end_ns = MAX(series->end_ns, reading->end_ns);
}

static uint64_t most_values(const struct plot *plot)
{
    uint64_t steps = 0;
    vector_for_each (item, &plot->all) {
        const struct series *series = *item;
        uint64_t span_ns = series->last_ns - series->first_ns;
        uint64_t cells = plot->cell_ns ? span_ns / plot->cell_ns + 1 : UINT64_MAX;
        steps += series->is_left_out ? 0 : MIN(series->reading_count, cells);
    }
    return VALUES_PER_STEP * steps;
}

static int compare_longest_first(const void *left, const void *right)
{
    const struct series *a = *(struct series *const *)left, *b = *(struct series *const *)right;
    return COMPARE(b->end_ns - b->first_ns, a->end_ns - a->first_ns);
}

static void fit(struct plot *plot, uint64_t max_values)
{
    size_t max_tracks = max_values / VALUES_PER_STEP;
    if (plot->all.count > max_tracks) {
        vector_sort(&plot->all, compare_longest_first);
        for (size_t i = max_tracks; i < plot->all.count; i++)
            plot->all.items[i]->is_left_out = true;
        say("%s sensor tracks do not fit in --max-slices, and are left out",
            format_count(plot->all.count - max_tracks).text);
    }
    while (most_values(plot) > max_values && plot->cell_ns != UINT64_MAX)
        plot->cell_ns = 2 * plot->cell_ns + 1;
}

static uint64_t add_sensor_track(struct trace *trace, const struct timeline_reading *reading)
{
    const struct sensor_description *description = &sensor_descriptions[reading->sensor];
    const char *unit = description->unit;
    if (reading->sensor == SENSOR_CPU_TIME)
        unit = "%";
    else if (!sensor_is_level(reading->sensor))
        unit = strcmp(unit, "bytes") ? "1/s" : "bytes/s";
    // In the name too, since older versions of Perfetto ignore a unit of our own.
    const char *title = reading->sensor == SENSOR_COUNTER ? reading->label : description->title;
    autofree char *name =
        reading->gpu == TIMELINE_NONE
            ? xasprintf("%s (%s)", title, unit)
            : xasprintf("GPU %u %s: %s (%s)", reading->gpu, title, reading->label, unit);
    const struct timeline_catalog *catalog = trace->catalog;
    if (reading->process != TIMELINE_NONE || !has_several_clocks(catalog))
        return track_for_sensor(&trace->tracks, reading->process, name, unit);
    autofree char *placed = xasprintf("%s: %s", catalog->sources[reading->source].host, name);
    return track_for_sensor(&trace->tracks, reading->process, placed, unit);
}

// Amounts are drawn as rates, and CPU time as a share of one CPU.
static void write_step(struct trace *trace, const struct series *series, bool is_followed)
{
    const struct step *step = &series->step;
    double value = step->value * sensor_descriptions[series->sensor].scale;
    if (!sensor_is_level(series->sensor))
        value *= (series->sensor == SENSOR_CPU_TIME ? 100 : 1e9) /
                 (double)(step->end_ns - step->start_ns);
    write_counter(&trace->events, series->track, step->start_ns, value);
    // The machine's levels go on, although we stop reading them.
    if (!is_followed && (sensor_is_of_process(series->sensor) || !sensor_is_level(series->sensor)))
        write_counter(&trace->events, series->track, step->end_ns, 0);
}

static void plot_reading(void *context, const struct timeline_reading *whole)
{
    struct plot *plot = context;
    const struct map_entry *entry = map_find(&plot->by_series, whole->series);
    struct series *series = entry ? entry->pointer : NULL;
    // Nothing is drawn before its process's program began: see track_time().
    const struct timeline_process *processes = plot->trace->catalog->processes;
    uint64_t from_ns = whole->process == TIMELINE_NONE ? 0 : processes[whole->process].start_ns;
    struct timeline_reading reading = *whole;
    if (!series || series->is_left_out || !reading_clip(&reading, from_ns, UINT64_MAX))
        return;
    struct step *step = &series->step;
    if (series->track && reading.start_ns < step->start_ns + MIN(plot->cell_ns, ~step->start_ns)) {
        step->end_ns = MAX(step->end_ns, reading.end_ns);
        step->value = sensor_is_level(series->sensor) ? MAX(step->value, (double)reading.peak)
                                                      : step->value + (double)reading.value;
        return;
    }
    if (series->track)
        write_step(plot->trace, series, reading.start_ns <= step->end_ns);
    else
        series->track = add_sensor_track(plot->trace, &reading);
    *step = (struct step){ reading.start_ns, reading.end_ns, (double)reading.peak };
}

void write_sensors(struct trace *trace, struct timeline *timeline,
                   const struct timeline_selection *selection, uint64_t max_values)
{
    struct plot plot = { .trace = trace };
    timeline_read_sensors(timeline, selection, count_reading, &plot);
    fit(&plot, max_values);
    if (plot.all.count)
        timeline_read_sensors(timeline, selection, plot_reading, &plot);
    vector_for_each (series, &plot.all) {
        if ((*series)->track)
            write_step(trace, *series, false);
        free(*series);
    }
    vector_deinit(&plot.all);
    map_deinit(&plot.by_series);
}
