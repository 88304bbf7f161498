#include "export/html/activity.h"

#include "timeline/readings.h"

#include <sys/param.h>

enum {
    MAX_STEPS = 240,
    MAX_THREADS = 12,
    MAX_DEVICES = 8
};

// For each step, a level times the nanoseconds for which it held.
struct series {
    double sums[MAX_STEPS];
    bool is_used;
};

struct activity {
    const struct timeline_catalog *catalog;
    uint64_t from_ns, to_ns, step_ns;
    struct series running, queued, cpu_time, memory;
    struct series threads[MAX_THREADS], kernels[MAX_DEVICES], copies[MAX_DEVICES];
    uint8_t *thread_rows, *device_rows; // a position in those lists plus 1, or 0
};

static void add_level(const struct activity *activity, struct series *series, uint64_t start_ns,
                      uint64_t end_ns, double level)
{
    series->is_used |= level > 0;
    end_ns = MIN(end_ns, activity->to_ns);
    for (start_ns = MAX(start_ns, activity->from_ns); start_ns < end_ns;) {
        uint64_t offset_ns = start_ns - activity->from_ns;
        uint64_t part_ns =
            MIN(end_ns - start_ns, activity->step_ns - offset_ns % activity->step_ns);
        series->sums[offset_ns / activity->step_ns] += level * (double)part_ns;
        start_ns += part_ns;
    }
}

static void add_time(const struct activity *activity, struct series *series, uint64_t start_ns,
                     uint64_t end_ns, uint64_t time_ns)
{
    if (time_ns && end_ns > start_ns)
        add_level(activity, series, start_ns, end_ns,
                  (double)time_ns / (double)(end_ns - start_ns));
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct activity *activity = context;
    if (sample->kind != SAMPLE_THREAD_TIME)
        return;
    add_time(activity, &activity->running, sample->start_ns, sample->end_ns, sample->running_ns);
    add_time(activity, &activity->queued, sample->start_ns, sample->end_ns, sample->queued_ns);
    size_t row = activity->thread_rows[sample->thread];
    if (row)
        add_time(activity, &activity->threads[row - 1], sample->start_ns, sample->end_ns,
                 sample->running_ns);
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct activity *activity = context;
    bool is_kernel = activity->catalog->names[work->name].kind == NAME_KERNEL;
    size_t row = activity->device_rows[work->device];
    if (row)
        add_level(activity, &(is_kernel ? activity->kernels : activity->copies)[row - 1],
                  work->start_ns, work->end_ns, 1);
}

static void on_reading(void *context, const struct timeline_reading *reading)
{
    struct activity *activity = context;
    if (reading->sensor == SENSOR_CPU_TIME)
        add_time(activity, &activity->cpu_time, reading->start_ns, reading->end_ns, reading->value);
    else if (reading->sensor == SENSOR_MEMORY)
        add_level(activity, &activity->memory, reading->start_ns, reading->end_ns,
                  (double)reading->value);
}

// Takes over the title. The values are each step's mean level.
static void add_series(const struct activity *activity, json_t *list, const struct series *series,
                       json_t *title, const char *role)
{
    json_t *values = json_array();
    for (uint64_t i = 0, left_ns = activity->to_ns - activity->from_ns; left_ns; i++) {
        uint64_t length_ns = MIN(left_ns, activity->step_ns);
        json_array_append_new(values, json_real(series->sums[i] / (double)length_ns));
        left_ns -= length_ns;
    }
    json_t *row = json_pack("{so ss so}", "title", title, "role", role, "values", values);
    if (series->is_used)
        json_array_append(list, row);
    json_decref(row);
}

// Takes over the list of series.
static void add_chart(json_t *charts, const char *title, const char *unit, json_t *series)
{
    if (json_array_size(series))
        json_array_append_new(
            charts, json_pack("{ss ss sO}", "title", title, "unit", unit, "series", series));
    json_decref(series);
}

static json_t *list_charts(const struct activity *activity)
{
    json_t *charts = json_array(), *series = json_array();
    add_series(activity, series,
               activity->running.is_used ? &activity->running : &activity->cpu_time,
               json_string("running"), "running");
    add_series(activity, series, &activity->queued, json_string("waiting for a CPU"), "queued");
    add_chart(charts, "CPU", "threads", series);
    for (size_t i = 0; i < activity->catalog->device_count; i++) {
        size_t row = activity->device_rows[i];
        if (!row)
            continue;
        series = json_array();
        add_series(activity, series, &activity->kernels[row - 1], json_string("kernels"),
                   "computing");
        add_series(activity, series, &activity->copies[row - 1], json_string("copies"), "copying");
        autofree char *label = content_device_label(activity->catalog, i);
        add_chart(charts, label, "share", series);
    }
    series = json_array();
    add_series(activity, series, &activity->memory, json_string("resident"), "memory");
    add_chart(charts, "Memory", "bytes", series);
    return charts;
}

static json_t *list_threads(const struct activity *activity, const struct content *content,
                            const struct name_list *threads)
{
    json_t *list = json_array();
    for (size_t i = 0; threads->count > 1 && i < threads->count; i++) {
        autofree char *label = content_thread_label(activity->catalog, threads->items[i]);
        autofree char *title =
            xasprintf("%s %u", label, activity->catalog->threads[threads->items[i]].tid);
        add_series(activity, list, &activity->threads[i], content_text(content, title), "running");
    }
    return list;
}

struct error *activity_read(struct timeline *timeline, const struct content *content, json_t **ret)
{
    const struct profile *profile = content->view->profile;
    const struct timeline_catalog *catalog = profile->catalog;
    autofree uint8_t *thread_rows = xcalloc(catalog->thread_count, 1);
    autofree uint8_t *device_rows = xcalloc(catalog->device_count, 1);
    cleanup(name_list_deinit) struct name_list threads =
        content_busiest_threads(profile, MAX_THREADS);
    for (size_t i = 0; i < threads.count; i++)
        thread_rows[threads.items[i]] = (uint8_t)(i + 1);
    for (size_t i = 0, used = 0; i < catalog->device_count && used < MAX_DEVICES; i++)
        if (profile->devices[i].operations)
            device_rows[i] = (uint8_t)++used;

    uint64_t length_ns = profile->to_ns - MIN(profile->from_ns, profile->to_ns);
    autofree struct activity *activity = xcalloc(1, sizeof(*activity));
    activity->catalog = catalog;
    activity->from_ns = profile->from_ns;
    activity->to_ns = profile->from_ns + length_ns;
    activity->step_ns = length_ns ? (length_ns - 1) / MAX_STEPS + 1 : 1;
    activity->thread_rows = thread_rows;
    activity->device_rows = device_rows;

    struct timeline_selection selection = profile->selection;
    selection.skips_calls = true;
    struct error *error = timeline_read(
        timeline, &selection,
        &(struct timeline_visitor){ .context = activity, .sample = on_sample, .work = on_work });
    if (error)
        return error;
    timeline_read_sensors(timeline, &selection, on_reading, activity);
    // clang-format off
    *ret = json_pack(
        "{so so so so so}",
        "from_ns", json_count(activity->from_ns - catalog->start_ns),
        "to_ns", json_count(activity->to_ns - catalog->start_ns),
        "step_ns", json_count(activity->step_ns),
        "charts", list_charts(activity),
        "threads", list_threads(activity, content, &threads));
    // clang-format on
    return NULL;
}
