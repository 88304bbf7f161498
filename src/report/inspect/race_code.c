#include "report/inspect/race_code.h"

#include "base/memory.h"

enum {
    LOOKAHEAD = 16,
    MAX_SWEEPS = 64,
    ANY_BARRIER = UINT16_MAX,
    UNGUARDED = 28,
    OTHER_GUARD = 30,
};

static bool is(const struct instruction *instruction, const char *opcode_start)
{
    return !strncmp(instruction->opcode, opcode_start, strlen(opcode_start));
}

static const char *operands(const struct instruction *instruction)
{
    const char *opcode = strstr(instruction->sass, instruction->opcode);
    const char *text = opcode ? opcode + strlen(instruction->opcode) : "";
    return text + strspn(text, " ");
}

static const struct instruction *find_soon(const struct inspected_function *function, size_t index,
                                           const char *opcode_start)
{
    for (size_t i = index + 1; i < function->instruction_count && i <= index + LOOKAHEAD; i++) {
        const struct instruction *next = &function->instructions[i];
        if (is(next, opcode_start))
            return next;
        if (is(next, "MEMBAR") || is(next, "STS") || is(next, "ATOM") || is(next, "BAR"))
            break;
    }
    return NULL;
}

static bool have_same_address(const struct instruction *a, const struct instruction *b)
{
    const char *in_a = strchr(a->sass, '['), *in_b = strchr(b->sass, '[');
    return in_a && in_b && !strncmp(in_a, in_b, strcspn(in_a, "]") + 1);
}

enum race_trait race_trait_of(const struct inspected_function *function, size_t index)
{
    const struct instruction *instruction = &function->instructions[index];
    // Two hand nothing to another warp: that of fence.proxy.async, and what -G puts before exits.
    if (is(instruction, "MEMBAR") && !strstr(instruction->opcode, ".VC"))
        return find_soon(function, index, "FENCE.VIEW") ? RACE_PLAIN : RACE_FENCE;
    if (is(instruction, "UTMALDG") || is(instruction, "UTMASTG") || is(instruction, "UTMAREDG") ||
        is(instruction, "UTC"))
        return RACE_TENSOR_COPY;
    if (is(instruction, "BAR.ARV"))
        return RACE_ARRIVES;
    if (is(instruction, "ATOM") && !strstr(instruction->opcode, ".CAST") &&
        strncmp(operands(instruction), "RZ,", 3) != 0 &&
        strncmp(operands(instruction), "PT, RZ,", 7) != 0)
        return RACE_ANSWERED_ATOMIC;
    if (is(instruction, "LD")) {
        const struct instruction *swap = find_soon(function, index, "ATOM");
        if (swap && strstr(swap->opcode, ".CAS") && have_same_address(instruction, swap))
            return RACE_ATOMIC_LOAD;
    }
    return RACE_PLAIN;
}

static bool has_event(const struct instruction *instruction)
{
    static const char *const opcodes[] = { "LDS", "STS", "ATOMS", "BAR.SYNC", "BAR.RED", "EXIT" };
    for (size_t i = 0; i < COUNT_OF(opcodes); i++)
        if (is(instruction, opcodes[i]))
            return true;
    return false;
}

// Guards are numbered so that the lowest bit negates: @P0, @!P0, @P1 ... @!UP6.
static int guard_of(const struct instruction *instruction)
{
    const char *text = instruction->sass;
    if (*text++ != '@')
        return UNGUARDED;
    int is_negated = *text == '!', is_uniform = text[is_negated] == 'U';
    text += is_negated + is_uniform;
    if (text[0] != 'P' || text[1] < '0' || text[1] > '6')
        return OTHER_GUARD;
    return 2 * (7 * is_uniform + text[1] - '0') + is_negated;
}

static bool may_change(const struct instruction *instruction, int guard)
{
    const char name[] = { 'P', (char)('0' + guard / 2 % 7), 0 };
    const char *text = operands(instruction);
    return strstr(text, name) || strstr(text, "PR");
}

// The barriers at which a warp may arrive before its next event, from each instruction on.
struct flow {
    const struct inspected_function *function;
    uint16_t *from; // with one more at the end
    uint16_t on_return;
    // A warp that had an event at a guarded instruction knows that guard to hold, until it changes.
    int known_guard;
    const struct flow *unknowing; // NULL if this is it
};

static uint16_t arrivals_at_target(const struct flow *flow, const struct instruction *jump)
{
    const char *last = strrchr(jump->sass, ' ');
    if (!last || strncmp(last, " 0x", 3) != 0)
        return ANY_BARRIER;
    size_t index = race_index_of(flow->function, strtoul(last, NULL, 16));
    return index < flow->function->instruction_count ? flow->from[index] : ANY_BARRIER;
}

static uint16_t arrivals_if_executed(const struct flow *flow, const struct instruction *instruction,
                                     uint16_t next)
{
    if (has_event(instruction))
        return 0;
    if (is(instruction, "BAR.ARV")) {
        char *end;
        unsigned long barrier = strtoul(operands(instruction), &end, 16);
        return *end == ',' && barrier < 16 ? next | 1 << barrier : ANY_BARRIER;
    }
    if (is(instruction, "BRA")) {
        bool may_go_on = strchr(instruction->sass, ',') || strchr(instruction->opcode, '.');
        return arrivals_at_target(flow, instruction) | (may_go_on ? next : 0);
    }
    if (is(instruction, "CALL.REL"))
        return arrivals_at_target(flow, instruction) | next;
    if (is(instruction, "RET"))
        return flow->on_return;
    if (is(instruction, "CALL") || is(instruction, "BRX") || is(instruction, "JM"))
        return ANY_BARRIER;
    return next;
}

static uint16_t arrivals_from(const struct flow *flow, size_t index)
{
    const struct instruction *instruction = &flow->function->instructions[index];
    int guard = guard_of(instruction);
    uint16_t next = flow->from[index + 1];
    if (flow->unknowing) {
        if (guard == (flow->known_guard ^ 1))
            return next;
        if (may_change(instruction, flow->known_guard) || is(instruction, "CALL"))
            return flow->unknowing->from[index];
    }
    bool may_skip = guard != UNGUARDED && guard != flow->known_guard;
    return arrivals_if_executed(flow, instruction, next) | (may_skip ? next : 0);
}

static void solve(struct flow *flow)
{
    size_t count = flow->function->instruction_count;
    bool has_changed = true;
    for (int sweep = 0; has_changed && sweep < MAX_SWEEPS; sweep++) {
        has_changed = false;
        for (size_t i = count; i--;) {
            uint16_t arrivals = arrivals_from(flow, i), on_return = flow->on_return;
            if (is(&flow->function->instructions[i], "CALL"))
                flow->on_return |= flow->from[i + 1];
            has_changed |= arrivals != flow->from[i] || on_return != flow->on_return;
            flow->from[i] = arrivals;
        }
    }
    if (has_changed)
        memset(flow->from, 0xff, count * sizeof *flow->from);
}

uint16_t *race_arrivals_after(const struct inspected_function *function)
{
    size_t count = function->instruction_count;
    uint16_t *after = xcalloc(count + 1, sizeof *after);
    autofree uint16_t *unknowing_from = xcalloc(count + 1, sizeof *after);
    struct flow unknowing = { .function = function,
                              .from = unknowing_from,
                              .on_return = function->launch_count ? 0 : ANY_BARRIER,
                              .known_guard = UNGUARDED };
    solve(&unknowing);
    uint32_t guards = 0;
    for (size_t i = 0; i < count; i++) {
        const struct instruction *instruction = &function->instructions[i];
        after[i] = unknowing_from[i + 1]; // no instruction that has an event jumps
        if (after[i])
            guards |= 1U << guard_of(instruction);
    }
    for (int guard = 0; guard < UNGUARDED; guard++) {
        if (!(guards & 1U << guard))
            continue;
        autofree uint16_t *from = xcalloc(count + 1, sizeof *from);
        solve(&(struct flow){ function, from, unknowing.on_return, guard, &unknowing });
        for (size_t i = 0; i < count; i++)
            if (guard_of(&function->instructions[i]) == guard &&
                !may_change(&function->instructions[i], guard))
                after[i] = from[i + 1];
    }
    return after;
}

size_t race_index_of(const struct inspected_function *function, uint64_t offset)
{
    size_t low = 0, high = function->instruction_count;
    while (low < high) {
        size_t middle = (low + high) / 2;
        if (function->instructions[middle].offset == offset)
            return middle;
        if (function->instructions[middle].offset < offset)
            low = middle + 1;
        else
            high = middle;
    }
    return function->instruction_count;
}
