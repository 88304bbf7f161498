#include "record/launches.h"

// Beyond these, the oldest launch is forgotten, and work that still comes for it has no link.
static const size_t list_limits[LAUNCH_STATE_COUNT] = {
    [LAUNCH_OPEN_ENDED] = 1 << 18,
    [LAUNCH_PROMISED] = 1 << 20,
    [LAUNCH_FULFILLED] = 1 << 14,
};

enum {
    MAX_RUNNING = 1 << 14
};

struct launch {
    struct launch *older, *newer;
    enum launch_state state;
    bool has_work;
    uint32_t thread;
    uint64_t plugin_link, link, begin_ticks;
    struct launch_end end; // its time is UINT64_MAX until the call returns
};

struct running_work {
    struct stored_work work;
    uint32_t context;
    uint64_t enqueued_ticks;
    size_t args_bytes;
    uint8_t args[];
};

static void unlist(struct launches *launches, struct launch *launch)
{
    struct launch_list *list = &launches->lists[launch->state];
    *(launch->older ? &launch->older->newer : &list->oldest) = launch->newer;
    *(launch->newer ? &launch->newer->older : &list->newest) = launch->older;
    list->count--;
}

static void forget(struct launches *launches, struct launch *launch)
{
    unlist(launches, launch);
    map_remove(&launches->by_plugin_link, map_find(&launches->by_plugin_link, launch->plugin_link));
    free(launch);
}

static void list(struct launches *launches, struct launch *launch, enum launch_state state)
{
    struct launch_list *to = &launches->lists[state];
    if (to->count == list_limits[state])
        forget(launches, to->oldest);
    launch->state = state;
    launch->older = to->newest;
    launch->newer = NULL;
    *(to->newest ? &to->newest->newer : &to->oldest) = launch;
    to->newest = launch;
    to->count++;
}

static struct launch *find(const struct launches *launches, uint64_t plugin_link)
{
    const struct map_entry *entry = map_find(&launches->by_plugin_link, plugin_link);
    return entry ? entry->pointer : NULL;
}

void launches_begin(struct launches *launches, uint64_t plugin_link, uint64_t link, uint32_t thread,
                    uint64_t ticks)
{
    struct launch *launch = find(launches, plugin_link);
    if (launch)
        forget(launches, launch);
    launch = xcalloc(1, sizeof(*launch));
    *launch = (struct launch){ .thread = thread,
                               .plugin_link = plugin_link,
                               .link = link,
                               .begin_ticks = ticks,
                               .end.ticks = UINT64_MAX };
    list(launches, launch, LAUNCH_OPEN_ENDED);
    map_insert(&launches->by_plugin_link, plugin_link)->pointer = launch;
}

void launches_end(struct launches *launches, uint64_t plugin_link, const struct launch_end *end)
{
    struct launch *launch = find(launches, plugin_link);
    if (!launch)
        return;
    launch->end = *end;
    if (end->is_promised) {
        unlist(launches, launch);
        list(launches, launch, launch->has_work ? LAUNCH_FULFILLED : LAUNCH_PROMISED);
    }
}

void launches_deliver(struct launches *launches, struct delivery delivery, struct args args)
{
    size_t start = launches->delivered_args.count;
    put_args(&launches->delivered_args, args);
    delivery.args_bytes = launches->delivered_args.count - start;
    *vector_push(&launches->deliveries) = delivery;
}

// When the host first knew that the launch's work on that queue had finished, or UINT64_MAX.
static uint64_t known_finished_ticks(const struct launches *launches, const struct launch *launch,
                                     uint32_t context, uint32_t stream)
{
    if (launch->end.is_blocking)
        return launch->end.ticks;
    return waits_first_end(&launches->waits, context, stream, launch->end.ticks);
}

static void put(struct work_output *output, struct stored_work work, uint64_t finished_ticks,
                struct cursor args)
{
    if (finished_ticks < work.latest_ticks)
        work.latest_ticks = finished_ticks;
    if (work.latest_ticks < work.earliest_ticks)
        work.latest_ticks = work.earliest_ticks;
    work_output_put(output, &work, args);
}

static void keep_running(struct launches *launches, const struct delivery *delivery,
                         uint64_t enqueued_ticks, const uint8_t *args)
{
    struct running_work *running = xcalloc(1, sizeof(*running) + delivery->args_bytes);
    *running = (struct running_work){ delivery->work, delivery->context, enqueued_ticks,
                                      delivery->args_bytes };
    memcpy(running->args, args, delivery->args_bytes);
    *vector_push(&launches->running) = running;
}

// Returns the delivery's arguments, which have grown if it is a graph's work.
static const uint8_t *add_captured_ranges(struct launches *launches, struct delivery *delivery,
                                          const uint8_t *args)
{
    struct args ranges = graph_nodes_ranges(&launches->nodes, delivery->node);
    if (!ranges.count)
        return args;
    struct arg storage[MAX_ARGS];
    struct cursor given = cursor_over(args, delivery->args_bytes);
    struct args all = get_args(&given, storage);
    for (size_t i = 0; i < ranges.count && all.count < MAX_ARGS; i++)
        storage[all.count++] = ranges.items[i];
    launches->joined_args.count = 0;
    put_args(&launches->joined_args, all);
    delivery->args_bytes = launches->joined_args.count;
    return launches->joined_args.items;
}

static void join(struct launches *launches, struct delivery *delivery, const uint8_t *args)
{
    struct stored_work *work = &delivery->work;
    struct launch *launch = find(launches, delivery->plugin_link);
    uint64_t finished_ticks = UINT64_MAX;
    work->earliest_ticks = launches->start_ticks;
    if (launch) {
        launch->has_work = true;
        if (launch->state == LAUNCH_PROMISED) {
            unlist(launches, launch);
            list(launches, launch, LAUNCH_FULFILLED);
        }
        work->flags = WORK_HAS_THREAD;
        work->thread = launch->thread;
        work->link = launch->link;
        work->earliest_ticks = launch->begin_ticks;
        finished_ticks = known_finished_ticks(launches, launch, delivery->context, work->stream);
    }
    if (launch ? !launch->link : delivery->is_muted)
        return;
    args = add_captured_ranges(launches, delivery, args);
    if (delivery->is_unfinished && finished_ticks > work->latest_ticks) {
        work->flags |= WORK_UNFINISHED;
        if (launches->running.count < MAX_RUNNING) {
            keep_running(launches, delivery, launch ? launch->end.ticks : work->latest_ticks, args);
            return;
        }
    }
    put(launches->output, *work, finished_ticks, cursor_over(args, delivery->args_bytes));
}

void launches_join(struct launches *launches)
{
    size_t args_bytes = 0;
    for (size_t i = 0; i < launches->ripe_count; i++) {
        struct delivery *delivery = &launches->deliveries.items[i];
        const uint8_t *args = launches->delivered_args.items + args_bytes;
        args_bytes += delivery->args_bytes;
        join(launches, delivery, args);
    }
    vector_remove_front(&launches->deliveries, launches->ripe_count);
    vector_remove_front(&launches->delivered_args, args_bytes);
    launches->ripe_count = launches->deliveries.count;
}

// At the very end this also writes work that a wait has covered, though its times never came.
void launches_show_pending(struct launches *launches, struct work_output *output,
                           uint64_t before_ticks, uint64_t now_ticks)
{
    bool is_final = output == launches->output;
    vector_for_each (running, &launches->running) {
        struct stored_work work = (*running)->work;
        work.latest_ticks = now_ticks;
        uint64_t finished_ticks = waits_first_end(&launches->waits, (*running)->context,
                                                  work.stream, (*running)->enqueued_ticks);
        if (!work.start_ticks && finished_ticks <= now_ticks)
            work.flags &= ~WORK_UNFINISHED;
        put(output, work, finished_ticks, cursor_over((*running)->args, (*running)->args_bytes));
    }
    for (const struct launch *launch = launches->lists[LAUNCH_PROMISED].oldest;
         launch && launch->end.ticks <= before_ticks; launch = launch->newer) {
        const struct launch_end *end = &launch->end;
        uint64_t finished_ticks = known_finished_ticks(launches, launch, end->context, end->stream);
        bool has_finished = finished_ticks <= now_ticks;
        struct stored_work work = { .flags = WORK_HAS_THREAD | (has_finished ? 0 : WORK_UNFINISHED),
                                    .name = end->name,
                                    .thread = launch->thread,
                                    .device = end->device,
                                    .stream = end->stream,
                                    .link = launch->link,
                                    .earliest_ticks = launch->begin_ticks,
                                    .latest_ticks = now_ticks };
        if (launch->link && (is_final || !has_finished))
            put(output, work, finished_ticks, no_args());
    }
}

void launches_finish(struct launches *launches, uint64_t end_ticks)
{
    launches->ripe_count = launches->deliveries.count;
    launches_join(launches);
    launches_show_pending(launches, launches->output, UINT64_MAX, end_ticks);

    vector_for_each (running, &launches->running)
        free(*running);
    map_for_each (entry, &launches->by_plugin_link)
        free(entry->pointer);
    map_deinit(&launches->by_plugin_link);
    waits_deinit(&launches->waits);
    graph_nodes_deinit(&launches->nodes);
    vector_deinit(&launches->joined_args);
    vector_deinit(&launches->deliveries);
    vector_deinit(&launches->delivered_args);
    vector_deinit(&launches->running);
    *launches = (struct launches){ .output = launches->output };
}
