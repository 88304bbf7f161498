#include "report/stragglers/probes.h"

#include "timeline/message_match.h"

#include <sys/param.h>

struct probes {
    const struct timeline_catalog *catalog;
    struct late_wait *items; // by thread and time
    size_t count;
    uint64_t *posted_ns; // of the receive whose id each has
    uint64_t from_ns;    // to which a probe that began earlier was clipped
};

bool *list_probe_names(const struct timeline_catalog *catalog)
{
    bool *flags = NULL;
    for (size_t i = 0; i < catalog->name_count; i++) {
        const struct name *name = &catalog->names[i];
        if (name->kind != NAME_API_CALL ||
            (strcmp(name->text, "MPI_Probe") != 0 && strcmp(name->text, "MPI_Mprobe") != 0))
            continue;
        if (!flags)
            flags = xcalloc(catalog->name_count, sizeof(bool));
        flags[i] = true;
    }
    return flags;
}

static int compare_probes_first(const void *left, const void *right)
{
    const struct late_wait *a = left, *b = right;
    return a->id != b->id           ? COMPARE(a->id, b->id)
           : a->thread != b->thread ? COMPARE(a->thread, b->thread)
                                    : COMPARE(a->from_ns, b->from_ns);
}

// A receive that MPI_Mprobe() matched begins with the probe.
static void on_message(void *context, const struct timeline_message *message)
{
    const struct probes *probes = context;
    if (message->kind != MESSAGE_RECEIVE)
        return;
    uint64_t posted_ns = MAX(message->start_ns, probes->from_ns);
    size_t after = 0;
    for (size_t high = probes->count; after < high;) {
        size_t middle = after + (high - after) / 2;
        const struct late_wait *probe = &probes->items[middle];
        if (probe->thread < message->thread ||
            (probe->thread == message->thread && probe->from_ns <= posted_ns))
            after = middle + 1;
        else
            high = middle;
    }
    struct late_wait *probe = after ? &probes->items[after - 1] : NULL;
    if (!probe || probe->thread != message->thread ||
        (probe->id && probes->posted_ns[after - 1] <= posted_ns))
        return;
    probe->id = message_id(probes->catalog, message);
    probes->posted_ns[after - 1] = posted_ns;
}

struct error *identify_probes(struct timeline *timeline, const struct timeline_selection *selection,
                              late_waits *waits)
{
    vector_sort(waits, compare_probes_first);
    struct probes probes = { .catalog = timeline_catalog(timeline),
                             .items = waits->items,
                             .from_ns = selection->from_ns };
    while (probes.count < waits->count && !waits->items[probes.count].id)
        probes.count++;
    autofree uint64_t *posted_ns = probes.posted_ns = xcalloc(probes.count, sizeof(*posted_ns));
    struct timeline_visitor visitor = { .context = &probes, .message = on_message };
    return timeline_read(timeline, selection, &visitor);
}
