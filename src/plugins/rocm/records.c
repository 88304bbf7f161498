#include "plugins/rocm/records.h"

#include "plugins/device/clock.h"
#include "plugins/hip/current_call.h"
#include "plugins/names.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

// An external id is a stream's number above the low bits of a link.
enum {
    LINK_BITS = 40,
    MAX_STREAMS = (1 << (64 - LINK_BITS)) - 1,
};

// Sets the SDK's hardware queues apart from HIP's streams, for work that no HIP call enqueued.
#define HARDWARE_QUEUE (1ULL << 63)

struct gpu {
    sdk_id agent;
    const char *name;
    bool is_announced;
    struct device_clock clock;
};

// What is known of a kernel, or of a stream by its handle or by its number.
struct known {
    uint64_t key;
    uint64_t value;
    uint32_t registers;
    const struct gpu *bound_to;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static struct gpu *gpus;
static size_t gpu_count;
static void *kernels, *streams_by_handle, *streams_by_number;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static int compare_keys(const void *a, const void *b)
{
    uint64_t first = ((const struct known *)a)->key, second = ((const struct known *)b)->key;
    return (first > second) - (first < second);
}

// A new one is all zeros. So is what it gives once memory has run out.
static struct known *find_or_add(void **tree, uint64_t key)
{
    static struct known spare;
    spare = (struct known){ .key = key };
    struct known **found = tfind(&spare, tree, compare_keys);
    struct known *known = found ? *found : malloc(sizeof(*known));
    if (known && !found) {
        *known = spare;
        tsearch(known, tree, compare_keys);
    }
    return known ? known : &spare;
}

void records_add_agents(const struct sdk_agent **agents, size_t count, uint64_t (*now_ns)(void))
{
    pthread_atfork(lock, unlock, unlock);
    gpus = calloc(count, sizeof(*gpus));
    for (size_t i = 0; gpus && i < count; i++) {
        if (agents[i]->type != SDK_AGENT_GPU)
            continue;
        const char *product = agents[i]->product_name;
        struct gpu *gpu = &gpus[gpu_count];
        gpu->agent = agents[i]->id;
        gpu->name = name_of(product && *product ? product : agents[i]->name)->text;
        device_clock_init(&gpu->clock, PLUGIN_ROCM + (uint32_t)gpu_count++, now_ns);
    }
}

// NULL for a CPU.
static struct gpu *gpu_of(sdk_id agent)
{
    for (struct gpu *gpu = gpus; gpu < gpus + gpu_count; gpu++) {
        if (gpu->agent != agent)
            continue;
        if (!gpu->is_announced)
            host->device(gpu->clock.device, gpu->name, "rocprofiler-sdk");
        gpu->is_announced = true;
        return gpu;
    }
    return NULL;
}

static void note_kernel(const struct sdk_kernel *symbol)
{
    // The symbol is that of the kernel's descriptor.
    size_t size = strlen(symbol->name);
    size -= size > 3 && !strcmp(symbol->name + size - 3, ".kd") ? 3 : 0;
    char *name = strndup(symbol->name, size);
    struct known *kernel = find_or_add(&kernels, symbol->id);
    kernel->value = name_of(name)->name;
    kernel->registers = symbol->vector_registers;
    free(name);
}

void records_note_code(struct sdk_callback_record record, void *call_data, void *data)
{
    (void)call_data, (void)data;
    // Where the early layout has our one kind, the late one has an ancestor, and code has none.
    const struct sdk_event *event =
        record.early.kind == SDK_CALLBACK_CODE_OBJECT ? &record.early : &record.late;
    if (event->kind != SDK_CALLBACK_CODE_OBJECT || event->phase != SDK_PHASE_LOAD)
        return;
    int saved_errno = errno;
    lock();
    const struct sdk_code_object *code = event->payload;
    const struct gpu *gpu = event->operation == SDK_CODE_OBJECT_LOAD ? gpu_of(code->agent) : NULL;
    if (gpu)
        host->bind_handle(code->hsa_agent, (struct plugin_queue){ gpu->clock.device, PLUGIN_ROCM,
                                                                  PLUGIN_ANY_STREAM });
    else if (event->operation == SDK_CODE_OBJECT_KERNEL)
        note_kernel(event->payload);
    unlock();
    errno = saved_errno;
}

static uint32_t stream_number(uint64_t handle)
{
    static uint32_t last_number;
    struct known *stream = find_or_add(&streams_by_handle, handle);
    if (stream->value || last_number == MAX_STREAMS)
        return (uint32_t)stream->value;
    stream->value = ++last_number;
    find_or_add(&streams_by_number, last_number)->value = handle;
    return last_number;
}

uint64_t records_identify_launch(void)
{
    const struct hip_call *call = ticktrail_hip_call ? ticktrail_hip_call() : NULL;
    if (!call || !call->link)
        return 0;
    lock();
    uint64_t stream = stream_number(call->stream);
    unlock();
    return stream << LINK_BITS | (call->link & ((1ULL << LINK_BITS) - 1));
}

static void send(struct plugin_work *work, const struct sdk_activity *activity, struct gpu *gpu,
                 sdk_id hardware_queue)
{
    uint64_t id = activity->external_id;
    uint32_t number =
        id ? (uint32_t)(id >> LINK_BITS) : stream_number(HARDWARE_QUEUE | hardware_queue);
    work->queue = (struct plugin_queue){ gpu->clock.device, PLUGIN_ROCM, number };
    work->link = id ? (uint64_t)PLUGIN_ROCM << 32 | (id & ((1ULL << LINK_BITS) - 1)) : 0;
    work->start_ticks = activity->start_ns;
    work->end_ticks = activity->end_ns;
    struct known *stream = find_or_add(&streams_by_number, number);
    if (id && !stream->bound_to)
        host->bind_handle(stream->value, work->queue);
    stream->bound_to = gpu;
    device_clock_report(&gpu->clock, 0);
    host->work(work);
}

static struct plugin_arg number_arg(const char *name, uint64_t value)
{
    return (
        struct plugin_arg){ .name = name_of(name)->name, .type = PLUGIN_UINT, .as_uint = value };
}

static bool send_dispatch(const struct sdk_dispatch *dispatch)
{
    struct gpu *gpu = dispatch->activity.size >= sizeof(*dispatch) ? gpu_of(dispatch->agent) : NULL;
    if (!gpu)
        return false;
    const struct known *kernel = find_or_add(&kernels, dispatch->kernel);
    struct plugin_arg args[] = {
        { .name = name_of("grid")->name, .type = PLUGIN_DIM3 },
        { .name = name_of("block")->name, .type = PLUGIN_DIM3 },
        number_arg("registers", kernel->registers),
        number_arg("shared_bytes", dispatch->group_bytes),
    };
    for (int axis = 0; axis < 3; axis++) {
        uint64_t block = args[1].as_dim3[axis] = dispatch->workgroup[axis];
        args[0].as_dim3[axis] = block ? (uint32_t)((dispatch->grid[axis] + block - 1) / block) : 0;
    }
    struct plugin_work work = { .kind = PLUGIN_KERNEL,
                                .name = (plugin_name)kernel->value,
                                .args = args,
                                .arg_count = sizeof(args) / sizeof(*args) };
    send(&work, &dispatch->activity, gpu, dispatch->queue);
    return true;
}

static bool send_copy(const struct sdk_copy *copy)
{
    static const char *const names[] = { "Memcpy", "Memcpy HtoH", "Memcpy HtoD", "Memcpy DtoH",
                                         "Memcpy DtoD" };
    if (copy->activity.size < sizeof(*copy))
        return false;
    uint32_t direction = copy->activity.operation;
    struct gpu *gpu =
        gpu_of(direction == SDK_COPY_DEVICE_TO_HOST ? copy->from_agent : copy->to_agent);
    if (!gpu && gpu_count) // some GPU's engine makes a copy within the host
        gpu = gpu_of(gpus[0].agent);
    struct plugin_work work = {
        .kind = PLUGIN_COPY,
        .name = name_of(names[direction < sizeof(names) / sizeof(*names) ? direction : 0])->name,
        .size_bytes = copy->bytes,
    };
    if (gpu)
        send(&work, &copy->activity, gpu, UINT32_MAX);
    return gpu;
}

void records_take(sdk_id context, sdk_id buffer, struct sdk_header **headers, size_t count,
                  void *data, uint64_t dropped_so_far)
{
    (void)context, (void)buffer, (void)data;
    static uint64_t counted; // the SDK delivers on one thread
    uint64_t dropped = dropped_so_far > counted ? dropped_so_far - counted : 0;
    counted += dropped;
    for (size_t i = 0; i < count; i++) {
        const struct sdk_header *header = headers[i];
        lock();
        if (header->category == SDK_CATEGORY_TRACING && header->kind == SDK_BUFFER_DISPATCH)
            dropped += !send_dispatch(header->payload);
        else if (header->category == SDK_CATEGORY_TRACING && header->kind == SDK_BUFFER_COPY)
            dropped += !send_copy(header->payload);
        unlock();
    }
    host->lost(dropped);
}
