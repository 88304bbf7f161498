#include "plugins/patch/hang_watch.h"

#include <stdlib.h>

enum {
    MAX_LAUNCHES = 256, // a GPU runs 128 at once
    WARP_LANES = 32,
};

struct launch {
    uint32_t id;
    bool is_resident, was_found;
    enum hang_verdict verdict;
    uint64_t fingerprint, former_fingerprint, moved_ns;
};

struct pulse {
    uint64_t beats, changed_ns;
};

// A resident block, as it was at the latest look.
struct block {
    uint32_t slot;
    struct hang_block_notes notes;
};

struct hang_watch {
    const volatile struct hang_board *board;
    uint64_t timeout_ns, now_ns;
    uint32_t overflow;
    size_t launch_count, block_count;
    struct launch launches[MAX_LAUNCHES];
    struct block blocks[HANG_SLOTS];
    struct pulse pulses[HANG_SLOTS][HANG_WARPS];
};

struct hang_watch *hang_watch_create(const volatile struct hang_board *board, uint64_t timeout_ns)
{
    struct hang_watch *watch = calloc(1, sizeof(*watch));
    if (watch) {
        watch->board = board;
        watch->timeout_ns = timeout_ns;
    }
    return watch;
}

static uint64_t mix(uint64_t hash, uint64_t value)
{
    hash = (hash ^ value) * 0x9e3779b97f4a7c15;
    return hash ^ hash >> 29;
}

static uint32_t warp_count(const struct block *block)
{
    return (block->notes.code.thread_count + WARP_LANES - 1) / WARP_LANES;
}

// Without what earlier blocks left there.
static struct hang_warp_notes read_notes(const struct hang_watch *watch, const struct block *block,
                                         uint32_t warp)
{
    const struct hang_warp_notes all = watch->board->warps[block->slot][warp];
    struct hang_warp_notes own = { 0 };
    uint32_t serial = block->notes.place.serial;
    if (all.activity.serial == serial)
        own.activity = all.activity;
    if (all.loop.serial == serial)
        own.loop = all.loop;
    if (all.wait.serial == serial)
        own.wait = all.wait;
    if (all.exit.serial == serial)
        own.exit = all.exit;
    return own;
}

static struct launch *find_launch(struct hang_watch *watch, uint32_t id)
{
    for (size_t i = 0; i < watch->launch_count; i++)
        if (watch->launches[i].id == id)
            return &watch->launches[i];
    if (watch->launch_count == MAX_LAUNCHES)
        return NULL;
    watch->launches[watch->launch_count] = (struct launch){ .id = id, .moved_ns = watch->now_ns };
    return &watch->launches[watch->launch_count++];
}

static void look_at_block(struct hang_watch *watch, const struct block *block)
{
    struct launch *launch = find_launch(watch, block->notes.place.launch);
    if (!launch)
        return;
    launch->is_resident = true;
    uint64_t serial = block->notes.place.serial;
    launch->fingerprint = mix(launch->fingerprint, serial << 32 | block->slot);
    for (uint32_t warp = 0; warp < warp_count(block); warp++) {
        struct hang_warp_notes notes = read_notes(watch, block, warp);
        launch->fingerprint =
            mix(launch->fingerprint, (uint64_t)notes.activity.news << 32 | notes.exit.lanes);
        struct pulse *pulse = &watch->pulses[block->slot][warp];
        uint64_t beats = serial << 32 | notes.activity.beats;
        if (pulse->beats != beats)
            *pulse = (struct pulse){ beats, watch->now_ns };
    }
}

static uint32_t live_lanes(const struct block *block, uint32_t warp,
                           const struct hang_warp_notes *notes)
{
    uint32_t threads = block->notes.code.thread_count - warp * WARP_LANES;
    return (threads < WARP_LANES ? (1U << threads) - 1 : UINT32_MAX) & ~notes->exit.lanes;
}

static enum hang_state state_of(const struct hang_watch *watch, const struct block *block,
                                uint32_t warp, const struct hang_warp_notes *notes)
{
    uint32_t live = live_lanes(block, warp, notes);
    if (!live)
        return HANG_EXITED;
    // A warp that goes round through a barrier is often caught there, so this comes first.
    if (watch->now_ns - watch->pulses[block->slot][warp].changed_ns < watch->timeout_ns / 2)
        return notes->loop.pcs[0] ? HANG_POLLING : HANG_REPEATING;
    return live & ~notes->wait.lanes ? HANG_UNSEEN : HANG_WAITING;
}

static void judge(const struct hang_watch *watch, struct hang_finding *finding)
{
    uint32_t *counts = finding->warp_counts;
    bool has_deadlock = false;
    for (const struct block *block = watch->blocks; block < watch->blocks + watch->block_count;
         block++) {
        if (block->notes.place.launch != finding->launch)
            continue;
        bool waits = false, can_be_released = false;
        for (uint32_t warp = 0; warp < warp_count(block); warp++) {
            struct hang_warp_notes notes = read_notes(watch, block, warp);
            enum hang_state state = state_of(watch, block, warp, &notes);
            counts[state]++;
            waits |= state == HANG_WAITING;
            can_be_released |= state == HANG_WAITING ? notes.wait.barrier >> 24 == HANG_WAIT_CLUSTER
                                                     : state != HANG_EXITED;
        }
        has_deadlock |= waits && !can_be_released;
    }
    bool all_wait = counts[HANG_WAITING] && !counts[HANG_REPEATING];
    bool is_stuck = has_deadlock || (!counts[HANG_UNSEEN] && (counts[HANG_POLLING] || all_wait));
    finding->verdict = is_stuck ? HANG_STUCK : HANG_UNCLEAR;
}

static void tell_warp(const struct hang_listener *listener, const struct block *block,
                      struct hang_warp warp, const uint32_t *low_pcs, size_t count)
{
    uint64_t pcs[HANG_PLACES], entry = block->notes.code.entry_pc;
    for (; warp.place_count < count && low_pcs[warp.place_count]; warp.place_count++)
        pcs[warp.place_count] = entry + (uint64_t)(int32_t)(low_pcs[warp.place_count] - entry);
    listener->warp(listener->context, warp, pcs);
}

static void describe(const struct hang_watch *watch, const struct block *block, uint32_t index,
                     const struct hang_listener *listener)
{
    struct hang_warp_notes notes = read_notes(watch, block, index);
    struct hang_warp warp = {
        .block = { block->notes.place.x, block->notes.place.y, block->notes.place.z },
        .warp = (uint8_t)index,
        .state = (uint8_t)state_of(watch, block, index, &notes),
    };
    if (warp.state == HANG_POLLING)
        tell_warp(listener, block, warp, notes.loop.pcs, HANG_PLACES);
    else if (warp.state != HANG_WAITING)
        tell_warp(listener, block, warp,
                  warp.state == HANG_EXITED ? &notes.exit.pc : &notes.activity.pc, 1);

    uint32_t live = live_lanes(block, index, &notes), waiting = notes.wait.lanes & live;
    if (warp.state != HANG_WAITING && (!waiting || waiting == live))
        return;
    warp.state = HANG_WAITING;
    warp.wait = (uint8_t)(notes.wait.barrier >> 24);
    warp.barrier = (uint8_t)(notes.wait.barrier >> 16);
    warp.thread_count = (uint16_t)notes.wait.barrier;
    warp.some_lanes = waiting == live ? 0 : (uint8_t)__builtin_popcount(waiting);
    tell_warp(listener, block, warp, &notes.wait.pc, 1);
}

static void follow(const struct hang_watch *watch, struct launch *launch, bool may_have_moved,
                   const struct hang_listener *listener)
{
    struct hang_finding finding = { .launch = launch->id,
                                    .stalled_ns = watch->now_ns - launch->moved_ns };
    if (may_have_moved || launch->fingerprint != launch->former_fingerprint) {
        finding.is_over = true;
        if (launch->was_found)
            listener->found(listener->context, &finding);
        launch->was_found = false;
        launch->moved_ns = watch->now_ns;
        return;
    }
    if (finding.stalled_ns < watch->timeout_ns ||
        (launch->was_found && launch->verdict == HANG_STUCK))
        return;
    judge(watch, &finding);
    if (launch->was_found && finding.verdict == HANG_UNCLEAR)
        return;
    launch->was_found = true;
    launch->verdict = finding.verdict;
    listener->found(listener->context, &finding);
    for (size_t i = 0; i < watch->block_count; i++)
        if (watch->blocks[i].notes.place.launch == launch->id)
            for (uint32_t warp = 0; warp < warp_count(&watch->blocks[i]); warp++)
                describe(watch, &watch->blocks[i], warp, listener);
    listener->done(listener->context, &finding);
}

void hang_watch_look(struct hang_watch *watch, uint64_t now_ns,
                     const struct hang_listener *listener)
{
    watch->now_ns = now_ns;
    watch->block_count = 0;
    for (uint32_t slot = 0; slot < HANG_SLOTS; slot++) {
        struct block block = { slot, watch->board->blocks[slot] };
        // A kernel that writes out of bounds can reach the board.
        uint32_t serial = block.notes.place.serial;
        if (block.notes.end.serial == serial || block.notes.code.serial != serial ||
            block.notes.code.thread_count > HANG_WARPS * WARP_LANES)
            continue;
        watch->blocks[watch->block_count++] = block;
        look_at_block(watch, &block);
    }
    uint32_t overflow = watch->board->overflow;
    size_t kept = 0;
    for (size_t i = 0; i < watch->launch_count; i++) {
        struct launch launch = watch->launches[i];
        follow(watch, &launch, overflow != watch->overflow || !launch.is_resident, listener);
        if (!launch.is_resident)
            continue;
        launch.is_resident = false;
        launch.former_fingerprint = launch.fingerprint;
        launch.fingerprint = 0;
        watch->launches[kept++] = launch;
    }
    watch->launch_count = kept;
    watch->overflow = overflow;
}

bool hang_watch_has_found(const struct hang_watch *watch, uint32_t launch)
{
    for (size_t i = 0; i < watch->launch_count; i++)
        if (watch->launches[i].id == launch)
            return watch->launches[i].was_found;
    return false;
}
