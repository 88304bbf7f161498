#include "report/scout.h"

#include <sys/param.h>

enum {
    WINDOW_BITS = 7,
    FEWEST_WINDOWS = 32,
    WINDOWS_IN_GAP = 64,     // how much shorter a window is than the least gap between two
    SLICES_PER_UNPACKED = 8, // how much of the selection may be unpacked
};

static void on_enter(void *context, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    call_paths_enter(context, stack);
}

static void on_leave(void *context, struct timeline_stack *stack, uint64_t end_ns,
                     const struct timeline_details *details)
{
    (void)details;
    call_paths_leave(context, stack, end_ns);
}

// Any first part of this order is spread evenly.
static uint64_t reverse_bits(uint64_t number)
{
    uint64_t reversed = 0;
    for (size_t i = 0; i < WINDOW_BITS; i++)
        reversed = reversed << 1 | (number >> i & 1);
    return reversed;
}

struct error *scout_paths(struct timeline *timeline, const struct timeline_selection *selection,
                          struct call_paths *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    call_paths_init(ret, catalog->names, catalog->name_count, MAX_TREE_NODES);
    uint64_t from_ns = MAX(selection->from_ns, catalog->start_ns);
    uint64_t to_ns = MAX(selection->to_ns ? selection->to_ns : catalog->end_ns, from_ns);
    uint64_t gap_ns = (to_ns - from_ns) >> WINDOW_BITS;
    uint64_t budget = timeline_count_slices(timeline, selection) / SLICES_PER_UNPACKED;
    struct timeline_visitor visitor = { .context = ret, .enter = on_enter, .leave = on_leave };
    struct timeline_selection window = *selection;
    window.activity = NULL;
    struct error *error = NULL;
    for (uint64_t i = 0, spent = 0; !error && i < 1 << WINDOW_BITS; i++) {
        if (i >= FEWEST_WINDOWS && spent > budget)
            break;
        window.from_ns = from_ns + reverse_bits(i) * gap_ns + gap_ns / 2;
        window.to_ns = window.from_ns + gap_ns / WINDOWS_IN_GAP + 1;
        spent += timeline_count_slices(timeline, &window);
        error = timeline_read(timeline, &window, &visitor);
    }
    call_paths_finish(ret);
    return error;
}
