// The records that are not events.
#include "export/records/walk_state.h"
#include "report/facts.h"
#include "report/keys.h"
#include "report/profile.h"

#include <sys/wait.h>

enum {
    RECORDS_VERSION = 1
};

void put_opening_records(struct walk *walk)
{
    const struct timeline_catalog *catalog = walk->catalog;
    struct record *record = &walk->record;
    for (uint32_t i = 0; i < catalog->process_count; i++) {
        const struct timeline_process *process = &catalog->processes[i];
        *record = (struct record){ .id = i,
                                   .name = process->name,
                                   .command = process->command,
                                   .parent_pid = process->parent_pid,
                                   .trail_id = process->source,
                                   .untraced = process->untraced };
        set_process(walk, i);
        set_stretch(walk, process->start_ns, MAX(process->start_ns, process->end_ns));
        walk_put(walk, RECORD_PROCESS);
    }
    const bool *selected = walk->request->selection.threads;
    for (uint32_t i = 0; i < catalog->thread_count; i++) {
        *record = (struct record){ .id = i, .name = catalog->threads[i].name };
        set_thread(walk, i);
        if (!selected || selected[i])
            walk_put(walk, RECORD_THREAD);
    }
    for (uint32_t i = 0; i < catalog->device_count; i++) {
        *record = (struct record){ .id = i, .name = catalog->devices[i].name };
        set_device(walk, i);
        walk_put(walk, RECORD_DEVICE);
    }
}

static void put_names(struct walk *walk, bool is_complete)
{
    const struct timeline_catalog *catalog = walk->catalog;
    const struct profile known = { .catalog = catalog,
                                   .is_complete = is_complete,
                                   .counted.is_estimate = walk->has_estimates };
    for (uint32_t i = 0; i < catalog->name_count; i++) {
        if (!walk->is_named[i])
            continue;
        const struct name *name = &catalog->names[i];
        struct exactness exact = exactness_of(&known, i, false);
        walk->record = (struct record){ .id = i,
                                        .file = *name->file ? name->file : NULL,
                                        .line = name->line ? name->line : RECORD_NULL,
                                        .module = *name->module ? name->module : NULL,
                                        .build_id = *name->build_id ? name->build_id : NULL,
                                        .calls_exact = exact.calls,
                                        .times_exact = exact.times };
        set_name(walk, i);
        walk_put(walk, RECORD_NAME);
    }
}

static void put_trail(struct walk *walk, uint32_t index)
{
    const struct timeline_source *source = &walk->catalog->sources[index];
    struct date_text date = format_date(source->start_unix_ns, true);
    int status = source->wait_status;
    walk->record = (struct record){
        .id = index,
        .path = source->path,
        .command = source->command,
        .host = source->host,
        .date = date.text,
        .ending = ending_key(source->ending),
        .exit_status = status != -1 && WIFEXITED(status) ? WEXITSTATUS(status) : RECORD_NULL,
        .signal = status != -1 && WIFSIGNALED(status) ? WTERMSIG(status) : RECORD_NULL,
        .damaged_chunks = amount_of(source->damaged_chunks),
    };
    set_stretch(walk, source->start_ns, source->end_ns);
    walk_put(walk, RECORD_TRAIL);
    walk->record.date = NULL;
}

void put_closing_records(struct walk *walk)
{
    const struct timeline_catalog *catalog = walk->catalog;
    bool is_complete = timeline_is_complete(walk->request->timeline);
    put_names(walk, is_complete);
    for (uint32_t i = 0; i < catalog->source_count; i++)
        put_trail(walk, i);
    for (size_t i = 0; i < catalog->notice_count; i++) {
        walk->record.text = catalog->notices[i];
        walk_put(walk, RECORD_NOTICE);
    }
    for (enum loss_cause cause = 0; cause < LOSS_CAUSE_COUNT; cause++) {
        walk->record.kind = loss_cause_key(cause);
        walk->record.count = amount_of(catalog->lost[cause]);
        if (walk->record.count)
            walk_put(walk, RECORD_LOSS);
    }
    walk->record = (struct record){ .lost = amount_of(count_lost(catalog)),
                                    .complete = is_complete,
                                    .version = RECORDS_VERSION };
    const struct timeline_selection *selection = &walk->request->selection;
    uint64_t from_ns = MAX(selection->from_ns, catalog->start_ns);
    set_stretch(walk, from_ns, MAX(from_ns, selection->to_ns ? selection->to_ns : catalog->end_ns));
    walk_put(walk, RECORD_RUN);
}
