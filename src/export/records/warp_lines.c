#include "export/records/warp_lines.h"

#include "export/records/json_text.h"
#include "report/inspect/warp_events.h"

enum {
    MODES_WITH_EVENTS = INSPECT_TRACE | INSPECT_RACES
};

struct lines {
    const struct export_request *request;
    const struct timeline_catalog *catalog;
    struct output *output;
    struct spellings strings;
    byte_buffer out;
    uint64_t count;
    const bool *is_wanted; // for each launch
};

static bool is_selected(const struct lines *lines, const struct inspected_launch *launch)
{
    const struct timeline_selection *selection = &lines->request->selection;
    if (!(launch->run->modes & MODES_WITH_EVENTS) || launch->time_ns < selection->from_ns ||
        (selection->to_ns && launch->time_ns >= selection->to_ns))
        return false;
    for (size_t i = 0; selection->threads && i < lines->catalog->thread_count; i++) {
        const struct timeline_thread *thread = &lines->catalog->threads[i];
        if (selection->threads[i] && thread->process == launch->process &&
            thread->tid == launch->tid)
            return true;
    }
    return !selection->threads;
}

static void put_key(struct lines *lines, const char *key)
{
    put_string(&lines->out, ",\"");
    put_string(&lines->out, key);
    put_string(&lines->out, "\":");
}

static void put_number(struct lines *lines, const char *key, uint64_t value)
{
    put_key(lines, key);
    put_unsigned(&lines->out, value);
}

// Leaves out an empty one.
static void put_name(struct lines *lines, const char *key, const char *text)
{
    if (!*text)
        return;
    put_key(lines, key);
    put_spelled(&lines->out, &lines->strings, text);
}

static void put_triple(struct lines *lines, const char *key, const uint32_t values[static 3])
{
    put_key(lines, key);
    for (size_t i = 0; i < 3; i++) {
        put_char(&lines->out, i ? ',' : '[');
        put_unsigned(&lines->out, values[i]);
    }
    put_char(&lines->out, ']');
}

static void begin_line(struct lines *lines, const char *type, const struct inspected_launch *launch)
{
    put_string(&lines->out, "{\"type\":\"");
    put_string(&lines->out, type);
    put_char(&lines->out, '"');
    put_number(lines, "launch", launch->index);
}

static void end_line(struct lines *lines)
{
    put_string(&lines->out, "}\n");
    drain_if_full(&lines->out, lines->output);
    lines->count++;
}

static void put_launch(struct lines *lines, const struct inspected_launch *launch)
{
    begin_line(lines, "warp_launch", launch);
    put_name(lines, "kernel", launch->kernel->name);
    put_number(lines, "number", launch->number);
    put_triple(lines, "grid", launch->grid);
    put_triple(lines, "block", launch->block);
    put_number(lines, "pid", lines->catalog->processes[launch->process].pid);
    put_number(lines, "device", launch->device);
    end_line(lines);
}

// As text, since a JSON number holds neither 16 bytes nor every 8.
static void put_value(byte_buffer *out, const uint8_t *bytes, size_t size)
{
    put_string(out, "\"0x");
    while (size--) {
        put_char(out, "0123456789abcdef"[bytes[size] / 16]);
        put_char(out, "0123456789abcdef"[bytes[size] % 16]);
    }
    put_char(out, '"');
}

static void put_lanes(struct lines *lines, const struct warp_event *event)
{
    byte_buffer *out = &lines->out;
    if (warp_kinds[event->kind].has_addresses) {
        put_number(lines, "bytes", event->size_bytes);
        put_key(lines, "addresses");
        for (uint32_t left = event->lanes; left; left &= left - 1) {
            put_char(out, left == event->lanes ? '[' : ',');
            put_unsigned(out, warp_event_address(event, (unsigned)__builtin_ctz(left)));
        }
        put_char(out, ']');
    }
    if (event->flags & WARP_HAS_VALUES) {
        put_key(lines, "values");
        for (int rank = 0; rank < __builtin_popcount(event->lanes); rank++) {
            put_char(out, rank ? ',' : '[');
            put_value(out, event->values + rank * event->size_bytes, event->size_bytes);
        }
        put_char(out, ']');
    }
}

static void on_event(void *context, const struct warp_event *event)
{
    struct lines *lines = context;
    if (!lines->is_wanted[event->launch->index] || output_has_failed(lines->output))
        return;
    struct block_index index = block_index(event->launch, event->block);
    struct instruction instruction = inspection_instruction(event->function, event->offset);
    begin_line(lines, "warp_event", event->launch);
    put_triple(lines, "block", (uint32_t[]){ index.x, index.y, index.z });
    put_number(lines, "warp", event->warp);
    put_name(lines, "event", warp_activity_name(warp_activity(event)).text);
    put_number(lines, "lanes", event->lanes);
    if (event->function != event->launch->kernel)
        put_name(lines, "function", event->function->name);
    put_number(lines, "offset", event->offset);
    put_name(lines, "opcode", instruction.opcode);
    put_name(lines, "file", instruction.line->file);
    if (instruction.line->line)
        put_number(lines, "line", instruction.line->line);
    const struct warp_kind *kind = &warp_kinds[event->kind];
    for (size_t i = 0; i < kind->arg_count; i++)
        put_number(lines, kind->args[i], event->args[i]);
    put_lanes(lines, event);
    end_line(lines);
}

static void on_launch_end(void *context, const struct inspected_launch *launch,
                          enum launch_ending ending)
{
    struct lines *lines = context;
    if (!lines->is_wanted[launch->index])
        return;
    begin_line(lines, "warp_launch_end", launch);
    put_string(&lines->out, ending == ENDS_WHOLE ? ",\"complete\":true" : ",\"complete\":false");
    end_line(lines);
}

uint64_t write_warp_lines(const struct export_request *request, struct output *output)
{
    struct inspection *inspection = inspection_open(request->timeline);
    autofree bool *is_wanted = xcalloc(inspection->launch_count + 1, sizeof(*is_wanted));
    struct lines lines = { .request = request,
                           .catalog = inspection->catalog,
                           .output = output,
                           .strings.spell = spell_json_string,
                           .is_wanted = is_wanted };
    if (inspection->modes & MODES_WITH_EVENTS) {
        for (size_t i = 0; i < inspection->launch_count; i++)
            if ((is_wanted[i] = is_selected(&lines, &inspection->launches[i])))
                put_launch(&lines, &inspection->launches[i]);
        warp_events_read(inspection, &(struct warp_visitor){ MODES_WITH_EVENTS, &lines, on_event,
                                                             on_launch_end });
    }
    drain(&lines.out, output);
    spellings_deinit(&lines.strings);
    vector_deinit(&lines.out);
    inspection_close(inspection);
    return lines.count;
}
