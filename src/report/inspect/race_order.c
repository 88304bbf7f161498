#include "report/inspect/race_order.h"

#include "base/map.h"
#include "base/vector.h"

// The hardware counts a warp's groups in six bits.
enum {
    KEPT_GROUPS = 64
};

struct clock {
    uint32_t stamps[RACE_MAX_AGENTS];
};

struct warp {
    struct clock clock;
    struct clock at_release; // of the last barrier that it came to, once that is complete
    uint32_t live_lanes;
    uint32_t copies, groups;
    uint32_t group_ends[KEPT_GROUPS]; // `copies` at each commit
};

struct barrier {
    struct clock clock;
    uint32_t lanes[RACE_MAX_WARPS];
    uint32_t threads, expected_threads;
    struct clock arrivals; // of every bar.arrive so far, since which use each was for is unknown
};

struct mbarrier {
    struct clock phases[2]; // by parity; each includes the phases before it
    struct race_time last_bulk_copy;
};

struct race_order {
    uint32_t warp_count, live_warps, agents;
    uint32_t acquires; // since the floor was raised
    struct clock floor, exited;
    struct barrier *barriers[RACE_BARRIERS];
    struct map mbarriers;
    struct warp warps[];
};

static uint32_t copy_agent(const struct race_order *order, uint32_t warp)
{
    return order->warp_count + warp;
}

struct race_order *race_order_create(uint32_t threads)
{
    uint32_t count = (threads + 31) / 32;
    struct race_order *order = xcalloc(1, sizeof *order + count * sizeof(struct warp));
    order->warp_count = order->live_warps = count;
    order->agents = 2 * count;
    for (uint32_t i = 0; i < count; i++) {
        uint32_t lanes = threads - 32 * i;
        order->warps[i].live_lanes = lanes < 32 ? (1U << lanes) - 1 : UINT32_MAX;
        order->warps[i].clock.stamps[i] = 1;
    }
    return order;
}

void race_order_destroy(struct race_order *order)
{
    for (size_t i = 0; i < RACE_BARRIERS; i++)
        free(order->barriers[i]);
    map_for_each (entry, &order->mbarriers)
        free(entry->pointer);
    map_deinit(&order->mbarriers);
    free(order);
}

const uint32_t *race_order_clock(const struct race_order *order, uint32_t warp)
{
    return order->warps[warp].clock.stamps;
}

const uint32_t *race_order_floor(const struct race_order *order)
{
    return order->floor.stamps;
}

struct race_time race_order_now(const struct race_order *order, uint32_t warp)
{
    return (struct race_time){ warp, order->warps[warp].clock.stamps[warp] };
}

static void advance(struct clock *clock, uint32_t agent, uint32_t stamp)
{
    clock->stamps[agent] = stamp > clock->stamps[agent] ? stamp : clock->stamps[agent];
}

static void join(const struct race_order *order, struct clock *clock, const struct clock *other)
{
    for (uint32_t agent = 0, agents = order->agents; agent < agents; agent++)
        advance(clock, agent, other->stamps[agent]);
}

static void publish(struct race_order *order, uint32_t warp, struct clock *to)
{
    join(order, to, &order->warps[warp].clock);
    order->warps[warp].clock.stamps[warp]++;
}

static void raise_floor(struct race_order *order)
{
    memset(order->floor.stamps, 0xff, order->agents * sizeof(uint32_t));
    for (const struct warp *warp = order->warps; warp < order->warps + order->warp_count; warp++)
        for (uint32_t agent = 0; warp->live_lanes && agent < order->agents; agent++)
            if (warp->clock.stamps[agent] < order->floor.stamps[agent])
                order->floor.stamps[agent] = warp->clock.stamps[agent];
}

static void acquire(struct race_order *order, uint32_t warp, const struct clock *from)
{
    join(order, &order->warps[warp].clock, from);
    if (++order->acquires >= order->live_warps) {
        order->acquires = 0;
        raise_floor(order);
    }
}

bool race_order_exit(struct race_order *order, uint32_t warp, uint32_t lanes)
{
    uint32_t *live = &order->warps[warp].live_lanes;
    if (*live && !(*live &= ~lanes)) {
        order->live_warps--;
        publish(order, warp, &order->exited);
    }
    return !order->live_warps;
}

static struct barrier *get_barrier(struct race_order *order, uint32_t index)
{
    if (!order->barriers[index])
        order->barriers[index] = xcalloc(1, sizeof(struct barrier));
    return order->barriers[index];
}

static void complete_barrier(struct race_order *order, struct barrier *barrier)
{
    for (uint32_t i = 0; i < order->warp_count; i++)
        if (barrier->lanes[i])
            order->warps[i].at_release = barrier->clock;
    memset(barrier, 0, offsetof(struct barrier, arrivals));
}

void race_order_sync(struct race_order *order, uint32_t warp, uint32_t lanes, uint32_t barrier,
                     uint32_t threads)
{
    struct barrier *open = get_barrier(order, barrier);
    publish(order, warp, &open->clock);
    open->lanes[warp] |= lanes;
    open->expected_threads = threads;
    // A warp counts as 32 threads, once all of its lanes that are left have come.
    if (!(order->warps[warp].live_lanes & ~open->lanes[warp]))
        open->threads += 32;
    if (threads && open->threads >= threads)
        complete_barrier(order, open);
}

bool race_order_release(struct race_order *order, uint32_t warp, uint32_t lanes, uint32_t barrier)
{
    struct barrier *open = get_barrier(order, barrier);
    bool is_short = false;
    if (open->lanes[warp] & lanes) {
        // A barrier with no count waits for each warp to come or to exit.
        is_short = open->expected_threads;
        join(order, &open->clock, is_short ? &open->arrivals : &order->exited);
        complete_barrier(order, open);
    }
    acquire(order, warp, &order->warps[warp].at_release);
    return !is_short;
}

void race_order_arrive(struct race_order *order, uint32_t warp, uint16_t barriers)
{
    for (; barriers; barriers &= barriers - 1)
        publish(order, warp, &get_barrier(order, __builtin_ctz(barriers))->arrivals);
}

struct race_time race_order_copy(struct race_order *order, uint32_t warp)
{
    return (struct race_time){ copy_agent(order, warp), ++order->warps[warp].copies };
}

void race_order_commit(struct race_order *order, uint32_t warp)
{
    struct warp *own = &order->warps[warp];
    own->group_ends[own->groups++ % KEPT_GROUPS] = own->copies;
}

void race_order_wait_groups(struct race_order *order, uint32_t warp, uint32_t pending)
{
    struct warp *own = &order->warps[warp];
    pending = pending < KEPT_GROUPS ? pending : KEPT_GROUPS - 1;
    if (pending < own->groups)
        advance(&own->clock, copy_agent(order, warp),
                own->group_ends[(own->groups - 1 - pending) % KEPT_GROUPS]);
}

static struct mbarrier *find_mbarrier(const struct race_order *order, uint32_t address)
{
    const struct map_entry *entry = map_find(&order->mbarriers, (uint64_t)address + 1);
    return entry ? entry->pointer : NULL;
}

bool race_mbarrier_init(struct race_order *order, uint32_t address)
{
    struct mbarrier *barrier = find_mbarrier(order, address);
    if (barrier)
        memset(barrier->phases, 0, sizeof barrier->phases);
    else if (order->mbarriers.count < RACE_MAX_MBARRIERS)
        map_insert(&order->mbarriers, (uint64_t)address + 1)->pointer = xcalloc(1, sizeof *barrier);
    else
        return false;
    return true;
}

// A waiter may look so late that it finds a later phase complete than the one it waited for.
static struct clock *open_phase(const struct race_order *order, struct mbarrier *barrier,
                                bool parity)
{
    join(order, &barrier->phases[parity], &barrier->phases[!parity]);
    return &barrier->phases[parity];
}

bool race_mbarrier_arrive(struct race_order *order, uint32_t warp, struct race_phase phase,
                          bool awaits_copies)
{
    struct mbarrier *barrier = find_mbarrier(order, phase.address);
    if (!barrier)
        return false;
    struct clock *clock = open_phase(order, barrier, phase.parity);
    publish(order, warp, clock);
    if (awaits_copies)
        advance(clock, copy_agent(order, warp), order->warps[warp].copies);
    return true;
}

bool race_mbarrier_waited(struct race_order *order, uint32_t warp, struct race_phase phase)
{
    struct mbarrier *barrier = find_mbarrier(order, phase.address);
    if (barrier)
        acquire(order, warp, &barrier->phases[!phase.parity]);
    return barrier;
}

bool race_mbarrier_bulk_copy(struct race_order *order, struct race_phase phase,
                             struct race_time *ret)
{
    struct mbarrier *barrier = find_mbarrier(order, phase.address);
    if (!barrier)
        return false;
    struct race_time *time = &barrier->last_bulk_copy;
    if (!time->stamp) {
        if (order->agents == 2 * order->warp_count + RACE_MAX_BULK_AGENTS)
            return false;
        time->agent = order->agents++;
    }
    advance(open_phase(order, barrier, phase.parity), time->agent, ++time->stamp);
    *ret = *time;
    return true;
}
