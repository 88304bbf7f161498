// Plays the driver and the device to the patching plugin, by a script on standard input: see
// tests/e2e/pretend_device.py.
#include "plugins/patch/graph_nodes.h"
#include "plugins/patch/hang_board.h"
#include "plugins/patch/memory_wire.h"
#include "plugins/patch/stream_wire.h"
#include "sanitizer_double.h"

#include <dlfcn.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#define CALL(domain, id, ...)                                                                      \
    double_call(SANITIZER_CB_DOMAIN_##domain, SANITIZER_CBID_##domain##_##id, __VA_ARGS__)

static struct launch {
    uintptr_t argument;
    uint64_t pc;
} launches[1 << 16];
static size_t launch_count;
static CUcontext context = (CUcontext)1;
static bool launches_at_exit;

// The numbers are the module, the stream, whether it is a graph's node, the grid and the block.
static void launch(const uint32_t *n, const char *name)
{
    Sanitizer_GraphNodeLaunchData node = { .nodeType = CU_GRAPH_NODE_TYPE_KERNEL };
    Sanitizer_StreamHandle stream = (Sanitizer_StreamHandle)(uintptr_t)n[1];
    node.launchData = (Sanitizer_LaunchData){
        .context = context,
        .module = (CUmodule)(uintptr_t)n[0],
        .function = (CUfunction)double_pc(name),
        .functionName = name,
        .gridId = launch_count,
        .hStream = n[2] ? NULL : stream,
        .hApiStream = n[2] ? stream : NULL,
        .gridDim_x = n[3],
        .gridDim_y = n[4],
        .gridDim_z = n[5],
        .blockDim_x = n[6],
        .blockDim_y = n[7],
        .blockDim_z = n[8],
    };
    if (n[2]) {
        CALL(GRAPHS, NODE_LAUNCH_BEGIN, &node);
    } else {
        CALL(LAUNCH, BEGIN, &node.launchData);
        double_run_stream(stream);
        CALL(LAUNCH, END, &node.launchData);
    }
    uintptr_t argument = (uintptr_t)double_argument();
    if (argument & GRAPH_TABLE_MARK)
        argument = ((uintptr_t *)(argument - GRAPH_TABLE_MARK - 1))[node.launchData.gridId];
    launches[++launch_count] = (struct launch){ argument, double_pc(name) };
}

// The event has an offset for its instruction, and no slot. Its words arrive last first.
static void write_event(const struct launch *launch, union stream_header event,
                        const unsigned long long *rest, size_t count)
{
    event.instruction += launch->pc / 16;
    event.slot = launch->argument & STREAM_SLOT_MASK;
    struct stream_ring *ring = (struct stream_ring *)(launch->argument & -STREAM_ALIGNMENT);
    ring += event.block % STREAM_RINGS;
    unsigned long long start = ring->head, tail;
    ring->head += count;
    while (ring->head > (tail = __atomic_load_n(ring->tail, __ATOMIC_ACQUIRE)) + STREAM_RING_WORDS)
        usleep(100);
    while (tail != STREAM_CLOSED && count--) {
        unsigned long long word =
            count < STREAM_HEADER_WORDS ? event.words[count] : rest[count - STREAM_HEADER_WORDS];
        unsigned long long lap = (start + count) & STREAM_RING_WORDS ? 0 : STREAM_LAP_BIT;
        __atomic_store_n(&ring->words[(start + count) % STREAM_RING_WORDS],
                         (word & ~STREAM_LAP_BIT) | lap, __ATOMIC_RELEASE);
    }
}

// The numbers are the launch, a key's index, its offset and flags, and the three counts.
static void count_access(const struct launch *launch, const uint32_t *n)
{
    uintptr_t bits = launch->argument % MEMORY_ALIGNMENT;
    uint32_t *keys = (uint32_t *)(launch->argument - bits);
    size_t key_count = (size_t)1 << bits % (1 << MEMORY_COPIES_SHIFT);
    size_t last_copy = ((size_t)1 << (bits >> MEMORY_COPIES_SHIFT)) - 1;
    struct memory_cell *cell = (struct memory_cell *)(keys + key_count) + last_copy * key_count;
    if (n[1])
        keys[n[1]] = (uint32_t)(launch->pc + n[2]) | n[3] | MEMORY_KEY_IS_USED;
    for (size_t i = 0; i < MEMORY_COUNTER_COUNT; i++)
        cell[n[1]].counters[i] += n[4 + i];
}

// Puts a block on --hang's board, with its one warp at a barrier.
static void freeze(const struct launch *launch)
{
    struct hang_table *table =
        (struct hang_table *)((uint32_t)launch->argument * (uintptr_t)HANG_TABLE_ALIGNMENT);
    struct hang_warp_notes warp = { .wait = { 1, UINT32_MAX, (uint32_t)launch->pc + 16,
                                              hang_barrier(HANG_WAIT_BARRIER, 0, 0) } };
    table->board->warps[0][0] = warp;
    table->board->blocks[0] =
        (struct hang_block_notes){ .place = { .serial = 1, .launch = launch->argument >> 32 },
                                   .code = { 1, 32, launch->pc } };
}

static void play(const char *word, const uint32_t *n, const void *bytes, size_t size)
{
    Sanitizer_StreamHandle stream = (Sanitizer_StreamHandle)(uintptr_t)n[0];
    if (!strcmp(word, "module")) {
        CALL(RESOURCE, MODULE_LOADED,
             &(Sanitizer_ResourceModuleData){ .context = context,
                                              .module = (CUmodule)(uintptr_t)n[0],
                                              .pCubin = bytes,
                                              .cubinSize = size });
    } else if (!strcmp(word, "unload")) {
        CALL(RESOURCE, MODULE_UNLOAD_STARTING,
             &(Sanitizer_ResourceModuleData){ .context = context,
                                              .module = (CUmodule)(uintptr_t)n[0] });
    } else if (!strcmp(word, "launch")) {
        launch(n, bytes);
    } else if (!strcmp(word, "graph")) {
        CALL(GRAPHS, LAUNCH_END, &(Sanitizer_GraphLaunchData){ .hStream = stream });
    } else if (!strcmp(word, "event") && launches[n[0]].argument) {
        const union stream_header *event = bytes;
        write_event(&launches[n[0]], *event, (const void *)(event + 1), size / 8);
    } else if (!strcmp(word, "count") && launches[n[0]].argument) {
        count_access(&launches[n[0]], n);
    } else if (!strcmp(word, "synchronize")) {
        double_run_stream(stream);
        CALL(SYNCHRONIZE, STREAM_SYNCHRONIZED, &(Sanitizer_SynchronizeData){ .hStream = stream });
    } else if (!strcmp(word, "freeze")) {
        freeze(&launches[n[0]]);
    } else if (!strcmp(word, "sleep")) {
        usleep(1000 * n[0]);
    } else if (!strcmp(word, "fault")) {
        // The wait returns, and what was queued never runs.
        double_fault();
        CALL(SYNCHRONIZE, STREAM_SYNCHRONIZED, &(Sanitizer_SynchronizeData){ .hStream = stream });
    } else if (!strcmp(word, "linger")) {
        launches_at_exit = true;
    } else if (!strcmp(word, "reset")) {
        CALL(RESOURCE, CONTEXT_DESTROY_STARTING,
             &(Sanitizer_ResourceContextData){ .context = context });
        CALL(RESOURCE, CONTEXT_CREATION_FINISHED,
             &(Sanitizer_ResourceContextData){ .context = context });
    } else if (!strcmp(word, "vanish")) {
        _exit(0);
    }
}

static void launch_at_exit(void)
{
    if (launches_at_exit)
        launch((uint32_t[]){ 1, 1, 0, 1, 1, 1, 32, 1, 1 }, "count");
}

// Every command is a word, nine numbers and a size on one line, and then that many bytes.
int main(void)
{
    setlinebuf(stdout);
    atexit(launch_at_exit);
    void *plugin = dlopen(getenv("CUDA_INJECTION64_PATH"), RTLD_NOW);
    ((int (*)(void))dlsym(plugin, "InitializeInjection"))();
    CALL(RESOURCE, CONTEXT_CREATION_FINISHED,
         &(Sanitizer_ResourceContextData){ .context = context });
    for (char line[256]; fgets(line, sizeof(line), stdin);) {
        char *rest = line, *word = strsep(&rest, " ");
        uint32_t n[10];
        for (size_t i = 0; i < 10; i++)
            n[i] = (uint32_t)strtoul(rest, &rest, 10);
        char *bytes = calloc(n[9] + 1, 1);
        if (!bytes || fread(bytes, 1, n[9], stdin) != n[9])
            exit(3);
        play(word, n, bytes, n[9]);
        free(bytes);
    }
    puts("ok");
}
