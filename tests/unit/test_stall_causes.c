#include "report/inspect/stall_causes.h"

#include "random.h"

#include <setjmp.h>

#include <cmocka.h>
#include <stdio.h>

enum {
    MAX_INSTRUCTIONS = 40,
    NONE = 7,
};

static struct instruction listing[MAX_INSTRUCTIONS];
static char texts[MAX_INSTRUCTIONS][32];
static struct inspected_function function = { .instructions = listing };
static struct counted_function counted;

static void add(const char *opcode, const char *sass, unsigned raises, unsigned waits_for)
{
    size_t index = function.instruction_count++;
    snprintf(texts[index], sizeof(texts[index]), "%s", sass);
    listing[index] = (struct instruction){ .offset = (uint32_t)(16 * index),
                                           .control = raises << 5 | NONE << 8 | waits_for << 11,
                                           .sass = texts[index],
                                           .opcode = opcode };
}

static uint64_t *samples(size_t index, enum stall_reason reason)
{
    return &counters_at(&counted, (uint32_t)(16 * index))->values[reason];
}

static int start_anew(void **state)
{
    (void)state;
    vector_deinit(&counted.instructions);
    map_deinit(&counted.index_of_offset);
    counted = (struct counted_function){ .function = &function };
    function.instruction_count = 0;
    return 0;
}

static void the_reason_tells_a_global_load_from_a_shared_one(void **state)
{
    (void)state;
    add("LDG.E", "LDG.E R2, [R4]", 0, 0);
    add("LDS", "LDS R3, [R6]", 1, 0);
    add("FADD", "FADD R2, R2, R3", NONE, 3);
    *samples(2, STALL_LONG_SCOREBOARD) = 100;
    *samples(2, STALL_SHORT_SCOREBOARD) = 10;
    *samples(2, STALL_MATH_PIPE_THROTTLE) = 1;
    charge_stalls_to_causes(&counted);
    assert_int_equal(*samples(0, STALL_LONG_SCOREBOARD), 100);
    assert_int_equal(*samples(1, STALL_SHORT_SCOREBOARD), 10);
    assert_int_equal(*samples(2, STALL_MATH_PIPE_THROTTLE), 1);
}

static void loads_share_by_how_often_they_ran(void **state)
{
    (void)state;
    add("LDG.E", "LDG.E R2, [R2]", 0, 0);
    add("LDG.E", "LDG.E R2, [R2]", 0, 1);
    add("BRA", "@P0 BRA 0x10", NONE, 0);
    *samples(2, STALL_SELECTED) = 98;
    *samples(1, STALL_LONG_SCOREBOARD) = 1000;
    charge_stalls_to_causes(&counted);
    assert_int_equal(*samples(0, STALL_LONG_SCOREBOARD), 10);
    assert_int_equal(*samples(1, STALL_LONG_SCOREBOARD), 990);
    assert_int_equal(*samples(1, STALL_SELECTED), 98);
}

static void a_wait_at_a_barrier_goes_to_the_last_that_blocks(void **state)
{
    (void)state;
    add("BAR.SYNC", "BAR.SYNC 0x0", NONE, 0);
    add("BAR.SYNC", "BAR.SYNC 0x1", NONE, 0);
    add("BAR.ARV", "BAR.ARV 0x2, 0x40", NONE, 0);
    add("LDS", "LDS R3, [R6]", 0, 0);
    *samples(1, STALL_BARRIER) = 5;
    *samples(3, STALL_BARRIER) = 7;
    charge_stalls_to_causes(&counted);
    assert_int_equal(*samples(0, STALL_BARRIER), 5);
    assert_int_equal(*samples(1, STALL_BARRIER), 7);
    assert_int_equal(*samples(3, STALL_BARRIER), 0);
}

// The model follows one scoreboard forwards from the load.
static struct {
    unsigned raises, waits_for;
    size_t next[2]; // MAX_INSTRUCTIONS for none
} model[MAX_INSTRUCTIONS];

static bool is_awaited(size_t load, size_t waiter)
{
    bool is_reached[MAX_INSTRUCTIONS + 1] = { 0 };
    unsigned scoreboard = 1U << model[load].raises;
    for (size_t round = 0; round <= function.instruction_count; round++)
        for (size_t i = 0; i < function.instruction_count; i++)
            if (i == load || (is_reached[i] && !(model[i].waits_for & scoreboard)))
                is_reached[model[i].next[0]] = is_reached[model[i].next[1]] = true;
    return is_reached[waiter] && model[waiter].waits_for & scoreboard;
}

static void add_at_random(size_t count)
{
    static const char *const branches[] = { "BRA", "@!P0 BRA", "BRA P1," };
    size_t i = function.instruction_count, choice = random_below(12), target = random_below(count);
    bool is_branch = choice<3, is_exit = choice == 3, is_load = choice> 7;
    model[i].raises = is_load ? (unsigned)random_below(3) : NONE;
    model[i].waits_for = random_below(3) ? 0 : (unsigned)random_below(8);
    model[i].next[0] = choice && !is_exit ? i + 1 : MAX_INSTRUCTIONS;
    model[i].next[1] = is_branch ? target : MAX_INSTRUCTIONS;
    const char *opcode = is_branch ? "BRA" : is_exit ? "EXIT" : is_load ? "LDG.E" : "IADD3";
    add(opcode, opcode, model[i].raises, model[i].waits_for);
    if (is_branch)
        snprintf(texts[i], sizeof(texts[i]), "%s 0x%zx", branches[choice], 16 * target);
}

static void exactly_the_awaited_loads_are_charged_and_no_sample_is_lost(void **state)
{
    size_t moved_count = 0;
    for (uint64_t seed = 1; seed <= 2000; seed++) {
        start_anew(state);
        random_state = seed;
        size_t count = 1 + random_below(MAX_INSTRUCTIONS), waiter = random_below(count);
        for (size_t i = 0; i < count; i++)
            add_at_random(count);
        uint64_t total = 1000 + random_below(1000), sum = 0;
        *samples(waiter, STALL_LONG_SCOREBOARD) = total;
        charge_stalls_to_causes(&counted);

        bool has_cause = false;
        for (size_t i = 0; i < count; i++)
            has_cause |= is_awaited(i, waiter);
        for (size_t i = 0; i < count; i++) {
            uint64_t charged = *samples(i, STALL_LONG_SCOREBOARD);
            assert_int_equal(charged > 0, has_cause ? is_awaited(i, waiter) : i == waiter);
            sum += charged;
        }
        assert_int_equal(sum, total);
        moved_count += has_cause;
    }
    assert_true(moved_count > 100);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(the_reason_tells_a_global_load_from_a_shared_one, start_anew),
        cmocka_unit_test_setup(loads_share_by_how_often_they_ran, start_anew),
        cmocka_unit_test_setup(a_wait_at_a_barrier_goes_to_the_last_that_blocks, start_anew),
        cmocka_unit_test(exactly_the_awaited_loads_are_charged_and_no_sample_is_lost),
    };
    return cmocka_run_group_tests(tests, NULL, start_anew);
}
