// Usage: scenes NAME. Each scene's function says what it does.
#include "device.h"

#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <unistd.h>

static void describe_queue(struct device *device)
{
    cl_command_queue_properties bits = 0;
    cl_queue_properties list[8] = { 0 };
    size_t size = 0;
    CHECK(clGetCommandQueueInfo(device->queue, CL_QUEUE_PROPERTIES, sizeof(bits), &bits, NULL));
    CHECK(
        clGetCommandQueueInfo(device->queue, CL_QUEUE_PROPERTIES_ARRAY, sizeof(list), list, &size));
    cl_event event;
    spin(device, 1, NULL, &event);
    CHECK(clWaitForEvents(1, &event));
    cl_ulong ns;
    printf("%lu %zu %lu %lu %d\n", bits, size, list[0], list[1],
           clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(ns), &ns, NULL));
    CHECK(clReleaseEvent(event));
    CHECK(clReleaseCommandQueue(device->queue));
}

// Prints all that could reveal profiling, for five kinds of queue.
static void queues(void)
{
    struct device device = open_device(NULL);
    describe_queue(&device);
    for (cl_ulong bits = 0; bits <= CL_QUEUE_PROFILING_ENABLE; bits += CL_QUEUE_PROFILING_ENABLE) {
        device.queue = clCreateCommandQueue(device.context, device.id, bits, NULL);
        describe_queue(&device);
        cl_queue_properties list[] = { CL_QUEUE_PROPERTIES, bits, 0 };
        device.queue = clCreateCommandQueueWithProperties(device.context, device.id, list, NULL);
        describe_queue(&device);
    }
    cl_int status;
    cl_queue_properties unknown[] = { 0x7777, 1, 0 };
    clCreateCommandQueueWithProperties(device.context, device.id, unknown, &status);
    printf("%d\n", status);
}

// Prints the length of each of 20 kernels, by the driver's own account.
static void lengths(void)
{
    struct device device =
        open_device((cl_queue_properties[]){ CL_QUEUE_PROPERTIES, CL_QUEUE_PROFILING_ENABLE, 0 });
    for (cl_uint i = 1; i <= 20; i++) {
        cl_event event;
        spin(&device, i * 100000, NULL, &event);
        CHECK(clFinish(device.queue));
        cl_ulong start, end;
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_START, sizeof(start), &start,
                                      NULL));
        CHECK(clGetEventProfilingInfo(event, CL_PROFILING_COMMAND_END, sizeof(end), &end, NULL));
        printf("%lu\n", end - start);
    }
}

static void *launch_many(void *shared)
{
    struct device device = *(struct device *)shared;
    device.queue = clCreateCommandQueueWithProperties(device.context, device.id, NULL, NULL);
    device.spin = clCreateKernel(device.program, "spin", NULL);
    CHECK(clSetKernelArg(device.spin, 0, sizeof(void *), &device.buffer));
    for (int i = 0; i < 500; i++) {
        spin(&device, 1, NULL, NULL);
        if (i % 50 == 49)
            CHECK(clFinish(device.queue));
    }
    return NULL;
}

// 4 threads launch 500 kernels each, on a queue of their own.
static void threads(void)
{
    struct device device = open_device(NULL);
    spin(&device, 1, NULL, NULL);
    CHECK(clFinish(device.queue));
    pthread_t all[4];
    for (int i = 0; i < 4; i++)
        pthread_create(&all[i], NULL, launch_many, &device);
    for (int i = 0; i < 4; i++)
        pthread_join(all[i], NULL);
}

static void *kill_later(void *event)
{
    for (cl_int status = CL_QUEUED; status != CL_COMPLETE; usleep(1000))
        CHECK(clGetEventInfo(event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
                             NULL));
    sleep(1);
    raise(SIGKILL);
    return NULL;
}

// On one out-of-order queue, a kernel never starts and two later ones finish. The program is killed
// in clFinish(), a second after them.
static void hang(void)
{
    struct device device = open_device(
        (cl_queue_properties[]){ CL_QUEUE_PROPERTIES, CL_QUEUE_OUT_OF_ORDER_EXEC_MODE_ENABLE, 0 });
    cl_event never = clCreateUserEvent(device.context, NULL);
    struct device stuck = device;
    stuck.spin = clCreateKernel(device.program, "spin", NULL);
    cl_mem own = clCreateBuffer(device.context, CL_MEM_READ_WRITE, BUFFER_BYTES, NULL, NULL);
    CHECK(clSetKernelArg(stuck.spin, 0, sizeof(void *), &own));
    spin(&stuck, 1, &never, NULL);
    cl_event first, second;
    spin(&device, 1, NULL, &first);
    spin(&device, 1, &first, &second);
    pthread_t thread;
    pthread_create(&thread, NULL, kill_later, second);
    clFinish(device.queue);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = {
        { "queues", queues }, { "lengths", lengths }, { "threads", threads }, { "hang", hang }
    };
    for (size_t i = 0; argc > 1 && i < sizeof(scenes) / sizeof(*scenes); i++) {
        if (!strcmp(argv[1], scenes[i].name)) {
            scenes[i].play();
            return 0;
        }
    }
    return 2;
}
