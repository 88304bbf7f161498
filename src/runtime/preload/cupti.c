#include "runtime/preload/cupti.h"

#include "runtime/preload/callers.h"
#include "runtime/preload/next.h"
#include "runtime/record.h"

#include <dlfcn.h>
#include <errno.h>
#include <stdatomic.h>

enum {
    CUPTI_NOT_INITIALIZED = 15,
    CUPTI_HAS_SUBSCRIBER = 39,
};

static atomic_bool has_news;

void cupti_note_taken(void)
{
    has_news = true;
}

// The first form has no fourth parameter, and does not look at it.
#define PARAMETERS void *subscriber, void *callback, void *context, void *parameters

static int subscribe(const char *name, const char *version, void *return_address, PARAMETERS)
{
    struct callee callee = callee_of((uintptr_t)return_address, name, version);
    int (*real)(PARAMETERS) = callee.function;
    int result = real ? real(subscriber, callback, context, parameters) : CUPTI_NOT_INITIALIZED;
    int saved_errno = errno;
    if (callee.handle)
        NEXT(dlclose)(callee.handle);
    errno = saved_errno;
    if (result == CUPTI_HAS_SUBSCRIBER && atomic_exchange(&has_news, false)) {
        struct record record;
        record_begin(&record, TO_PROCESS, WIRE_NOTICE, 0);
        record_text(&record, "the program asked for CUPTI, which serves one tool at a time. "
                             "ticktrail has it, so the program's own profiler sees no GPU work. "
                             "--gpu none leaves it to the program");
        record_end(&record);
    }
    return result;
}

// Under CUPTI's own versions, but hidden: they answer only code that was linked against it.
#define STUB(name, major)                                                                          \
    __asm__(".symver stub_" #name #major ", " #name "@libcupti.so." #major);                       \
    EXPORT int stub_##name##major(PARAMETERS)                                                      \
    {                                                                                              \
        return subscribe(#name, "libcupti.so." #major, __builtin_return_address(0), subscriber,    \
                         callback, context, parameters);                                           \
    }

STUB(cuptiSubscribe, 12)
STUB(cuptiSubscribe, 13)
STUB(cuptiSubscribe_v2, 13)
