// Calls all twelve functions and prints their results. With -DOPENS, it opens the library that its
// argument names. It also plays the plugin of two devices, so that there is something to name.
#include "../../../src/runtime/plugin.h"
#include "roctx.h"

#include <dlfcn.h>
#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

// NOLINTBEGIN(bugprone-macro-parentheses): declarations
#ifdef OPENS
#define DECLARE(result, name, parameters) static result(*name) parameters;
#else
#define DECLARE(result, name, parameters) result name parameters;
#endif
// NOLINTEND(bugprone-macro-parentheses)
ROCTX_FUNCTIONS(DECLARE)

static void *mark(void *message)
{
    roctxMarkA(message);
    return NULL;
}

static void mark_in_both_threads(const char *own, const char *other)
{
    pthread_t thread;
    roctxMarkA(own);
    pthread_create(&thread, NULL, mark, (void *)other);
    pthread_join(thread, NULL);
}

static void pause_and_resume(void)
{
    uint64_t tid = 0;
    printf("id %d", roctxGetThreadId(&tid));
    printf(" %d", tid == (uint64_t)getpid());
    printf(" pause %d", roctxProfilerPause(0));
    mark_in_both_threads("hidden", "hidden");
    printf(" %d", roctxProfilerResume(0));
    printf(" %d", roctxProfilerPause(tid));
    mark_in_both_threads("hidden", "from the other thread");
    printf(" %d", roctxProfilerResume(tid));
    printf(" %d", roctxProfilerPause(tid + 1));
}

static void name_things(void)
{
    const struct plugin_host *host = plugin_host();
    const uint64_t agent = 0x1122334455667788;
    const struct plugin_queue queue = { PLUGIN_ROCM, PLUGIN_ROCM, 7 };
    printf(" name %d", roctxNameOsThread("the boss"));
    printf(" %d", roctxNameHipDevice("left", 0));
    printf(" %d", roctxNameHipStream("uploads", &queue));
    host->device(PLUGIN_ROCM, "gfx0", "a test");
    host->device(PLUGIN_ROCM + 1, "gfx1", "a test");
    host->bind_handle((uintptr_t)&queue, queue);
    host->bind_handle(agent, (struct plugin_queue){ PLUGIN_ROCM + 1, 0, PLUGIN_ANY_STREAM });
    printf(" %d", roctxNameHsaAgent("right", &agent));
    printf(" %d", roctxNameHsaAgent("none", NULL));
    host->call_begin(host->name("launch"), 1);
    host->call_end(&(struct plugin_call_end){ .promised = host->name("endless"), .queue = queue });
}

int main(int argc, char **argv)
{
#ifdef OPENS
    void *library = argc > 1 ? dlopen(argv[1], RTLD_NOW) : NULL;
    if (!library || dlerror())
        return 1;
#define FIND(result, name, parameters) *(void **)&(name) = dlsym(library, #name);
    ROCTX_FUNCTIONS(FIND)
#endif
    (void)argc, (void)argv;
    pause_and_resume();
    printf(" levels %d", roctxRangePushA("outer"));
    uint64_t id = roctxRangeStartA("across");
    printf(" %d", roctxRangePushA("inner"));
    roctxMarkA("here");
    for (int i = 0; i < 3; i++)
        printf(" %d", roctxRangePop());
    roctxRangeStop(id);
    name_things();
    return 0;
}
