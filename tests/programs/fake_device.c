// Plays a device plugin, so that the path from a launch to a report runs without a GPU. The
// argument picks a scene; tests/e2e/test_device.py has what each should give.
#include "runtime/plugin.h"

#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static const struct plugin_host *host;
static uint64_t last_link;

// Lets time pass, so that no two moments of a scene are close.
static uint64_t later(void)
{
    usleep(1000);
    uint64_t ticks = host->ticks();
    usleep(1000);
    return ticks;
}

static struct plugin_queue queue_of(uint32_t stream)
{
    return (struct plugin_queue){ .device = 3, .context = 1, .stream = stream };
}

static void call(const char *name, uint64_t link, struct plugin_call_end end)
{
    host->call_begin(host->name(name), link);
    host->call_end(&end);
}

static struct plugin_work enqueued(enum plugin_work_kind kind, const char *name, uint32_t stream)
{
    return (struct plugin_work){
        .kind = kind, .name = host->name(name), .queue = queue_of(stream), .link = last_link
    };
}

static struct plugin_work launch(const char *name, uint32_t stream)
{
    last_link++;
    struct plugin_work work = enqueued(PLUGIN_KERNEL, name, stream);
    call("fakeLaunch", work.link,
         (struct plugin_call_end){ .promised = work.name, .queue = work.queue });
    return work;
}

static void wait_for(uint32_t stream, uint64_t ticks)
{
    call("fakeWait", 0,
         (struct plugin_call_end){ .waited_for_ticks = ticks, .queue = queue_of(stream) });
}

static void run(struct plugin_work *work)
{
    work->start_ticks = later();
    work->end_ticks = later();
}

static void valid(void)
{
    const struct plugin_arg args[] = {
        { host->name("grid"), PLUGIN_DIM3, .as_dim3 = { 2, 3, 4 } },
        { host->name("registers"), PLUGIN_UINT, .as_uint = 32 },
        { host->name("cache"), PLUGIN_LABEL, .as_label = host->name("shared") },
    };
    struct plugin_work works[8];
    works[0] = launch("_Z5scalePf", 7);
    works[0].args = args;
    works[0].arg_count = 3;
    works[1] = launch("other", 8);
    call("fakeCopy", ++last_link, (struct plugin_call_end){ 0 });
    works[2] = enqueued(PLUGIN_COPY, "Memcpy HtoD", 7);
    works[2].size_bytes = 4096;
    call("fakeGraphLaunch", ++last_link, (struct plugin_call_end){ 0 });
    for (int i = 3; i < 8; i++)
        works[i] = enqueued(PLUGIN_KERNEL, "node", 7);
    for (int i = 0; i < 8; i++)
        run(&works[i]);
    works[3].end_ticks = works[4].end_ticks; // two branches of the graph
    wait_for(PLUGIN_ANY_STREAM, host->ticks());
    for (int i = 8; i--;)
        host->work(&works[i]);
}

// Each fault has a stream of its own, and is named for what is wrong with it.
static void faulty(void)
{
    struct plugin_work works[7];
    uint64_t before = later();
    works[0] = launch("early", 1);
    works[0].start_ticks = before;
    works[0].end_ticks = later();
    for (uint64_t length = works[0].end_ticks - before; later() < before + 3 * length;)
        continue;

    works[1] = launch("reversed", 2);
    works[1].end_ticks = later();
    works[1].start_ticks = later();

    works[2] = launch("late", 3);
    later();
    wait_for(3, host->ticks());
    works[2].start_ticks = later();
    works[2].end_ticks = works[2].start_ticks + 1000;

    works[3] = launch("long", 4);
    wait_for(4, host->ticks());
    works[3].start_ticks = before;
    works[3].end_ticks = later();

    works[4] = launch("timeless", 5);
    wait_for(5, host->ticks());

    host->call_begin(host->name("fakeBlockingCopy"), ++last_link);
    later();
    host->call_end(&(struct plugin_call_end){ .blocking = true });
    works[5] = enqueued(PLUGIN_COPY, "late copy", 6);
    works[5].start_ticks = later();
    works[5].end_ticks = works[5].start_ticks + 1000;

    // Neither wait covers it: one is for an earlier event, and one for another stream.
    uint64_t event = later();
    works[6] = launch("innocent", 7);
    wait_for(7, event);
    wait_for(8, host->ticks());
    run(&works[6]);

    for (int i = 0; i < 7; i++)
        host->work(&works[i]);
}

// Another origin, and 0.1% faster than a quarter of the host's rate.
static uint64_t device_ticks(uint64_t origin, uint64_t ticks)
{
    return 77000000000 + (ticks - origin) / 4 + (ticks - origin) / 4000;
}

// The marks say when each kernel truly started.
static void drifting(void)
{
    uint64_t origin = host->ticks();
    for (int i = 0; i < 20; i++) {
        uint64_t now = later();
        if (i % 10 == 0)
            host->device_clock(3, device_ticks(origin, now), now);
        struct plugin_work work = launch("drifter", 7);
        later();
        host->mark("before", NULL, 0);
        work.start_ticks = device_ticks(origin, host->ticks());
        host->mark("after", NULL, 0);
        work.end_ticks = device_ticks(origin, later());
        wait_for(7, host->ticks());
        host->work(&work);
    }
}

static void killed(void)
{
    struct plugin_work done = launch("done", 7);
    launch("hung", 7);
    run(&done);
    host->work(&done);

    // A stalled plugin gives up two records early, and a wait later covers one.
    struct plugin_work given_up[] = { launch("stuck", 8), launch("freed", 9) };
    for (int i = 0; i < 2; i++) {
        given_up[i].unfinished = true;
        host->work(&given_up[i]);
    }
    wait_for(9, later());
    host->lost(5);
    later();
    raise(SIGKILL);
}

// A graph of 1000 kernels, whose records come some replays late.
static void replay(long count)
{
    enum {
        LAG = 4
    };
    struct plugin_work work = enqueued(PLUGIN_KERNEL, "node", 7);
    plugin_name name = host->name("fakeGraphLaunch");
    static uint64_t ticks[LAG][1001];
    for (long i = 0; i < count + LAG; i++) {
        work.link = i + 1 - LAG;
        for (int node = 0; i >= LAG && node < 1000; node++) {
            work.start_ticks = ticks[i % LAG][node];
            work.end_ticks = ticks[i % LAG][node + 1];
            host->work(&work);
        }
        if (i >= count)
            continue;
        host->call_begin(name, i + 1);
        host->call_end(&(struct plugin_call_end){ 0 });
        for (int node = 0; node <= 1000; node++)
            ticks[i % LAG][node] = host->ticks();
    }
}

int main(int argc, char **argv)
{
    host = plugin_host();
    if (!host || argc < 2)
        return 2;
    host->device(3, "Fake GPU", "fakeGetTimes");
    if (!strcmp(argv[1], "valid"))
        valid();
    else if (!strcmp(argv[1], "faulty"))
        faulty();
    else if (!strcmp(argv[1], "drifting"))
        drifting();
    else if (!strcmp(argv[1], "killed"))
        killed();
    else
        replay(strtol(argv[1], NULL, 10));
    return 0;
}
