// Runs random blocks on a model that keeps, for each warp, the set of all accesses that it has
// seen, and compares each access with every earlier one, byte by byte.
#include "report/inspect/race_shadow.h"

#include "base/memory.h"
#include "random.h"

#include <setjmp.h>
#include <string.h>

#include <cmocka.h>

enum {
    WARPS = 5,
    STEPS = 400,
    BYTES = 640,
    BARRIERS = 3,
    MBARRIERS = 2,
    SITES = 12
};
enum {
    BY_COPY = WARPS,
    BY_BULK = 2 * WARPS
};

struct set {
    bool has[STEPS];
};

struct made_access {
    bool bytes[BYTES];
    unsigned site, maker;
};

struct model_warp {
    enum {
        RUNNING,
        AT_BARRIER,
        RELEASED,
        HAS_WAITED,
        OWES_BULK_COPY,
        EXITED
    } state;
    unsigned object, phase;
    struct set seen, granted, copies, groups[STEPS];
    unsigned group_count;
};

struct model_barrier {
    struct set seen, arrivals;
    unsigned expected, members, uses;
    bool has_arrival, is_unreleased;
};

struct model_mbarrier {
    struct set open, completed;
    unsigned expected, arrived, phase, owed_copies;
};

static struct {
    struct race_order *order;
    struct race_shadow shadow;
    unsigned warp_count, found_sites;
    struct model_warp warps[WARPS];
    struct model_barrier barriers[BARRIERS];
    struct model_mbarrier mbarriers[MBARRIERS];
    struct made_access accesses[STEPS];
    unsigned access_count;
} block;

static unsigned racing_accesses, ordered_accesses;

static void add_all(struct set *set, const struct set *other)
{
    for (size_t i = 0; i < STEPS; i++)
        set->has[i] |= other->has[i];
}

static void note_conflict(void *context, const struct race_access *access,
                          struct race_conflict conflict)
{
    (void)context, (void)access;
    assert_true(block.accesses[block.access_count].bytes[conflict.address]);
    block.found_sites |= 1U << conflict.site;
}

// A site's kind is its number modulo 3. The access is added to `into`.
static void make_access(unsigned warp, unsigned site, unsigned maker, struct race_time time,
                        struct set *into)
{
    struct made_access *made = &block.accesses[block.access_count];
    *made = (struct made_access){ .site = site, .maker = maker };
    uint32_t addresses[32], size = maker >= BY_BULK ? 1 + random_below(200) : 1U << random_below(5);
    uint32_t count = maker >= BY_BULK ? 1 : 1 + random_below(random_below(4) ? 3 : 32);
    for (uint32_t i = 0, stride = size * random_below(4); i < count; i++) {
        addresses[i] = i && random_below(8) ? addresses[i - 1] + stride : random_below(BYTES);
        addresses[i] %= BYTES - size;
        memset(made->bytes + addresses[i], true, size);
    }
    unsigned expected_sites = 0;
    for (unsigned i = 0; i < block.access_count; i++) {
        const struct made_access *other = &block.accesses[i];
        bool overlaps = false;
        for (size_t byte = 0; byte < BYTES; byte++)
            overlaps |= made->bytes[byte] & other->bytes[byte];
        if (!overlaps || other->maker == maker ||
            (site % 3 == other->site % 3 && site % 3 != RACE_WRITE))
            continue;
        if (block.warps[warp].seen.has[i])
            ordered_accesses++;
        else
            expected_sites |= 1U << other->site;
    }
    block.found_sites = 0;
    struct race_access access = { site, site % 3, warp, time, addresses, count, size };
    assert_true(race_shadow_access(&block.shadow, &access));
    assert_int_equal(block.found_sites, expected_sites);
    racing_accesses += expected_sites != 0;
    into->has[block.access_count++] = true;
}

static void complete_barriers(void)
{
    unsigned exited = 0;
    for (unsigned i = 0; i < block.warp_count; i++)
        exited |= (block.warps[i].state == EXITED) << i;
    for (unsigned index = 0; index < BARRIERS; index++) {
        struct model_barrier *barrier = &block.barriers[index];
        unsigned members = barrier->members | (index ? 0 : exited);
        if ((unsigned)__builtin_popcount(members) < barrier->expected)
            continue;
        for (unsigned i = 0; !index && i < block.warp_count; i++)
            add_all(&barrier->seen, &block.warps[i].seen);
        if (barrier->has_arrival)
            add_all(&barrier->seen, &barrier->arrivals);
        for (struct model_warp *warp = block.warps; warp < block.warps + WARPS; warp++) {
            if (warp->state == AT_BARRIER && warp->object == index) {
                warp->granted = barrier->seen;
                warp->state = RELEASED;
            }
        }
        *barrier = (struct model_barrier){ .arrivals = barrier->arrivals,
                                           .expected = barrier->expected,
                                           .uses = barrier->uses + 1,
                                           .is_unreleased = barrier->has_arrival };
    }
}

// Barrier 0 is __syncthreads(). The others have counts, and the last takes bar.arrive too.
static void come_to_barrier(unsigned warp, unsigned index)
{
    struct model_barrier *barrier = &block.barriers[index];
    if (barrier->members & 1U << warp || barrier->is_unreleased)
        return;
    if (index == BARRIERS - 1 && !barrier->has_arrival && random_below(2) &&
        (barrier->members || barrier->expected > 1)) {
        race_order_arrive(block.order, warp, 1 << index);
        add_all(&barrier->arrivals, &block.warps[warp].seen);
        barrier->has_arrival = true;
    } else {
        uint32_t threads = index ? 32 * barrier->expected : 0, half = random_below(2) ? 0xffff : 0;
        if (half)
            race_order_sync(block.order, warp, half, index, threads);
        race_order_sync(block.order, warp, ~half, index, threads);
        add_all(&barrier->seen, &block.warps[warp].seen);
        block.warps[warp].object = index;
        block.warps[warp].state = AT_BARRIER;
        block.warps[warp].phase = barrier->uses;
    }
    barrier->members |= 1U << warp;
    complete_barriers();
}

static struct race_phase phase_of(unsigned index, unsigned phase)
{
    return (struct race_phase){ 8 * index, phase % 2 };
}

static void complete_phase(struct model_mbarrier *barrier)
{
    if (barrier->arrived < barrier->expected || barrier->owed_copies)
        return;
    add_all(&barrier->completed, &barrier->open);
    barrier->arrived = 0;
    barrier->phase++;
}

static void arrive_at_mbarrier(unsigned warp, unsigned index)
{
    struct model_mbarrier *barrier = &block.mbarriers[index];
    struct model_warp *own = &block.warps[warp];
    if (barrier->arrived == barrier->expected)
        return;
    // A parity tells only two phases apart.
    for (const struct model_warp *other = block.warps; other < block.warps + WARPS; other++)
        if (other->state == HAS_WAITED && other->object == index && other->phase != barrier->phase)
            return;
    bool awaits_copies = random_below(2);
    assert_true(
        race_mbarrier_arrive(block.order, warp, phase_of(index, barrier->phase), awaits_copies));
    add_all(&barrier->open, &own->seen);
    if (awaits_copies)
        add_all(&barrier->open, &own->copies);
    barrier->arrived++;
    if (!random_below(4)) {
        own->state = OWES_BULK_COPY;
        own->object = index;
        barrier->owed_copies++;
    }
    complete_phase(barrier);
}

static void start_instruction(unsigned warp, unsigned access_share)
{
    struct model_warp *own = &block.warps[warp];
    unsigned choice = random_below(12 + access_share), index = random_below(MBARRIERS);
    if (choice < 3) {
        come_to_barrier(warp, choice);
    } else if (choice < 5) {
        arrive_at_mbarrier(warp, index);
    } else if (choice < 7) {
        own->state = HAS_WAITED;
        own->object = index;
        own->phase = block.mbarriers[index].phase;
        own->granted = block.mbarriers[index].completed;
    } else if (choice == 7) {
        make_access(warp, RACE_WRITE, BY_COPY + warp, race_order_copy(block.order, warp),
                    &own->copies);
    } else if (choice == 8) {
        race_order_commit(block.order, warp);
        own->groups[own->group_count++] = own->copies;
    } else if (choice == 9) {
        unsigned pending = random_below(3);
        race_order_wait_groups(block.order, warp, pending);
        for (unsigned i = 0; i + pending < own->group_count; i++)
            add_all(&own->seen, &own->groups[i]);
    } else if (choice == 10 && !random_below(12)) {
        own->state = EXITED;
        assert_false(race_order_exit(block.order, warp, 1));
        race_order_exit(block.order, warp, ~1U);
        complete_barriers();
    } else {
        make_access(warp, random_below(SITES), warp, race_order_now(block.order, warp), &own->seen);
    }
}

// What ends a wait is heard of some time after it happens, as on a device.
static void step(unsigned warp, unsigned access_share)
{
    struct model_warp *own = &block.warps[warp];
    if (own->state == RUNNING) {
        start_instruction(warp, access_share);
    } else if (own->state == RELEASED) {
        struct model_barrier *barrier = &block.barriers[own->object];
        bool is_short = barrier->is_unreleased && own->phase + 1 == barrier->uses;
        assert_int_equal(race_order_release(block.order, warp, UINT32_MAX, own->object), !is_short);
        barrier->is_unreleased &= !is_short;
        add_all(&own->seen, &own->granted);
        own->state = RUNNING;
    } else if (own->state == HAS_WAITED) {
        assert_true(race_mbarrier_waited(block.order, warp, phase_of(own->object, own->phase)));
        add_all(&own->seen, &own->granted);
        own->state = RUNNING;
    } else if (own->state == OWES_BULK_COPY) {
        struct model_mbarrier *barrier = &block.mbarriers[own->object];
        struct race_time time;
        assert_true(
            race_mbarrier_bulk_copy(block.order, phase_of(own->object, barrier->phase), &time));
        make_access(warp, RACE_WRITE, BY_BULK + own->object, time, &barrier->open);
        barrier->owed_copies--;
        complete_phase(barrier);
        own->state = RUNNING;
    }
}

static void start_block(unsigned warp_count)
{
    memset(&block, 0, sizeof block);
    block.warp_count = warp_count;
    block.order = race_order_create(32 * warp_count);
    block.shadow = (struct race_shadow){ .order = block.order, .on_conflict = note_conflict };
}

static void end_block(void)
{
    race_shadow_deinit(&block.shadow);
    race_order_destroy(block.order);
}

static void each_access_races_with_the_sites_that_brute_force_finds(void **state)
{
    (void)state;
    for (unsigned seed = 0; seed < 400; seed++) {
        random_state = seed;
        start_block(2 + random_below(WARPS - 1));
        for (unsigned i = 0; i < BARRIERS; i++)
            block.barriers[i].expected = i ? 1 + random_below(i + 1) : block.warp_count;
        for (unsigned i = 0; i < MBARRIERS; i++) {
            block.mbarriers[i].expected = 1 + random_below(4);
            assert_true(race_mbarrier_init(block.order, 8 * i));
        }
        for (unsigned i = 0; i < STEPS; i++)
            step(random_below(block.warp_count), seed % 10);
        end_block();
    }
    assert_true(racing_accesses > 1000 && ordered_accesses > 1000);
}

static void memory_does_not_grow_with_a_block_that_keeps_running(void **state)
{
    (void)state;
    start_block(2);
    size_t early_bytes = 0;
    for (uint32_t round = 0; round < 10000; round++) {
        uint32_t warp = round % 2, address = round % 256;
        struct race_access access = { .site = round,
                                      .kind = RACE_WRITE,
                                      .warp = warp,
                                      .time = race_order_now(block.order, warp),
                                      .addresses = &address,
                                      .count = 1,
                                      .size_bytes = 1 };
        assert_true(race_shadow_access(&block.shadow, &access));
        for (warp = 0; warp < 2; warp++)
            race_order_sync(block.order, warp, UINT32_MAX, 0, 0);
        for (warp = 0; warp < 2; warp++)
            race_order_release(block.order, warp, UINT32_MAX, 0);
        early_bytes = round == 256 ? block.shadow.size_bytes : early_bytes;
    }
    assert_int_equal(block.found_sites, 0);
    assert_int_equal(block.shadow.size_bytes, early_bytes);
    end_block();
}

static void what_passes_a_limit_is_refused(void **state)
{
    (void)state;
    start_block(2);
    struct race_time time;
    assert_false(race_mbarrier_waited(block.order, 0, phase_of(0, 0)));
    for (uint32_t i = 0; i <= RACE_MAX_MBARRIERS; i++) {
        assert_int_equal(race_mbarrier_init(block.order, 8 * i), i < RACE_MAX_MBARRIERS);
        assert_int_equal(race_mbarrier_bulk_copy(block.order, phase_of(i, 0), &time),
                         i < RACE_MAX_BULK_AGENTS);
    }
    for (uint32_t site = 0, address = 0; site <= RACE_MAX_MARKS; site++) {
        struct race_access access = { .site = site,
                                      .time = race_order_now(block.order, 0),
                                      .addresses = &address,
                                      .count = 1,
                                      .size_bytes = 4 };
        assert_int_equal(race_shadow_access(&block.shadow, &access), site < RACE_MAX_MARKS);
    }
    end_block();
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(each_access_races_with_the_sites_that_brute_force_finds),
        cmocka_unit_test(memory_does_not_grow_with_a_block_that_keeps_running),
        cmocka_unit_test(what_passes_a_limit_is_refused),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
