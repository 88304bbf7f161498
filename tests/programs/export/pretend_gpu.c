// Usage: pretend_gpu [ROUNDS | GRAPHS KERNELS]
// Plays a device plugin. With no rounds, it gives one of each kind of work that is hard to draw.
// Otherwise each round has a range, two marks, a span, a counter value and four short kernels, and
// the middle one has a spike in the counter and a long kernel. The last form launches graphs.
#include "runtime/plugin.h"

#include <stdlib.h>
#include <ticktrail.h>
#include <unistd.h>

static const struct plugin_host *host;
static uint64_t last_link;

static uint64_t launch(plugin_name call)
{
    host->call_begin(call, ++last_link);
    host->call_end(&(struct plugin_call_end){ 0 });
    return last_link;
}

static uint64_t ticks_after(unsigned microseconds)
{
    usleep(microseconds);
    return host->ticks();
}

static struct plugin_work kernel(plugin_name name, uint32_t stream, uint64_t link,
                                 uint64_t start_ticks, uint64_t end_ticks)
{
    return (struct plugin_work){ .name = name,
                                 .queue = { .stream = stream },
                                 .link = link,
                                 .start_ticks = start_ticks,
                                 .end_ticks = end_ticks };
}

static void give_hard_cases(void)
{
    plugin_name call = host->name("launch_one");
    uint64_t before = ticks_after(100);
    usleep(1000);
    uint64_t graph = launch(host->name("launch_graph"));
    uint64_t links[5], at[4];
    for (int i = 0; i < 5; i++)
        links[i] = launch(call);
    ticktrail_push("running");
    for (int i = 0; i < 4; i++)
        at[i] = ticks_after(1000);
    ticktrail_pop();
    usleep(5000);

    struct plugin_arg args[] = {
        { host->name("grid"), PLUGIN_DIM3, .as_dim3 = { 128, 2, 1 } },
        { host->name("direction"), PLUGIN_LABEL, .as_label = host->name("host to device") },
    };
    struct plugin_work works[] = {
        kernel(host->name("left"), 1, graph, at[0], at[2]),
        kernel(host->name("right"), 1, graph, at[1], at[3]),
        kernel(host->name("join"), 1, graph, at[3], at[3]),
        kernel(host->name("early"), 2, links[0], before, before + 1000),
        kernel(host->name("reversed"), 3, links[1], at[1], at[0]),
        kernel(host->name("timeless"), 4, links[2], 0, 0),
        kernel(host->name("upload"), 5, links[3], at[0], at[1]),
        kernel(host->name("next"), 5, links[4], at[1], at[2]),
        kernel(host->name("orphan"), 6, 0, at[0], at[1]),
    };
    works[0].args = &args[0];
    works[0].arg_count = 1;
    works[6].kind = PLUGIN_COPY;
    works[6].size_bytes = 4096;
    works[6].args = &args[1];
    works[6].arg_count = 1;
    for (size_t i = 0; i < sizeof(works) / sizeof(works[0]); i++)
        host->work(&works[i]);

    host->push(host->name("library"), "in domain", NULL, 0);
    host->call_begin(call, ++last_link);
    host->call_end(&(struct plugin_call_end){ .promised = host->name("hung"), .queue.stream = 7 });
    host->pop(host->name("library"));
}

static void give_rounds(long rounds)
{
    plugin_name call = host->name("launch_one");
    plugin_name quick = host->name("quick"), slow = host->name("slow");
    for (long round = 0; round < rounds; round++) {
        bool special = round == rounds / 2;
        TICKTRAIL_PUSH("step", ticktrail_int("round", round));
        uint64_t span = ticktrail_start("request");
        ticktrail_mark("tick");
        ticktrail_mark("tock");
        ticktrail_counter("level", special ? 1e6 : (double)(round % 7));
        for (int i = 0; i < 4 + special; i++) {
            uint64_t link = launch(call), start = host->ticks();
            struct plugin_work work = i < 4 ? kernel(quick, 1, link, start, host->ticks())
                                            : kernel(slow, 1, link, start, ticks_after(50000));
            host->work(&work);
        }
        ticktrail_stop(span);
        ticktrail_pop();
    }
}

static void give_graphs(long graphs, long kernels)
{
    plugin_name call = host->name("launch_graph"), node = host->name("node");
    for (long graph = 0; graph < graphs; graph++) {
        uint64_t link = launch(call);
        for (long i = 0; i < kernels; i++) {
            uint64_t start = host->ticks();
            struct plugin_work work = kernel(node, 1, link, start, host->ticks());
            host->work(&work);
        }
    }
}

int main(int argc, char **argv)
{
    host = plugin_host();
    if (!host)
        return 1;
    host->device(0, "Pretend", "pretend_gpu");
    if (argc > 2)
        give_graphs(strtol(argv[1], NULL, 10), strtol(argv[2], NULL, 10));
    else if (argc > 1)
        give_rounds(strtol(argv[1], NULL, 10));
    else
        give_hard_cases();
    return 0;
}
