// As a library: a CUPTI from the future. As a program linked with it: the CUDA driver's first
// steps.
#include <dlfcn.h>
#include <stdint.h>
#include <stdlib.h>

int cuptiGetVersion(uint32_t *version);

#ifdef LIBRARY
int cuptiGetVersion(uint32_t *version)
{
    *version = 990000;
    return 0;
}
#else
int main(void)
{
    uint32_t version;
    const char *path = getenv("CUDA_INJECTION64_PATH");
    int (*initialize)(void) = path ? dlsym(dlopen(path, RTLD_NOW), "InitializeInjection") : NULL;
    return cuptiGetVersion(&version) || !initialize || !initialize() || !initialize();
}
#endif
