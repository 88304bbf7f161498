// Cuts a trail at seeded lengths and flips seeded bits in it. Whatever is then read must have
// happened. The trail's ticks are nanoseconds, so a lost clock pair changes no time.

#include "base/bytes.h"
#include "base/map.h"
#include "timeline/timeline.h"
#include "trail/format.h"

#include <setjmp.h>
#include <stdio.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    TRIALS = 1000
};

struct event {
    uint64_t identity; // of its thread, name and kind
    uint64_t caller;   // or 0
    uint64_t start_ns, end_ns;
    bool is_partial; // it claims only to have been going on then
    bool is_counted;
};

struct reading {
    const struct timeline_catalog *catalog;
    VECTOR(struct event) events;
    bool opened, is_complete;
};

static uint64_t identify(const struct reading *reading, uint32_t thread, uint32_t name)
{
    const struct name *known = &reading->catalog->names[name];
    uint64_t tid = thread == TIMELINE_NONE ? 0 : reading->catalog->threads[thread].tid;
    return map_key_of(known->text, strlen(known->text), tid << 8 | known->kind);
}

static void add(struct reading *reading, struct event event)
{
    assert_true(event.start_ns <= event.end_ns);
    *vector_push(&reading->events) = event;
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    add(context,
        (struct event){ identify(context, stack->thread, frame->name),
                        stack->depth > 1 ? identify(context, stack->thread, frame[-1].name) : 0,
                        frame->start_ns, end_ns, true, !(frame->flags & FRAME_INHERITED) });
}

static void on_mark(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    add(context, (struct event){ identify(context, thread, name), args.count, time_ns, time_ns,
                                 false, true });
}

static void on_counter(void *context, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    add(context, (struct event){ identify(context, thread, name), (uint64_t)value, time_ns, time_ns,
                                 false, true });
}

static void on_span(void *context, const struct timeline_span *span)
{
    add(context, (struct event){ identify(context, span->thread, span->name), 0, span->start_ns,
                                 span->end_ns, span->unfinished, true });
}

static void on_work(void *context, const struct timeline_work *work)
{
    add(context, (struct event){ identify(context, work->launch_thread, work->name),
                                 work->size_bytes, work->start_ns, work->end_ns, false, true });
}

static int compare_events(const void *left, const void *right)
{
    const struct event *a = left;
    const struct event *b = right;
    if (a->identity != b->identity)
        return COMPARE(a->identity, b->identity);
    return a->start_ns != b->start_ns ? COMPARE(a->start_ns, b->start_ns)
                                      : COMPARE(b->end_ns, a->end_ns);
}

static struct reading read_bytes(const uint8_t *bytes, size_t size, uint64_t from_ns,
                                 uint64_t to_ns)
{
    int fd = memfd_create("trail", 0);
    assert_int_equal(write(fd, bytes, size), size);
    autofree char *path = xasprintf("/proc/self/fd/%d", fd);
    struct reading reading = { 0 };
    struct timeline *timeline;
    struct error *error = timeline_open((const char *const[]){ path }, 1, &timeline);
    close(fd);
    if (error) {
        error_destroy(error);
        return reading;
    }
    reading.catalog = timeline_catalog(timeline);
    struct timeline_visitor visitor = { .context = &reading,
                                        .leave = on_leave,
                                        .mark = on_mark,
                                        .counter = on_counter,
                                        .span = on_span,
                                        .work = on_work };
    struct timeline_selection selection = { .from_ns = from_ns, .to_ns = to_ns };
    assert_null(timeline_read(timeline, &selection, &visitor));
    reading.opened = true;
    reading.is_complete = timeline_is_complete(timeline);
    timeline_close(timeline);
    vector_sort(&reading.events, compare_events);
    return reading;
}

static byte_buffer trail;
static struct reading whole;

static bool is_part_of(const struct event *seen, const struct event *real)
{
    if (seen->identity != real->identity)
        return false;
    if (!seen->is_partial)
        return seen->caller == real->caller && seen->start_ns == real->start_ns &&
               seen->end_ns == real->end_ns;
    // The whole trail shows a call that spans a pause in two pieces.
    const struct event *next = real + 1;
    bool goes_on = next < whole.events.items + whole.events.count &&
                   next->identity == real->identity && !next->is_counted;
    return (!seen->caller || seen->caller == real->caller) && real->start_ns <= seen->start_ns &&
           seen->end_ns <= (goes_on ? next : real)->end_ns;
}

// Returns how many of its events are counted. No name may be counted more often than it happened.
static size_t assert_all_happened(const struct reading *reading)
{
    struct map unclaimed = { 0 };
    vector_for_each (real, &whole.events)
        map_insert(&unclaimed, real->identity)->value += real->is_counted;
    size_t counted = 0;
    const struct event *first = whole.events.items;
    const struct event *end = first + whole.events.count;
    vector_for_each (seen, &reading->events) {
        while (first < end && first->identity < seen->identity)
            first++;
        const struct event *real = first;
        while (real < end && real->identity == seen->identity && !is_part_of(seen, real))
            real++;
        assert_true(real < end && real->identity == seen->identity);
        assert_true(!seen->is_counted || map_insert(&unclaimed, seen->identity)->value-- > 0);
        counted += seen->is_counted;
    }
    map_deinit(&unclaimed);
    return counted;
}

static void test_cuts(void **state)
{
    (void)state;
    unsigned seed = 1;
    size_t most = 0;
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t size = 1 + (size_t)rand_r(&seed) % (trail.count - 1);
        struct reading cut = read_bytes(trail.items, size, 0, 0);
        assert_true(cut.opened && !cut.is_complete);
        size_t counted = assert_all_happened(&cut);
        most = counted > most ? counted : most;
        vector_deinit(&cut.events);
    }
    assert_int_equal(most, assert_all_happened(&whole));
}

static size_t slices_in_chunk_at(size_t position)
{
    struct chunk_header header = { 0 };
    for (size_t at = sizeof(struct trail_header); at <= position;
         at += sizeof(header) + header.payload_bytes)
        memcpy(&header, trail.items + at, sizeof(header));
    return header.slice_count;
}

static void test_bit_flips(void **state)
{
    (void)state;
    unsigned seed = 2;
    size_t all = assert_all_happened(&whole);
    for (int trial = 0; trial < TRIALS; trial++) {
        size_t bit = (size_t)rand_r(&seed) % (8 * trail.count);
        trail.items[bit / 8] ^= 1 << bit % 8;
        struct reading damaged = read_bytes(trail.items, trail.count, 0, 0);
        trail.items[bit / 8] ^= 1 << bit % 8;
        assert_true(damaged.opened || bit / 8 < sizeof(struct trail_header));
        // It costs no more than its chunk, and a cost is never silent.
        size_t counted = assert_all_happened(&damaged);
        assert_true(!damaged.opened || counted + slices_in_chunk_at(bit / 8) >= all);
        assert_true(counted == all || !damaged.is_complete);
        vector_deinit(&damaged.events);
    }
}

// A window starts from keyframes, and must give just what clipping the whole trail would.
static void test_windows(void **state)
{
    (void)state;
    unsigned seed = 3;
    for (int trial = 0; trial < TRIALS; trial++) {
        const struct event *near = &whole.events.items[(size_t)rand_r(&seed) % whole.events.count];
        uint64_t from_ns =
            (trial % 2 ? near->start_ns : near->end_ns) - 1 + (uint64_t)rand_r(&seed) % 3;
        uint64_t to_ns = from_ns + (1ULL << rand_r(&seed) % 32);
        struct reading expected = { 0 };
        vector_for_each (real, &whole.events) {
            struct event clipped = *real;
            clipped.start_ns = real->start_ns > from_ns ? real->start_ns : from_ns;
            clipped.end_ns = real->end_ns < to_ns ? real->end_ns : to_ns;
            if (clipped.start_ns < clipped.end_ns)
                add(&expected, clipped);
        }
        vector_sort(&expected.events, compare_events);
        struct reading window = read_bytes(trail.items, trail.count, from_ns, to_ns);
        size_t matched = 0;
        vector_for_each (seen, &window.events) {
            assert_true(from_ns <= seen->start_ns && seen->start_ns < to_ns);
            if (seen->start_ns == seen->end_ns)
                continue;
            assert_true(matched < expected.events.count &&
                        compare_events(seen, &expected.events.items[matched++]) == 0);
        }
        assert_int_equal(matched, expected.events.count);
        vector_deinit(&window.events);
        vector_deinit(&expected.events);
    }
}

static int load(void **state)
{
    (void)state;
    FILE *file = fopen(TESTS_DIR "/fixtures/format-1/everything.trail", "rb");
    vector_reserve(&trail, 1 << 20);
    trail.count = fread(trail.items, 1, trail.capacity, file);
    fclose(file);
    whole = read_bytes(trail.items, trail.count, 0, 0);
    return !whole.is_complete;
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_cuts),
        cmocka_unit_test(test_bit_flips),
        cmocka_unit_test(test_windows),
    };
    return cmocka_run_group_tests(tests, load, NULL);
}
