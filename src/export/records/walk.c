#include "export/records/json_text.h"
#include "export/records/walk_state.h"
#include "report/untimed.h"
#include "report/view.h"

void set_process(struct walk *walk, uint32_t index)
{
    struct record *record = &walk->record;
    record->process_id = record->pid = record->rank = RECORD_NULL;
    if (index == TIMELINE_NONE)
        return;
    const struct timeline_process *process = &walk->catalog->processes[index];
    record->process_id = index;
    record->pid = process->pid;
    if (process->has_rank)
        record->rank = process->rank;
}

void set_thread(struct walk *walk, uint32_t index)
{
    bool is_known = index != TIMELINE_NONE;
    walk->record.thread_id = index_or_null(index);
    walk->record.tid = is_known ? walk->catalog->threads[index].tid : RECORD_NULL;
    set_process(walk, is_known ? walk->catalog->threads[index].process : TIMELINE_NONE);
}

void set_device(struct walk *walk, uint32_t index)
{
    walk->record.device_id = index;
    walk->record.device = walk->catalog->devices[index].number;
    set_process(walk, walk->catalog->devices[index].process);
}

void set_name(struct walk *walk, uint32_t index)
{
    const struct name *name = &walk->catalog->names[index];
    walk->is_named[index] = true;
    walk->record.name_id = index;
    walk->record.name = name->text;
    walk->record.kind = name_kind_key(name->kind);
    walk->record.hooks = name->kind == NAME_FUNCTION ? timing_key(walk->catalog, index) : NULL;
}

void set_caller(struct walk *walk, uint32_t index)
{
    walk->record.caller_id = index_or_null(index);
    walk->record.caller = NULL;
    if (index == TIMELINE_NONE)
        return;
    walk->is_named[index] = true;
    walk->record.caller = walk->catalog->names[index].text;
}

struct error *walk_records(const struct export_request *request, record_sink *sink, void *context,
                           struct export_result *result)
{
    const struct timeline_catalog *catalog = timeline_catalog(request->timeline);
    autofree bool *is_named = xcalloc(catalog->name_count, sizeof(*is_named));
    struct walk walk = { .request = request,
                         .catalog = catalog,
                         .sink = sink,
                         .context = context,
                         .is_named = is_named,
                         .strings.spell = spell_json_string };
    call_paths_init(&walk.paths, catalog->names, catalog->name_count, 0);
    put_opening_records(&walk);
    struct error *error = put_event_records(&walk);
    if (!error)
        put_closing_records(&walk);
    result->count = walk.count;
    call_paths_deinit(&walk.paths);
    map_deinit(&walk.frame_ids);
    spellings_deinit(&walk.strings);
    vector_deinit(&walk.args);
    return error;
}
