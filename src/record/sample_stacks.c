#include "record/sample_stacks.h"

#include "record/code_cache.h"
#include "symbols/unwind.h"

#include <limits.h>
#include <unistd.h>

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
    struct code_cache *cache = code_cache_for_next_stack(origin->modules);
    enum unwind_result result = UNWIND_STEPPED;
    // Addresses in no known code are believed only if they lead back to some.
    size_t believed = 1;
    bool was_unknown = false;
    ret->count = 0;
    for (size_t steps = 0; result == UNWIND_STEPPED && steps < SAMPLE_MAX_DEPTH; steps++) {
        const struct code *code = code_cache_find(
            cache, origin, unwinder.registers[ARCH_PROGRAM_COUNTER], unwinder.is_return_address);
        if (ret->count + (code ? code->frame_count : 1) >= SAMPLE_MAX_DEPTH)
            break;
        if (code) {
            vector_reserve(ret, code->frame_count);
            for (uint32_t i = 0; i < code->frame_count; i++)
                ret->items[ret->count++] = code->frames[i];
            believed = ret->count;
        } else if (!was_unknown) {
            *vector_push(ret) = sample_frame_named(origin->names, "(unknown code)");
        }
        was_unknown = !code;
        result = unwind_step(&unwinder, code ? code->rule : NULL);
    }
    ret->count = believed;
    reverse(ret);
    return result == UNWIND_AT_FIRST_FRAME;
}

// A deleted executable, or one in a memfd, can still be read through its process.
static bool stat_if_executable(uint32_t pid, const char *path, struct stat *ret)
{
    autofree char *link = xasprintf("/proc/%u/exe", pid);
    char target[PATH_MAX] = { 0 };
    return readlink(link, target, sizeof(target) - 1) > 0 && !strcmp(target, path) &&
           stat(link, ret) == 0;
}

static struct module *module_at(struct modules *modules, uint32_t pid, const char *path)
{
    if (!strcmp(path, MODULE_VDSO))
        return modules_find(modules, path, 0);
    if (path[0] != '/' || path[1] == '/') // as in "//anon"
        return NULL;
    autofree char *in_its_root = xasprintf("/proc/%u/root%s", pid, path);
    struct stat file;
    if (stat(in_its_root, &file) == 0 || stat(path, &file) == 0)
        return modules_find(modules, path, wire_file_identity(&file));
    const char *mark = strstr(path, " (deleted)");
    if (!mark || !stat_if_executable(pid, path, &file))
        return NULL;
    autofree char *former_path = xstrndup(path, (size_t)(mark - path));
    return modules_find(modules, former_path, wire_file_identity(&file));
}

bool sample_mapping_of(struct modules *modules, uint32_t pid, const char *path, uint64_t address,
                       uint64_t size, uint64_t file_offset, struct mapping *ret)
{
    *ret = (struct mapping){ .low = address,
                             .high = address + size,
                             .module = module_at(modules, pid, path) };
    return ret->module && modules_bias(modules, ret->module, pid, address, file_offset, &ret->bias);
}
