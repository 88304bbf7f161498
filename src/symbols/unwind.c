#include "symbols/unwind.h"

#include "base/vector.h"

#include <dwarf.h>

enum {
    FRAME_ADDRESS = ARCH_REGISTER_COUNT, // stands where a register's number does
    MAX_OPERATIONS = 64,                 // in one rule
    MAX_OPERANDS = 16,
};

// Every register that a table reads is turned into DW_OP_bregx.
struct operation {
    uint8_t atom, base;
    int64_t number;
};

// Nearly all are a register or the frame address plus an offset, and so have no operations.
struct recovery {
    uint8_t target, base;
    bool is_in_memory;
    uint8_t operation_count;
    int32_t offset; // or the index of the first operation
};

struct unwind_rule {
    bool is_first_frame, is_signal_frame;
    uint8_t recovery_count; // the first is for the frame address
    struct recovery recoveries[];
    // The operations follow.
};

struct draft {
    struct recovery recoveries[ARCH_REGISTER_COUNT + 1];
    struct operation operations[MAX_OPERATIONS];
    uint8_t recovery_count, operation_count;
    bool is_first_frame, is_signal_frame;
};

static struct operation operation_from(const Dwarf_Op *op)
{
    uint8_t atom = op->atom;
    uint64_t base, offset = 0;
    if (atom >= DW_OP_lit0 && atom <= DW_OP_lit31)
        return (struct operation){ DW_OP_constu, .number = atom - DW_OP_lit0 };
    if (atom >= DW_OP_const1u && atom <= DW_OP_consts)
        return (struct operation){ DW_OP_constu, .number = (int64_t)op->number };
    if (atom == DW_OP_call_frame_cfa)
        return (struct operation){ DW_OP_bregx, .base = FRAME_ADDRESS };
    if (atom >= DW_OP_breg0 && atom <= DW_OP_breg31) {
        base = atom - DW_OP_breg0;
        offset = op->number;
    } else if (atom == DW_OP_bregx || atom == DW_OP_regx) {
        base = op->number;
        offset = atom == DW_OP_bregx ? op->number2 : 0;
    } else {
        return (struct operation){ atom, .number = (int64_t)op->number };
    }
    return base < ARCH_REGISTER_COUNT ? (struct operation){ DW_OP_bregx, base, (int64_t)offset }
                                      : (struct operation){ 0 };
}

static bool add_recovery(struct draft *draft, uint8_t target, const Dwarf_Op *ops, size_t count)
{
    bool is_value = ops[count - 1].atom == DW_OP_stack_value;
    struct recovery recovery = { .target = target,
                                 .is_in_memory = target != FRAME_ADDRESS && !is_value &&
                                                 ops[0].atom != DW_OP_regx };
    count -= is_value;
    if (!count || count > (size_t)MAX_OPERATIONS - draft->operation_count)
        return false;
    struct operation *operations = draft->operations + draft->operation_count;
    for (size_t i = 0; i < count; i++)
        operations[i] = operation_from(&ops[i]);

    bool adds = count == 2 && operations[1].atom == DW_OP_plus_uconst;
    int64_t offset = (int64_t)((uint64_t)operations[0].number + (adds ? ops[1].number : 0));
    if (operations[0].atom == DW_OP_bregx && (count == 1 || adds) && offset == (int32_t)offset) {
        recovery.base = operations[0].base;
        recovery.offset = (int32_t)offset;
    } else {
        recovery.offset = draft->operation_count;
        recovery.operation_count = count;
        draft->operation_count += count;
    }
    bool is_implied = target == ARCH_STACK_POINTER && recovery.base == FRAME_ADDRESS &&
                      !recovery.offset && !recovery.is_in_memory;
    if (!is_implied)
        draft->recoveries[draft->recovery_count++] = recovery;
    return true;
}

static struct unwind_rule *finish(const struct draft *draft)
{
    size_t recovery_bytes = draft->recovery_count * sizeof(struct recovery);
    size_t operation_bytes = draft->operation_count * sizeof(struct operation);
    struct unwind_rule *rule = xcalloc(1, sizeof(*rule) + recovery_bytes + operation_bytes);
    rule->is_first_frame = draft->is_first_frame;
    rule->is_signal_frame = draft->is_signal_frame;
    rule->recovery_count = draft->recovery_count;
    memcpy(rule->recoveries, draft->recoveries, recovery_bytes);
    memcpy(rule->recoveries + rule->recovery_count, draft->operations, operation_bytes);
    return rule;
}

struct unwind_rule *unwind_rule_from_table(Dwarf_Frame *frame)
{
    struct draft draft = { 0 };
    Dwarf_Op room[3], *ops;
    size_t count;
    if (dwarf_frame_info(frame, NULL, NULL, &draft.is_signal_frame) != ARCH_PROGRAM_COUNTER ||
        dwarf_frame_cfa(frame, &ops, &count) != 0 || !count ||
        !add_recovery(&draft, FRAME_ADDRESS, ops, count))
        return NULL;
    for (int target = 0; target < ARCH_REGISTER_COUNT; target++) {
        if (dwarf_frame_register(frame, target, room, &ops, &count) != 0 ||
            (count && !add_recovery(&draft, target, ops, count)))
            return NULL;
        // Any other register keeps its value, even if libdw calls it undefined: some releases
        // say that of a callee-saved register that the table does not mention.
        if (!count && target == ARCH_PROGRAM_COUNTER) {
            if (!ops)
                return NULL;
            draft.is_first_frame = true;
        }
    }
    return finish(&draft);
}

#define RETURN_ADDRESS                                                                             \
    {                                                                                              \
        ARCH_PROGRAM_COUNTER, FRAME_ADDRESS, true, 0, ARCH_RETURN_ADDRESS_OFFSET                   \
    }

struct unwind_rule *unwind_rule_for_stub(int32_t frame_bytes)
{
    return finish(&(struct draft){
        { { FRAME_ADDRESS, ARCH_STACK_POINTER, .offset = frame_bytes }, RETURN_ADDRESS },
        .recovery_count = 2 });
}

struct unwind_rule *unwind_rule_for_first_frame(void)
{
    return finish(&(struct draft){ .is_first_frame = true });
}

bool unwind_rule_is_for_signal(const struct unwind_rule *rule)
{
    return rule && rule->is_signal_frame;
}

static bool read_stack(const struct unwinder *unwinder, uint64_t address, uint64_t *ret)
{
    uint64_t offset = address - unwinder->stack_address;
    if (offset >= unwinder->stack_bytes || unwinder->stack_bytes - offset < sizeof(*ret))
        return false;
    memcpy(ret, unwinder->stack + offset, sizeof(*ret));
    return true;
}

// The callee's registers, which all of a rule's recoveries start from.
struct bases {
    uint64_t values[ARCH_REGISTER_COUNT + 1];
    uint32_t known;
};

static bool combine(uint8_t atom, uint64_t *left, uint64_t right)
{
    int64_t a = (int64_t)*left, b = (int64_t)right;
    // clang-format off
    switch (atom) {
    case DW_OP_plus:  *left += right; return true;
    case DW_OP_minus: *left -= right; return true;
    case DW_OP_mul:   *left *= right; return true;
    case DW_OP_and:   *left &= right; return true;
    case DW_OP_or:    *left |= right; return true;
    case DW_OP_xor:   *left ^= right; return true;
    case DW_OP_shl:   *left = right < 64 ? *left << right : 0; return true;
    case DW_OP_shr:   *left = right < 64 ? *left >> right : 0; return true;
    case DW_OP_eq:    *left = a == b; return true;
    case DW_OP_ne:    *left = a != b; return true;
    case DW_OP_lt:    *left = a < b; return true;
    case DW_OP_le:    *left = a <= b; return true;
    case DW_OP_gt:    *left = a > b; return true;
    case DW_OP_ge:    *left = a >= b; return true;
    default:          return false;
    }
    // clang-format on
}

// Knows what compilers, linkers and hand-written tables use, which has no branches.
static bool evaluate(const struct unwinder *unwinder, const struct bases *bases,
                     const uint8_t *operations, size_t count, uint64_t *ret)
{
    uint64_t operands[MAX_OPERANDS + 1] = { 0 }, *top = operands;
    for (size_t i = 0; i < count; i++) {
        struct operation op;
        memcpy(&op, operations + i * sizeof(op), sizeof(op));
        size_t depth = (size_t)(top - operands);
        if (op.atom == DW_OP_constu || op.atom == DW_OP_bregx) {
            bool has_base = op.atom == DW_OP_bregx;
            if (depth == MAX_OPERANDS || (has_base && !(bases->known >> op.base & 1)))
                return false;
            *++top = (has_base ? bases->values[op.base] : 0) + (uint64_t)op.number;
        } else if (depth && op.atom == DW_OP_plus_uconst) {
            *top += (uint64_t)op.number;
        } else if (depth && op.atom == DW_OP_deref) {
            if (!read_stack(unwinder, *top, top))
                return false;
        } else if ((depth && op.atom == DW_OP_drop) ||
                   (depth > 1 && combine(op.atom, top - 1, *top))) {
            top--;
        } else {
            return false;
        }
    }
    *ret = *top;
    return top > operands;
}

static enum unwind_result recover(struct unwinder *unwinder, const struct recovery *recoveries,
                                  size_t count)
{
    struct bases bases;
    memcpy(bases.values, unwinder->registers, sizeof(unwinder->registers));
    bases.values[FRAME_ADDRESS] = 0;
    bases.known = unwinder->known & ~(1U << FRAME_ADDRESS);
    const uint8_t *operations = (const uint8_t *)(recoveries + count);
    for (const struct recovery *step = recoveries; step < recoveries + count; step++) {
        uint64_t value = bases.values[step->base] + (uint64_t)(int64_t)step->offset;
        bool is_known = bases.known >> step->base & 1;
        if (step->operation_count)
            is_known = evaluate(unwinder, &bases,
                                operations + (size_t)step->offset * sizeof(struct operation),
                                step->operation_count, &value);
        if (step->target == FRAME_ADDRESS) {
            if (!is_known)
                return UNWIND_STUCK;
            unwinder->registers[ARCH_STACK_POINTER] = bases.values[FRAME_ADDRESS] = value;
            bases.known |= 1U << FRAME_ADDRESS;
            continue;
        }
        if (is_known && step->is_in_memory && !read_stack(unwinder, value, &value)) {
            // In an epilogue, tables still give the slots of registers that have been popped.
            if (step->target != ARCH_PROGRAM_COUNTER &&
                unwinder->stack_address - value - 1 < ARCH_RED_ZONE_BYTES)
                continue;
            is_known = false;
        }
        unwinder->registers[step->target] = value;
        uint32_t bit = 1U << step->target;
        unwinder->known = is_known ? unwinder->known | bit : unwinder->known & ~bit;
    }
    uint32_t needed = 1U << ARCH_PROGRAM_COUNTER | 1U << ARCH_STACK_POINTER;
    return (unwinder->known & needed) == needed ? UNWIND_STEPPED : UNWIND_STUCK;
}

enum unwind_result unwind_step(struct unwinder *unwinder, const struct unwind_rule *rule)
{
    static const struct recovery by_frame_pointer[] = {
        { FRAME_ADDRESS, ARCH_FRAME_POINTER, .offset = -ARCH_SAVED_FRAME_POINTER_OFFSET },
        { ARCH_FRAME_POINTER, FRAME_ADDRESS, true, 0, ARCH_SAVED_FRAME_POINTER_OFFSET },
        RETURN_ADDRESS,
    };
    if (rule && rule->is_first_frame)
        return UNWIND_AT_FIRST_FRAME;
    uint64_t stack_pointer = unwinder->registers[ARCH_STACK_POINTER];
    bool was_interrupted = !unwinder->is_return_address;
    enum unwind_result result =
        rule ? recover(unwinder, rule->recoveries, rule->recovery_count)
             : recover(unwinder, by_frame_pointer, COUNT_OF(by_frame_pointer));
    unwinder->is_return_address = !rule || !rule->is_signal_frame;

    // Stacks grow down, so this ends every loop. vfork() keeps its return address in a register,
    // and a signal handler may have a stack of its own.
    bool went_up = unwinder->registers[ARCH_STACK_POINTER] + was_interrupted > stack_pointer;
    return went_up || !unwinder->is_return_address ? result : UNWIND_STUCK;
}
