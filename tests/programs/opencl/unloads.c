// Opens the loader, enqueues a fill, and closes the loader without having waited in it. Twice.
#define CL_TARGET_OPENCL_VERSION 300
#include <CL/cl.h>
#include <dlfcn.h>
#include <unistd.h>

#define CALL(name, ...) ((__typeof__(&(name)))dlsym(loader, #name))(__VA_ARGS__)

static void fill(void *loader)
{
    cl_platform_id platform;
    cl_device_id device;
    CALL(clGetPlatformIDs, 1, &platform, NULL);
    CALL(clGetDeviceIDs, platform, CL_DEVICE_TYPE_ALL, 1, &device, NULL);
    cl_context context = CALL(clCreateContext, NULL, 1, &device, NULL, NULL, NULL);
    cl_command_queue queue = CALL(clCreateCommandQueueWithProperties, context, device, NULL, NULL);
    cl_mem buffer = CALL(clCreateBuffer, context, CL_MEM_READ_WRITE, 64, NULL, NULL);
    cl_event event;
    CALL(clEnqueueFillBuffer, queue, buffer, "", 1, 0, 64, 0, NULL, &event);
    CALL(clFlush, queue);
    for (cl_int status = CL_QUEUED; status > CL_COMPLETE; usleep(100))
        CALL(clGetEventInfo, event, CL_EVENT_COMMAND_EXECUTION_STATUS, sizeof(status), &status,
             NULL);
}

int main(void)
{
    for (int i = 0; i < 2; i++) {
        void *loader = dlopen("libOpenCL.so.1", RTLD_NOW);
        fill(loader);
        dlclose(loader);
    }
    return 0;
}
