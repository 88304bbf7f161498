// Exports random timelines that are full of ties and empty slices, and reads each back as Perfetto
// would. This file stands in for src/timeline, so that it can choose every time.
#include "export/lanes.h"
#include "export/perfetto.h"
#include "export/perfetto_packets.h"
#include "timeline/readings.h"

#include <libdeflate.h>
#include <setjmp.h>
#include <stdarg.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    THREADS = 3,
    NAMES = 20,
    MAX_DEPTH = 12,
    STEPS = 3000,
    SEEDS = 60,
    START_NS = 1000
};

struct slice {
    uint64_t start_ns, end_ns, depth;
};

typedef VECTOR(struct slice) slice_list;

struct timeline {
    struct timeline_catalog catalog;
    uint64_t seed, random;
    slice_list slices; // that the last read gave
};

static uint64_t below(struct timeline *timeline, uint64_t limit)
{
    timeline->random = timeline->random * 6364136223846793005 + 1442695040888963407;
    return (timeline->random >> 33) % limit;
}

// Half are 0, and the rest are of every magnitude.
static uint64_t some_ns(struct timeline *timeline)
{
    return below(timeline, 2) ? 0
                              : below(timeline, 2ULL << below(timeline, 4 + timeline->seed % 16));
}

const struct timeline_catalog *timeline_catalog(const struct timeline *timeline)
{
    return &timeline->catalog;
}

uint64_t timeline_count_slices(struct timeline *timeline,
                               const struct timeline_selection *selection)
{
    (void)timeline, (void)selection;
    return UINT64_MAX;
}

static void visit_leave(struct timeline *timeline, const struct timeline_visitor *visitor,
                        struct timeline_stack *stack, uint64_t now_ns)
{
    visitor->leave(visitor->context, stack, now_ns, NULL);
    stack->depth--;
    *vector_push(&timeline->slices) =
        (struct slice){ stack->frames[stack->depth].start_ns, now_ns, stack->depth };
}

static void visit_unnested(struct timeline *timeline, const struct timeline_visitor *visitor,
                           uint32_t thread, uint64_t now_ns, struct args args)
{
    uint32_t name = below(timeline, NAMES);
    struct slice slice = { now_ns + some_ns(timeline), 0, 0 };
    slice.end_ns = slice.start_ns + some_ns(timeline);
    switch (below(timeline, 3)) {
    case 0:
        slice = (struct slice){ now_ns, now_ns, 0 };
        visitor->mark(visitor->context, thread, name, now_ns, args);
        break;
    case 1:
        visitor->span(visitor->context, &(struct timeline_span){ thread, name, slice.start_ns,
                                                                 slice.end_ns, false, args });
        break;
    default:
        visitor->work(visitor->context, &(struct timeline_work){ .stream = thread,
                                                                 .name = name,
                                                                 .start_ns = slice.start_ns,
                                                                 .end_ns = slice.end_ns,
                                                                 .args = args });
    }
    *vector_push(&timeline->slices) = slice;
}

void timeline_read_sensors(struct timeline *timeline, const struct timeline_selection *selection,
                           reading_visitor *visit, void *context)
{
    (void)timeline, (void)selection, (void)visit, (void)context;
}

struct error *timeline_read(struct timeline *timeline, const struct timeline_selection *selection,
                            const struct timeline_visitor *visitor)
{
    if (selection->skips_calls)
        return NULL;
    timeline->random = timeline->seed;
    timeline->slices.count = 0;
    for (uint32_t thread = 0; thread < THREADS; thread++) {
        struct timeline_frame frames[MAX_DEPTH];
        struct timeline_stack stack = { .thread = thread, .frames = frames };
        uint64_t now_ns = START_NS;
        for (int step = 0; step < STEPS; step++, now_ns += some_ns(timeline)) {
            autofree char *text = xstrdup("lasts only for the call");
            struct timeline_details details = {
                .args = { &(struct arg){ .type = ARG_TEXT, .as_text = text }, 1 },
            };
            uint64_t choice = below(timeline, 5);
            if (choice < 2 && stack.depth < MAX_DEPTH) {
                frames[stack.depth++] =
                    (struct timeline_frame){ .start_ns = now_ns, .name = below(timeline, NAMES) };
                visitor->enter(visitor->context, &stack, choice ? &details : NULL);
            } else if (choice < 4 && stack.depth) {
                visit_leave(timeline, visitor, &stack, now_ns);
            } else {
                visit_unnested(timeline, visitor, thread, now_ns, details.args);
            }
        }
        while (stack.depth) {
            frames[stack.depth - 1].flags = FRAME_UNFINISHED;
            visit_leave(timeline, visitor, &stack, now_ns);
        }
        if (visitor->stack_end)
            visitor->stack_end(visitor->context, &stack);
    }
    return NULL;
}

struct field {
    uint64_t number, value;
    struct cursor body;
};

static struct field next_field(struct cursor *message)
{
    uint64_t tag = get_varint(message);
    struct field field = { tag >> 3, (tag & 7) == WIRE_FIXED64 ? 8 : get_varint(message), { 0 } };
    if ((tag & 7) != WIRE_VARINT)
        field.body = get_part(message, field.value);
    assert_false(message->failed);
    return field;
}

// All zeros if it is absent.
static struct field field_of(struct cursor message, unsigned number)
{
    while (cursor_left(&message)) {
        struct field field = next_field(&message);
        if (field.number == number)
            return field;
    }
    return (struct field){ 0 };
}

static bool has_text(struct cursor message, unsigned number, const char *text)
{
    struct field field = field_of(message, number);
    return field.value == strlen(text) && !memcmp(field.body.at, text, field.value);
}

struct event {
    uint64_t track, time_ns, order, type;
    uint64_t merged; // of a summary
    bool is_note;
};

typedef VECTOR(struct event) event_list;

static void read_packets(struct cursor trace, event_list *events)
{
    while (cursor_left(&trace)) {
        struct cursor packet = next_field(&trace).body;
        struct field compressed = field_of(packet, PACKET_COMPRESSED_PACKETS);
        struct cursor body = field_of(packet, PACKET_TRACK_EVENT).body;
        if (compressed.number) {
            assert_in_range(cursor_left(&packet), 1, 512000);
            size_t size = 2 * PACKETS_BLOCK_BYTES;
            autofree uint8_t *block = xcalloc(size, 1);
            struct libdeflate_decompressor *inflater = libdeflate_alloc_decompressor();
            assert_int_equal(libdeflate_zlib_decompress(inflater, compressed.body.at,
                                                        compressed.value, block, size, &size),
                             LIBDEFLATE_SUCCESS);
            libdeflate_free_decompressor(inflater);
            read_packets(cursor_over(block, size), events);
        } else if (body.at) {
            struct event event = { field_of(body, EVENT_TRACK_UUID).value,
                                   field_of(packet, PACKET_TIMESTAMP).value,
                                   events->count,
                                   field_of(body, EVENT_TYPE).value,
                                   0,
                                   has_text(body, EVENT_CATEGORIES, "note") };
            if (has_text(body, EVENT_CATEGORIES, "summary"))
                event.merged =
                    field_of(field_of(body, EVENT_ANNOTATIONS).body, ANNOTATION_UINT).value;
            *vector_push(events) = event;
        }
    }
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left, *b = right;
    if (a->track != b->track)
        return COMPARE(a->track, b->track);
    return a->time_ns != b->time_ns ? COMPARE(a->time_ns, b->time_ns) : COMPARE(a->order, b->order);
}

static int compare_slices(const void *left, const void *right)
{
    return memcmp(left, right, sizeof(struct slice));
}

struct drawing {
    slice_list slices; // but not summaries
    uint64_t drawn, merged;
};

static struct drawing draw(const char *path)
{
    enum {
        ROOM = 4 << 20
    };
    autofree uint8_t *bytes = xcalloc(ROOM, 1);
    FILE *file = fopen(path, "rb");
    assert_non_null(file);
    event_list events = { 0 };
    read_packets(cursor_over(bytes, fread(bytes, 1, ROOM, file)), &events);
    fclose(file);
    vector_sort(&events, compare_events);

    struct drawing drawing = { 0 };
    struct event open[MAX_DEPTH + 1] = { 0 };
    size_t depth = 0;
    vector_for_each (event, &events) {
        if (event->type != EVENT_END) {
            assert_in_range(depth, 0, MAX_DEPTH);
            assert_false(depth && open[depth - 1].merged);
            open[depth++] = *event;
        }
        if (event->type == EVENT_BEGIN)
            continue;
        assert_true(depth > 0);
        const struct event *begin = &open[depth ? --depth : 0];
        assert_int_equal(begin->track, event->track);
        drawing.drawn++;
        drawing.merged += begin->merged;
        if (!begin->merged && !begin->is_note)
            *vector_push(&drawing.slices) = (struct slice){ begin->time_ns, event->time_ns, depth };
    }
    assert_int_equal(depth, 0);
    vector_deinit(&events);
    return drawing;
}

static void check_export(uint64_t seed, uint64_t max_slices)
{
    autofree struct name *names = xcalloc(NAMES, sizeof(*names));
    for (size_t i = 0; i < NAMES; i++)
        names[i] = (struct name){ NAME_FUNCTION, "name", "", "", i % 2 ? "file.c" : "", 1 };
    struct timeline timeline = {
        .seed = seed,
        .catalog = {
            .names = names,
            .processes = &(struct timeline_process){ .pid = 1, .name = "app", .command = "app" },
            .threads = (struct timeline_thread[]){ { 0, 1, "a" }, { 0, 2, "b" }, { 0, 3, "c" } },
            .devices = &(struct timeline_device){ .name = "gpu" },
            .name_count = NAMES, .process_count = 1, .thread_count = THREADS, .device_count = 1,
            .start_ns = START_NS, .end_ns = UINT32_MAX,
        },
    };
    char path[] = "/tmp/ticktrail-test-XXXXXX";
    close(mkstemp(path));
    struct output *output = output_create(path, &timeline.catalog);
    struct export_request request = { .timeline = &timeline, .max_slices = max_slices };
    struct export_result result;
    assert_null(perfetto_export(&request, output, &result));
    assert_null(output_commit(output));
    output_destroy(output);
    struct drawing drawing = draw(path);
    unlink(path);

    assert_int_equal(drawing.drawn, result.slices);
    assert_in_range(drawing.drawn, 1, max_slices);
    assert_int_equal(result.grain_ns != 0, timeline.slices.count > max_slices);
    assert_int_equal(drawing.slices.count + drawing.merged, timeline.slices.count);
    // Every slice that is drawn is true, and every long one is drawn.
    vector_sort(&drawing.slices, compare_slices);
    vector_sort(&timeline.slices, compare_slices);
    size_t found = 0;
    vector_for_each (slice, &timeline.slices) {
        if (found < drawing.slices.count && !compare_slices(slice, &drawing.slices.items[found]))
            found++;
        else
            assert_true(slice->end_ns - slice->start_ns < result.grain_ns);
    }
    assert_int_equal(found, drawing.slices.count);
    vector_deinit(&drawing.slices);
    vector_deinit(&timeline.slices);
}

static void full_exports_keep_every_time_and_depth(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        check_export(seed, THREADS * STEPS);
}

static void overviews_fit_and_account_for_every_slice(void **state)
{
    (void)state;
    for (uint64_t seed = 0; seed < SEEDS; seed++)
        for (uint64_t max_slices = 100; max_slices < THREADS * STEPS; max_slices *= 7)
            check_export(seed, max_slices);
}

static void lanes_are_as_few_as_the_overlap_allows(void **state)
{
    (void)state;
    struct timeline random = { .seed = 12 };
    struct lanes lanes = { 0 };
    uint64_t ends_ns[STEPS + 1] = { 0 }, count = 0, now_ns = 0;
    for (int step = 0; step < STEPS; step++, now_ns += below(&random, 9)) {
        bool any_free = false;
        for (size_t track = 1; track <= count; track++)
            any_free |= ends_ns[track] <= now_ns;
        uint64_t end_ns = now_ns + some_ns(&random);
        struct lane *lane = lanes_take(&lanes, now_ns, end_ns);
        assert_int_equal(lane->track != 0, any_free);
        if (!lane->track)
            lane->track = ++count;
        assert_true(ends_ns[lane->track] <= now_ns);
        ends_ns[lane->track] = end_ns;
    }
    assert_true(count > 50);
    lanes_deinit(&lanes);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(full_exports_keep_every_time_and_depth),
        cmocka_unit_test(overviews_fit_and_account_for_every_slice),
        cmocka_unit_test(lanes_are_as_few_as_the_overlap_allows),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
