// Names the stages that idle time was spent in, and decides which faults are worth a finding.
#include "report/gpu/analysis.h"

enum {
    MIN_STAKE_NS = 1000000,
    MIN_STAKE_PERCENT = 5,
};

// How often a fault must occur to be a habit.
static const uint64_t min_counts[FAULT_COUNT] = {
    [FAULT_LAUNCH_BOUND] = STORM_OPERATIONS,
    [FAULT_SYNC] = 5,
    [FAULT_ALLOCATION] = 10,
};

struct stages {
    const struct node *nodes;
    const struct gpu_cost *totals;
    uint32_t *of_node; // its outermost ancestor that launched nothing, or NODE_ROOT
};

struct stage {
    enum cause cause;
    uint32_t name;
};

static uint32_t *find_stages(const struct ledger *ledger, const struct gpu_cost *totals)
{
    uint32_t *stages = xcalloc(ledger->nodes.count, sizeof(*stages));
    for (uint32_t i = NODE_ROOT_COUNT; i < ledger->nodes.count; i++) {
        const struct node *node = &ledger->nodes.items[i];
        // Samples miss most launches, so they cannot show that a function makes none.
        if (!node->is_sampled && !totals[i].kernels && !totals[i].copies)
            stages[i] = stages[node->parent] ? stages[node->parent] : i;
    }
    return stages;
}

// A stage is all that happens between launches, however many calls that takes. Failing that, it is
// the launching code's own time.
static struct stage stage_of(const struct stages *stages, const struct tally_key *key)
{
    uint32_t function = stages->of_node[key->place.calls];
    uint32_t range = stages->of_node[key->place.ranges];
    if (range && (!function || stages->totals[range].idle_ns >= stages->totals[function].idle_ns))
        return (struct stage){ CAUSE_RANGE, stages->nodes[range].name };
    const struct node *node = &stages->nodes[function ? function : key->place.calls];
    if (node->name != TIMELINE_NONE)
        return (struct stage){ node->is_sampled ? CAUSE_SAMPLED : CAUSE_FUNCTION, node->name };
    if (key->place.ranges)
        return (struct stage){ CAUSE_RANGE, stages->nodes[key->place.ranges].name };
    return (struct stage){ key->place.calls == NODE_OFF_CPU ? CAUSE_OFF_CPU : CAUSE_UNTRACED,
                           key->name };
}

static struct map_entry *row_number(struct map *numbers, const struct tally_key *key, uint32_t kind,
                                    struct stage stage)
{
    const uint32_t parts[] = { key->device, key->phase, kind, stage.cause, stage.name };
    return map_insert(numbers, map_key_of(parts, sizeof(parts), 0));
}

static int compare_causes(const void *left, const void *right)
{
    const struct idle_cause *a = left, *b = right;
    return a->phase != b->phase ? COMPARE(a->phase, b->phase) : COMPARE(b->idle_ns, a->idle_ns);
}

static void list_causes(struct analysis *analysis, const struct stages *stages)
{
    cleanup(map_deinit) struct map numbers = { 0 };
    vector_for_each (tally, &analysis->ledger.causes.rows) {
        const struct tally_key *key = &tally->key;
        struct stage stage = key->kind == CAUSE_UNTRACED ? stage_of(stages, key)
                                                         : (struct stage){ key->kind, key->name };
        struct gpu_device *device = &analysis->report->devices[key->device];
        struct map_entry *number = row_number(&numbers, key, 0, stage);
        if (!number->value) {
            *vector_push(&device->causes) =
                (struct idle_cause){ key->phase, stage.cause, stage.name, 0 };
            number->value = device->causes.count;
        }
        device->causes.items[number->value - 1].idle_ns += tally->total_ns;
        if (stage.cause == CAUSE_PAUSED && key->phase == PHASE_STEADY)
            device->paused_ns += tally->total_ns;
    }
    for (size_t i = 0; i < analysis->report->device_count; i++)
        vector_sort(&analysis->report->devices[i].causes, compare_causes);
}

static int compare_tallies(const void *left, const void *right)
{
    const struct tally *a = left, *b = right;
    return COMPARE(b->total_ns, a->total_ns);
}

static int compare_findings(const void *left, const void *right)
{
    const struct finding *a = left, *b = right;
    return COMPARE(b->stake_ns, a->stake_ns);
}

static bool is_worth_saying(const struct gpu_report *report, const struct finding *finding)
{
    const struct gpu_device *device = &report->devices[finding->device];
    uint64_t working_ns = gpu_working_ns(device) - device->paused_ns;
    return finding->count >= min_counts[finding->fault] && finding->stake_ns >= MIN_STAKE_NS &&
           finding->stake_ns >= working_ns / 100 * MIN_STAKE_PERCENT;
}

static void list_findings(struct analysis *analysis, const struct stages *stages)
{
    struct gpu_report *report = analysis->report;
    cleanup(map_deinit) struct map numbers = { 0 };
    // Each finding takes its names from its first tally.
    vector_sort(&analysis->ledger.faults.rows, compare_tallies);
    vector_for_each (tally, &analysis->ledger.faults.rows) {
        const struct tally_key *key = &tally->key;
        bool is_stage = key->kind == FAULT_SLOW_STAGE;
        struct stage stage = is_stage ? stage_of(stages, key) : (struct stage){ 0 };
        struct map_entry *number = row_number(&numbers, key, key->kind, stage);
        if (!number->value) {
            uint32_t caller =
                key->place.calls >= NODE_ROOT_COUNT ? key->place.calls : key->place.ranges;
            *vector_push(&report->findings) = (struct finding){
                .device = key->device,
                .fault = key->kind,
                .stage = stage.cause,
                .name = is_stage ? stage.name : key->name,
                .caller = is_stage ? TIMELINE_NONE : stages->nodes[caller].name,
            };
            number->value = report->findings.count;
        }
        report->findings.items[number->value - 1].count += tally->count;
        report->findings.items[number->value - 1].stake_ns += tally->total_ns;
    }
    size_t kept = 0;
    vector_for_each (finding, &report->findings)
        if (is_worth_saying(report, finding))
            report->findings.items[kept++] = *finding;
    report->findings.count = kept;
    vector_sort(&report->findings, compare_findings);
}

void draw_conclusions(struct analysis *analysis)
{
    const struct ledger *ledger = &analysis->ledger;
    autofree struct gpu_cost *totals = ledger_totals(ledger);
    ledger_roll_up(ledger, totals, analysis->catalog->name_count, analysis->report->launchers);
    autofree uint32_t *of_node = find_stages(ledger, totals);
    struct stages stages = { ledger->nodes.items, totals, of_node };
    list_causes(analysis, &stages);
    list_findings(analysis, &stages);
    analysis->report->is_estimate |= ledger->is_cut;
}
