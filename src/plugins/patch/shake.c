// --shake's host side: gives each kernel its plan, and sends the delay points that it reaches.
#include "inspection/shake.h"
#include "plugins/patch/mode.h"
#include "plugins/patch/shake_plan.h"

enum {
    ROOM_BYTES = 8 << 20, // a byte for each instruction of a context's shaken kernels
    POINTS_IN_RECORD = 512,
};

// Plans lie in memory that was cleared beforehand, since a launch on another stream may read one
// while it is still on its way.
struct room {
    uint32_t *counters;
    uint8_t *device, *pinned; // a kernel has the same part of each
    size_t used_bytes;
};

extern const unsigned char shake_patches_fatbin[];

static bool open_context(struct patch_context *context)
{
    struct room room = { .used_bytes = 64 }; // see find_launch()
    size_t size = ROOM_BYTES + SHAKE_COUNTERS * sizeof(*room.counters);
    if (!sanitizer_check(sanitizer.Alloc(context->handle, (void **)&room.device, size),
                         "allocating device memory") ||
        !sanitizer_check(sanitizer.AllocHost(context->handle, (void **)&room.pinned, ROOM_BYTES),
                         "allocating pinned memory") ||
        !sanitizer_check(sanitizer.Memset(room.device, 0, size, NULL), "clearing memory") ||
        !sanitizer_check(sanitizer.StreamSynchronize(NULL), "clearing memory"))
        return false;
    room.counters = (uint32_t *)(room.device + ROOM_BYTES);
    if (!(context->state = malloc(sizeof(room)))) {
        inspect_notice("kernels are not shaken: out of memory");
        return false;
    }
    *(struct room *)context->state = room;
    return true;
}

static void choose_instructions(uint64_t key, uint8_t *instructions, uint32_t count)
{
    struct shake_points points = { .at = settings_find(inspect_settings.text, "delay-points") };
    bool takes_all = !points.at || !strncmp(points.at, "all\n", 4);
    for (uint32_t i = 0; i < count; i++)
        instructions[i] =
            takes_all && selects_instruction(inspect_settings.instructions, INSTRUCTION_ANY,
                                             i * SHAKE_INSTRUCTION_BYTES)
                ? SHAKE_DELAY
                : SHAKE_LEAVE;
    while (!takes_all && shake_next_point(&points))
        if (points.key == key && points.offset / SHAKE_INSTRUCTION_BYTES < count)
            instructions[points.offset / SHAKE_INSTRUCTION_BYTES] = SHAKE_DELAY;
}

// Returns the host's copy, in pinned memory, or NULL.
static struct shake_plan *make_plan(const struct patch_launch *launch)
{
    const struct patch_kernel *kernel = launch->kernel;
    struct room *room = kernel->context->state;
    size_t count = kernel->size_bytes / SHAKE_INSTRUCTION_BYTES;
    size_t size = (sizeof(struct shake_plan) + count + 63) / 64 * 64;
    uint8_t *instructions = size <= ROOM_BYTES - room->used_bytes ? malloc(count + 1) : NULL;
    if (!instructions) {
        inspect_notice("some kernels are not shaken, since there is no room for their delay "
                       "points. Select fewer with --kernel");
        return NULL;
    }
    struct shake_plan *plan = (void *)(room->pinned + room->used_bytes);
    struct shake_plan *on_device = (void *)(room->device + room->used_bytes);
    room->used_bytes += size;
    uint64_t key = shake_kernel_key(kernel->name);
    memset(plan, 0, size);
    *plan = (struct shake_plan){
        .first_pc = kernel->pc,
        .seed = key + settings_number(inspect_settings.text, "delay-seed", 0) * 0x9e3779b97f4a7c15,
        .counters = room->counters,
        .reached = (uint8_t *)(plan + 1),
        .longest_delay_ns = (uint32_t)settings_number(inspect_settings.text, "delay-longest", 0),
        .instruction_count = (uint32_t)count,
    };
    choose_instructions(key, instructions, plan->instruction_count);
    // The instructions go last: until then, patches use nothing else.
    SanitizerResult result =
        sanitizer.MemcpyHostToDeviceAsync(on_device, plan, sizeof(*plan), launch->stream);
    if (!result)
        result =
            sanitizer.MemcpyHostToDeviceAsync(on_device + 1, instructions, count, launch->stream);
    free(instructions);
    return sanitizer_check(result, "copying the delay points") ? plan : NULL;
}

static void *begin(struct patch_launch *launch)
{
    if (!launch->kernel->state)
        launch->kernel->state = make_plan(launch);
    const struct room *room = launch->kernel->context->state;
    const uint8_t *plan = launch->state = launch->kernel->state;
    return plan ? shake_argument((const void *)(room->device + (plan - room->pinned)), launch->id)
                : NULL;
}

static void finish(struct patch_launch *launch, bool has_ended)
{
    (void)has_ended;
    const struct shake_plan *plan = launch->state;
    struct shake_reached points[POINTS_IN_RECORD];
    size_t count = 0;
    for (uint32_t i = 0; plan && i < plan->instruction_count; i++) {
        if (plan->reached[i]) {
            points[count++] =
                (struct shake_reached){ i * SHAKE_INSTRUCTION_BYTES, plan->reached[i] - 1U };
            plan->reached[i] = 0;
        }
        if (count == POINTS_IN_RECORD || (count && i + 1 == plan->instruction_count)) {
            inspect_emit(INSPECTION_SHAKE, launch->id, points, count * sizeof(*points));
            count = 0;
        }
    }
}

static void close_context(struct patch_context *context)
{
    free(context->state);
}

static const struct patch patches[] = {
    { SANITIZER_INSTRUCTION_SHARED_MEMORY_ACCESS, "shake_shared", INSTRUCTION_SHARED },
    { SANITIZER_INSTRUCTION_MATRIX_MEMORY_ACCESS, "shake_matrix", INSTRUCTION_SHARED },
    { SANITIZER_INSTRUCTION_GLOBAL_MEMORY_ACCESS, "shake_global", INSTRUCTION_GLOBAL },
    { SANITIZER_INSTRUCTION_MEMCPY_ASYNC, "shake_copy", INSTRUCTION_COPY },
    { SANITIZER_INSTRUCTION_CUDA_BARRIER, "shake_mbarrier", INSTRUCTION_BARRIER },
    { SANITIZER_INSTRUCTION_BARRIER_RELEASE, "shake_barrier", INSTRUCTION_BARRIER },
    { SANITIZER_INSTRUCTION_SYNCWARP_RELEASE, "shake_warp", INSTRUCTION_BARRIER },
    { SANITIZER_INSTRUCTION_CLUSTER_BARRIER_WAIT, "shake_cluster", INSTRUCTION_BARRIER },
    { 0 },
};

const struct patch_mode shake_mode = {
    .fatbin = shake_patches_fatbin,
    .patches = patches,
    .open = open_context,
    .begin = begin,
    .finish = finish,
    .close = close_context,
};
