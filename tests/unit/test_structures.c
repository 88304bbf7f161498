// Seeded checks of the small data structures against the plainest way to get the same answer.

#include "base/map.h"
#include "base/units.h"
#include "record/waits.h"
#include "timeline/clock_map.h"
#include "wire/events.h"

#include <setjmp.h>

#include <cmocka.h>

static void test_map_agrees_with_an_array(void **state)
{
    (void)state;
    uint64_t values[300] = { 0 };
    struct map map = { 0 };
    unsigned seed = 1;
    for (uint64_t step = 1; step < 200000; step++) {
        uint64_t key = 1 + (uint64_t)rand_r(&seed) % (COUNT_OF(values) - 1);
        struct map_entry *entry = map_find(&map, key);
        assert_int_equal(entry ? entry->value : 0, values[key]);
        if (entry && rand_r(&seed) % 2) {
            map_remove(&map, entry);
            values[key] = 0;
        } else {
            values[key] = map_insert(&map, key)->value = step;
        }
    }
    map_deinit(&map);
}

static void test_the_first_covering_wait_is_found(void **state)
{
    (void)state;
    struct {
        uint32_t context, stream;
        uint64_t covers, end;
    } all[2000];
    struct waits waits = { 0 };
    unsigned seed = 2;
    for (size_t count = 1; count <= COUNT_OF(all); count++) {
        __typeof__(&all[0]) wait = &all[count - 1];
        wait->context = (uint32_t)rand_r(&seed) % 2;
        wait->stream = rand_r(&seed) % 5 ? (uint32_t)rand_r(&seed) % 3 : WIRE_ANY_STREAM;
        wait->covers = 5 * count + (uint64_t)rand_r(&seed) % 200;
        wait->end = wait->covers + (uint64_t)rand_r(&seed) % 200;
        waits_add(&waits, wait->context, wait->stream, wait->covers, wait->end);

        uint32_t stream = (uint32_t)rand_r(&seed) % 3;
        uint64_t enqueued = (uint64_t)rand_r(&seed) % (5 * count + 300);
        uint64_t first = UINT64_MAX;
        for (wait = all; wait < all + count; wait++)
            if (wait->context == 1 && (wait->stream == stream || wait->stream == WIRE_ANY_STREAM) &&
                wait->covers >= enqueued && wait->end < first)
                first = wait->end;
        assert_int_equal(waits_first_end(&waits, 1, stream, enqueued), first);
    }
    waits_deinit(&waits);
}

// A clock of any period and offset, whose rate wanders by 100 ppm, read with 20 ns of error.
static void test_a_drifting_clock_is_followed(void **state)
{
    (void)state;
    enum {
        READINGS = 50,
        STEP_NS = 400 * 1000 * 1000
    };
    for (unsigned seed = 0, trial = 0; trial < 200; trial++) {
        double ticks_per_ns = 0.025 + rand_r(&seed) % 4000 / 1000.0;
        uint64_t ticks[READINGS] = { (uint64_t)rand_r(&seed) << 28 };
        uint64_t first_ns = 1000 + (uint64_t)rand_r(&seed);
        struct clock_map map = { 0 };
        for (uint64_t i = 0; i < READINGS; i++) {
            if (i)
                ticks[i] = ticks[i - 1] +
                           (uint64_t)(STEP_NS * ticks_per_ns * (1 + rand_r(&seed) % 100 * 1e-6));
            clock_map_add(
                &map, (struct clock_pair){ ticks[i], first_ns + i * STEP_NS + rand_r(&seed) % 20 },
                STEP_NS / 2);
        }
        uint64_t previous_ns = 0;
        for (uint64_t tenth = 0; tenth < 10ULL * (READINGS - 1); tenth++) {
            const uint64_t *before = &ticks[tenth / 10];
            uint64_t ns =
                clock_map_convert(&map, before[0] + (before[1] - before[0]) * (tenth % 10) / 10);
            uint64_t true_ns = first_ns + tenth * STEP_NS / 10;
            assert_in_range(ns, true_ns - 45, true_ns + 20);
            assert_true(ns > previous_ns);
            previous_ns = ns;
        }
        assert_in_range(clock_map_convert(&map, 0), 1, first_ns + 20);
        assert_in_range(clock_map_convert(&map, UINT64_MAX), previous_ns, 1ULL << 62);
        clock_map_deinit(&map);
    }
}

static void test_units(void **state)
{
    (void)state;
    static const struct {
        const char *text;
        uint64_t ns;
    } durations[] = { { "0", 0 },      { "1.5ms", 1500000 },     { "30 S", 30000000000 },
                      { ".5us", 500 }, { "2min", 120000000000 }, { "1h", 3600000000000 } };
    uint64_t value;
    for (size_t i = 0; i < COUNT_OF(durations); i++) {
        assert_null(parse_duration("--for", durations[i].text, &value));
        assert_int_equal(value, durations[i].ns);
    }
    static const char *const refused[] = {
        "", "5", "-1s", "s", ".s", "1,5s", "1e30s", "nans", "1s2"
    };
    for (size_t i = 0; i < COUNT_OF(refused); i++) {
        struct error *error = parse_duration("--for", refused[i], &value);
        assert_non_null(error);
        error_destroy(error);
    }
    assert_null(parse_size("--size", "1.5mib", &value));
    assert_int_equal(value, 3 << 19);
    assert_string_equal(format_duration(999499).text, "999 us");
    assert_string_equal(format_duration(999500).text, "1.00 ms");
    assert_string_equal(format_size(3 << 19).text, "1.50 MB");
    assert_string_equal(format_count(UINT64_MAX).text, "18,446,744,073,709,551,615");
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_map_agrees_with_an_array),
        cmocka_unit_test(test_the_first_covering_wait_is_found),
        cmocka_unit_test(test_a_drifting_clock_is_followed),
        cmocka_unit_test(test_units),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
