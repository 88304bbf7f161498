// Each function serves both ways, so that writing and reading cannot drift apart.
// docs/trail-format.md gives the layout.
#include "report/job/summary.h"

enum {
    // Raise it with any change to the layout, or to what a profile counts. Readers then go back to
    // the events of older trails.
    SUMMARY_VERSION = 1
};

struct codec {
    struct profile *profile;
    const struct timeline_source *source;
    struct stored_summary stored;
    byte_buffer *out; // NULL when reading
    struct map ids;   // when writing: the trail's id plus 1, by name plus 1
};

static bool has_failed(const struct codec *codec)
{
    return codec->stored.bytes.failed;
}

static void require(struct codec *codec, bool condition)
{
    if (!condition)
        cursor_fail(&codec->stored.bytes);
}

// Returns the value that it wrote or read.
static uint64_t code(struct codec *codec, uint64_t value)
{
    if (!codec->out)
        return get_varint(&codec->stored.bytes);
    put_varint(codec->out, value);
    return value;
}

// Reading adds to the sum.
static void code_sum(struct codec *codec, uint64_t *sum)
{
    uint64_t value = code(codec, *sum);
    *sum += codec->out ? 0 : value;
}

static void code_flag(struct codec *codec, bool *flag)
{
    *flag |= code(codec, *flag) != 0;
}

// A job's clock may place the trail elsewhere.
static void code_time(struct codec *codec, uint64_t *time_ns)
{
    if (codec->out)
        put_delta(codec->out, *time_ns, codec->source->start_ns);
    else
        *time_ns = get_delta(&codec->stored.bytes, codec->source->start_ns);
}

static uint32_t code_name_or_none(struct codec *codec, uint32_t name)
{
    const struct map_entry *known = map_find(&codec->ids, (uint32_t)(name + 1));
    require(codec, !codec->out || known || name == TIMELINE_NONE);
    uint64_t id = code(codec, known ? known->value : 0);
    name = id ? stored_summary_name(&codec->stored, id - 1) : TIMELINE_NONE;
    require(codec, !id || name != TIMELINE_NONE);
    return name;
}

// Even after a failure, it gives a name that the catalog has.
static uint32_t code_name(struct codec *codec, uint32_t name)
{
    name = code_name_or_none(codec, name);
    require(codec, name != TIMELINE_NONE);
    return name == TIMELINE_NONE ? 0 : name;
}

static void code_totals(struct codec *codec, struct totals *totals)
{
    code_sum(codec, &totals->calls);
    code_sum(codec, &totals->unfinished);
    code_sum(codec, &totals->total_ns);
    code_sum(codec, &totals->self_ns);
    code_sum(codec, &totals->size_bytes);
}

// For the loop over a list, which ends at a 0.
static bool has_next(struct codec *codec, size_t index, size_t count)
{
    return code(codec, index < count) && !has_failed(codec);
}

static void code_paths(struct codec *codec, struct summarized_paths *summarized)
{
    const struct call_paths *own = &codec->profile->paths;
    for (size_t i = PATH_ROOT_COUNT; has_next(codec, i, own->paths.count); i++) {
        struct call_path key = codec->out ? own->paths.items[i] : (struct call_path){ 0 };
        key.name = code_name(codec, key.name);
        key.caller = code_name_or_none(codec, key.caller);
        struct call_path *path = &key;
        if (summarized) {
            struct map_entry *number =
                map_insert(&summarized->numbers, arc_key(key.caller, key.name));
            key.parent = TIMELINE_NONE;
            key.kind = codec->profile->catalog->names[key.name].kind;
            if (!number->value) {
                *vector_push(&summarized->paths) = key;
                number->value = summarized->paths.count;
            }
            path = &summarized->paths.items[number->value - 1];
        }
        code_sum(codec, &path->calls);
        code_sum(codec, &path->unfinished);
        code_sum(codec, &path->outermost_ns);
        code_sum(codec, &path->self_ns);
    }
}

static bool has_own_figures(const struct profile *profile, size_t name)
{
    const struct sampled_name *sampled = &profile->samples.names[name];
    return !totals_are_empty(&profile->names[name]) || sampled->was_called ||
           sampled->was_inlined || sampled->was_waiting;
}

// Of all but frames: marks, counters, spans, work and samples.
static void code_names(struct codec *codec)
{
    struct profile *profile = codec->profile;
    for (uint32_t i = 0;; i++) {
        while (codec->out && i < profile->catalog->name_count && !has_own_figures(profile, i))
            i++;
        if (!has_next(codec, i, profile->catalog->name_count))
            return;
        uint32_t name = code_name(codec, i);
        struct sampled_name *sampled = &profile->samples.names[name];
        code_totals(codec, &profile->names[name]);
        code_sum(codec, &sampled->weight.self);
        code_sum(codec, &sampled->weight.total);
        code_sum(codec, &sampled->weight.self_ns);
        code_sum(codec, &sampled->weight.total_ns);
        code_flag(codec, &sampled->was_inlined);
        code_flag(codec, &sampled->was_called);
        code_flag(codec, &sampled->was_waiting);
    }
}

static void code_counted(struct codec *codec)
{
    struct counted_calls *counted = &codec->profile->counted;
    code_flag(codec, &counted->is_estimate);
    struct map_entry *arc = NULL;
    for (size_t i = 0; has_next(codec, i, counted->arcs.count); i++) {
        arc = codec->out ? map_next(&counted->arcs, arc) : NULL;
        uint64_t key = arc ? arc->key : 0;
        uint32_t caller = code_name_or_none(codec, (uint32_t)(key >> 32));
        uint32_t callee = code_name(codec, (uint32_t)key - 1);
        code_sum(codec, &(arc ? arc : map_insert(&counted->arcs, arc_key(caller, callee)))->value);
    }
}

static void code_thread_time(struct codec *codec, struct thread_time *time)
{
    code_sum(codec, &time->running_ns);
    code_sum(codec, &time->queued_ns);
    code_sum(codec, &time->blocked_ns);
}

static void code_threads(struct codec *codec)
{
    struct sample_profile *samples = &codec->profile->samples;
    for (uint32_t i = 0; i < codec->source->thread_count; i++) {
        struct thread_use *use = &codec->profile->threads[codec->source->first_thread + i];
        struct sampled_thread *sampled = &samples->threads[codec->source->first_thread + i];
        if (code(codec, use->first_ns != UINT64_MAX)) {
            code_time(codec, &use->first_ns);
            code_time(codec, &use->last_ns);
        }
        code_sum(codec, &use->frames);
        code_sum(codec, &use->instants);
        code_sum(codec, &use->stall_ns);
        code_sum(codec, &sampled->samples);
        code_thread_time(codec, &sampled->time);
        if (!codec->out) {
            samples->time.running_ns += sampled->time.running_ns;
            samples->time.queued_ns += sampled->time.queued_ns;
            samples->time.blocked_ns += sampled->time.blocked_ns;
        }
    }
    code_sum(codec, &samples->count);
    code_sum(codec, &samples->whole);
    code_sum(codec, &samples->in_kernel);
    code_sum(codec, &samples->running_ns);
    code_sum(codec, &samples->wait_count);
    code_sum(codec, &samples->wait_ns);
}

static void code_frame(struct codec *codec, struct sample_frame *frame)
{
    frame->name = code_name(codec, frame->name);
    frame->file = code_name(codec, frame->file);
    frame->line = (uint32_t)code(codec, frame->line);
    code_flag(codec, &frame->is_inlined);
}

static void code_wait(struct codec *codec, struct wait_site *site)
{
    struct kept_sample *longest = &site->longest;
    site->call = code_name(codec, site->call);
    if (code(codec, site->caller.name != TIMELINE_NONE))
        code_frame(codec, &site->caller);
    code_sum(codec, &site->count);
    code_sum(codec, &site->unfinished);
    code_sum(codec, &site->total_ns);
    code_sum(codec, &site->longest_ns);
    uint64_t thread = code(codec, longest->thread);
    require(codec, thread < codec->source->thread_count);
    longest->thread = codec->source->first_thread + (uint32_t)thread;
    longest->flags = (uint32_t)code(codec, longest->flags);
    code_time(codec, &longest->start_ns);
    code_time(codec, &longest->end_ns);
    code_sum(codec, &longest->object);
    for (size_t i = 0; has_next(codec, i, longest->frames.count); i++) {
        vector_extend_to(&longest->frames, i + 1);
        code_frame(codec, &longest->frames.items[i]);
    }
    require(codec, longest->frames.count);
}

static void code_waits(struct codec *codec)
{
    struct sample_profile *samples = &codec->profile->samples;
    for (size_t i = 0; has_next(codec, i, samples->waits.count); i++) {
        struct wait_site site = { .caller.name = TIMELINE_NONE, .longest.kind = SAMPLE_WAITING };
        code_wait(codec, codec->out ? &samples->waits.items[i] : &site);
        if (codec->out || has_failed(codec))
            vector_deinit(&site.longest.frames);
        else
            *vector_push(&samples->waits) = site;
    }
}

static void code_devices(struct codec *codec)
{
    for (uint32_t i = 0; i < codec->source->device_count; i++) {
        struct device_use *device = &codec->profile->devices[codec->source->first_device + i];
        code_sum(codec, &device->operations);
        code_sum(codec, &device->busy.total_ns);
        code_flag(codec, &device->busy.is_estimate);
    }
    for (int kind = 0; kind < REPAIR_KIND_COUNT; kind++) {
        struct repair_count *all = &codec->profile->repairs[kind];
        uint64_t count = code(codec, all->count);
        if (!count)
            continue;
        uint64_t largest_ns = code(codec, all->largest_ns);
        uint32_t name = code_name(codec, all->largest_name);
        if (!all->count || largest_ns > all->largest_ns)
            *all = (struct repair_count){ all->count, largest_ns, name };
        all->count += codec->out ? 0 : count;
    }
}

static void code_resource(struct codec *codec, struct resource *resource)
{
    uint64_t sensor = code(codec, resource->sensor);
    uint64_t process = code(codec, (uint32_t)(resource->process + 1));
    require(codec, sensor < SENSOR_COUNT && process <= codec->source->process_count);
    resource->sensor = (enum sensor)sensor;
    resource->process =
        process ? codec->source->first_process + (uint32_t)process - 1 : TIMELINE_NONE;
    resource->gpu = (uint32_t)code(codec, (uint32_t)(resource->gpu + 1)) - 1;
    if (codec->out)
        put_text(codec->out, resource->label);
    else
        resource->label = xstrdup(get_text(&codec->stored.bytes));
    code_flag(codec, &resource->is_estimate);
    code_sum(codec, &resource->total);
    code_sum(codec, &resource->peak);
    struct arg weighted = { .as_double = resource->weighted_total };
    weighted.as_uint = code(codec, weighted.as_uint);
    resource->weighted_total = weighted.as_double;
    code_sum(codec, &resource->measured_ns);
    require(codec,
            resource->measured_ns && weighted.as_double >= 0 && weighted.as_double < 0x1p192);
}

static void code_resources(struct codec *codec)
{
    resource_list *resources = &codec->profile->resources;
    for (size_t i = 0; has_next(codec, i, resources->count); i++) {
        struct resource resource = { .source = (uint32_t)(codec->source -
                                                          codec->profile->catalog->sources) };
        code_resource(codec, codec->out ? &resources->items[i] : &resource);
        if (codec->out || has_failed(codec))
            free(resource.label);
        else
            *vector_push(resources) = resource;
    }
}

static void code_traffic(struct codec *codec, struct traffic *traffic)
{
    code_sum(codec, &traffic->count);
    code_sum(codec, &traffic->size_bytes);
}

static void code_share(struct codec *codec, struct rank_share *share)
{
    for (size_t i = 0; has_next(codec, i, share->rows.count); i++) {
        vector_extend_to(&share->rows, i + 1);
        struct share_row *row = &share->rows.items[i];
        row->name = code_name(codec, row->name);
        code_flag(codec, &row->is_sampled);
        for (int measure = 0; measure < MEASURE_COUNT; measure++)
            code_sum(codec, &row->values[measure]);
    }
    for (size_t i = 0; has_next(codec, i, share->peers.count); i++) {
        vector_extend_to(&share->peers, i + 1);
        share->peers.items[i].rank = (uint32_t)code(codec, share->peers.items[i].rank);
        code_traffic(codec, &share->peers.items[i].sent);
    }
    code_traffic(codec, &share->received);
    code_traffic(codec, &share->collective);
}

// Whether it is of this version, and of the trail as it is now.
static bool code_heading(struct codec *codec, const struct shares *shares)
{
    const uint64_t facts[] = { SUMMARY_VERSION, codec->source->process_count,
                               codec->source->thread_count, codec->source->device_count,
                               shares->ranks.count };
    bool matches = true;
    for (size_t i = 0; i < COUNT_OF(facts); i++)
        matches &= code(codec, facts[i]) == facts[i];
    return matches;
}

static void code_body(struct codec *codec, struct summarized_paths *summarized,
                      struct shares *shares)
{
    code_paths(codec, summarized);
    code_names(codec);
    code_counted(codec);
    code_threads(codec);
    code_waits(codec);
    code_devices(codec);
    code_resources(codec);
    vector_for_each (share, &shares->ranks)
        code_share(codec, share);
}

bool summary_put(struct profile *profile, struct shares *shares, byte_buffer *out)
{
    struct codec codec = { .profile = profile, .source = profile->catalog->sources, .out = out };
    stored_summary_open(codec.source, &codec.stored);
    for (uint64_t id = 0; id < codec.stored.name_count; id++) {
        uint32_t name = stored_summary_name(&codec.stored, id);
        if (name != TIMELINE_NONE)
            map_insert(&codec.ids, name + 1)->value = id + 1;
    }
    code_heading(&codec, shares);
    code_body(&codec, NULL, shares);
    map_deinit(&codec.ids);
    stored_summary_close(&codec.stored, true);
    return !has_failed(&codec);
}

bool summary_take(const struct timeline_source *source, struct profile *profile,
                  struct summarized_paths *summarized, struct shares *shares)
{
    struct codec codec = { .profile = profile, .source = source };
    stored_summary_open(source, &codec.stored);
    bool is_usable = code_heading(&codec, shares);
    if (is_usable)
        code_body(&codec, summarized, shares);
    stored_summary_close(&codec.stored, !is_usable || !has_failed(&codec));
    return is_usable;
}

void summarized_paths_deinit(struct summarized_paths *summarized)
{
    vector_deinit(&summarized->paths);
    map_deinit(&summarized->numbers);
}
