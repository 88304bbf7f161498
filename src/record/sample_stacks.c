#include "record/sample_stacks.h"

#include "record/code_cache.h"
#include "symbols/unwind.h"

_Static_assert((int)SNAPSHOT_REGISTER_COUNT == ARCH_REGISTER_COUNT, "both use DWARF's numbers");

struct sample_frame sample_frame_named(struct names *names, const char *text)
{
    struct sample_frame frame = { .name = names_id_of_text(names, NAME_FUNCTION, text) };
    frame.file = names_id_of_text(names, NAME_LABEL, "");
    return frame;
}

static struct unwinder unwinder_for(const struct snapshot *snapshot)
{
    const struct snapshot_registers *registers = &snapshot->registers;
    struct unwinder unwinder = { .known = registers->known,
                                 .is_return_address = registers->is_return_address,
                                 .stack = snapshot->stack,
                                 .stack_address = registers->values[SNAPSHOT_STACK_POINTER],
                                 .stack_bytes = snapshot->stack_bytes };
    memcpy(unwinder.registers, registers->values, sizeof(unwinder.registers));
    return unwinder;
}

static void reverse(sample_stack *stack)
{
    for (size_t low = 0, high = stack->count - 1; low < high; low++, high--) {
        struct sample_frame frame = stack->items[low];
        stack->items[low] = stack->items[high];
        stack->items[high] = frame;
    }
}

bool sample_stack_of(const struct sample_origin *origin, const struct snapshot *snapshot,
                     sample_stack *ret)
{
    struct unwinder unwinder = unwinder_for(snapshot);
    enum unwind_result result = UNWIND_STEPPED;
    // Addresses in no known code are believed only if they lead back to some.
    size_t believed = 1;
    ret->count = 0;
    for (size_t steps = 0; result == UNWIND_STEPPED && steps < SAMPLE_MAX_DEPTH; steps++) {
        const struct code *code = code_cache_find(origin, unwinder.registers[ARCH_PROGRAM_COUNTER],
                                                  unwinder.is_return_address);
        if (ret->count + (code ? code->frame_count : 1) >= SAMPLE_MAX_DEPTH)
            break;
        if (code) {
            for (uint32_t i = 0; i < code->frame_count; i++)
                *vector_push(ret) = code->frames[i];
            believed = ret->count;
        } else {
            *vector_push(ret) = sample_frame_named(origin->names, "(unknown code)");
        }
        result = unwind_step(&unwinder, code ? code->rule : NULL);
    }
    ret->count = believed;
    reverse(ret);
    return result == UNWIND_AT_FIRST_FRAME;
}

bool sample_mapping_of(struct modules *modules, uint32_t pid, const char *path, uint64_t address,
                       uint64_t size, uint64_t file_offset, struct mapping *ret)
{
    uint64_t identity = 0;
    if (strcmp(path, MODULE_VDSO) != 0) {
        autofree char *in_its_root = xasprintf("/proc/%u/root%s", pid, path);
        struct stat file;
        if (path[0] != '/' || (stat(in_its_root, &file) < 0 && stat(path, &file) < 0))
            return false;
        identity = wire_file_identity(&file);
    }
    *ret = (struct mapping){ .low = address,
                             .high = address + size,
                             .module = modules_find(modules, path, identity) };
    return modules_bias(modules, ret->module, pid, address, file_offset, &ret->bias);
}
