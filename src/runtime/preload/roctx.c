// ROCTx markers. Being preloaded, these take the place of those in a ROCTx library that the program
// links, and a program that opens one gets the runtime's handle.

#include "runtime/counting.h"
#include "runtime/markers.h"
#include "runtime/preload/next.h"
#include "runtime/process.h"
#include "runtime/thread.h"

#include <dlfcn.h>

EXPORT int roctxRangePushA(const char *message)
{
    return marker_push(0, message, NULL, 0);
}

EXPORT int roctxRangePop(void)
{
    return marker_pop(0);
}

EXPORT uint64_t roctxRangeStartA(const char *message)
{
    return marker_start(message, NULL, 0);
}

EXPORT void roctxRangeStop(uint64_t id)
{
    marker_stop(id);
}

EXPORT void roctxMarkA(const char *message)
{
    marker_mark(message, NULL, 0);
}

static uint64_t own_tid(void)
{
    return (uint64_t)sys(gettid, 0);
}

EXPORT int roctxGetThreadId(uint64_t *ret_tid)
{
    if (!ret_tid)
        return -1;
    *ret_tid = own_tid();
    return 0;
}

// 0 is the whole process. A thread cannot act for another.
static int set_paused(uint64_t tid, bool is_paused)
{
    if (tid && tid != own_tid())
        return -1;
    if (tid || (!is_paused && thread_has_calls()))
        thread_emit_value(WIRE_THREAD_PAUSE, is_paused);
    if (tid)
        counting_restart();
    else
        marker_set_paused(is_paused);
    return 0;
}

EXPORT int roctxProfilerPause(uint64_t tid)
{
    return set_paused(tid, true);
}

EXPORT int roctxProfilerResume(uint64_t tid)
{
    return set_paused(tid, false);
}

EXPORT int roctxNameOsThread(const char *name)
{
    marker_name_thread((uint32_t)own_tid(), name);
    return 0;
}

EXPORT int roctxNameHipDevice(const char *name, int device)
{
    if (device < 0 || device > WIRE_SHOWN_DEVICE_BITS)
        return -1;
    marker_name_object(WIRE_OBJECT_DEVICE, PLUGIN_ROCM + (uint64_t)device, name);
    return 0;
}

// An hsa_agent_t is one 64-bit handle.
EXPORT int roctxNameHsaAgent(const char *name, const uint64_t *agent)
{
    if (!agent)
        return -1;
    marker_name_object(WIRE_OBJECT_HANDLE, *agent, name);
    return 0;
}

EXPORT int roctxNameHipStream(const char *name, const void *stream)
{
    marker_name_object(WIRE_OBJECT_HANDLE, (uintptr_t)stream, name);
    return 0;
}

// The rest of libroctx64. AMD's roctracer ends the program if its handle lacks the first.
EXPORT void roctxRegisterTracerCallback(const void *callback)
{
    (void)callback;
}

EXPORT uint32_t roctx_version_major(void)
{
    return 4;
}

EXPORT uint32_t roctx_version_minor(void)
{
    return 1;
}

// The real one is loaded too, if there is one, since later libraries may count on finding it there.
static void *open_roctx(const char *path, int flags)
{
    if (!NEXT(dlopen)(path, flags) && (flags & RTLD_NOLOAD))
        return NULL;
    return NEXT(dlopen)(WIRE_RUNTIME_FILE, RTLD_LAZY | RTLD_NOLOAD);
}

static bool is_roctx(const char *path)
{
    const char *file = path;
    for (; *path; path++)
        if (*path == '/')
            file = path + 1;
    return after_prefix(file, "libroctx64.so") || after_prefix(file, "librocprofiler-sdk-roctx.so");
}

// See observers.S. Every other dlopen() keeps its caller, whose RUNPATH it searches.
void *observe_dlopen(const char *path)
{
    return runtime_is_on && path && is_roctx(path) ? (void *)open_roctx
                                                   : next_function(NEXT_dlopen);
}
