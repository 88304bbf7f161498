// An instruction of unknown latency raises one of six scoreboards until it is done, and a later one
// names the scoreboards that it waits for. So the causes of a wait are the instructions that raise
// those, on any path that leads to it with no earlier wait for the same.
#include "report/inspect/stall_causes.h"

enum {
    MAX_STEPS = 2048, // back from one instruction
    SCOREBOARDS = 0x3f,
    BARRIER = 0x40, // followed like a seventh scoreboard
};

#define NO_BRANCH UINT32_MAX

struct node {
    uint8_t raises, waits_for;
    bool is_long, falls_through;
    uint32_t first_branch_here, next_branch_there; // lists of the branches to each target
    uint64_t weight;
    size_t search;    // the last that came here
    uint8_t followed; // by that search
    bool is_cause;
};

struct step {
    uint32_t index;
    uint8_t wanted;
};

struct flow {
    const struct inspected_function *function;
    struct node *nodes;
    size_t search;
    VECTOR(struct step) steps;
    VECTOR(uint32_t) causes;
};

// `names` has a space before and after each.
static bool is_one_of(const char *opcode, const char *names)
{
    size_t size = strcspn(opcode, ".");
    for (const char *name = names; (name = strchr(name, ' ')) && size;)
        if (!strncmp(++name, opcode, size) && name[size] == ' ')
            return true;
    return false;
}

static int compare_offset(const void *offset, const void *instruction)
{
    return COMPARE(*(const uint64_t *)offset, ((const struct instruction *)instruction)->offset);
}

static struct node *find_node(const struct flow *flow, uint64_t offset)
{
    const struct instruction *first = flow->function->instructions;
    const struct instruction *found =
        bsearch(&offset, first, flow->function->instruction_count, sizeof(*first), compare_offset);
    return found ? &flow->nodes[found - first] : NULL;
}

// From Volta on, the control bits are: 5 to 7, the scoreboard for its result; 8 to 10, that for its
// operands (7 is none); 11 to 16, those that it waits for.
static struct node decode(const struct instruction *instruction)
{
    uint32_t control = instruction->control;
    const char *opcode = instruction->opcode;
    struct node node = {
        .raises = (1 << (control >> 5 & 7) | 1 << (control >> 8 & 7)) & SCOREBOARDS,
        .waits_for = control >> 11 & SCOREBOARDS,
        .is_long = is_one_of(opcode, " LD LDG LDL ST STG STL ATOM ATOMG RED REDG LDGSTS LDGDEPBAR "
                                     "CCTL TEX TLD TLD4 TXD TXQ TMML SULD SUST SUATOM SURED "),
        // A condition comes before the opcode, or before the target.
        .falls_through = !is_one_of(opcode, " BRA JMP EXIT RET ") || instruction->sass[0] == '@' ||
                         strchr(instruction->sass, ','),
        .first_branch_here = NO_BRANCH,
        .weight = 1,
    };
    if (is_one_of(opcode, " BAR ") && !strstr(opcode, ".ARV")) {
        node.raises |= BARRIER;
        node.waits_for |= BARRIER;
    }
    return node;
}

static void flow_init(struct flow *flow, const struct counted_function *counted)
{
    const struct inspected_function *function = counted->function;
    *flow = (struct flow){ .function = function,
                           .nodes = xcalloc(function->instruction_count, sizeof(*flow->nodes)) };
    for (size_t i = 0; i < function->instruction_count; i++)
        flow->nodes[i] = decode(&function->instructions[i]);
    for (uint32_t i = 0; i < function->instruction_count; i++) {
        const struct instruction *branch = &function->instructions[i];
        const char *operand = strrchr(branch->sass, ' ');
        if (!is_one_of(branch->opcode, " BRA ") || !operand || strncmp(operand, " 0x", 3))
            continue;
        struct node *target = find_node(flow, strtoull(operand, NULL, 16));
        if (target) {
            flow->nodes[i].next_branch_there = target->first_branch_here;
            target->first_branch_here = i;
        }
    }
    // Samples that found an instruction issuing tell how often it ran: see charge_previous().
    vector_for_each (counts, &counted->instructions) {
        struct node *node = find_node(flow, counts->instruction.offset);
        if (node && node > flow->nodes)
            node[-1].weight += (uint32_t)counts->values[STALL_SELECTED];
    }
}

static void step_back(struct flow *flow, uint32_t index, uint8_t wanted)
{
    if (index && flow->nodes[index - 1].falls_through)
        *vector_push(&flow->steps) = (struct step){ index - 1, wanted };
    for (uint32_t branch = flow->nodes[index].first_branch_here;
         branch != NO_BRANCH && flow->steps.count < MAX_STEPS;
         branch = flow->nodes[branch].next_branch_there)
        *vector_push(&flow->steps) = (struct step){ branch, wanted };
}

// Breadth first, so that the limit leaves out the furthest.
static void find_causes(struct flow *flow, uint32_t waiter, uint8_t wanted)
{
    flow->search++;
    flow->steps.count = flow->causes.count = 0;
    step_back(flow, waiter, wanted);
    for (size_t i = 0; i < flow->steps.count && i < MAX_STEPS; i++) {
        struct step step = flow->steps.items[i];
        struct node *node = &flow->nodes[step.index];
        if (node->search != flow->search) {
            node->search = flow->search;
            node->followed = 0;
            node->is_cause = false;
        }
        step.wanted &= (uint8_t)~node->followed;
        node->followed |= step.wanted;
        if (node->raises & step.wanted && !node->is_cause) {
            node->is_cause = true;
            *vector_push(&flow->causes) = step.index;
        }
        step.wanted &= (uint8_t)~node->waits_for;
        if (step.wanted)
            step_back(flow, step.index, step.wanted);
    }
}

// An instruction may wait for a global and a shared load at once: the reason tells which held it.
static void prefer_causes(struct flow *flow, bool is_long)
{
    size_t kept = 0;
    vector_for_each (cause, &flow->causes)
        if (flow->nodes[*cause].is_long == is_long)
            flow->causes.items[kept++] = *cause;
    if (kept)
        flow->causes.count = kept;
}

struct charge {
    uint32_t offset;
    enum stall_reason reason;
    uint64_t samples;
};

typedef VECTOR(struct charge) charge_list;

// Rounds running totals, so that no sample is made or lost. False if there is no cause.
static bool share_out(const struct flow *flow, enum stall_reason reason, uint64_t samples,
                      charge_list *charges)
{
    uint64_t whole = 0, weight = 0, given = 0;
    vector_for_each (cause, &flow->causes)
        whole += flow->nodes[*cause].weight;
    if (!whole)
        return false;
    vector_for_each (cause, &flow->causes) {
        weight += flow->nodes[*cause].weight;
        uint64_t due = (uint64_t)((__uint128_t)samples * weight / whole);
        if (due > given)
            *vector_push(charges) =
                (struct charge){ flow->function->instructions[*cause].offset, reason, due - given };
        given = due;
    }
    return true;
}

static void charge_reason(struct flow *flow, struct counts *counts, enum stall_reason reason,
                          charge_list *charges)
{
    const struct node *waiter = find_node(flow, counts->instruction.offset);
    if (!waiter || !counts->values[reason])
        return;
    find_causes(flow, (uint32_t)(waiter - flow->nodes),
                reason == STALL_BARRIER ? BARRIER : waiter->waits_for & SCOREBOARDS);
    prefer_causes(flow, reason == STALL_LONG_SCOREBOARD);
    if (share_out(flow, reason, counts->values[reason], charges))
        counts->values[reason] = 0;
}

// A warp moves on as it issues, even past a branch that it will take, or its exit.
static void charge_previous(const struct flow *flow, struct counts *counts,
                            enum stall_reason reason, charge_list *charges)
{
    const struct node *node = find_node(flow, counts->instruction.offset);
    if (!node || node == flow->nodes || !counts->values[reason])
        return;
    *vector_push(charges) =
        (struct charge){ flow->function->instructions[node - flow->nodes - 1].offset, reason,
                         counts->values[reason] };
    counts->values[reason] = 0;
}

void charge_stalls_to_causes(struct counted_function *function)
{
    if (!function->function->instruction_count)
        return;
    struct flow flow;
    flow_init(&flow, function);
    // Applied afterwards, or a load would pass on what it was charged to the load before it.
    charge_list charges = { 0 };
    vector_for_each (counts, &function->instructions) {
        charge_reason(&flow, counts, STALL_LONG_SCOREBOARD, &charges);
        charge_reason(&flow, counts, STALL_SHORT_SCOREBOARD, &charges);
        charge_reason(&flow, counts, STALL_BARRIER, &charges);
        charge_previous(&flow, counts, STALL_SELECTED, &charges);
        charge_previous(&flow, counts, STALL_WAIT, &charges);
        charge_previous(&flow, counts, STALL_DRAIN, &charges);
    }
    vector_for_each (charge, &charges)
        counters_at(function, charge->offset)->values[charge->reason] += charge->samples;
    vector_deinit(&charges);
    vector_deinit(&flow.steps);
    vector_deinit(&flow.causes);
    free(flow.nodes);
}
