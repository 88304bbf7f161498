#include "report/gpu/wording.h"

#include "report/layout.h"
#include "report/short_names.h"

enum {
    NAME_WIDTH = 60
};

const char *const phase_keys[PHASE_COUNT] = {
    [PHASE_STEADY] = "steady",
    [PHASE_STARTUP] = "startup",
    [PHASE_TAIL] = "tail",
};

const char *const activity_keys[ACTIVITY_COUNT] = {
    [ACTIVITY_COMPUTING] = "computing",
    [ACTIVITY_COMMUNICATING] = "communicating",
    [ACTIVITY_COPYING] = "copying",
};

const char *const cause_keys[CAUSE_COUNT] = {
    [CAUSE_FUNCTION] = "function", [CAUSE_RANGE] = "range",           [CAUSE_SAMPLED] = "sampled",
    [CAUSE_UNTRACED] = "untraced", [CAUSE_API_CALL] = "api_call",     [CAUSE_WAIT] = "wait",
    [CAUSE_RECORDER] = "recorder", [CAUSE_LAUNCH] = "launch_latency", [CAUSE_QUEUED] = "queued",
    [CAUSE_OFF_CPU] = "off_cpu",   [CAUSE_PAUSED] = "paused",
};

const char *const fault_keys[FAULT_COUNT] = {
    [FAULT_SLOW_STAGE] = "slow_cpu_stage",     [FAULT_LAUNCH_BOUND] = "launch_bound",
    [FAULT_SYNC] = "synchronization",          [FAULT_PAGEABLE] = "pageable_copies",
    [FAULT_ALLOCATION] = "allocation_in_loop",
};

static char *short_name(const struct view *view, uint32_t index)
{
    if (index == TIMELINE_NONE)
        return xstrdup("");
    const struct name *name = &view->catalog->names[index];
    size_t width = view->options->full_names ? SIZE_MAX : NAME_WIDTH;
    if (name->kind != NAME_FUNCTION && name->kind != NAME_KERNEL)
        return shorten_text(name->text, width);
    if (!*name->file || !name->line)
        return shorten_symbol(name->text, width);
    autofree char *symbol = shorten_symbol(name->text, width);
    autofree char *file = shorten_text(basename(name->file), width);
    return xasprintf("%s (%s:%u)", symbol, file, name->line);
}

char *describe_cause(const struct view *view, enum cause cause, uint32_t name)
{
    static const struct {
        const char *before, *after;
    } phrases[CAUSE_COUNT] = {
        [CAUSE_FUNCTION] = { "the CPU was in ", "" },
        [CAUSE_RANGE] = { "the CPU was in the range ", "" },
        [CAUSE_SAMPLED] = { "the CPU was in ", ", by its samples" },
        [CAUSE_UNTRACED] = { "the CPU was in untraced code before ", "" },
        [CAUSE_OFF_CPU] = { "the thread was blocked or had no CPU before ", "" },
        [CAUSE_API_CALL] = { "the CPU was in the API call ", "" },
        [CAUSE_WAIT] = { "the thread was blocked in ", "" },
        [CAUSE_RECORDER] = { "the thread waited for ticktrail's recorder", "" },
        [CAUSE_PAUSED] = { "recording was paused, so the device may have been busy", "" },
        [CAUSE_LAUNCH] = { "launch latency: work was on its way to the device", "" },
        [CAUSE_QUEUED] = { "work was already queued, but had not started", "" },
    };
    bool is_last = (cause == CAUSE_UNTRACED || cause == CAUSE_OFF_CPU) && name == TIMELINE_NONE;
    autofree char *text = is_last ? xstrdup("the end") : short_name(view, name);
    return xasprintf("%s%s%s", phrases[cause].before, text, phrases[cause].after);
}

char *describe_finding(const struct view *view, const struct finding *finding)
{
    autofree char *name = short_name(view, finding->name);
    autofree char *caller = short_name(view, finding->caller);
    const char *in = finding->caller == TIMELINE_NONE ? "" : " in ";
    switch (finding->fault) {
    case FAULT_SLOW_STAGE: {
        autofree char *cause = describe_cause(view, finding->stage, finding->name);
        return xasprintf("Slow CPU stage: the device had nothing to do while %s", cause);
    }
    case FAULT_LAUNCH_BOUND:
        return xasprintf("Launch-bound: %s ended sooner than the next could be launched, above all "
                         "%s%s%s",
                         format_counted(finding->count, "short operation").text, name, in, caller);
    case FAULT_SYNC:
        return xasprintf("Synchronisation in a loop: the device ran dry after %s for it, above all "
                         "%s%s%s",
                         format_counted(finding->count, "wait").text, name, in, caller);
    case FAULT_PAGEABLE:
        return xasprintf("Pageable copies: no kernel ran during %s with pageable host memory, "
                         "above all %s%s%s",
                         format_counted(finding->count, "copy").text, name, in, caller);
    default:
        return xasprintf("Allocation in a loop: the device stood still for %s to allocate or free, "
                         "above all %s%s%s",
                         format_counted(finding->count, "call").text, name, in, caller);
    }
}

const char *remedy_for(enum fault fault)
{
    static const char *const remedies[FAULT_COUNT] = {
        [FAULT_SLOW_STAGE] = "Shorten it, or move it to another thread that works ahead.",
        [FAULT_LAUNCH_BOUND] = "Fuse kernels, give each more work, or replay them as a graph.",
        [FAULT_SYNC] = "Launch the next work before waiting, or wait less often.",
        [FAULT_PAGEABLE] = "Pin the host memory, and copy on a stream of its own.",
        [FAULT_ALLOCATION] = "Allocate once before the loop, or use a memory pool.",
    };
    return remedies[fault];
}

static struct totals totals_of(const struct launcher *launcher)
{
    return (struct totals){ .calls = launcher->total.kernels + launcher->total.copies,
                            .total_ns = launcher->total.kernel_ns + launcher->total.copy_ns,
                            .self_ns = launcher->self.kernel_ns + launcher->self.copy_ns };
}

static int compare_launchers(const void *left, const void *right, void *context)
{
    const struct view *view = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    const struct launcher *launchers = view->profile->gpu->launchers;
    struct totals of_a = totals_of(&launchers[a]), of_b = totals_of(&launchers[b]);
    if (!view->options->sort && !of_a.total_ns && !of_b.total_ns) {
        of_a.total_ns = launchers[a].total.idle_ns;
        of_b.total_ns = launchers[b].total.idle_ns;
    }
    return view_compare(view, SORT_TOTAL, a, &of_a, b, &of_b);
}

struct name_list list_launchers(const struct view *view, enum name_kind kind, size_t usual_limit)
{
    struct name_list list = { .items = xcalloc(view->catalog->name_count, sizeof(uint32_t)) };
    for (uint32_t i = 0; i < view->catalog->name_count; i++) {
        const struct gpu_cost *total = &view->profile->gpu->launchers[i].total;
        if (view->catalog->names[i].kind == kind && view->matches[i] &&
            (total->kernels || total->copies || total->idle_ns))
            list.items[list.count++] = i;
    }
    qsort_r(list.items, list.count, sizeof(*list.items), compare_launchers, (void *)view);
    name_list_cut(&list, view_limit(view, usual_limit));
    return list;
}
