#include "export/parts.h"

#include "base/units.h"
#include "export/perfetto_messages.h"
#include "export/sampled_slices.h"

enum {
    MAX_PARTS = 100000,
    BIN_COUNT = 1 << 16,
};

// How many slices start in each stretch of a window.
struct histogram {
    uint64_t from_ns, to_ns;
    unsigned log2_bin_ns;
    uint64_t counts[BIN_COUNT];
};

struct plan {
    const struct export_request *request;
    cut_list *cuts;
    uint64_t in_part; // slices since the last cut
};

static void count_at(struct histogram *histogram, uint64_t time_ns)
{
    uint64_t bin =
        time_ns > histogram->from_ns ? (time_ns - histogram->from_ns) >> histogram->log2_bin_ns : 0;
    histogram->counts[bin < BIN_COUNT ? bin : BIN_COUNT - 1]++;
}

static void on_enter(void *histogram, struct timeline_stack *stack,
                     const struct timeline_details *details)
{
    (void)details;
    count_at(histogram, stack->frames[stack->depth - 1].start_ns);
}

static void on_mark(void *histogram, uint32_t thread, uint32_t name, uint64_t time_ns,
                    struct args args)
{
    (void)thread, (void)name, (void)args;
    count_at(histogram, time_ns);
}

static void on_counter(void *histogram, uint32_t thread, uint32_t name, uint64_t time_ns,
                       double value)
{
    (void)thread, (void)name, (void)value;
    count_at(histogram, time_ns);
}

static void on_span(void *histogram, const struct timeline_span *span)
{
    count_at(histogram, span->start_ns);
}

static void on_work(void *histogram, const struct timeline_work *work)
{
    count_at(histogram, work->start_ns);
}

static void on_message(void *context, const struct timeline_message *message)
{
    struct histogram *histogram = context;
    uint64_t time_ns = drawn_time(message);
    if (message->kind != MESSAGE_COLLECTIVE && histogram->from_ns <= time_ns &&
        time_ns < histogram->to_ns)
        count_at(histogram, time_ns);
}

static void on_sampled(void *histogram, const struct sampled_slice *slice)
{
    count_at(histogram, slice->start_ns);
}

// A burst in a long, quiet run can overfill a bin. That bin is then read again, in finer ones.
static struct error *cut_by_count(struct plan *plan, uint64_t from_ns, uint64_t to_ns,
                                  bool is_outermost)
{
    autofree struct histogram *histogram = xcalloc(1, sizeof(*histogram));
    histogram->from_ns = from_ns;
    histogram->to_ns = to_ns;
    while ((to_ns - from_ns - 1) >> histogram->log2_bin_ns >= BIN_COUNT)
        histogram->log2_bin_ns++;
    struct timeline_selection selection = plan->request->selection;
    selection.activity = "planning the parts";
    if (!is_outermost) {
        selection.from_ns = from_ns;
        selection.to_ns = to_ns;
    }
    struct timeline_visitor visitor = {
        .context = histogram,
        .enter = on_enter,
        .mark = on_mark,
        .counter = on_counter,
        .span = on_span,
        .work = on_work,
        .message = on_message,
    };
    struct error *error = timeline_read(plan->request->timeline, &selection, &visitor);
    if (!error)
        error = read_sampled_slices(
            plan->request->timeline, &selection, 0,
            &(struct sampled_sink){ .context = histogram, .begin = on_sampled });

    uint64_t max_slices = plan->request->max_slices;
    uint64_t bin_ns = UINT64_C(1) << histogram->log2_bin_ns;
    for (size_t bin = 0; bin < BIN_COUNT && !error && plan->cuts->count < MAX_PARTS; bin++) {
        uint64_t count = histogram->counts[bin], start_ns = from_ns + bin * bin_ns;
        if (count > max_slices && bin_ns > 1 && start_ns < to_ns) {
            uint64_t end_ns = to_ns - start_ns > bin_ns ? start_ns + bin_ns : to_ns;
            error = cut_by_count(plan, start_ns, end_ns, false);
            continue;
        }
        if (count && plan->in_part && plan->in_part + count > max_slices && start_ns < to_ns) {
            *vector_push(plan->cuts) = start_ns;
            plan->in_part = 0;
        }
        plan->in_part += count;
    }
    return error;
}

struct error *plan_cuts(const struct export_request *request, cut_list *ret)
{
    const struct timeline_catalog *catalog = timeline_catalog(request->timeline);
    const struct timeline_selection *selection = &request->selection;
    uint64_t from_ns = selection->from_ns ? selection->from_ns : catalog->start_ns;
    uint64_t to_ns = selection->to_ns ? selection->to_ns : catalog->end_ns;
    struct error *error = NULL;
    if (request->part_ns) {
        for (uint64_t cut_ns = from_ns + request->part_ns; cut_ns < to_ns && ret->count < MAX_PARTS;
             cut_ns += request->part_ns)
            *vector_push(ret) = cut_ns;
    } else if (from_ns < to_ns) {
        error = cut_by_count(&(struct plan){ request, ret, 0 }, from_ns, to_ns, true);
    }
    if (!error && ret->count >= MAX_PARTS)
        error = error_create("--split would write over %s parts. Make them larger, or choose a "
                             "window with --from and --to",
                             format_count(MAX_PARTS).text);
    return error;
}
