#include "report/inspect/race_findings.h"

#include "report/inspect/race_code.h"
#include "report/inspect/warp_events.h"

enum {
    MAX_BLOCKS = 1 << 14, // at once; three times what an H100 holds
    MAX_SHADOW_BYTES = 1 << 30,
    MAX_RACES = 1 << 16,
    // Above this, an address has the block's rank in its cluster.
    SHARED_ADDRESS_MASK = (1 << 24) - 1,
    MAX_BULK_BYTES = 1 << 18,
};

// What is worked out once for each instruction that has events.
struct step {
    uint32_t site;
    uint16_t arrivals; // race_arrivals_after()
    enum race_trait trait;
};

struct code {
    uint16_t *arrivals;
    size_t first_with_trait[RACE_ATOMIC_LOAD + 1]; // the index plus 1, or 0
};

struct block {
    struct race_order *order;
    struct race_shadow shadow;
    uint64_t last_steps[RACE_MAX_WARPS]; // a hash of each warp's last instruction and addresses
};

struct analysis {
    struct race_findings *findings;
    struct code *codes; // by function
    struct map *blocks; // by launch
    size_t block_count, shadow_bytes, race_count;
    struct map steps, sites; // to indexes; a site's is plus 1
    VECTOR(struct step) step_list;
    // Of the event at hand.
    const struct warp_event *event;
    struct kernel_races *kernel;
};

static const enum race_kind kinds[RACE_ACTION_COUNT] = {
    [RACE_READS] = RACE_READ,
    [RACE_WRITES] = RACE_WRITE,
    [RACE_UPDATES] = RACE_ATOMIC,
    [RACE_COPIES] = RACE_WRITE,
};

static void add_gap_at(struct kernel_races *kernel, enum race_gap gap, struct race_site site)
{
    if (!(kernel->gaps & 1U << gap))
        kernel->gap_sites[gap] = site;
    kernel->gaps |= 1U << gap;
}

static void add_gap(const struct analysis *analysis, enum race_gap gap)
{
    const struct warp_event *event = analysis->event;
    if (!(analysis->kernel->gaps & 1U << gap))
        add_gap_at(analysis->kernel, gap,
                   (struct race_site){
                       .function = event->function,
                       .instruction = inspection_instruction(event->function, event->offset) });
}

static const struct code *get_code(struct analysis *analysis,
                                   const struct inspected_function *function)
{
    struct code *code = &analysis->codes[function->index];
    if (!code->arrivals) {
        code->arrivals = race_arrivals_after(function);
        for (size_t i = function->instruction_count; i--;)
            code->first_with_trait[race_trait_of(function, i)] = i + 1;
    }
    return code;
}

static void add_gaps_of_code(struct analysis *analysis, const struct inspected_function *function)
{
    const size_t *first = get_code(analysis, function)->first_with_trait;
    const struct {
        size_t index;
        enum race_gap gap;
    } found[] = { { first[RACE_FENCE], RACE_GAP_FENCE },
                  { first[RACE_TENSOR_COPY], RACE_GAP_TENSOR_COPY } };
    for (size_t i = 0; i < COUNT_OF(found); i++)
        if (found[i].index)
            add_gap_at(
                analysis->kernel, found[i].gap,
                (struct race_site){ .function = function,
                                    .instruction = function->instructions[found[i].index - 1] });
    if (!function->instruction_count)
        add_gap_at(analysis->kernel, RACE_GAP_NO_LISTING, (struct race_site){ 0 });
}

static enum race_action action_of(const struct warp_event *event, enum race_trait trait)
{
    if (event->kind == WARP_ASYNC_COPY || event->kind == WARP_BULK_LOAD)
        return RACE_COPIES;
    if (event->flags & WARP_WRITES && warp_kinds[event->kind].has_addresses)
        return event->flags & WARP_READS ? RACE_UPDATES : RACE_WRITES;
    return trait == RACE_ATOMIC_LOAD ? RACE_UPDATES : RACE_READS;
}

static uint32_t get_site(struct analysis *analysis, enum race_action action)
{
    const struct warp_event *event = analysis->event;
    struct instruction instruction = inspection_instruction(event->function, event->offset);
    const uint32_t key[] = { event->launch->kernel->index, event->function->index, action,
                             instruction.line->index, instruction.line->line ? 0 : event->offset };
    struct map_entry *entry = map_insert(&analysis->sites, map_key_of(key, sizeof key, 0));
    if (!entry->value) {
        *vector_push(&analysis->findings->sites) =
            (struct race_site){ event->function, instruction, action, false };
        entry->value = analysis->findings->sites.count;
    }
    return entry->value - 1;
}

static uint64_t mix(uint64_t a, uint64_t b)
{
    a = (a ^ a >> 31) * 0x9e3779b97f4a7c15;
    return a ^ a >> 29 ^ b;
}

static struct step get_step(struct analysis *analysis)
{
    const struct warp_event *event = analysis->event;
    const struct inspected_function *function = event->function;
    uint64_t key = mix((uint64_t)event->launch->kernel->index << 32 | function->index,
                       (uint64_t)event->offset << 16 | event->kind << 8 | event->flags << 1) |
                   1;
    const struct map_entry *entry = map_find(&analysis->steps, key);
    if (entry)
        return analysis->step_list.items[entry->value];
    add_gaps_of_code(analysis, function);
    size_t index = race_index_of(function, event->offset);
    struct step step = { .arrivals = get_code(analysis, function)->arrivals[index] };
    if (index < function->instruction_count)
        step.trait = race_trait_of(function, index);
    else if (action_of(event, RACE_PLAIN) == RACE_UPDATES)
        step.trait = RACE_ANSWERED_ATOMIC;
    step.site = get_site(analysis, action_of(event, step.trait));
    map_insert(&analysis->steps, key)->value = analysis->step_list.count;
    return *vector_push(&analysis->step_list) = step;
}

static bool comes_first(const struct race_site *a, const struct race_site *b)
{
    if ((a->action == RACE_READS) != (b->action == RACE_READS))
        return b->action == RACE_READS;
    return a->instruction.offset != b->instruction.offset
               ? a->instruction.offset < b->instruction.offset
               : a <= b;
}

static void on_conflict(void *context, const struct race_access *access,
                        struct race_conflict conflict)
{
    struct analysis *analysis = context;
    struct kernel_races *kernel = analysis->kernel;
    const struct race_site *sites = analysis->findings->sites.items;
    struct race race = { .launch = analysis->event->launch,
                         .block = analysis->event->block,
                         .address = conflict.address };
    size_t earlier = !comes_first(&sites[conflict.site], &sites[access->site]);
    race.sites[earlier] = conflict.site;
    race.warps[earlier] = conflict.warp;
    race.sites[!earlier] = access->site;
    race.warps[!earlier] = access->warp;
    uint64_t key = ((uint64_t)race.sites[0] << 32 | race.sites[1]) + 1;
    struct map_entry *entry = map_find(&kernel->race_indexes, key);
    if (!entry) {
        if (analysis->race_count == MAX_RACES) {
            add_gap(analysis, RACE_GAP_LIMIT);
            return;
        }
        analysis->race_count++;
        entry = map_insert(&kernel->race_indexes, key);
        entry->value = kernel->races.count;
        *vector_push(&kernel->races) = race;
    }
    struct race *known = &kernel->races.items[entry->value];
    known->count += known->last_access != kernel->accesses;
    known->last_access = kernel->accesses;
}

static void check_access(struct analysis *analysis, struct block *block, struct race_access access)
{
    access.warp = analysis->event->warp;
    access.kind = kinds[analysis->findings->sites.items[access.site].action];
    analysis->kernel->accesses++;
    size_t before = block->shadow.size_bytes;
    if (analysis->shadow_bytes > MAX_SHADOW_BYTES || !race_shadow_access(&block->shadow, &access))
        add_gap(analysis, RACE_GAP_LIMIT);
    analysis->shadow_bytes += block->shadow.size_bytes - before;
}

static uint32_t list_addresses(const struct warp_event *event, uint32_t lanes, uint32_t *ret)
{
    uint32_t count = 0;
    for (; lanes; lanes &= lanes - 1)
        ret[count++] = warp_event_address(event, __builtin_ctz(lanes)) & SHARED_ADDRESS_MASK;
    return count;
}

static void check_lanes(struct analysis *analysis, struct block *block, uint32_t site,
                        struct race_time time)
{
    const struct warp_event *event = analysis->event;
    uint32_t lanes = event->lanes, addresses[WARP_LANES];
    if (event->kind == WARP_MATRIX && event->args[0] < 4)
        lanes &= (1U << 8 * event->args[0]) - 1;
    check_access(analysis, block,
                 (struct race_access){ .site = site,
                                       .time = time,
                                       .addresses = addresses,
                                       .count = list_addresses(event, lanes, addresses),
                                       .size_bytes = event->size_bytes });
}

static void check_bulk(struct analysis *analysis, struct block *block, uint32_t site,
                       struct race_time time, uint64_t start)
{
    uint32_t address = start & SHARED_ADDRESS_MASK;
    uint64_t size_bytes = analysis->event->args[2];
    if (size_bytes > MAX_BULK_BYTES)
        add_gap(analysis, RACE_GAP_LIMIT);
    else
        check_access(analysis, block,
                     (struct race_access){ .site = site,
                                           .time = time,
                                           .addresses = &address,
                                           .count = 1,
                                           .size_bytes = size_bytes });
}

static void follow_mbarrier(const struct analysis *analysis, struct race_order *order)
{
    const struct warp_event *event = analysis->event;
    // Before CUDA 13.1, the action of cp.async.mbarrier.arrive is that of a plain arrival.
    bool is_async = event->kind == WARP_ASYNC_BARRIER;
    uint64_t action = is_async ? MBARRIER_ASYNC_ARRIVE : event->args[0];
    uint64_t parity = event->args[is_async ? 0 : 2];
    if (parity > 1)
        add_gap(analysis, RACE_GAP_CLUSTER);
    uint32_t addresses[WARP_LANES], count = list_addresses(event, event->lanes, addresses);
    for (uint32_t i = 0; i < count && action != MBARRIER_INVALIDATE; i++) {
        if (i && addresses[i] == addresses[i - 1])
            continue;
        struct race_phase phase = { addresses[i], parity };
        bool is_known;
        if (action == MBARRIER_INIT)
            is_known = race_mbarrier_init(order, phase.address);
        else if (action == MBARRIER_WAIT)
            is_known = race_mbarrier_waited(order, event->warp, phase);
        else
            is_known =
                race_mbarrier_arrive(order, event->warp, phase, action >= MBARRIER_ASYNC_ARRIVE);
        if (!is_known)
            add_gap(analysis, RACE_GAP_MBARRIER);
    }
}

static void follow_barrier(struct analysis *analysis, struct race_order *order)
{
    const struct warp_event *event = analysis->event;
    uint32_t barrier = event->args[0] % RACE_BARRIERS;
    if (event->kind == WARP_BARRIER)
        race_order_sync(order, event->warp, event->lanes, barrier, event->args[1]);
    else if (!race_order_release(order, event->warp, event->lanes, barrier) &&
             !get_code(analysis, event->launch->kernel)->first_with_trait[RACE_ARRIVES])
        add_gap(analysis, RACE_GAP_BARRIER);
}

static void follow_bulk_load(struct analysis *analysis, struct block *block, uint32_t site)
{
    const uint64_t *args = analysis->event->args;
    struct race_phase phase = { args[3] & SHARED_ADDRESS_MASK, args[5] };
    struct race_time time;
    if (args[4] || args[5] > 1)
        add_gap(analysis, RACE_GAP_CLUSTER);
    else if (!race_mbarrier_bulk_copy(block->order, phase, &time))
        add_gap(analysis, RACE_GAP_MBARRIER);
    else
        check_bulk(analysis, block, site, time, args[1]);
}

static void follow(struct analysis *analysis, struct block *block, struct step step)
{
    const struct warp_event *event = analysis->event;
    struct race_order *order = block->order;
    switch (event->kind) {
    case WARP_SHARED:
    case WARP_MATRIX:
        if (step.trait == RACE_ANSWERED_ATOMIC)
            add_gap(analysis, RACE_GAP_ATOMIC);
        check_lanes(analysis, block, step.site, race_order_now(order, event->warp));
        break;
    case WARP_ASYNC_COPY:
        check_lanes(analysis, block, step.site, race_order_copy(order, event->warp));
        break;
    case WARP_ASYNC_COMMIT:
        race_order_commit(order, event->warp);
        break;
    case WARP_ASYNC_WAIT:
        race_order_wait_groups(order, event->warp, event->args[0]);
        break;
    case WARP_BARRIER:
    case WARP_BARRIER_RELEASE:
        follow_barrier(analysis, order);
        break;
    case WARP_MBARRIER:
    case WARP_ASYNC_BARRIER:
        follow_mbarrier(analysis, order);
        break;
    case WARP_BULK_LOAD:
        follow_bulk_load(analysis, block, step.site);
        break;
    case WARP_BULK_STORE:
    case WARP_BULK_REDUCE_GLOBAL:
        add_gap(analysis, RACE_GAP_BULK_STORE);
        check_bulk(analysis, block, step.site, race_order_now(order, event->warp), event->args[0]);
        break;
    case WARP_WGMMA:
        add_gap(analysis, RACE_GAP_WGMMA);
        break;
    case WARP_REMOTE_SHARED:
    case WARP_CLUSTER_ARRIVE:
    case WARP_CLUSTER_WAIT:
    case WARP_ASYNC_STORE:
    case WARP_ASYNC_REDUCTION:
    case WARP_BULK_SHARED:
    case WARP_BULK_REDUCE_SHARED:
        add_gap(analysis, RACE_GAP_CLUSTER);
        break;
    default:
        break;
    }
}

static struct block *get_block(struct analysis *analysis)
{
    const struct inspected_launch *launch = analysis->event->launch;
    struct map *blocks = &analysis->blocks[launch->index];
    const struct map_entry *entry = map_find(blocks, analysis->event->block + 1);
    if (entry)
        return entry->pointer;
    uint64_t threads = (uint64_t)launch->block[0] * launch->block[1] * launch->block[2];
    if (analysis->block_count == MAX_BLOCKS || threads > WARP_LANES * RACE_MAX_WARPS)
        return NULL;
    struct block *block = xcalloc(1, sizeof *block);
    block->order = race_order_create(threads);
    block->shadow = (struct race_shadow){ .order = block->order,
                                          .on_conflict = on_conflict,
                                          .context = analysis };
    map_insert(blocks, analysis->event->block + 1)->pointer = block;
    analysis->block_count++;
    return block;
}

static void destroy_block(struct analysis *analysis, struct block *block)
{
    analysis->block_count--;
    analysis->shadow_bytes -= block->shadow.size_bytes;
    race_shadow_deinit(&block->shadow);
    race_order_destroy(block->order);
    free(block);
}

static void on_event(void *context, const struct warp_event *event)
{
    struct analysis *analysis = context;
    analysis->event = event;
    analysis->kernel = &analysis->findings->kernels.items[event->launch->kernel->index];
    struct block *block = get_block(analysis);
    if (!block) {
        add_gap_at(analysis->kernel, RACE_GAP_DAMAGE, (struct race_site){ 0 });
        return;
    }
    if (event->kind == WARP_EXIT) {
        if (race_order_exit(block->order, event->warp, event->lanes)) {
            struct map *blocks = &analysis->blocks[event->launch->index];
            map_remove(blocks, map_find(blocks, event->block + 1));
            destroy_block(analysis, block);
        }
        return;
    }
    struct step step = get_step(analysis);
    follow(analysis, block, step);
    if (step.arrivals && event->kind != WARP_BARRIER)
        race_order_arrive(block->order, event->warp, step.arrivals);
    if (event->kind == WARP_SHARED || event->kind == WARP_BARRIER) {
        uint64_t hash = mix(mix(event->shape, event->base), event->offset);
        if (hash == block->last_steps[event->warp] && event->flags == WARP_READS)
            analysis->findings->sites.items[step.site].is_polled = true;
        block->last_steps[event->warp] = hash;
    }
}

static void on_launch_end(void *context, const struct inspected_launch *launch,
                          enum launch_ending ending)
{
    struct analysis *analysis = context;
    struct kernel_races *kernel = &analysis->findings->kernels.items[launch->kernel->index];
    analysis->kernel = kernel;
    kernel->kernel = launch->kernel;
    kernel->launches++;
    add_gaps_of_code(analysis, launch->kernel);
    // A missing barrier event would look like a missing barrier.
    if (ending != ENDS_WHOLE)
        add_gap_at(kernel, ending == ENDS_DAMAGED ? RACE_GAP_DAMAGE : RACE_GAP_UNFINISHED,
                   (struct race_site){ 0 });
    map_for_each (entry, &analysis->blocks[launch->index])
        destroy_block(analysis, entry->pointer);
    map_deinit(&analysis->blocks[launch->index]);
}

static int compare_races(const void *a, const void *b)
{
    const struct race *x = a, *y = b;
    if (x->count != y->count)
        return COMPARE(y->count, x->count);
    return x->sites[0] != y->sites[0] ? COMPARE(x->sites[0], y->sites[0])
                                      : COMPARE(x->sites[1], y->sites[1]);
}

static void conclude(const struct analysis *analysis, struct kernel_races *kernel)
{
    map_deinit(&kernel->race_indexes);
    vector_sort(&kernel->races, compare_races);
    vector_for_each (race, &kernel->races) {
        const struct race_site *site = &analysis->findings->sites.items[race->sites[1]];
        if (site->is_polled)
            add_gap_at(kernel, RACE_GAP_POLLING, *site);
    }
    // Order that is not modelled can only explain races, and so matters only where there are some.
    if (!kernel->races.count)
        kernel->gaps &= ~(1U << RACE_GAP_FENCE | 1U << RACE_GAP_ATOMIC | 1U << RACE_GAP_BARRIER);
}

struct race_findings *race_findings_create(struct inspection *inspection)
{
    struct race_findings *findings = xcalloc(1, sizeof *findings);
    vector_extend_to(&findings->kernels, inspection->function_count);
    autofree struct code *codes = xcalloc(inspection->function_count + 1, sizeof *codes);
    autofree struct map *blocks = xcalloc(inspection->launch_count + 1, sizeof *blocks);
    struct analysis analysis = { .findings = findings, .codes = codes, .blocks = blocks };
    warp_events_read(inspection,
                     &(struct warp_visitor){ INSPECT_RACES, &analysis, on_event, on_launch_end });
    vector_for_each (kernel, &findings->kernels)
        conclude(&analysis, kernel);
    for (size_t i = 0; i < inspection->function_count; i++)
        free(codes[i].arrivals);
    map_deinit(&analysis.steps);
    map_deinit(&analysis.sites);
    vector_deinit(&analysis.step_list);
    return findings;
}

void race_findings_destroy(struct race_findings *findings)
{
    vector_for_each (kernel, &findings->kernels)
        vector_deinit(&kernel->races);
    vector_deinit(&findings->kernels);
    vector_deinit(&findings->sites);
    free(findings);
}
