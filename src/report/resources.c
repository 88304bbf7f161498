#include "report/resources.h"

#include "report/json_writer.h"
#include "report/layout.h"
#include "report/short_names.h"

#include <sys/param.h>

enum {
    MAX_GPUS = 8,
    NAME_WIDTH = 40
};

struct gathering {
    resource_list *resources;
    struct map numbers; // by series: a position plus 1
};

static uint64_t saturated_sum(uint64_t a, uint64_t b)
{
    return a + MIN(b, UINT64_MAX - a);
}

static void on_reading(void *context, const struct timeline_reading *reading)
{
    struct gathering *gathering = context;
    struct map_entry *number = map_insert(&gathering->numbers, reading->series);
    if (!number->value) {
        *vector_push(gathering->resources) = (struct resource){ .sensor = reading->sensor,
                                                                .source = reading->source,
                                                                .process = reading->process,
                                                                .gpu = reading->gpu,
                                                                .label = xstrdup(reading->label) };
        number->value = gathering->resources->count;
    }
    struct resource *resource = &gathering->resources->items[number->value - 1];
    uint64_t length_ns = reading->end_ns - reading->start_ns;
    resource->is_estimate |= reading->flags & READING_ESTIMATED;
    resource->total = saturated_sum(resource->total, reading->value);
    resource->peak = MAX(resource->peak, reading->peak);
    resource->weighted_total += (double)reading->value * (double)length_ns;
    resource->measured_ns = saturated_sum(resource->measured_ns, length_ns);
}

static int compare_resources(const void *left, const void *right)
{
    const struct resource *a = left, *b = right;
    if (a->source != b->source)
        return COMPARE(a->source, b->source);
    if (a->process != b->process)
        return COMPARE(a->process, b->process);
    if (a->gpu != b->gpu)
        return COMPARE(a->gpu, b->gpu);
    int order = strcmp(a->label, b->label);
    return order ? order : COMPARE(a->sensor, b->sensor);
}

void resources_read(struct timeline *timeline, const struct timeline_selection *selection,
                    resource_list *ret)
{
    struct gathering gathering = { .resources = ret };
    timeline_read_sensors(timeline, selection, on_reading, &gathering);
    map_deinit(&gathering.numbers);
    vector_sort(ret, compare_resources);
}

void resources_deinit(resource_list *resources)
{
    vector_for_each (resource, resources)
        free(resource->label);
    vector_deinit(resources);
}

static double mean_of(const struct resource *resource)
{
    return resource->weighted_total / (double)resource->measured_ns;
}

static double in_unit(const struct resource *resource, double value)
{
    return value * sensor_descriptions[resource->sensor].scale;
}

static void print_processes(size_t width, const struct timeline_catalog *catalog,
                            const resource_list *resources)
{
    uint64_t totals[SENSOR_COUNT] = { 0 };
    uint64_t peak_bytes = 0;
    vector_for_each (resource, resources) {
        totals[resource->sensor] = saturated_sum(totals[resource->sensor], resource->total);
        if (resource->sensor == SENSOR_MEMORY)
            peak_bytes = MAX(peak_bytes, resource->peak);
    }
    autofree char *list = NULL;
    if (peak_bytes)
        append_phrase(&list, "peak memory %s%s", format_size(peak_bytes).text,
                      catalog->process_count > 1 ? " in one process" : "");
    uint64_t major = totals[SENSOR_MAJOR_FAULTS];
    uint64_t faults = saturated_sum(totals[SENSOR_MINOR_FAULTS], major);
    if (major)
        append_phrase(&list, "%s (%s major)", format_counted(faults, "page fault").text,
                      format_count(major).text);
    else if (faults)
        append_phrase(&list, "%s", format_counted(faults, "page fault").text);
    if (totals[SENSOR_READ])
        append_phrase(&list, "read %s", format_size(totals[SENSOR_READ]).text);
    if (totals[SENSOR_WRITTEN])
        append_phrase(&list, "wrote %s", format_size(totals[SENSOR_WRITTEN]).text);
    if (list)
        print_field(width, "Resources", "%s", list);
}

static void print_counters(size_t width, const resource_list *resources, uint32_t source)
{
    autofree char *list = NULL;
    vector_for_each (resource, resources)
        if (resource->sensor == SENSOR_COUNTER && resource->source == source)
            append_phrase(&list, "%s%s %s", resource->is_estimate ? "about " : "",
                          format_count(resource->total).text, resource->label);
    if (list)
        print_field(width, "Counters", "%s", list);
}

static void describe_gpu_sensor(char **list, const struct resource *resource)
{
    const struct sensor_description *description = &sensor_descriptions[resource->sensor];
    if (resource->sensor == SENSOR_GPU_LOAD)
        append_phrase(list, "mean load %.0f%%", mean_of(resource));
    else if (resource->sensor == SENSOR_GPU_MEMORY)
        append_phrase(list, "peak memory %s", format_size(resource->peak).text);
    else
        append_phrase(list, "up to %.0f %s", in_unit(resource, (double)resource->peak),
                      description->unit);
}

static bool is_same_gpu(const struct resource *a, const struct resource *b)
{
    return a->source == b->source && a->gpu == b->gpu && !strcmp(a->label, b->label);
}

static void print_gpus(size_t width, const resource_list *resources)
{
    size_t count = 0;
    for (size_t i = 0; i < resources->count;) {
        const struct resource *first = &resources->items[i];
        if (first->gpu == TIMELINE_NONE) {
            i++;
            continue;
        }
        autofree char *list = NULL;
        for (; i < resources->count && is_same_gpu(first, &resources->items[i]); i++)
            describe_gpu_sensor(&list, &resources->items[i]);
        autofree char *name = shorten_text(first->label, NAME_WIDTH);
        if (count++ < MAX_GPUS)
            print_field(width, count == 1 ? "Sensors" : "", "GPU %u (%s): %s", first->gpu, name,
                        list);
    }
    if (count > MAX_GPUS)
        print_field(width, "", "and %zu more: --format json has them all", count - MAX_GPUS);
}

void print_resources(size_t width, const struct timeline_catalog *catalog,
                     const resource_list *resources)
{
    print_processes(width, catalog, resources);
    for (uint32_t source = 0; source < catalog->source_count; source++)
        print_counters(width, resources, source);
    print_gpus(width, resources);
}

// Bytes stay whole, since JSON's reals are printed with few digits.
static json_t *json_level(const struct resource *resource, double value)
{
    if (!strcmp(sensor_descriptions[resource->sensor].unit, "bytes"))
        return json_count(value < 0x1p63 ? (uint64_t)(value + 0.5) : UINT64_MAX);
    return json_real(in_unit(resource, value));
}

void write_resources(struct json_writer *writer, const resource_list *resources)
{
    begin_list(writer, "resources");
    vector_for_each (resource, resources) {
        const struct sensor_description *description = &sensor_descriptions[resource->sensor];
        bool is_level = sensor_is_level(resource->sensor);
        // clang-format off
        write_row(writer, json_pack(
            "{ss so so so so ss so so so sb}",
            "name", description->key,
            "label", *resource->label ? json_text(resource->label) : json_null(),
            "file", json_count(resource->source),
            "process", json_index(resource->process),
            "gpu", json_index(resource->gpu),
            "unit", description->unit,
            "total", is_level ? json_null() : json_count(resource->total),
            "mean", is_level ? json_level(resource, mean_of(resource)) : json_null(),
            "peak", is_level ? json_level(resource, (double)resource->peak) : json_null(),
            "estimated", resource->is_estimate));
        // clang-format on
    }
    end_list(writer);
}
