// Makes calls with every form of argument, and prints the handles and addresses that it used.
#include "device.h"

#include <errno.h>
#include <string.h>
#include <sys/mman.h>

#define SHOW(name, value) printf("%s %llu\n", name, (unsigned long long)(uintptr_t)(value))

static void fail_on_purpose(const struct device *device)
{
    // The driver refuses each of these before it looks at the pointer.
    const void *wild = (const void *)0x1000;
    cl_int status;
    clCreateBuffer(device->context, 1ULL << 40, 0, NULL, &status);
    clCreateKernel(NULL, wild, NULL);
    clCreateImage(NULL, 0, wild, NULL, NULL, &status);
    clEnqueueNDRangeKernel(NULL, device->spin, 2, NULL, wild, NULL, 3, wild, (cl_event *)wild);

    // A text that runs into a page which is not there, and one that is too long.
    char *pages = mmap(NULL, 8192, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    mprotect(pages + 4096, 4096, PROT_NONE);
    memset(pages, 'k', 4096);
    SHOW("endless", pages + 4090);
    clCreateKernel(NULL, pages + 4090, NULL);
    clCreateKernel(NULL, pages, NULL);
    clCreateKernel(device->program, "no\033[1m\"such\"", &status);
}

int main(void)
{
    struct device device = open_device(NULL);
    static cl_uint data[BUFFER_BYTES / sizeof(cl_uint)];
    cl_event written, ran;
    CHECK(clEnqueueWriteBuffer(device.queue, device.buffer, CL_FALSE, 0, sizeof(data), data, 0,
                               NULL, &written));
    cl_uint rounds = 0;
    CHECK(clSetKernelArg(device.spin, 1, sizeof(rounds), &rounds));
    size_t global[] = { 64, 2 }, offset[] = { 0, 5 };
    CHECK(clEnqueueNDRangeKernel(device.queue, device.spin, 2, offset, global, NULL, 1, &written,
                                 &ran));
    CHECK(clEnqueueReadBuffer(device.queue, device.buffer, CL_TRUE, 16, 64, data, 0, NULL, NULL));

    cl_image_format format = { CL_RGBA, CL_FLOAT };
    cl_image_desc shape = { .image_type = CL_MEM_OBJECT_IMAGE2D,
                            .image_width = 8,
                            .image_height = 4 };
    cl_mem image = clCreateImage(device.context, CL_MEM_READ_ONLY, &format, &shape, NULL, NULL);
    size_t origin[] = { 1, 2, 0 }, region[] = { 3, 2, 1 };
    CHECK(clEnqueueWriteImage(device.queue, image, CL_FALSE, origin, region, 0, 0, data, 0, NULL,
                              NULL));
    CHECK(clFinish(device.queue));
    errno = EDOM;
    fail_on_purpose(&device);
    SHOW("errno_kept", errno == EDOM);
    CHECK(clReleaseMemObject(image));

    SHOW("device", device.id);
    SHOW("context", device.context);
    SHOW("queue", device.queue);
    SHOW("program", device.program);
    SHOW("kernel", device.spin);
    SHOW("buffer", device.buffer);
    SHOW("image", image);
    SHOW("written", written);
    SHOW("ran", ran);
    SHOW("data", data);
    SHOW("value", data[0]);
    return 0;
}
