// The real NCCL describes a call to NVTX before it looks at the communicator, so no GPU is needed.
// Each call is made as it was linked, and then through dlsym().
#include "nccl.h"

#include <dlfcn.h>
#include <stdio.h>

#define STREAM ((void *)0x5000)
#define FOUND(name) ((__typeof__(&(name)))dlsym(library, #name))

static void call_each(__typeof__(&ncclAllReduce) all_reduce, __typeof__(&ncclReduce) reduce,
                      __typeof__(&ncclSend) send, char end)
{
    static char data[8];
    printf("%d ", all_reduce(data, data, 10, ncclFloat32, ncclMax, NULL, STREAM));
    printf("%d ", reduce(data, data, 11, ncclFloat64, ncclAvg, 3, NULL, STREAM));
    printf("%d%c", send(data, 12, ncclBfloat16, 1, NULL, STREAM), end);
}

int main(void)
{
    call_each(ncclAllReduce, ncclReduce, ncclSend, ' ');
    void *library = dlopen("libnccl.so.2", RTLD_LAZY);
    call_each(FOUND(ncclAllReduce), FOUND(ncclReduce), FOUND(ncclSend), '\n');
}
