// A scripted timeline stands in for the real one, so that every time is known exactly.
#include "report/report.h"

#include "random.h"
#include "report/tree_rows.h"

#include <setjmp.h>
#include <stdio.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    FUNCTION_COUNT = 6,
    API_CALL = FUNCTION_COUNT,
    STALL,
    RANGE,
    KERNEL,
    COPY,
    NAME_COUNT,
    STACK_COUNT = 4,
    MAX_DEPTH = 24,
    ORIGIN_NS = 1000000,
    LENGTH_NS = 1000000
};

static const struct name names[NAME_COUNT] = {
    { NAME_FUNCTION, "a", "/bin/app", "", "src/a.c", 1 },
    { NAME_FUNCTION, "b", "/bin/app", "", "src/b.c", 2 },
    { NAME_FUNCTION, "c", "/bin/app", "", "", 0 },
    { NAME_FUNCTION, "d", "", "", "", 0 },
    { NAME_FUNCTION, "e", "", "", "", 0 },
    { NAME_FUNCTION, "f", "", "", "", 0 },
    { NAME_API_CALL, "sync", "", "", "", 0 },
    { NAME_STALL, "stall", "", "", "", 0 },
    { NAME_RANGE, "step", "", "", "", 0 },
    { NAME_KERNEL, "scale", "", "", "", 0 },
    { NAME_COPY, "upload", "", "", "", 0 },
};
static const struct timeline_source sources[] = { { .path = "app.trail",
                                                    .command = "app",
                                                    .host = "",
                                                    .size_bytes = 1,
                                                    .start_ns = ORIGIN_NS,
                                                    .end_ns = ORIGIN_NS + LENGTH_NS,
                                                    .ending = ENDING_COMMAND_ENDED,
                                                    .event_cost_ps = 10000 } };
static const struct timeline_process processes[] = { { .pid = 10,
                                                       .parent_pid = 1,
                                                       .name = "app",
                                                       .command = "app",
                                                       .start_ns = ORIGIN_NS,
                                                       .end_ns = ORIGIN_NS + LENGTH_NS } };
static const struct timeline_thread threads[] = { { 0, 10, "app" }, { 0, 11, "worker" } };
static const struct timeline_device devices[] = { { 0, 0, "Simulated", "simGetTimes" } };
static const struct timeline_catalog catalog = { .sources = sources,
                                                 .names = names,
                                                 .processes = processes,
                                                 .threads = threads,
                                                 .devices = devices,
                                                 .source_count = 1,
                                                 .name_count = NAME_COUNT,
                                                 .process_count = 1,
                                                 .thread_count = 2,
                                                 .device_count = 1,
                                                 .start_ns = ORIGIN_NS,
                                                 .end_ns = ORIGIN_NS + LENGTH_NS };

struct timeline {
    void (*script)(void);
};

static const struct timeline_visitor *receiver;
static struct timeline_stack stacks[STACK_COUNT];
static uint64_t now_ns;

const struct timeline_catalog *timeline_catalog(const struct timeline *timeline)
{
    (void)timeline;
    return &catalog;
}

bool timeline_is_complete(const struct timeline *timeline)
{
    (void)timeline;
    return true;
}

void timeline_read_sensors(struct timeline *timeline, const struct timeline_selection *selection,
                           reading_visitor *visit, void *context)
{
    (void)timeline, (void)selection, (void)visit, (void)context;
}

struct error *timeline_read(struct timeline *timeline, const struct timeline_selection *selection,
                            const struct timeline_visitor *visitor)
{
    (void)selection;
    static struct timeline_frame frames[STACK_COUNT][MAX_DEPTH];
    for (uint32_t i = 0; i < STACK_COUNT; i++)
        stacks[i] = (struct timeline_stack){ .thread = i % 2,
                                             .kind = i < 2 ? STACK_THREAD : STACK_COROUTINE,
                                             .number = i / 2,
                                             .frames = frames[i] };
    receiver = visitor;
    now_ns = ORIGIN_NS;
    timeline->script();
    receiver = NULL;
    return NULL;
}

static void read_script(void (*script)(void), size_t max_nodes, struct profile *ret)
{
    assert_null(
        profile_read(&(struct timeline){ script }, &(struct timeline_selection){ 0 },
                     (struct profile_request){ .max_tree_nodes = max_nodes, .stacks = true }, ret));
}

static void enter(struct timeline_stack *stack, uint32_t name, uint32_t flags)
{
    stack->frames[stack->depth++] =
        (struct timeline_frame){ .start_ns = now_ns, .name = name, .flags = flags };
    receiver->enter(receiver->context, stack, NULL);
}

static void leave(struct timeline_stack *stack, uint32_t flags)
{
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    frame->flags |= flags;
    receiver->leave(receiver->context, stack, now_ns, NULL);
    if (--stack->depth)
        frame[-1].children_ns += now_ns - frame->start_ns;
}

// The model ticks a clock and looks at the stacks, which shares nothing with the real method.
static struct {
    struct totals names[NAME_COUNT];
    uint64_t arcs[NAME_COUNT][NAME_COUNT];
} model;

static void model_tick(uint64_t step_ns)
{
    now_ns += step_ns;
    for (const struct timeline_stack *stack = stacks; stack < stacks + STACK_COUNT; stack++) {
        bool open[NAME_COUNT] = { false };
        for (size_t i = 0; i < stack->depth; i++)
            open[stack->frames[i].name] = true;
        for (size_t name = 0; name < NAME_COUNT; name++)
            model.names[name].total_ns += open[name] ? step_ns : 0;
        if (stack->depth)
            model.names[stack->frames[stack->depth - 1].name].self_ns += step_ns;
    }
}

static void model_call(const struct timeline_stack *stack, uint32_t name)
{
    model.names[name].calls++;
    for (size_t i = stack->depth; name < FUNCTION_COUNT && i--;) {
        if (stack->frames[i].name < FUNCTION_COUNT) {
            model.arcs[stack->frames[i].name][name]++;
            return;
        }
    }
}

static void random_calls(void)
{
    memset(&model, 0, sizeof(model));
    struct timeline_stack *stack = stacks;
    for (int step = 0; step < 4000; step++) {
        model_tick(random_below(50));
        if (!random_below(8))
            stack = &stacks[random_below(STACK_COUNT)];
        if (random_below(MAX_DEPTH) < stack->depth) {
            leave(stack, random_below(10) ? 0 : FRAME_UNWOUND);
            continue;
        }
        uint32_t name = (uint32_t)random_below(STALL + 1);
        bool inherited = !random_below(20);
        if (!inherited)
            model_call(stack, name);
        enter(stack, name, inherited ? FRAME_INHERITED : 0);
    }
    for (stack = stacks; stack < stacks + STACK_COUNT; stack++) {
        while (stack->depth) {
            model.names[stack->frames[stack->depth - 1].name].unfinished++;
            leave(stack, FRAME_UNFINISHED | FRAME_AT_END);
        }
    }
}

static void check_tree(const struct profile *profile)
{
    struct view_options options = { 0 };
    cleanup(view_deinit) struct view view;
    view_init(&view, profile, &options);
    for (int fold = 0; fold < 2; fold++) {
        cleanup(tree_rows_deinit) struct tree_rows tree =
            tree_rows_of(&view, PATH_CALLS, NO_LIMIT, fold);
        autofree uint64_t *accounted_ns = xcalloc(tree.rows.count, sizeof(uint64_t));
        uint64_t calls[NAME_COUNT] = { 0 };
        for (size_t i = tree.rows.count; i--;) {
            const struct tree_row *row = &tree.rows.items[i];
            struct totals totals = tree_row_totals(&view, row);
            assert_int_equal(totals.total_ns, totals.self_ns + accounted_ns[i]);
            calls[profile->paths.paths.items[row->path].name] += totals.calls;
            if (row->parent != TIMELINE_NONE) {
                assert_true(row->parent < i);
                assert_int_equal(row->depth, tree.rows.items[row->parent].depth + 1);
                accounted_ns[row->parent] += totals.total_ns;
            }
        }
        for (size_t name = 0; name < NAME_COUNT; name++)
            assert_int_equal(calls[name], model.names[name].calls);
    }
}

static void totals_and_arcs_are_exact_however_small_the_tree(void **state)
{
    (void)state;
    static const size_t caps[] = { 0, 1, 40, MAX_TREE_NODES };
    for (unsigned run = 0; run < 200; run++) {
        size_t cap = caps[run % COUNT_OF(caps)];
        random_state = run;
        cleanup(profile_deinit) struct profile profile;
        read_script(random_calls, cap, &profile);
        assert_memory_equal(profile.names, model.names, sizeof(model.names));
        uint64_t arcs[NAME_COUNT][NAME_COUNT] = { { 0 } };
        vector_for_each (arc, &profile.arcs)
            if (arc->caller != TIMELINE_NONE)
                arcs[arc->caller][arc->callee] = arc->totals.calls;
        assert_memory_equal(arcs, model.arcs, sizeof(arcs));
        assert_int_equal(profile.paths.is_cut, cap && cap < MAX_TREE_NODES);
        assert_in_range(profile.paths.node_count - PATH_ROOT_COUNT, cap ? 1 : 0, cap);
        if (cap == MAX_TREE_NODES)
            check_tree(&profile);
    }
}

static void work(struct timeline_work operation)
{
    operation.start_ns += ORIGIN_NS;
    operation.end_ns += ORIGIN_NS;
    receiver->work(receiver->context, &operation);
}

// The first thread hangs in a wait for a kernel. The other spends 400 of its 1000 ns stalled.
static void hung_gpu(void)
{
    enter(&stacks[0], 0, 0);
    enter(&stacks[1], 1, 0);
    now_ns += 600;
    enter(&stacks[1], STALL, 0);
    now_ns += 400;
    leave(&stacks[1], 0);
    leave(&stacks[1], 0);
    enter(&stacks[0], API_CALL, 0);
    now_ns = ORIGIN_NS + LENGTH_NS;
    leave(&stacks[0], FRAME_UNFINISHED | FRAME_AT_END);
    leave(&stacks[0], FRAME_UNFINISHED | FRAME_AT_END);

    const uint32_t slid = 1 << REPAIR_SLID_FORWARD;
    work((struct timeline_work){
        .stream = 7, .name = KERNEL, .start_ns = 600000, .end_ns = LENGTH_NS, .unfinished = true });
    work((struct timeline_work){
        .name = KERNEL, .start_ns = 50000, .end_ns = 100000, .repairs = slid, .repair_ns = 30 });
    work((struct timeline_work){ .name = COPY,
                                 .end_ns = 62500,
                                 .size_bytes = 65536,
                                 .repairs = slid | 1 << REPAIR_CLAMPED,
                                 .repair_ns = 20 });
}

static char *capture(void (*print)(const struct view *view), const struct profile *profile,
                     struct view_options options)
{
    cleanup(view_deinit) struct view view;
    view_init(&view, profile, &options);
    FILE *file = tmpfile();
    assert_non_null(file);
    fflush(stdout);
    int saved = dup(STDOUT_FILENO);
    dup2(fileno(file), STDOUT_FILENO);
    print(&view);
    fflush(stdout);
    dup2(saved, STDOUT_FILENO);
    close(saved);
    char *text = xcalloc(1, 1 << 16);
    assert_true(pread(fileno(file), text, (1 << 16) - 1, 0) > 0);
    fclose(file);
    return text;
}

static void text_of_a_hung_gpu_program(void **state)
{
    (void)state;
    cleanup(profile_deinit) struct profile profile;
    read_script(hung_gpu, MAX_TREE_NODES, &profile);
    autofree char *text =
        capture(report_text, &profile,
                (struct view_options){
                    .flat = true, .tree = true, .graph = true, .stacks = true, .width = 80 });
    assert_string_equal(
        text, "Command     app\n"
              "Ended       exited with status 0 after 1.00 ms\n"
              "Threads     2 in 1 process\n"
              "Captured    2 function calls, 1 API call, 2 kernels, 1 copy\n"
              "Unfinished  1 function call, 1 API call, 1 kernel\n"
              "Lost        nothing\n"
              "GPU 0       busy for 500 us of 1.00 ms (50.0%): Simulated\n"
              "Repairs     2 slid forward (largest 30 ns), 1 clamped (largest 20 ns)\n"
              "Overhead    about 460 ns, 0.0% of 1.00 ms of thread time; most on thread 11,\n"
              "            42.0% of its time\n"
              "            estimated as 6 hooks at 10.0 ns, plus 400 ns of waiting for the\n"
              "            recorder\n"
              "            the cost of the GPU vendor's own tracing is not included\n"
              "\n"
              "Functions\n"
              "   Self       %    Total  Calls  Name\n"
              "1.00 us   62.5%  1.00 ms      1  a [unfinished]  a.c:1\n"
              " 600 ns   37.5%  1.00 us      1  b               b.c:2\n"
              "\n"
              "API calls\n"
              "  Total       %     Mean  Calls  Name\n"
              " 999 us  100.0%   999 us      1  sync [unfinished]\n"
              "\n"
              "Kernels\n"
              "  Total       %     Mean  Calls  Name\n"
              " 450 us  100.0%   225 us      2  scale [1 unfinished]\n"
              "\n"
              "Copies and memsets\n"
              "  Total     Bytes  Per second  Calls  Name\n"
              "62.5 us   64.0 KB     0.98 GB      1  upload\n"
              "\n"
              "Call tree\n"
              "  Total       %     Self  Calls  Name\n"
              "1.00 ms   99.9%  1.00 us      1  a [unfinished]       a.c:1\n"
              " 999 us   99.8%   999 us      1    sync [unfinished]\n"
              "1.00 us    0.1%   600 ns      1  b                    b.c:2\n"
              " 400 ns    0.0%   400 ns      1    stall\n"
              "\n"
              "Callers and callees\n"
              "  Total     Self  Calls  Name\n"
              "1.00 ms  1.00 us      1     from untraced code\n"
              "1.00 ms  1.00 us      1  a [unfinished]  a.c:1\n"
              "\n"
              "1.00 us   600 ns      1     from untraced code\n"
              "1.00 us   600 ns      1  b               b.c:2\n"
              "\n"
              "Open at the end, innermost first, and for how long\n"
              "\n"
              "Thread 10 (app)\n"
              "   999 us  sync\n"
              "  1.00 ms  a                                      a.c:1\n"
              "\n"
              "Stream 7 of GPU 0 (Simulated), oldest work first\n"
              "   400 us  scale\n");
}

static void calls_faster_than_their_hooks(void)
{
    enter(&stacks[1], 0, 0);
    for (int i = 0; i < 1000; i++) {
        enter(&stacks[1], 1, 0);
        now_ns++;
        leave(&stacks[1], 0);
    }
    leave(&stacks[1], 0);
}

static void overhead_never_passes_a_threads_time(void **state)
{
    (void)state;
    cleanup(profile_deinit) struct profile profile;
    read_script(calls_faster_than_their_hooks, 0, &profile);
    assert_int_equal(profile.overhead.events, 2002);
    assert_int_equal(profile.overhead.total_ns, 1000);
    assert_int_equal(profile.overhead.thread_ns, LENGTH_NS + 1000);
    assert_int_equal(profile.overhead.worst_thread, 1);
}

static void reversed_kernel(void)
{
    work((struct timeline_work){ .name = KERNEL, .start_ns = 500, .end_ns = 400 });
}

static void reversed_raw_times_count_as_no_time(void **state)
{
    (void)state;
    cleanup(profile_deinit) struct profile profile;
    read_script(reversed_kernel, 0, &profile);
    assert_int_equal(profile.names[KERNEL].calls, 1);
    assert_int_equal(profile.names[KERNEL].total_ns, 0);
    assert_int_equal(profile.devices[0].busy.total_ns, 0);
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(totals_and_arcs_are_exact_however_small_the_tree),
        cmocka_unit_test(text_of_a_hung_gpu_program),
        cmocka_unit_test(overhead_never_passes_a_threads_time),
        cmocka_unit_test(reversed_raw_times_count_as_no_time),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
