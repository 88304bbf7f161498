#include "timeline/replay.h"

#include "trail/thread_chunk.h"

#include <sys/param.h>

enum {
    CALL_KINDS = 1U << NAME_FUNCTION | 1U << NAME_API_CALL | 1U << NAME_STALL,
    MAX_STACKS = 2 << 20,
    MAX_FRAME_SLOTS = 16 << 20, // in one thread
};

struct stack {
    struct timeline_stack shown;
    size_t capacity;
    uint32_t kind_bits; // of the names that it may hold
    bool is_in_keyframe;
};

enum phase {
    BEFORE_WINDOW, // frames are followed, but not shown
    IN_WINDOW,
    DONE
};

struct replay {
    const struct pass *pass;
    const struct source_thread *thread;
    struct timeline_visitor visitor; // has no callbacks outside the window
    enum phase phase;
    uint64_t phase_end_ns;
    struct map stacks; // by number plus 1
    struct stack *current;
    size_t frame_slots;
    uint64_t last_ticks, last_ns, last_link;
    uint32_t next_sequence;
    bool has_begun;
    bool knows_stacks; // no frame is missing from their bottoms
    bool is_malformed;
    bool is_next_past_window;
};

static inline void enter(struct replay *replay, struct stack *stack, uint32_t name, uint32_t flags,
                         uint64_t time_ns, const struct timeline_details *details)
{
    struct timeline_stack *shown = &stack->shown;
    if (__builtin_expect(shown->depth == stack->capacity, 0)) {
        if (shown->depth >= TRAIL_MAX_DEPTH || replay->frame_slots > MAX_FRAME_SLOTS) {
            replay->is_malformed = true;
            return;
        }
        replay->frame_slots -= stack->capacity;
        shown->frames =
            vector_grow(shown->frames, sizeof(*shown->frames), shown->depth + 1, &stack->capacity);
        replay->frame_slots += stack->capacity;
    }
    shown->frames[shown->depth++] =
        (struct timeline_frame){ .start_ns = time_ns, .name = name, .flags = flags };
    if (replay->visitor.enter)
        replay->visitor.enter(replay->visitor.context, shown, details);
}

static inline void leave(struct replay *replay, struct stack *stack, uint32_t flags,
                         uint64_t time_ns, const struct timeline_details *details)
{
    struct timeline_stack *shown = &stack->shown;
    if (!shown->depth) // it was entered in a chunk that is missing
        return;
    struct timeline_frame *frame = &shown->frames[shown->depth - 1];
    frame->flags |= flags;
    if (replay->visitor.leave)
        replay->visitor.leave(replay->visitor.context, shown, time_ns, details);
    if (--shown->depth)
        frame[-1].children_ns += time_ns - frame->start_ns;
}

static void leave_down_to(struct replay *replay, struct stack *stack, size_t depth, uint32_t flags,
                          uint64_t time_ns)
{
    while (stack->shown.depth > depth)
        leave(replay, stack, flags, time_ns, NULL);
}

static void leave_all(struct replay *replay, uint32_t flags, uint64_t time_ns)
{
    map_for_each (entry, &replay->stacks)
        leave_down_to(replay, entry->pointer, 0, flags, time_ns);
}

static void destroy_stack(struct replay *replay, struct stack *stack)
{
    if (replay->visitor.stack_end)
        replay->visitor.stack_end(replay->visitor.context, &stack->shown);
    replay->frame_slots -= stack->capacity;
    free(stack->shown.frames);
    free(stack);
}

static void finish(struct replay *replay, uint32_t flags, uint64_t time_ns)
{
    leave_all(replay, flags, time_ns);
    map_for_each (entry, &replay->stacks)
        destroy_stack(replay, entry->pointer);
    map_deinit(&replay->stacks);
    replay->current = NULL;
    replay->phase = DONE;
    replay->phase_end_ns = 0;
}

// Shows the frames that are open at the window's start.
static void open_window(struct replay *replay)
{
    replay->visitor = *replay->pass->visitor;
    replay->phase = IN_WINDOW;
    replay->phase_end_ns = replay->pass->to_ns;
    replay->last_ns = replay->pass->from_ns;
    map_for_each (entry, &replay->stacks) {
        struct stack *stack = entry->pointer;
        size_t depth = stack->shown.depth;
        for (stack->shown.depth = 0; stack->shown.depth < depth;) {
            struct timeline_frame frame = stack->shown.frames[stack->shown.depth];
            enter(replay, stack, frame.name, frame.flags, replay->pass->from_ns, NULL);
        }
    }
}

// Returns false once the time is past the window.
static bool advance(struct replay *replay, uint64_t time_ns)
{
    if (replay->phase == BEFORE_WINDOW && time_ns >= replay->phase_end_ns)
        open_window(replay);
    if (replay->phase == IN_WINDOW && time_ns >= replay->phase_end_ns)
        finish(replay, FRAME_CLIPPED, replay->pass->to_ns);
    return replay->phase != DONE;
}

static struct stack *get_stack(struct replay *replay, struct cursor *details)
{
    uint32_t number = get_u32(details);
    enum stack_kind kind = get_below(details, STACK_KIND_COUNT);
    uint32_t domain = get_u32(details);
    if (details->failed || replay->stacks.count >= MAX_STACKS) {
        replay->is_malformed = true;
        return NULL;
    }
    struct map_entry *entry = map_insert(&replay->stacks, (uint64_t)number + 1);
    if (!entry->pointer) {
        struct stack *stack = entry->pointer = xcalloc(1, sizeof(*stack));
        stack->shown = (struct timeline_stack){
            .thread = replay->thread->index,
            .kind = kind,
            .number = number,
            .domain = domain ? source_name(replay->pass->source, domain - 1, 1U << NAME_LABEL)
                             : TIMELINE_NONE,
        };
        stack->kind_bits = kind == STACK_RANGES ? 1U << NAME_RANGE : CALL_KINDS;
    }
    return entry->pointer;
}

// One stack of a keyframe, which is read a frame at a time.
struct saved_stack {
    struct stack *stack;
    struct cursor frames;
    uint32_t depth;
    uint32_t name;
    uint64_t start_ticks;
};

// Returns whether the frame had begun when we last saw the thread. If so, it is either still on our
// stack or has been counted before.
static bool next_saved_frame(const struct replay *replay, struct saved_stack *saved)
{
    saved->name =
        source_name(replay->pass->source, get_varint(&saved->frames), saved->stack->kind_bits);
    saved->start_ticks = get_delta(&saved->frames, saved->start_ticks);
    return saved->start_ticks <= replay->last_ticks;
}

static void leave_unsaved_frames(struct replay *replay, struct saved_stack saved)
{
    const struct timeline_stack *shown = &saved.stack->shown;
    size_t depth = 0;
    while (replay->knows_stacks && depth < MIN(saved.depth, shown->depth) &&
           next_saved_frame(replay, &saved) && shown->frames[depth].name == saved.name)
        depth++;
    leave_down_to(replay, saved.stack, depth, FRAME_UNFINISHED, replay->last_ns);
}

static void enter_saved_frames(struct replay *replay, struct saved_stack saved, uint64_t time_ns)
{
    for (size_t depth = 0; depth < saved.depth; depth++) {
        uint32_t flags = next_saved_frame(replay, &saved) ? FRAME_INHERITED : 0;
        if (depth == saved.stack->shown.depth)
            enter(replay, saved.stack, saved.name, flags, time_ns, NULL);
    }
}

// First ends the frames that the keyframe lacks, as of the last thing seen. Then moves on to its
// time, and enters those that we lack.
static void restore(struct replay *replay, struct cursor keyframe, uint64_t ticks, uint64_t time_ns)
{
    VECTOR(struct saved_stack) saved = { 0 };
    while (cursor_left(&keyframe)) {
        struct saved_stack one = { .stack = get_stack(replay, &keyframe), .start_ticks = ticks };
        one.depth = get_below(&keyframe, TRAIL_MAX_DEPTH + 1);
        one.frames = keyframe;
        for (uint32_t i = 0; i < 2 * one.depth && !keyframe.failed; i++)
            get_varint(&keyframe);
        if (!one.stack || keyframe.failed || one.stack->is_in_keyframe) {
            replay->is_malformed = true;
            break;
        }
        one.stack->is_in_keyframe = true;
        leave_unsaved_frames(replay, one);
        *vector_push(&saved) = one;
    }
    map_for_each (entry, &replay->stacks) {
        struct stack *stack = entry->pointer;
        if (!stack->is_in_keyframe)
            leave_down_to(replay, stack, 0, FRAME_UNFINISHED, replay->last_ns);
        stack->is_in_keyframe = false;
    }
    if (advance(replay, time_ns))
        vector_for_each (one, &saved)
            enter_saved_frames(replay, *one, time_ns);
    vector_deinit(&saved);
    replay->knows_stacks = true;
}

static void note_gap(struct replay *replay, uint64_t time_ns, uint64_t lost)
{
    if (advance(replay, time_ns) && replay->visitor.gap)
        replay->visitor.gap(replay->visitor.context, replay->thread->index, time_ns, lost);
}

static void play_on_stack(struct replay *replay, uint64_t operation, struct cursor *details,
                          uint64_t time_ns)
{
    const struct source *source = replay->pass->source;
    struct stack *stack = replay->current;
    struct arg storage[MAX_ARGS];
    struct timeline_details extra = { 0 };
    if (operation >= OP_ENTER) {
        enter(replay, stack, source_name(source, operation - OP_ENTER, stack->kind_bits), 0,
              time_ns, NULL);
    } else if (operation == OP_EXIT || operation == OP_UNWOUND) {
        leave(replay, stack, operation == OP_EXIT ? 0 : FRAME_UNWOUND, time_ns, NULL);
    } else if (operation == OP_ENTER_DETAILED) {
        uint32_t name = source_name(source, get_varint(details), stack->kind_bits);
        if (get_varint(details))
            extra.link =
                source_link(source, replay->last_link = get_delta(details, replay->last_link));
        extra.args = source_get_args(source, details, storage);
        if (!details->failed)
            enter(replay, stack, name, 0, time_ns, &extra);
    } else if (operation == OP_ENTER_STAND_IN) {
        enter(replay, stack, source_name(source, get_varint(details), stack->kind_bits),
              FRAME_INHERITED | FRAME_STAND_IN, time_ns, NULL);
    } else if (operation == OP_EXIT_DETAILED) {
        extra.args = source_get_args(source, details, storage);
        leave(replay, stack, 0, time_ns, &extra);
    } else if (operation == OP_ABANDON) {
        leave_down_to(replay, stack, 0, FRAME_UNFINISHED, time_ns);
        if (get_varint(details)) {
            map_remove(&replay->stacks,
                       map_find(&replay->stacks, (uint64_t)stack->shown.number + 1));
            destroy_stack(replay, stack);
            replay->current = NULL;
        }
    } else {
        replay->is_malformed = true;
    }
}

static void play_instant(struct replay *replay, bool is_mark, struct cursor *details,
                         uint64_t time_ns)
{
    const struct timeline_visitor *visitor = &replay->visitor;
    const struct source *source = replay->pass->source;
    uint32_t name =
        source_name(source, get_varint(details), 1U << (is_mark ? NAME_MARK : NAME_COUNTER));
    if (is_mark) {
        struct arg storage[MAX_ARGS];
        struct args args = source_get_args(source, details, storage);
        if (visitor->mark && !details->failed)
            visitor->mark(visitor->context, replay->thread->index, name, time_ns, args);
    } else {
        struct arg value = { .as_uint = get_varint(details) };
        if (visitor->counter && !details->failed)
            visitor->counter(visitor->context, replay->thread->index, name, time_ns,
                             value.as_double);
    }
}

static void play(struct replay *replay, uint64_t operation, struct cursor *details,
                 uint64_t time_ns)
{
    if (operation == OP_GAP) {
        leave_all(replay, FRAME_UNFINISHED, replay->last_ns);
        note_gap(replay, time_ns, get_varint(details));
        return;
    }
    if (!advance(replay, time_ns))
        return;
    if (operation == OP_SWITCH) {
        replay->current = get_stack(replay, details);
    } else if (operation == OP_MARK || operation == OP_COUNTER) {
        play_instant(replay, operation == OP_MARK, details, time_ns);
    } else if (operation == OP_PAUSE) {
        leave_all(replay, FRAME_CLIPPED, time_ns);
        replay->knows_stacks = false;
        if (replay->visitor.pause)
            replay->visitor.pause(replay->visitor.context, replay->thread->index, time_ns);
    } else if (operation == OP_END) {
        finish(replay, FRAME_UNFINISHED | (get_varint(details) ? FRAME_AT_END : 0), time_ns);
    } else if (replay->current) {
        play_on_stack(replay, operation, details, time_ns);
    } else {
        replay->is_malformed = true;
    }
}

// Reads a varint of one or two bytes. A longer one gives a value that no check passes.
static inline uint64_t get_short_varint(const uint8_t **at)
{
    uint64_t value = *(*at)++;
    if (__builtin_expect(value < 128, 1))
        return value;
    uint64_t more = *(*at)++;
    return more < 128 ? value + ((more - 1) << 7) : UINT64_MAX / 2;
}

// The clock's line, cut short at the end of the chunk. It is empty near the end of the phase.
static struct clock_line plain_line(const struct replay *replay, uint64_t end_ticks)
{
    struct clock_line line = replay->pass->source->clock.line;
    if (end_ticks - line.from < line.length)
        line.length = end_ticks - line.from + 1;
    if (line.length && clock_line_convert(&line, line.length - 1) >= replay->phase_end_ns)
        line.length = 0;
    return line;
}

// Plays entries and exits for as long as nothing else needs checking. Nearly every event passes
// through here.
static __attribute__((noinline)) void play_plain(struct replay *replay, struct cursor *columns,
                                                 uint64_t end_ticks)
{
    struct stack *stack = replay->current;
    const struct source *source = replay->pass->source;
    const struct clock_line line = plain_line(replay, end_ticks);
    uint64_t step = replay->last_ticks - line.from;
    const uint8_t *operations = columns[COLUMN_OPERATIONS].at;
    const uint8_t *times = columns[COLUMN_TIMES].at;
    // A round reads at most three bytes of each column, and two of times for each one of
    // operations.
    size_t bytes =
        MIN(cursor_left(&columns[COLUMN_OPERATIONS]), cursor_left(&columns[COLUMN_TIMES]) / 2);
    if (!stack || step >= line.length || bytes <= 3)
        return;
    struct timeline_stack *shown = &stack->shown;
    for (const uint8_t *end = operations + bytes - 3; operations < end;) {
        const uint8_t *next_operation = operations;
        const uint8_t *next_time = times;
        uint64_t operation = get_short_varint(&next_operation);
        uint64_t next_step = step + get_short_varint(&next_time);
        if (next_step >= line.length)
            break;
        uint64_t time_ns = clock_line_convert(&line, next_step);
        if (operation == OP_EXIT) {
            leave(replay, stack, 0, time_ns, NULL);
        } else if (operation - OP_ENTER < source->names.count && shown->depth < stack->capacity) {
            uint32_t name = source_name(source, operation - OP_ENTER, stack->kind_bits);
            uint64_t exit_step = next_step + *next_time;
            uint64_t length_ns = clock_line_convert(&line, exit_step) - time_ns;
            if (*next_operation == OP_EXIT && *next_time < 128 && exit_step < line.length &&
                shown->depth && replay->visitor.leaf &&
                replay->visitor.leaf(replay->visitor.context, shown, name, length_ns)) {
                shown->frames[shown->depth - 1].children_ns += length_ns;
                next_operation++;
                next_time++;
                next_step = exit_step;
            } else {
                enter(replay, stack, name, 0, time_ns, NULL);
            }
        } else {
            break;
        }
        operations = next_operation;
        times = next_time;
        step = next_step;
    }
    columns[COLUMN_OPERATIONS].at = operations;
    columns[COLUMN_TIMES].at = times;
    replay->last_ticks = line.from + step;
    replay->last_ns = clock_line_convert(&line, step);
}

static void play_all(struct replay *replay, const struct chunk_header *header,
                     struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    replay->last_ticks = header->begin_ticks;
    while (cursor_left(&columns[COLUMN_OPERATIONS]) && !replay->is_malformed &&
           replay->phase != DONE) {
        uint64_t operation = get_varint(&columns[COLUMN_OPERATIONS]);
        uint64_t ticks = get_varint(&columns[COLUMN_TIMES]);
        if (columns[COLUMN_OPERATIONS].failed || columns[COLUMN_TIMES].failed ||
            ticks > header->end_ticks - replay->last_ticks) {
            replay->is_malformed = true;
            break;
        }
        replay->last_ticks += ticks;
        uint64_t time_ns = clock_map_convert(&replay->pass->source->clock, replay->last_ticks);
        play(replay, operation, &columns[COLUMN_DETAILS], time_ns);
        replay->last_ns = time_ns;
        replay->is_malformed |= columns[COLUMN_DETAILS].failed;
        if (!replay->is_malformed)
            play_plain(replay, columns, header->end_ticks);
    }
}

bool replay_chunk(struct replay *replay, const struct chunk_header *header,
                  struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    if (header->begin_ticks > header->end_ticks ||
        (replay->has_begun && header->begin_ticks < replay->last_ticks))
        return false;
    uint64_t begin_ns = clock_map_convert(&replay->pass->source->clock, header->begin_ticks);
    bool has_gap =
        replay->has_begun && (header->sequence != replay->next_sequence || replay->is_malformed);
    replay->has_begun = true;
    replay->next_sequence = header->sequence + 1;
    replay->is_malformed = false;
    replay->current = NULL;
    replay->last_link = 0;

    struct cursor *details = &columns[COLUMN_DETAILS];
    if (header->flags & CHUNK_KEYFRAME) {
        struct cursor keyframe = get_part(details, get_varint(details));
        if (has_gap || !replay->knows_stacks)
            restore(replay, keyframe, header->begin_ticks, begin_ns);
    } else if (has_gap) {
        leave_all(replay, FRAME_UNFINISHED, replay->last_ns);
        replay->knows_stacks = false;
    }
    if (has_gap)
        note_gap(replay, begin_ns, 0);
    if (advance(replay, begin_ns)) {
        replay->last_ns = begin_ns;
        play_all(replay, header, columns);
    }
    return !replay->is_malformed;
}

struct replay *replay_create(const struct pass *pass, const struct source_thread *thread)
{
    struct replay *replay = xcalloc(1, sizeof(*replay));
    replay->pass = pass;
    replay->thread = thread;
    replay->phase_end_ns = pass->from_ns;
    // Frames that began before the thread did are its parent's.
    replay->last_ticks = thread->start_ticks ? thread->start_ticks - 1 : 0;
    return replay;
}

void replay_skip_chunk(struct replay *replay, const struct chunk_header *header)
{
    replay->is_next_past_window |= header->sequence == replay->next_sequence;
}

bool replay_is_done(const struct replay *replay)
{
    return replay->phase == DONE;
}

void replay_destroy(struct replay *replay)
{
    // Open frames last until the thread's next chunk, which lies past the window. If it has none,
    // they last as long as the file would have shown their ends.
    const struct source_thread *thread = replay->thread;
    struct source *source = replay->pass->source;
    bool has_more = replay->next_sequence != thread->last_sequence + 1;
    uint64_t until_ns = clock_map_convert(&source->clock, thread->quiet_until_ticks);
    if (has_more)
        until_ns = replay->is_next_past_window ? replay->pass->to_ns : 0;
    if (until_ns < replay->last_ns || replay->is_malformed)
        until_ns = replay->last_ns;
    // These endings end every thread, so this one's last chunk is missing.
    enum trail_ending ending = source->summary->ending;
    bool is_at_end = !has_more && ending != ENDING_COMMAND_ENDED && ending != ENDING_DURATION;
    if (advance(replay, until_ns))
        finish(replay, FRAME_UNFINISHED | (is_at_end ? FRAME_AT_END : 0), until_ns);
    free(replay);
}
