// Turns CUDA's handles into the numbers that CUPTI's records carry. Thread-safe.
#pragma once

#include "plugins/cuda/library.h"
#include "runtime/plugin.h"

// Names the device in the trail, the first time.
void queues_announce_device(uint32_t device);

// Both return false if CUPTI does not know the handles.
bool queue_of_context(CUcontext context, struct plugin_queue *ret);
bool queue_of_stream(CUcontext context, CUstream stream, struct plugin_queue *ret);

// The name that CUPTI gives for a kernel's handle, without reading the text each time.
plugin_name name_of_kernel(CUfunction function, const char *symbol_name);

// Call it when a stream, context or module is destroyed, since its handles may be used again.
void queues_forget_handles(void);

// Notes where work went, or NULL if it may be on any queues.
void queues_note_work(const struct plugin_queue *queue);

// Changes whenever work goes to another queue than the last did.
unsigned queues_switch_count(void);

// Captured work goes into a graph, not to the device. `change` is 1 or -1.
void queues_count_capture(int change);
bool stream_is_capturing(CUstream stream);

// What an event stands behind: all that was enqueued on `queue` by `ticks`, or nothing if that is
// 0.
struct event_place {
    struct plugin_queue queue;
    uint64_t ticks;
};

// Only recent events are remembered. A forgotten one costs a bound on device times, no more.
void event_set_place(CUevent event, struct event_place place);
struct event_place event_get_place(CUevent event);
