#include "plugins/counters/captures.h"

#include <stdatomic.h>
#include <unistd.h>

enum {
    PATIENCE_MS = 2000 // the thread that captures may be waiting for this one
};

static atomic_int open_count;
static __thread int own_count;
// Both last until no capture is open.
static atomic_bool is_out_of_patience, is_at_risk;

void captures_add(void)
{
    if (!open_count++) {
        own_count = 0; // another thread may have ended ours
        is_out_of_patience = is_at_risk = false;
    }
    own_count++;
}

void captures_remove(CUresult result)
{
    if (is_at_risk && result == CUDA_ERROR_STREAM_CAPTURE_INVALIDATED)
        inspect_notice("a graph's capture failed, probably because CUPTI rewrote a kernel that ran "
                       "outside it meanwhile. --stalls rewrites none");
    own_count -= own_count > 0;
    open_count--;
}

bool captures_are_open(void)
{
    return open_count;
}

struct context *captures_lock_when_ended(CUcontext handle)
{
    struct context *context = contexts_lock(handle);
    for (int waited_ms = 0; context && open_count; waited_ms++) {
        if (waited_ms == PATIENCE_MS)
            is_out_of_patience = true;
        if (own_count || is_out_of_patience) {
            if (contexts_rewrites_all(context))
                is_at_risk = true;
            break;
        }
        contexts_unlock(context);
        usleep(1000);
        context = contexts_lock(handle);
    }
    return context;
}
