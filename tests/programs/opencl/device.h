// The first OpenCL device, with a kernel that runs for as long as it is told.
#pragma once

#define CL_TARGET_OPENCL_VERSION 300
#define CL_USE_DEPRECATED_OPENCL_1_2_APIS
#include <CL/cl.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(status) check(status, __LINE__)

static inline void check(cl_int status, int line)
{
    if (status != CL_SUCCESS) {
        fprintf(stderr, "line %d: OpenCL error %d\n", line, status);
        exit(1);
    }
}

struct device {
    cl_device_id id;
    cl_context context;
    cl_command_queue queue;
    cl_program program;
    cl_kernel spin;
    cl_mem buffer;
};

enum {
    BUFFER_BYTES = 4096
};

static inline struct device open_device(const cl_queue_properties *properties)
{
    static const char *source = "kernel void spin(global uint *out, uint rounds) {"
                                "    uint value = get_global_id(0);"
                                "    for (uint i = 0; i < rounds; i++)"
                                "        value = (value ^ value >> 7) * 69069 + 1;"
                                "    out[get_global_id(0)] = value;"
                                "}";
    struct device device;
    cl_platform_id platform;
    cl_int status;
    CHECK(clGetPlatformIDs(1, &platform, NULL));
    CHECK(clGetDeviceIDs(platform, CL_DEVICE_TYPE_ALL, 1, &device.id, NULL));
    device.context = clCreateContext(NULL, 1, &device.id, NULL, NULL, &status);
    CHECK(status);
    device.queue =
        clCreateCommandQueueWithProperties(device.context, device.id, properties, &status);
    CHECK(status);
    device.program = clCreateProgramWithSource(device.context, 1, &source, NULL, &status);
    CHECK(status);
    CHECK(clBuildProgram(device.program, 1, &device.id, "-D UNUSED=1", NULL, NULL));
    device.spin = clCreateKernel(device.program, "spin", &status);
    CHECK(status);
    device.buffer = clCreateBuffer(device.context, CL_MEM_READ_WRITE | CL_MEM_ALLOC_HOST_PTR,
                                   BUFFER_BYTES, NULL, &status);
    CHECK(status);
    CHECK(clSetKernelArg(device.spin, 0, sizeof(void *), &device.buffer));
    return device;
}

// `after` and `ret_event` may be NULL.
static inline void spin(const struct device *device, cl_uint rounds, const cl_event *after,
                        cl_event *ret_event)
{
    size_t one = 1;
    CHECK(clSetKernelArg(device->spin, 1, sizeof(rounds), &rounds));
    CHECK(clEnqueueNDRangeKernel(device->queue, device->spin, 1, NULL, &one, &one, after ? 1 : 0,
                                 after, ret_event));
}
