// Plays the device: writes a board as the patches would, and looks at it ten times a second.
#include "plugins/patch/hang_watch.c" // NOLINT(bugprone-suspicious-include): plugins need a toolkit
#include "random.h"

#include <setjmp.h>
#include <stdarg.h>
#include <string.h>

#include <cmocka.h>

#define ENTRY_PC 0x7f12fffffe00ULL // its kernel's code crosses a multiple of 4 GB
#define TICK_NS 100000000ULL

enum {
    TIMEOUT_TICKS = 20,
    MOST_WARPS = 4096,
    WORKING = HANG_STATES, // a warp that has news at every tick
};

static struct hang_board board;

static struct {
    struct hang_watch *watch;
    uint64_t now_ns;
    uint32_t serial;
    struct actor {
        struct hang_warp_notes *notes;
        unsigned state;
    } actors[MOST_WARPS];
    size_t actor_count;

    struct hang_finding findings[8];
    struct hang_warp warps[MOST_WARPS];
    uint64_t pcs[MOST_WARPS];
    size_t finding_count, warp_count;
} play;

static void take_finding(void *context, const struct hang_finding *finding)
{
    (void)context;
    assert_in_range(play.finding_count, 0, 7);
    play.findings[play.finding_count++] = *finding;
    play.warp_count = 0;
}

static void take_warp(void *context, struct hang_warp warp, const uint64_t *pcs)
{
    (void)context;
    play.pcs[play.warp_count] = warp.place_count ? pcs[0] : 0;
    play.warps[play.warp_count++] = warp;
}

static void take_end(void *context, const struct hang_finding *finding)
{
    (void)context;
    assert_false(finding->is_over);
}

// What earlier tests left on the board stays there, as it does on a device.
static int start(void **state)
{
    (void)state;
    for (size_t slot = 0; slot < HANG_SLOTS; slot++)
        board.blocks[slot].end.serial = board.blocks[slot].place.serial;
    free(play.watch);
    play.watch = hang_watch_create(&board, TIMEOUT_TICKS * TICK_NS);
    play.actor_count = play.finding_count = 0;
    return 0;
}

static uint32_t pc_of(unsigned state)
{
    return (uint32_t)(ENTRY_PC + 0x110 + 0x100ULL * state);
}

static void become(struct actor *actor, unsigned state)
{
    struct hang_warp_notes *notes = actor->notes;
    uint32_t serial = notes->activity.serial;
    actor->state = state;
    notes->activity.pc = pc_of(state);
    notes->loop = (__typeof__(notes->loop)){ serial, { state == HANG_POLLING ? pc_of(state) : 0 } };
    if (state == HANG_WAITING)
        notes->wait = (__typeof__(notes->wait)){ serial, UINT32_MAX, pc_of(state),
                                                 hang_barrier(HANG_WAIT_BARRIER, 3, 96) };
    if (state == HANG_EXITED)
        notes->exit = (__typeof__(notes->exit)){ serial, UINT32_MAX, pc_of(state), 0 };
}

// A letter for each warp: Polling, Repeating, Waiting, Unseen, Exited or working (+).
static struct actor *add_block(uint32_t launch, uint32_t slot, const char *warps)
{
    static const char letters[] = "PRWUE+";
    uint32_t serial = ++play.serial;
    board.blocks[slot].place = (__typeof__(board.blocks->place)){ serial, launch, slot, 5, 6 };
    board.blocks[slot].code =
        (__typeof__(board.blocks->code)){ serial, 32 * (uint32_t)strlen(warps), ENTRY_PC };
    struct actor *first = &play.actors[play.actor_count];
    for (size_t i = 0; warps[i]; i++) {
        struct actor *actor = &play.actors[play.actor_count++];
        actor->notes = &board.warps[slot][i];
        actor->notes->activity.serial = serial;
        become(actor, (unsigned)(strchr(letters, warps[i]) - letters));
    }
    return first;
}

static void run(unsigned ticks)
{
    while (ticks--) {
        for (struct actor *actor = play.actors; actor < play.actors + play.actor_count; actor++) {
            actor->notes->activity.news += actor->state == WORKING;
            actor->notes->activity.beats += actor->state == WORKING || actor->state < HANG_WAITING;
        }
        hang_watch_look(play.watch, play.now_ns += TICK_NS,
                        &(struct hang_listener){ take_finding, take_warp, take_end, NULL });
    }
}

static void assert_found(size_t count, enum hang_verdict verdict)
{
    assert_int_equal(play.finding_count, count);
    assert_false(play.findings[count - 1].is_over);
    assert_int_equal(play.findings[count - 1].verdict, verdict);
}

static void a_stall_is_found_once_at_the_timeout_and_so_is_its_end(void **state)
{
    (void)state;
    add_block(7, 100, "PWWE");
    run(TIMEOUT_TICKS);
    assert_int_equal(play.finding_count, 0);
    run(1);
    assert_found(1, HANG_STUCK);
    assert_int_equal(play.findings[0].launch, 7);
    assert_int_equal(play.findings[0].stalled_ns, TIMEOUT_TICKS * TICK_NS);
    assert_int_equal(play.warp_count, 4);
    const struct hang_warp waiting = {
        { 100, 5, 6 }, 2, HANG_WAITING, 1, HANG_WAIT_BARRIER, 3, 0, 96, { { 0, 0 } }
    };
    assert_memory_equal(&play.warps[2], &waiting, sizeof(waiting));
    run(99);
    assert_int_equal(play.finding_count, 1);
    assert_true(hang_watch_has_found(play.watch, 7));

    board.blocks[100].end.serial = play.serial;
    run(50);
    assert_int_equal(play.finding_count, 2);
    assert_true(play.findings[1].is_over);
    assert_int_equal(play.findings[1].stalled_ns, (TIMEOUT_TICKS + 100) * TICK_NS);
    assert_false(hang_watch_has_found(play.watch, 7));
}

static void verdicts(void **state)
{
    static const struct {
        const char *blocks[2];
        enum hang_verdict verdict;
    } cases[] = {
        { { "P" }, HANG_STUCK },
        { { "WWE" }, HANG_STUCK },
        { { "PRR" }, HANG_STUCK },
        { { "WW", "UU" }, HANG_STUCK }, // no other block can release the first
        { { "U" }, HANG_UNCLEAR },
        { { "UWW" }, HANG_UNCLEAR },
        { { "PW", "UW" }, HANG_UNCLEAR }, // the second may yet set the flag
        { { "RRW" }, HANG_UNCLEAR },
    };
    for (size_t i = 0; i < sizeof(cases) / sizeof(*cases); i++) {
        start(state);
        for (uint32_t slot = 0; slot < 2 && cases[i].blocks[slot]; slot++)
            add_block(1, slot, cases[i].blocks[slot]);
        run(3 * TIMEOUT_TICKS);
        assert_found(1, cases[i].verdict);
    }
}

static void a_block_at_a_cluster_barrier_may_be_released_by_another(void **state)
{
    (void)state;
    add_block(1, 0, "W")->notes->wait.barrier = hang_barrier(HANG_WAIT_CLUSTER, 0, 0);
    add_block(1, 1, "U");
    run(2 * TIMEOUT_TICKS);
    assert_found(1, HANG_UNCLEAR);
}

static void an_unclear_stall_is_found_again_once_it_is_stuck(void **state)
{
    (void)state;
    struct actor *first = add_block(1, 0, "UW");
    run(2 * TIMEOUT_TICKS);
    become(first, HANG_WAITING);
    run(1);
    assert_found(2, HANG_STUCK);
}

static void lanes_that_wait_do_not_make_their_warp_wait(void **state)
{
    (void)state;
    struct actor *warp = add_block(1, 0, "W");
    warp->notes->wait.lanes = 0xfe;
    board.blocks[0].code.thread_count = 8;
    run(2 * TIMEOUT_TICKS);
    assert_found(1, HANG_UNCLEAR);
    assert_int_equal(play.warp_count, 2);
    assert_int_equal(play.warps[0].state, HANG_UNSEEN);
    assert_int_equal(play.warps[1].some_lanes, 7);

    warp->notes->exit = (__typeof__(warp->notes->exit)){ play.serial, 1, pc_of(HANG_EXITED), 0 };
    run(2 * TIMEOUT_TICKS);
    assert_found(3, HANG_STUCK);
    assert_int_equal(play.warp_count, 1);
    assert_int_equal(play.warps[0].some_lanes, 0);
}

static void any_progress_in_time_is_enough(void **state)
{
    (void)state;
    struct actor *first = add_block(1, 0, "UPW");
    for (uint32_t round = 0; round < 12; round++) {
        run(TIMEOUT_TICKS);
        if (round % 3 == 0)
            first->notes->activity.news++;
        else if (round % 3 == 1)
            add_block(1, 1, "U");
        else
            board.overflow++;
    }
    assert_int_equal(play.finding_count, 0);
}

static void each_warp_of_a_stalled_launch_is_told_as_it_is(void **state)
{
    for (int round = 0; round < 30; round++) {
        start(state);
        uint32_t counts[HANG_STATES] = { 0 }, first_slot = (uint32_t)random_below(64);
        for (uint32_t block = 0, count = 1 + (uint32_t)random_below(60); block < count; block++) {
            char warps[HANG_WARPS + 1] = "";
            for (size_t i = 0, size = 1 + random_below(HANG_WARPS); i < size; i++) {
                size_t chosen = random_below(HANG_STATES);
                warps[i] = "PRWUE"[chosen];
                counts[chosen]++;
            }
            add_block(1, first_slot + block, warps);
        }
        size_t warp_count = play.actor_count;
        add_block(2, HANG_SLOTS - 1, "PW+");
        run(TIMEOUT_TICKS + 2);
        assert_int_equal(play.finding_count, 1);
        assert_memory_equal(play.findings[0].warp_counts, counts, sizeof(counts));
        assert_int_equal(play.warp_count, warp_count);
        for (size_t i = 0; i < warp_count; i++) {
            assert_int_equal(play.warps[i].state, play.actors[i].state);
            assert_int_equal(play.pcs[i], ENTRY_PC + 0x110 + 0x100ULL * play.actors[i].state);
        }
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test_setup(a_stall_is_found_once_at_the_timeout_and_so_is_its_end, start),
        cmocka_unit_test(verdicts),
        cmocka_unit_test_setup(a_block_at_a_cluster_barrier_may_be_released_by_another, start),
        cmocka_unit_test_setup(an_unclear_stall_is_found_again_once_it_is_stuck, start),
        cmocka_unit_test_setup(lanes_that_wait_do_not_make_their_warp_wait, start),
        cmocka_unit_test_setup(any_progress_in_time_is_enough, start),
        cmocka_unit_test(each_warp_of_a_stalled_launch_is_told_as_it_is),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
