#include "report/busy_time.h"

#include "random.h"

#include <setjmp.h>

#include <cmocka.h>

// Every tenth seed has far more intervals than are remembered.
static void overlap_counts_once(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 30; seed++) {
        random_state = seed;
        size_t count = seed % 10 ? random_below(300) : 6 * BUSY_TIME_LOOKBACK;
        size_t length_ns = 10 * count + 5000;
        autofree bool *covered = xcalloc(length_ns, sizeof(bool));
        struct busy_time busy;
        busy_time_init(&busy, 100, length_ns / 2);
        for (size_t i = 0; i < count; i++) {
            uint64_t start_ns = 10 * i + random_below(4000), size_ns = random_below(12);
            memset(covered + start_ns, true, size_ns);
            busy_time_add(&busy, start_ns, start_ns + size_ns);
            assert_true(busy.recent.count < 2 * BUSY_TIME_LOOKBACK);
        }
        busy_time_finish(&busy);
        uint64_t expected_ns = 0;
        for (size_t i = 0; i < length_ns; i++)
            expected_ns += covered[i];
        assert_int_equal(busy.total_ns, expected_ns);
        assert_false(busy.is_estimate);
    }
}

static void a_long_kernel_that_comes_very_late_is_estimated(void **state)
{
    (void)state;
    const uint64_t length_ns = 40 * (uint64_t)BUSY_TIME_LOOKBACK;
    struct busy_time busy;
    busy_time_init(&busy, 0, length_ns);
    for (uint64_t start_ns = 0; start_ns < length_ns; start_ns += 10)
        busy_time_add(&busy, start_ns, start_ns + 4);
    busy_time_add(&busy, 12345, 12345 + length_ns / 2);
    busy_time_finish(&busy);
    uint64_t expected_ns = length_ns / 2 + length_ns / 2 / 10 * 4;
    assert_in_range(busy.total_ns, expected_ns - 20, expected_ns + 20);
    assert_true(busy.is_estimate);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(overlap_counts_once),
        cmocka_unit_test(a_long_kernel_that_comes_very_late_is_estimated),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
