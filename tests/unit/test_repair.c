// A simulated device gives true times and bounds; each property distorts the times in one way.
#include "base/vector.h"

#include "random.h"
#include "timeline/repair.h"

#include <setjmp.h>
#include <stdio.h>

#include <cmocka.h>

enum {
    SEEDS = 40,
    STREAMS = 3,
    ORIGIN_NS = 1000000000
};

typedef VECTOR(struct bounded_work) work_list;

static const struct name names[] = { { NAME_KERNEL, "scale", "", "", "", 0 } };
static const struct timeline_device devices[] = { { 0, 2, "Simulated", "simGetTimes" } };
static const struct timeline_catalog catalog = {
    .names = names, .name_count = 1, .devices = devices, .device_count = 1
};

// `size_bytes` is the index, by which results find their place.
static struct bounded_work *add(work_list *list, uint64_t launch_ns, uint64_t start_ns,
                                uint64_t end_ns, uint64_t latest_ns)
{
    struct bounded_work work = {
        .work = { .stream = 7,
                  .start_ns = start_ns,
                  .end_ns = end_ns,
                  .size_bytes = list->count,
                  .link = launch_ns,
                  .launch_ns = launch_ns },
        .earliest_ns = launch_ns,
        .latest_ns = latest_ns,
    };
    *vector_push(list) = work;
    return vector_last(list);
}

// One thread launches on several streams, and now and then waits for all of them. Every eighth
// seed runs for several of the repairer's batches.
static work_list simulate(unsigned seed)
{
    random_state = seed;
    size_t count = seed % 8 ? 1 + random_below(600) : 30000, waited = 0;
    uint64_t host_ns = ORIGIN_NS, free_ns[STREAMS] = { 0 };
    work_list list = { 0 };
    while (list.count < count) {
        host_ns += 1 + random_below(3000);
        uint32_t stream = (uint32_t)random_below(STREAMS);
        uint64_t start_ns = (host_ns > free_ns[stream] ? host_ns : free_ns[stream]) +
                            random_below(2) * random_below(2000);
        free_ns[stream] = start_ns + 1 + random_below(9000);
        add(&list, host_ns, start_ns, free_ns[stream], 0)->work.stream = stream;
        if (random_below(40) && list.count < count)
            continue;
        for (size_t i = 0; i < STREAMS; i++)
            host_ns = free_ns[i] > host_ns ? free_ns[i] : host_ns;
        host_ns += random_below(500);
        for (; waited < list.count; waited++)
            list.items[waited].latest_ns = host_ns;
    }
    return list;
}

struct results {
    struct timeline_work *works;
    size_t count;
    struct error *error;
};

static void collect(void *context, const struct timeline_work *work)
{
    struct results *results = context;
    assert_int_equal(results->works[work->size_bytes].link, 0);
    results->works[work->size_bytes] = *work;
    results->count++;
}

// Delivers the work shuffled within runs of `shuffle`.
static struct results repair(const work_list *list, enum device_times times, size_t shuffle)
{
    struct results results = { .works = xcalloc(list->count, sizeof(*results.works)) };
    autofree size_t *order = xcalloc(list->count, sizeof(*order));
    for (size_t i = 0; i < list->count; i++) {
        size_t other = i - random_below(i % shuffle + 1);
        order[i] = order[other];
        order[other] = i;
    }
    struct repairer *repairer = repairer_create(&catalog, times, collect, &results);
    for (size_t i = 0; i < list->count && !results.error; i++)
        results.error = repairer_add(repairer, &list->items[order[i]]);
    if (!results.error)
        results.error = repairer_finish(repairer);
    repairer_destroy(repairer);
    if (!results.error)
        assert_int_equal(results.count, list->count);
    return results;
}

static uint64_t distance(uint64_t a, uint64_t b)
{
    return a > b ? a - b : b - a;
}

// The true times fit, so work whose length was not distorted never needs clamping. Returns how
// many were repaired.
static size_t check_rules(const work_list *list, const struct timeline_work *works,
                          bool true_lengths)
{
    size_t repaired = 0;
    const struct timeline_work *previous[STREAMS] = { 0 };
    for (size_t i = 0; i < list->count; i++) {
        const struct bounded_work *bounded = &list->items[i];
        const struct timeline_work *given = &bounded->work, *work = &works[i];
        repaired += work->repairs != 0;
        assert_in_range(work->start_ns, bounded->earliest_ns, bounded->latest_ns);
        assert_in_range(work->end_ns, work->start_ns, bounded->latest_ns);
        if (!given->start_ns || !given->end_ns) {
            assert_int_equal(work->repairs, 1 << REPAIR_UNKNOWN);
            assert_int_equal(work->end_ns, bounded->earliest_ns);
            continue;
        }
        bool clamped = work->repairs & 1 << REPAIR_CLAMPED;
        assert_false(clamped && true_lengths);
        assert_int_equal(work->end_ns - work->start_ns != distance(given->start_ns, given->end_ns),
                         clamped);
        assert_int_equal(work->repairs >> REPAIR_SWAPPED & 1, given->start_ns > given->end_ns);
        uint64_t start_moved = distance(work->start_ns, given->start_ns);
        uint64_t end_moved = distance(work->end_ns, given->end_ns);
        assert_int_equal(work->repair_ns, start_moved > end_moved ? start_moved : end_moved);
        assert_int_equal(work->repairs != 0, work->repair_ns != 0);

        const struct timeline_work *before = previous[work->stream];
        previous[work->stream] = work;
        if (!before)
            continue;
        assert_true(before->start_ns <= work->start_ns);
        const struct timeline_work *given_before = &list->items[before->size_bytes].work;
        if (given_before->start_ns <= given_before->end_ns && given->start_ns <= given->end_ns &&
            given_before->end_ns <= given->start_ns)
            assert_true(before->end_ns <= work->start_ns);
    }
    return repaired;
}

static void check_property(void (*distort)(struct timeline_work *work), bool true_lengths)
{
    size_t all_repaired = 0;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        work_list list = simulate(seed);
        vector_for_each (item, &list)
            distort(&item->work);

        struct results repaired = repair(&list, TIMES_REPAIRED, seed % 3 ? 1 : 200);
        assert_null(repaired.error);
        size_t repairs = check_rules(&list, repaired.works, true_lengths);
        all_repaired += repairs;

        struct results strict = repair(&list, TIMES_STRICT, 1);
        assert_int_equal(strict.error != NULL, repairs != 0);

        struct results raw = repair(&list, TIMES_RAW, 1);
        for (size_t i = 0; i < list.count; i++) {
            const struct timeline_work *given = &list.items[i].work;
            bool known = given->start_ns && given->end_ns;
            assert_int_equal(raw.works[i].repairs, known ? 0 : 1 << REPAIR_UNKNOWN);
            assert_int_equal(raw.works[i].start_ns, known ? given->start_ns : given->launch_ns);
            assert_int_equal(raw.works[i].end_ns, known ? given->end_ns : given->launch_ns);
        }
        error_destroy(strict.error);
        free(repaired.works);
        free(strict.works);
        free(raw.works);
        vector_deinit(&list);
    }
    assert_true(all_repaired > SEEDS);
}

static void shift(struct timeline_work *work, int64_t by_ns)
{
    work->start_ns += (uint64_t)by_ns;
    work->end_ns += (uint64_t)by_ns;
}

static void reverse_some(struct timeline_work *work)
{
    uint64_t start_ns = work->start_ns;
    if (random_below(4))
        return;
    work->start_ns = work->end_ns;
    work->end_ns = start_ns;
}

static void make_early(struct timeline_work *work)
{
    shift(work, -20000);
}

static void make_late(struct timeline_work *work)
{
    shift(work, 20000);
}

static void displace_some(struct timeline_work *work)
{
    if (!random_below(10))
        shift(work, (int64_t)random_below(2000000) - 1000000);
}

static void zero_some(struct timeline_work *work)
{
    if (!random_below(8))
        work->start_ns = 0;
    if (!random_below(8))
        work->end_ns = 0;
}

static void run_fast(struct timeline_work *work)
{
    work->start_ns += (work->start_ns - ORIGIN_NS) / 50;
    work->end_ns += (work->end_ns - ORIGIN_NS) / 50;
}

static void run_slow(struct timeline_work *work)
{
    work->start_ns -= (work->start_ns - ORIGIN_NS) / 50;
    work->end_ns -= (work->end_ns - ORIGIN_NS) / 50;
}

static void garble(struct timeline_work *work)
{
    displace_some(work);
    reverse_some(work);
    zero_some(work);
    if (!random_below(50))
        work->end_ns = UINT64_MAX - random_below(3);
}

#define PROPERTY(name, distort, true_lengths)                                                      \
    static void name(void **state)                                                                 \
    {                                                                                              \
        (void)state;                                                                               \
        check_property(distort, true_lengths);                                                     \
    }

PROPERTY(reversed_times, reverse_some, true)
PROPERTY(early_times, make_early, true)
PROPERTY(late_times, make_late, true)
PROPERTY(displaced_times, displace_some, true)
PROPERTY(zero_times, zero_some, true)
PROPERTY(fast_clock, run_fast, false)
PROPERTY(slow_clock, run_slow, true)
PROPERTY(everything_at_once, garble, false)

static void valid_times_never_change(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < SEEDS; seed++) {
        work_list list = simulate(seed);
        // Work may overlap what follows it, and its launch may be unknown.
        vector_for_each (item, &list) {
            if (!random_below(5))
                item->work.end_ns = item->latest_ns;
            if (!random_below(20)) {
                item->work.launch_thread = TIMELINE_NONE;
                item->work.launch_ns = 0;
            }
        }
        struct results results =
            repair(&list, seed % 2 ? TIMES_STRICT : TIMES_REPAIRED, seed % 3 ? 20000 : 1);
        assert_null(results.error);
        for (size_t i = 0; i < list.count; i++) {
            assert_int_equal(results.works[i].start_ns, list.items[i].work.start_ns);
            assert_int_equal(results.works[i].end_ns, list.items[i].work.end_ns);
            assert_int_equal(results.works[i].repairs, 0);
        }
        free(results.works);
        vector_deinit(&list);
    }
}

static void each_rule_gives_exact_times(void **state)
{
    (void)state;
    static const struct {
        uint64_t launch_ns, start_ns, end_ns, latest_ns;
        uint32_t thread;
        bool unfinished;
        uint64_t placed_start_ns, placed_end_ns;
        uint32_t repairs;
    } rows[] = {
        { 100, 150, 120, 200, 0, false, 120, 150, 1 << REPAIR_SWAPPED },
        // The first pushes the second, which was valid.
        { 300, 280, 320, 400, 0, false, 300, 340, 1 << REPAIR_SLID_FORWARD },
        { 310, 325, 335, 400, 0, false, 340, 350, 1 << REPAIR_SLID_FORWARD },
        // The second pulls the first.
        { 500, 560, 590, 600, 0, false, 540, 570, 1 << REPAIR_SLID_BACK },
        { 510, 590, 620, 600, 0, false, 570, 600, 1 << REPAIR_SLID_BACK },
        { 700, 690, 900, 800, 0, false, 700, 800, 1 << REPAIR_CLAMPED },
        { 900, 0, 0, 1000, 0, false, 900, 900, 1 << REPAIR_UNKNOWN },
        // One thread's launches prove an order, and two threads' do not.
        { 1100, 1150, 1160, 1200, 0, false, 1150, 1160, 0 },
        { 1110, 1120, 1130, 1200, 0, false, 1160, 1170, 1 << REPAIR_SLID_FORWARD },
        { 1300, 1350, 1360, 1400, 0, false, 1350, 1360, 0 },
        { 1310, 1320, 1330, 1400, 1, false, 1320, 1330, 0 },
        // Queued work waits for what ran before it.
        { 1500, 1510, 1550, 1600, 0, false, 1510, 1550, 0 },
        { 1505, 0, 0, 1600, 0, true, 1550, 1600, 0 },
        // What is queued behind unfinished work never ran.
        { 1506, 0, 0, 1600, 0, true, 1600, 1600, 0 },
        { 1700, 1710, 0, 1800, 0, true, 1710, 1800, 0 },
        { 1705, 0, 0, 1800, 0, true, 1800, 1800, 0 },
    };
    work_list list = { 0 };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        struct bounded_work *item =
            add(&list, rows[i].launch_ns, rows[i].start_ns, rows[i].end_ns, rows[i].latest_ns);
        item->work.launch_thread = rows[i].thread;
        item->work.unfinished = rows[i].unfinished;
    }
    struct results results = repair(&list, TIMES_REPAIRED, COUNT_OF(rows));
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        assert_int_equal(results.works[i].start_ns, rows[i].placed_start_ns);
        assert_int_equal(results.works[i].end_ns, rows[i].placed_end_ns);
        assert_int_equal(results.works[i].repairs, rows[i].repairs);
    }
    free(results.works);
    vector_deinit(&list);
}

static void strict_error_says_all(void **state)
{
    (void)state;
    work_list list = { 0 };
    add(&list, 100, 0, 0, 200)->work.unfinished = true;
    add(&list, 5000, 4750, 6000, 9000);
    struct results results = repair(&list, TIMES_STRICT, 1);
    assert_non_null(results.error);
    assert_string_equal(
        results.error->message,
        "scale on device 2, stream 7 starts before its launch: simGetTimes gave a start of 4750 "
        "ns, and the launch began at 5000 ns, a difference of 250 ns. Without --strict-times and "
        "TICKTRAIL_STRICT_TIMES, such times are repaired");
    error_destroy(results.error);
    free(results.works);
    vector_deinit(&list);
}

static void check_own_text(void *context, const struct timeline_work *work)
{
    char text[32];
    (void)snprintf(text, sizeof(text), "%zu", (size_t)work->size_bytes);
    assert_int_equal(work->args.count, 1);
    assert_string_equal(work->args.items[0].as_text, text);
    ++*(size_t *)context;
}

static void a_graph_replay_streams_with_its_arguments(void **state)
{
    (void)state;
    size_t emitted = 0;
    struct repairer *repairer = repairer_create(&catalog, TIMES_REPAIRED, check_own_text, &emitted);
    for (size_t i = 0; i < 100000; i++) {
        char text[32];
        (void)snprintf(text, sizeof(text), "%zu", i);
        struct arg arg = { .type = ARG_TEXT, .as_text = text };
        struct bounded_work work = {
            .work = { .start_ns = 10 + i, .end_ns = 11 + i, .size_bytes = i, .args = { &arg, 1 } },
            .earliest_ns = 1,
            .latest_ns = ORIGIN_NS,
        };
        assert_null(repairer_add(repairer, &work));
        assert_true(i - emitted < 16384);
    }
    assert_null(repairer_finish(repairer));
    assert_int_equal(emitted, 100000);
    repairer_destroy(repairer);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(valid_times_never_change),
        cmocka_unit_test(reversed_times),
        cmocka_unit_test(early_times),
        cmocka_unit_test(late_times),
        cmocka_unit_test(displaced_times),
        cmocka_unit_test(zero_times),
        cmocka_unit_test(fast_clock),
        cmocka_unit_test(slow_clock),
        cmocka_unit_test(everything_at_once),
        cmocka_unit_test(each_rule_gives_exact_times),
        cmocka_unit_test(strict_error_says_all),
        cmocka_unit_test(a_graph_replay_streams_with_its_arguments),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
