#include "plugins/cuda/queues.h"

#include "plugins/names.h"

#include <pthread.h>
#include <stdatomic.h>

enum {
    MAX_DEVICES = 1024,
    STREAM_BITS = 4,
    KERNEL_BITS = 10,
    EVENT_BITS = 12
};

static size_t slot_of(const void *handle, int bits)
{
    return ((uint64_t)(uintptr_t)handle * 0x9e3779b97f4a7c15) >> (64 - bits);
}

void queues_announce_device(uint32_t device)
{
    static atomic_bool announced[MAX_DEVICES];
    if (device >= MAX_DEVICES || atomic_load_explicit(&announced[device], memory_order_acquire))
        return;
    char name[256] = "CUDA device";
    is_asking_driver = true;
    if (driver.DeviceGetName)
        driver.DeviceGetName(name, sizeof(name), (CUdevice)device);
    is_asking_driver = false;
    // Two threads may both say it, which is better than one going ahead of the name.
    host->device(device, name, "CUPTI's activity API");
    atomic_store_explicit(&announced[device], true, memory_order_release);
}

bool queue_of_context(CUcontext context, struct plugin_queue *ret)
{
    if (!context || cupti.GetContextId(context, &ret->context) != CUPTI_SUCCESS ||
        cupti.GetDeviceId(context, &ret->device) != CUPTI_SUCCESS)
        return false;
    ret->stream = PLUGIN_ANY_STREAM;
    queues_announce_device(ret->device);
    return true;
}

static atomic_uint generation = 1;

void queues_forget_handles(void)
{
    generation++;
}

plugin_name name_of_kernel(CUfunction function, const char *symbol_name)
{
    // Each is a check of 32 bits and a name, so that one load reads both.
    static _Atomic uint64_t recent[1 << KERNEL_BITS];

    const uint64_t mix = 0x9e3779b97f4a7c15;
    uint64_t hash = (((uintptr_t)function * mix ^ (uintptr_t)symbol_name) * mix + generation) * mix;
    _Atomic uint64_t *slot = &recent[hash >> (64 - KERNEL_BITS)];
    uint64_t check = hash << KERNEL_BITS >> 32 | 1;
    uint64_t known = atomic_load_explicit(slot, memory_order_acquire);
    if (known >> 32 != check)
        *slot = known = check << 32 | name_of(symbol_name)->name;
    return (plugin_name)known;
}

bool queue_of_stream(CUcontext context, CUstream stream, struct plugin_queue *ret)
{
    // Asking CUPTI takes its locks, on the path of every launch.
    static __thread struct known_stream {
        CUcontext context;
        CUstream stream;
        unsigned generation;
        struct plugin_queue queue;
    } recent[1 << STREAM_BITS];

    struct known_stream *known = &recent[slot_of(stream, STREAM_BITS)];
    unsigned now = generation;
    if (known->generation == now && known->stream == stream && known->context == context) {
        *ret = known->queue;
        return true;
    }
    if (!queue_of_context(context, ret) ||
        cupti.GetStreamIdEx(context, stream, stream == CU_STREAM_PER_THREAD, &ret->stream) !=
            CUPTI_SUCCESS)
        return false;
    *known = (struct known_stream){ context, stream, now, *ret };
    return true;
}

static atomic_uint switch_count;

void queues_note_work(const struct plugin_queue *queue)
{
    static _Atomic uint64_t last;
    uint64_t key = queue ? (uint64_t)queue->context << 32 | queue->stream : UINT64_MAX;
    uint64_t before = last;
    if (queue && key == before)
        return;
    // Launches must not pay for a locked instruction, and any change will do.
    atomic_store_explicit(&last, key, memory_order_relaxed);
    if (before || !queue)
        atomic_store_explicit(&switch_count, switch_count + 1, memory_order_relaxed);
}

unsigned queues_switch_count(void)
{
    return switch_count;
}

static atomic_int captures;

void queues_count_capture(int change)
{
    captures += change;
}

bool stream_is_capturing(CUstream stream)
{
    CUstreamCaptureStatus status;
    return captures && (!driver.StreamIsCapturing ||
                        driver.StreamIsCapturing(stream, &status) != CUDA_SUCCESS ||
                        status != CU_STREAM_CAPTURE_STATUS_NONE);
}

static pthread_mutex_t events_mutex = PTHREAD_MUTEX_INITIALIZER;
static struct known_event {
    CUevent event;
    struct event_place place;
} events[1 << EVENT_BITS];

void event_set_place(CUevent event, struct event_place place)
{
    pthread_mutex_lock(&events_mutex);
    events[slot_of(event, EVENT_BITS)] = (struct known_event){ event, place };
    pthread_mutex_unlock(&events_mutex);
}

struct event_place event_get_place(CUevent event)
{
    pthread_mutex_lock(&events_mutex);
    struct known_event known = events[slot_of(event, EVENT_BITS)];
    pthread_mutex_unlock(&events_mutex);
    return known.event == event ? known.place : (struct event_place){ 0 };
}
