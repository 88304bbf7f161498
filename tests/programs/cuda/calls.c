// Plays the callbacks of a CUDA program, with CUPTI's real structs of parameters.
// Usage: calls arguments|profiler|every|graph|on_host|early|late
#include "cupti_double.h"

#include <errno.h>
#include <nvtx3/nvToolsExt.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <unistd.h>

// `inside` happens during the call, whose parameters follow.
#define CALL(domain, name, status, inside, ...)                                                    \
    do {                                                                                           \
        const name##_params parameters = { __VA_ARGS__ };                                          \
        const int result = status;                                                                 \
        double_call(CUPTI_CB_DOMAIN_##domain##_API, CUPTI_##domain##_TRACE_CBID_##name,            \
                    &parameters, NULL);                                                            \
        inside;                                                                                    \
        double_call(CUPTI_CB_DOMAIN_##domain##_API, CUPTI_##domain##_TRACE_CBID_##name,            \
                    &parameters, &result);                                                         \
    } while (0)
#define WILD ((void *)0x1000)

typedef struct {
    int none;
} cudaProfilerStart_v4000_params, cudaProfilerStop_v4000_params, cuProfilerStart_params,
    cuProfilerStop_params, cudaDeviceSynchronize_v3020_params;

static void launch_in_driver(void)
{
    CUcontext context = NULL;
    CALL(DRIVER, cuCtxGetCurrent, 0, , &context);
    CALL(DRIVER, cuLaunchKernel, 0, double_run_kernel(0), (CUfunction)55, 8, 2, 1, 64, 1, 1, 128,
         (CUstream)77, WILD, NULL);
}

static void launch(void)
{
    CALL(RUNTIME, cudaLaunchKernel_v7000, 0, launch_in_driver(), (void *)0x5000, { 8, 2, 1 },
         { 64, 1, 1 }, WILD, 128, (cudaStream_t)77);
}

static void allocate_in_driver(void **place)
{
    CALL(DRIVER, cuMemAlloc_v2, 0, *place = (void *)0x7f000, (CUdeviceptr *)place, 4096);
}

static void pass_arguments(void)
{
    void *memory = NULL;
    CALL(RUNTIME, cudaMalloc_v3020, 0, allocate_in_driver(&memory), &memory, 4096);
    CALL(RUNTIME, cudaMalloc_v3020, cudaErrorMemoryAllocation, , WILD, 1ULL << 50);
    CALL(RUNTIME, cudaMemcpyAsync_v3020, cudaErrorInvalidValue, , memory, NULL, 64,
         cudaMemcpyHostToDevice, NULL);
    CALL(RUNTIME, cudaMemcpy3D_v3020, cudaErrorInvalidValue, , WILD);
    CALL(RUNTIME, cudaMemsetAsync_v3020, 0, , memory, -1, 64, (cudaStream_t)77);
    launch();
    CALL(DRIVER, cuLaunchKernel, CUDA_ERROR_INVALID_HANDLE, , NULL, 1, 1, 1, 1, 1, 1, 0, NULL, NULL,
         NULL);
    const CUlaunchConfig config = { 4, 1, 1, 32, 2, 1, 0, (CUstream)77, NULL, 0 };
    CALL(DRIVER, cuLaunchKernelEx, 0, double_run_kernel(0), &config, (CUfunction)55, NULL, NULL);
    CALL(DRIVER, cuModuleLoad, CUDA_ERROR_FILE_NOT_FOUND, , WILD, "kernels.cubin");
    char name[8] = "stale";
    CALL(DRIVER, cuDeviceGetName, 0, strcpy(name, "H100"), name, sizeof(name), 1);
    CALL(DRIVER, cuDeviceGetName, CUDA_ERROR_INVALID_DEVICE, , WILD, sizeof(name), 9);
    int count = -1;
    CALL(RUNTIME, cudaGetDeviceCount_v3020, 0, count = 2, &count);
    CALL(DRIVER, cuEventDestroy_v2, 0, , (CUevent)9);
    CALL(RUNTIME, cudaDeviceSynchronize_v3020, 0, , 0);
    CALL(RUNTIME, cudaFree_v3020, 0, , memory);
}

static void stop_in_driver(void)
{
    CALL(DRIVER, cuProfilerStop, 0, , 0);
}

// Of 1 + 2 + 4 + 8 + 16 kernels, the 1, the 4 and the 16 are outside a pause. Each lasts 0.1 s.
static void stop_and_start(void)
{
    void *memory = NULL;
    CALL(RUNTIME, cudaMalloc_v3020, 0, allocate_in_driver(&memory), &memory, 4096);
    for (int stage = 0; stage < 5; stage++) {
        if (stage == 1)
            CALL(RUNTIME, cudaProfilerStop_v4000, 0, stop_in_driver(), 0);
        if (stage == 2)
            CALL(RUNTIME, cudaProfilerStart_v4000, 0, , 0);
        if (stage == 3)
            stop_in_driver();
        if (stage == 4)
            CALL(DRIVER, cuProfilerStart, 0, , 0);
        for (int i = 0; i < 1 << stage; i++)
            launch();
        if (stage % 2)
            usleep(100000);
    }
}

// Each fails, and its every pointer is wild. The calls that pause are left out.
static void make_every_call(void)
{
    char parameters[512];
    memset(parameters, 1, sizeof(parameters));
    const uint64_t result[4] = { 1 };
    const CUpti_CallbackId counts[] = { [CUPTI_CB_DOMAIN_DRIVER_API] = CUPTI_DRIVER_TRACE_CBID_SIZE,
                                        [CUPTI_CB_DOMAIN_RUNTIME_API] =
                                            CUPTI_RUNTIME_TRACE_CBID_SIZE };
    for (int domain = CUPTI_CB_DOMAIN_DRIVER_API; domain <= CUPTI_CB_DOMAIN_RUNTIME_API; domain++) {
        for (CUpti_CallbackId id = 1; id < counts[domain]; id++) {
            const char *name = "";
            cuptiGetCallbackName(domain, id, &name);
            if (strncmp(name, "cu", 2) || strstr(name, "ProfilerStop"))
                continue;
            double_call(domain, id, parameters, NULL);
            double_call(domain, id, parameters, result);
            printf("%.*s\n", (int)strcspn(name, "_"), name);
        }
    }
}

enum {
    NODES = 4,
    COPY = 100
};

static void *instantiate(void *unused)
{
    nvtxRangePushA("instantiate");
    for (uint64_t node = 1; node <= 2 * NODES; node++) {
        uint64_t original = node <= NODES ? node : node - NODES + COPY;
        double_make_node(original + COPY, 0);
        double_make_node(original + COPY, original);
    }
    nvtxRangePop();
    return unused;
}

static void run_nodes(void)
{
    for (uint64_t node = 1; node <= NODES; node++)
        double_run_kernel(node + COPY + COPY);
}

// The nodes are in no range, in two domains' ranges, in the replay's own, and in 20 ranges.
// Another thread makes copies of copies, and those are replayed 200 times.
static void replay_graph(void)
{
    double_make_node(1, 0);
    nvtxDomainHandle_t domain = nvtxDomainCreateA("library");
    nvtxRangePushA("model");
    nvtxDomainRangePushEx(domain, &(nvtxEventAttributes_t){ .messageType = NVTX_MESSAGE_TYPE_ASCII,
                                                            .message.ascii = "layer" });
    nvtxRangePushA("operator");
    double_make_node(2, 0);
    nvtxDomainRangePop(domain);
    nvtxRangePop();
    nvtxRangePop();
    nvtxRangePushA("step");
    double_make_node(3, 0);
    for (int i = 0; i < 19; i++)
        nvtxRangePushA((char[]){ (char)('a' + i), 0 });
    double_make_node(4, 0);
    while (nvtxRangePop() > 0)
        continue;
    pthread_t thread;
    pthread_create(&thread, NULL, instantiate, NULL);
    pthread_join(thread, NULL);
    for (int i = 0; i < 200; i++) {
        nvtxRangePushA("step");
        CALL(RUNTIME, cudaGraphLaunch_v10000, 0, run_nodes(), NULL, NULL);
        nvtxRangePop();
    }
}

static void ignore(void *context, CUpti_CallbackDomain domain, CUpti_CallbackId id,
                   const void *data)
{
    (void)context, (void)domain, (void)id, (void)data;
}

static void subscribe_twice(void)
{
    CUpti_SubscriberHandle subscriber;
    for (int i = 0; i < 2; i++)
        printf("%d ", cuptiSubscribe(&subscriber, ignore, NULL));
}

static void copy_on_host(void)
{
    CALL(DRIVER, cuMemcpyDtoHAsync_v2, 0, double_copy_on_host(), NULL, 0, 8, NULL);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = { { "arguments", pass_arguments },
                   { "profiler", stop_and_start },
                   { "graph", replay_graph },
                   { "on_host", copy_on_host },
                   { "late", subscribe_twice } };
    const char *scene = argc == 2 ? argv[1] : "";
    if (!strcmp(scene, "early"))
        subscribe_twice();
    double_inject();
    if (!strcmp(scene, "every"))
        make_every_call();
    errno = EDOM;
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (!strcmp(scene, scenes[i].name))
            scenes[i].play();
    return errno != EDOM;
}
