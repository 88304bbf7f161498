#include "plugins/patch/fault_probe.h"

#include <pthread.h>
#include <time.h>

enum {
    PATIENCE_NS = 250 * 1000 * 1000
};

static struct {
    struct patch_context *context;
    void *pinned, *device;
    bool has_failed;
} probe;

static void *try_to_read(void *unused)
{
    is_own_call = true;
    probe.has_failed = !patch_read(probe.context, probe.pinned, probe.device, sizeof(uint32_t));
    return unused;
}

bool probe_for_fault(struct patch_context *context, uint32_t *pinned, void *device)
{
    static pthread_t thread;
    static bool is_unanswered;
    if (is_unanswered && pthread_tryjoin_np(thread, NULL))
        return false;
    is_unanswered = false;
    probe.context = context;
    probe.pinned = pinned;
    probe.device = device;
    if (pthread_create(&thread, NULL, try_to_read, NULL))
        return false;
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    long ns = now.tv_nsec + PATIENCE_NS;
    struct timespec deadline = { now.tv_sec + ns / 1000000000, ns % 1000000000 };
    is_unanswered = pthread_timedjoin_np(thread, NULL, &deadline);
    return !is_unanswered && probe.has_failed;
}
