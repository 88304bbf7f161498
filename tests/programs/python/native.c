// C code for scenes.py to load: it calls back, starts a thread, and plays a device plugin.
#include "runtime/plugin.h"

#include <pthread.h>

typedef void callback(void);

void call_back(callback *function)
{
    function();
    __asm__ volatile(""); // no tail call
}

static void *run_thread(void *function)
{
    pthread_setname_np(pthread_self(), "pt_autograd_0");
    ((callback *)function)();
    return NULL;
}

void call_back_in_thread(callback *function)
{
    pthread_t thread;
    if (pthread_create(&thread, NULL, run_thread, function) == 0)
        pthread_join(thread, NULL);
}

// With no hooks, so that the API call lies right inside Python's frame.
__attribute__((no_instrument_function)) void launch(void)
{
    static uint64_t link;
    const struct plugin_host *host = plugin_host();
    struct plugin_work work = { .name = host->name("kernel"), .link = ++link };
    host->call_begin(host->name("fakeLaunch"), link);
    host->call_end(&(struct plugin_call_end){ .promised = work.name });
    work.start_ticks = host->ticks();
    work.end_ticks = work.start_ticks + 1;
    host->work(&work);
}
