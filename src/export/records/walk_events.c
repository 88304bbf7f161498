// A record for each event.
#include "export/held_args.h"
#include "export/records/json_text.h"
#include "export/records/walk_state.h"
#include "report/keys.h"
#include "timeline/readings.h"
#include "timeline/wait_caller.h"

#include <inttypes.h>
#include <stdio.h>

enum {
    // Beyond this many, earlier frames are forgotten, and get a second record if they come back.
    MAX_KNOWN_FRAMES = 500000
};

struct open_frame {
    int64_t id;
    uint64_t link;
    bool is_recursive;
    struct held_args args;
};

// A stack's `user`. Its slots outlive their frames, to keep their buffers.
typedef VECTOR(struct open_frame) open_frames;

static void set_args(struct walk *walk, struct args first, struct args more)
{
    walk->args.count = 0;
    walk->record.args = NULL;
    if (!first.count && !more.count)
        return;
    put_json_args(&walk->args, &walk->strings, walk->catalog->names, first, more);
    put_char(&walk->args, 0);
    walk->record.args = (const char *)walk->args.items;
}

static void set_event(struct walk *walk, uint32_t thread, uint32_t name, uint64_t start_ns,
                      uint64_t end_ns)
{
    set_thread(walk, thread);
    set_name(walk, name);
    set_stretch(walk, start_ns, end_ns);
}

static bool touches_window(const struct walk *walk, uint64_t start_ns, uint64_t end_ns)
{
    const struct timeline_selection *window = &walk->request->selection;
    return (window->from_ns && MIN(start_ns, end_ns) <= window->from_ns) ||
           (window->to_ns && MAX(start_ns, end_ns) >= window->to_ns);
}

static int64_t link_or_null(uint64_t link)
{
    return link ? (int64_t)(link & INT64_MAX) : RECORD_NULL;
}

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    struct walk *walk = context;
    if (!stack->user)
        stack->user = xcalloc(1, sizeof(open_frames));
    open_frames *frames = stack->user;
    vector_extend_to(frames, stack->depth);
    struct open_frame *open = &frames->items[stack->depth - 1];
    call_paths_enter(&walk->paths, stack);
    open->id = ++walk->last_id;
    open->is_recursive = walk->paths.open[stack->frames[stack->depth - 1].name].count > 1;
    open->link = details ? details->link : 0;
    open->args.items.count = 0;
    if (details)
        hold_args(&open->args, details->args);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    struct walk *walk = context;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    const struct open_frame *open = &((open_frames *)stack->user)->items[stack->depth - 1];
    call_paths_leave(&walk->paths, stack, end_ns);
    enum record_type type = stack->kind == STACK_RANGES ? RECORD_RANGE : RECORD_CALL;
    if (!walk_wants(walk, type))
        return;
    set_event(walk, stack->thread, frame->name, frame->start_ns, end_ns);
    set_caller(walk, call_paths_of(&walk->paths, frame)->caller);
    set_args(walk, args_of(&open->args), details ? details->args : (struct args){ 0 });
    struct record *record = &walk->record;
    record->id = open->id;
    record->parent_id = stack->depth > 1 ? open[-1].id : RECORD_NULL;
    record->self_ns = amount_of(end_ns - frame->start_ns - frame->children_ns);
    record->count = !(frame->flags & FRAME_INHERITED);
    record->depth = (int64_t)stack->depth - 1;
    record->recursive = open->is_recursive;
    record->unfinished = frame->flags & FRAME_UNFINISHED;
    record->unwound = frame->flags & FRAME_UNWOUND;
    record->clipped =
        (frame->flags & FRAME_CLIPPED) || touches_window(walk, frame->start_ns, end_ns);
    record->link = link_or_null(open->link);
    record->domain =
        stack->domain == TIMELINE_NONE ? NULL : walk->catalog->names[stack->domain].text;
    walk_put(walk, type);
}

static void on_stack_end(void *context, struct timeline_stack *stack)
{
    (void)context;
    autofree open_frames *frames = stack->user;
    if (!frames)
        return;
    vector_for_each (open, frames)
        held_args_deinit(&open->args);
    vector_deinit(frames);
}

static void on_span(void *context, const struct timeline_span *span)
{
    struct walk *walk = context;
    struct record *record = &walk->record;
    set_event(walk, span->thread, span->name, span->start_ns, span->end_ns);
    set_args(walk, span->args, (struct args){ 0 });
    record->id = ++walk->last_id;
    record->parent_id = record->depth = RECORD_NULL;
    record->self_ns = record->total_ns;
    record->count = 1;
    record->recursive = false;
    record->unfinished = span->unfinished;
    record->clipped = touches_window(walk, span->start_ns, span->end_ns);
    record->domain = NULL;
    walk_put(walk, RECORD_RANGE);
}

static void on_count(void *context, const struct timeline_count *count)
{
    struct walk *walk = context;
    walk->has_estimates |= count->is_estimate;
    set_event(walk, count->thread, count->callee, count->start_ns, count->end_ns);
    set_caller(walk, count->caller);
    walk->record.count = amount_of(count->calls);
    walk->record.exact = !count->is_estimate;
    walk_put(walk, RECORD_COUNTED_CALL);
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    set_event(context, thread, name, time_ns, time_ns);
    set_args(context, args, (struct args){ 0 });
    walk_put(context, RECORD_MARK);
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    struct walk *walk = context;
    set_event(walk, thread, name, time_ns, time_ns);
    walk->record.value = value;
    walk_put(walk, RECORD_COUNTER);
}

static void on_gap(void *context, uint32_t thread, uint64_t time_ns, uint64_t lost)
{
    struct walk *walk = context;
    set_thread(walk, thread);
    set_stretch(walk, time_ns, time_ns);
    walk->record.count = lost ? amount_of(lost) : RECORD_NULL;
    walk_put(walk, RECORD_GAP);
}

static void on_work(void *context, const struct timeline_work *work)
{
    struct walk *walk = context;
    struct record *record = &walk->record;
    set_event(walk, work->launch_thread, work->name, work->start_ns, work->end_ns);
    set_device(walk, work->device);
    set_args(walk, work->args, (struct args){ 0 });
    record->bytes = walk->catalog->names[work->name].kind == NAME_COPY ? amount_of(work->size_bytes)
                                                                       : RECORD_NULL;
    record->unfinished = work->unfinished;
    record->clipped = touches_window(walk, work->start_ns, work->end_ns);
    record->stream = work->stream;
    record->stream_name = timeline_stream_name(walk->catalog, work->device, work->stream);
    record->launch_ns = work->launch_thread == TIMELINE_NONE
                            ? RECORD_NULL
                            : time_between(walk->catalog->start_ns, work->launch_ns);
    record->link = link_or_null(work->link);
    cleanup(text_buffer_deinit) byte_buffer repairs = { 0 };
    for (enum repair_kind kind = 0; kind < REPAIR_KIND_COUNT; kind++) {
        if (work->repairs & 1U << kind) {
            put_string(&repairs, repair_kind_key(kind));
            put_char(&repairs, work->repairs >> (kind + 1) ? ' ' : 0);
        }
    }
    record->repairs = (const char *)repairs.items;
    walk_put(walk, RECORD_OPERATION);
}

static void put_message(struct walk *walk, const struct timeline_message *message, bool is_awaited)
{
    static const char *const kinds[] = {
        [MESSAGE_SEND] = "send", [MESSAGE_RECEIVE] = "receive", [MESSAGE_COLLECTIVE] = "collective"
    };
    struct record *record = &walk->record;
    // As text, since many readers of JSON round a number of 64 bits.
    char communicator[24];
    snprintf(communicator, sizeof(communicator), "0x%" PRIx64, message->communicator);
    set_event(walk, message->thread, message->name, message->start_ns, message->end_ns);
    record->kind = kinds[message->kind];
    record->bytes = amount_of(message->size_bytes);
    record->wait_ns = time_between(message->wait_start_ns, message->end_ns);
    record->peer = index_or_null(message->peer);
    bool is_collective = message->kind == MESSAGE_COLLECTIVE;
    record->tag = is_collective || message->tag < 0 ? RECORD_NULL : message->tag;
    record->sequence = is_collective || !is_awaited ? amount_of(message->sequence) : RECORD_NULL;
    record->unfinished = is_awaited;
    record->communicator = communicator;
    record->members = message->member_count;
    walk_put(walk, RECORD_MESSAGE);
    record->communicator = NULL;
}

static void on_message(void *context, const struct timeline_message *message)
{
    put_message(context, message, false);
}

static void on_awaited(void *context, const struct timeline_message *message)
{
    put_message(context, message, true);
}

// Returns the id of the innermost.
static int64_t put_frames(struct walk *walk, const struct timeline_sample *sample)
{
    if (walk->frame_ids.count > MAX_KNOWN_FRAMES)
        map_deinit(&walk->frame_ids);
    struct record *record = &walk->record;
    int64_t parent = RECORD_NULL;
    for (size_t i = 0; i < sample->depth; i++) {
        const struct sample_frame *frame = &sample->frames[i];
        uint32_t parts[] = { frame->name, frame->file, frame->line, frame->is_inlined };
        struct map_entry *id =
            map_insert(&walk->frame_ids, map_key_of(parts, sizeof(parts), (uint64_t)parent));
        if (!id->value) {
            const char *file = walk->catalog->names[frame->file].text;
            id->value = (uint64_t)++walk->last_frame_id;
            set_name(walk, frame->name);
            record->id = walk->last_frame_id;
            record->parent_id = parent;
            record->depth = (int64_t)i;
            record->file = *file ? file : NULL;
            record->line = frame->line ? frame->line : RECORD_NULL;
            record->inlined = frame->is_inlined;
            walk_put(walk, RECORD_FRAME);
        }
        parent = (int64_t)id->value;
    }
    return parent;
}

static void on_sample(void *context, const struct timeline_sample *sample)
{
    struct walk *walk = context;
    struct record *record = &walk->record;
    record->running_ns = amount_of(sample->running_ns);
    if (sample->kind == SAMPLE_THREAD_TIME) {
        set_thread(walk, sample->thread);
        set_stretch(walk, sample->start_ns, sample->end_ns);
        record->queued_ns = amount_of(sample->queued_ns);
        record->blocked_ns = amount_of(sample_blocked_ns(sample));
        walk_put(walk, RECORD_THREAD_TIME);
        return;
    }
    record->frame_id = put_frames(walk, sample);
    set_event(walk, sample->thread, sample->frames[sample->depth - 1].name, sample->start_ns,
              sample->end_ns);
    record->count = amount_of(sample->count);
    record->whole = !(sample->flags & SAMPLE_CUT);
    if (sample->kind == SAMPLE_WAITING) {
        const struct sample_frame *caller = wait_caller(walk->catalog, sample);
        set_caller(walk, caller ? caller->name : TIMELINE_NONE);
        record->unfinished = sample->flags & SAMPLE_UNFINISHED;
        record->object = amount_of(sample->object);
    }
    walk_put(walk, sample->kind == SAMPLE_WAITING ? RECORD_WAIT : RECORD_SAMPLE);
}

static void on_reading(void *context, const struct timeline_reading *reading)
{
    struct walk *walk = context;
    struct record *record = &walk->record;
    const struct sensor_description *sensor = &sensor_descriptions[reading->sensor];
    // Dividing by 1000 gives 41.3 where multiplying by 0.001 gives 41.300000000000004.
    double per_unit = 1 / sensor->scale;
    set_process(walk, reading->process);
    set_stretch(walk, reading->start_ns, reading->end_ns);
    record->kind = sensor->key;
    record->name = *reading->label ? reading->label : NULL;
    record->level = sensor_is_level(reading->sensor);
    record->value = (double)reading->value / per_unit;
    record->peak = record->level ? (double)reading->peak / per_unit : record->value;
    record->unit = sensor->unit;
    record->exact = !(reading->flags & READING_ESTIMATED) &&
                    (record->level || !touches_window(walk, reading->start_ns, reading->end_ns));
    record->gpu = index_or_null(reading->gpu);
    record->trail_id = reading->source;
    walk_put(walk, RECORD_READING);
}

struct error *put_event_records(struct walk *walk)
{
    bool wants_frames = walk_wants(walk, RECORD_CALL) || walk_wants(walk, RECORD_RANGE);
    struct timeline_visitor visitor = {
        .context = walk,
        .enter = wants_frames ? on_enter : NULL,
        .leave = wants_frames ? on_leave : NULL,
        .stack_end = on_stack_end,
        .mark = on_mark,
        .counter = on_counter,
        .gap = on_gap,
        .span = on_span,
        .work = on_work,
        .sample = on_sample,
        .count = on_count,
        .message = on_message,
        .awaited = on_awaited,
    };
    struct timeline_selection selection = walk->request->selection;
    selection.activity = "exporting";
    struct error *error = timeline_read(walk->request->timeline, &selection, &visitor);
    if (!error)
        timeline_read_sensors(walk->request->timeline, &selection, on_reading, walk);
    return error;
}
