// ROCTx markers. Being preloaded, these take the place of those in the ROCTx library.

#include "runtime/markers.h"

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
