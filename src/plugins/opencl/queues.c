#include "plugins/opencl/queues.h"

#include "plugins/api/description.h"
#include "plugins/api/peek.h"
#include "plugins/opencl/collector.h"
#include "plugins/opencl/devices.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

static cl_icd_dispatch real;
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *by_handle;
static struct queue *_Atomic newest;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static int compare_handles(const void *a, const void *b)
{
    uintptr_t first = *(const uintptr_t *)a, second = *(const uintptr_t *)b;
    return (first > second) - (first < second);
}

struct queue *queues_find(cl_command_queue handle)
{
    lock();
    struct queue **found = tfind(&handle, &by_handle, compare_handles);
    struct queue *queue = found ? *found : NULL;
    unlock();
    return queue;
}

struct queue *queues_newest(void)
{
    return newest;
}

static struct queue *find_or_add(cl_command_queue handle)
{
    struct queue **found = tfind(&handle, &by_handle, compare_handles);
    struct queue *queue = found ? *found : calloc(1, sizeof(*queue));
    if (found || !queue)
        return queue;
    *queue = (struct queue){ .handle = handle, .older = newest };
    newest = queue;
    tsearch(queue, &by_handle, compare_handles);
    return queue;
}

static void note_queue(cl_command_queue handle, cl_device_id device,
                       cl_command_queue_properties bits, const cl_queue_properties *properties,
                       size_t property_count)
{
    static uint32_t last_stream;
    if (!handle)
        return;
    int saved_errno = errno;
    lock();
    struct device *known = devices_find(device);
    struct queue *queue = known ? find_or_add(handle) : NULL;
    if (queue) {
        queue->device = known;
        queue->place = (struct plugin_queue){ known->number, PLUGIN_OPENCL, ++last_stream };
        queue->is_out_of_order = bits & CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE;
        queue->hides_profiling = !(bits & CL_QUEUE_PROFILING_ENABLE);
        queue->property_count = property_count;
        for (size_t i = 0; i < property_count; i++)
            queue->properties[i] = properties[i];
    }
    unlock();
    collector_start();
    errno = saved_errno;
}

static cl_command_queue create(cl_context context, cl_device_id device,
                               cl_command_queue_properties bits, cl_int *ret_status)
{
    cl_command_queue handle =
        real.clCreateCommandQueue(context, device, bits | CL_QUEUE_PROFILING_ENABLE, ret_status);
    note_queue(handle, device, bits, NULL, 0);
    return handle;
}

// Returns how many words it has, with the last zero. That is 0 for a list that we cannot take.
static size_t copy_properties(cl_queue_properties *to, const cl_queue_properties *from,
                              size_t capacity)
{
    for (size_t i = 0; i < capacity && peek(&to[i], from + i, sizeof(*to)); i++)
        if (i % 2 == 0 && !to[i])
            return i + 1;
    return 0;
}

static cl_command_queue create_with_properties(cl_context context, cl_device_id device,
                                               const cl_queue_properties *properties,
                                               cl_int *ret_status)
{
    cl_queue_properties given[API_COUNT_OF(newest->properties)] = { 0 };
    size_t count = properties ? copy_properties(given, properties, API_COUNT_OF(given)) : 0;
    if (properties && !count)
        return real.clCreateCommandQueueWithProperties(context, device, properties, ret_status);

    cl_queue_properties ours[API_COUNT_OF(given) + 2] = { 0 };
    memcpy(ours, given, sizeof(given));
    cl_queue_properties *pair = ours;
    while (pair[0] && pair[0] != CL_QUEUE_PROPERTIES)
        pair += 2;
    cl_command_queue_properties bits = pair[1];
    pair[0] = CL_QUEUE_PROPERTIES;
    pair[1] = bits | CL_QUEUE_PROFILING_ENABLE;
    cl_command_queue handle =
        real.clCreateCommandQueueWithProperties(context, device, ours, ret_status);
    note_queue(handle, device, bits, given, count);
    return handle;
}

static cl_int get_queue_info(cl_command_queue handle, cl_command_queue_info name, size_t capacity,
                             void *value, size_t *ret_size)
{
    const struct queue *queue = queues_find(handle);
    bool hides = queue && queue->hides_profiling;
    if (hides && name == CL_QUEUE_PROPERTIES_ARRAY &&
        real.clGetCommandQueueInfo(handle, name, 0, NULL, NULL) == CL_SUCCESS) {
        size_t size = queue->property_count * sizeof(*queue->properties);
        if (value && capacity < size)
            return CL_INVALID_VALUE;
        if (value)
            memcpy(value, queue->properties, size);
        if (ret_size)
            *ret_size = size;
        return CL_SUCCESS;
    }
    cl_int status = real.clGetCommandQueueInfo(handle, name, capacity, value, ret_size);
    if (hides && name == CL_QUEUE_PROPERTIES && value && status == CL_SUCCESS)
        *(cl_command_queue_properties *)value &=
            ~(cl_command_queue_properties)CL_QUEUE_PROFILING_ENABLE;
    return status;
}

static cl_int get_profiling_info(cl_event event, cl_profiling_info name, size_t capacity,
                                 void *value, size_t *ret_size)
{
    cl_command_queue handle = NULL;
    real.clGetEventInfo(event, CL_EVENT_COMMAND_QUEUE, sizeof(void *), &handle, NULL);
    const struct queue *queue = queues_find(handle);
    return queue && queue->hides_profiling
               ? CL_PROFILING_INFO_NOT_AVAILABLE
               : real.clGetEventProfilingInfo(event, name, capacity, value, ret_size);
}

void queues_init(cl_icd_dispatch *functions)
{
    real = *functions;
    functions->clCreateCommandQueue = create;
    functions->clCreateCommandQueueWithProperties = create_with_properties;
    functions->clGetCommandQueueInfo = get_queue_info;
    functions->clGetEventProfilingInfo = get_profiling_info;
    collector_init(real.clGetEventProfilingInfo);
    pthread_atfork(lock, unlock, unlock);
}
