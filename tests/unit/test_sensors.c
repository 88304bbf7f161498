#include "record/sensors/counters.h"
#include "trail/sensor_chunk.h"

#include <setjmp.h>
#include <unistd.h>

#include <cmocka.h>

static uint64_t some_number(unsigned *seed)
{
    return ((uint64_t)rand_r(seed) << 33 ^ (uint64_t)rand_r(seed)) >> (2 + rand_r(seed) % 62);
}

static struct stored_reading some_reading(unsigned *seed)
{
    struct stored_reading reading = { .label = rand_r(seed) % 2 ? "" : "cycles" };
    reading.sensor = (uint32_t)rand_r(seed) % SENSOR_COUNT;
    reading.flags = (uint32_t)rand_r(seed) % 2;
    reading.owner = (uint32_t)some_number(seed);
    reading.start_ticks = some_number(seed);
    reading.end_ticks = reading.start_ticks + some_number(seed);
    reading.value = some_number(seed);
    reading.above = some_number(seed);
    return reading;
}

static void test_readings_survive_a_chunk(void **state)
{
    (void)state;
    for (unsigned count = 1; count < 200; count++) {
        struct sensor_chunk chunk = { 0 };
        unsigned seed = count;
        for (unsigned i = 0; i < count; i++) {
            struct stored_reading reading = some_reading(&seed);
            sensor_chunk_put(&chunk, &reading);
        }
        struct cursor columns[CHUNK_MAX_COLUMNS];
        for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
            columns[i] = cursor_over(chunk.columns[i].items, chunk.columns[i].count);
        seed = count;
        unsigned found = 0;
        for (struct stored_reading got = { 0 }; sensor_chunk_get(columns, &got); found++) {
            struct stored_reading put = some_reading(&seed);
            assert_string_equal(got.label, put.label);
            assert_true(got.sensor == put.sensor && got.flags == put.flags &&
                        got.owner == put.owner && got.start_ticks == put.start_ticks &&
                        got.end_ticks == put.end_ticks && got.value == put.value &&
                        got.above == put.above);
            assert_true(chunk.header.begin_ticks <= got.start_ticks &&
                        got.end_ticks <= chunk.header.end_ticks);
        }
        assert_int_equal(found, count);
        sensor_chunk_deinit(&chunk);
    }
}

// A pipe stands in for the kernel, since software counters are never multiplexed.
static void test_a_shared_counter_is_scaled(void **state)
{
    (void)state;
    static const struct count counts[] = {
        { 1000, 100, 100 }, { 1500, 200, 125 }, // a quarter of the time
        { 1500, 300, 125 },                     // never, which the next makes up for
        { 1600, 400, 175 }, { 1600 + (1ULL << 40), 400 + (1ULL << 41), 175 + (1ULL << 40) },
    };
    static const uint64_t expected[] = { 1000, 2000, 400, 1ULL << 41 };
    int ends[2];
    assert_int_equal(pipe(ends), 0);
    assert_int_equal(write(ends[1], counts, sizeof(counts)), sizeof(counts));
    struct counter counter = { 0 };
    *vector_push(&counter.fds) = ends[0];
    struct round round = { 0 };
    for (size_t i = 0; i < COUNT_OF(counts); i++)
        counter_read(&counter, &round);
    assert_int_equal(round.readings.count, COUNT_OF(expected));
    for (size_t i = 0; i < round.readings.count; i++) {
        assert_int_equal(round.readings.items[i].value, expected[i]);
        assert_int_equal(round.readings.items[i].flags, i ? READING_ESTIMATED : 0);
    }
    vector_deinit(&round.readings);
    counter_close(&counter);
    close(ends[1]);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(test_readings_survive_a_chunk),
        cmocka_unit_test(test_a_shared_counter_is_scaled),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
