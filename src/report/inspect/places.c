#include "report/inspect/places.h"

#include "base/text.h"
#include "report/layout.h"
#include "report/report.h"
#include "report/short_names.h"

#include <inttypes.h>
#include <stdio.h>
#include <sys/param.h>

enum {
    MIN_TEXT_WIDTH = 24,
    LAUNCH_NOTE_WIDTH = 40,
    USUAL_FRAMES = 8,
};

static size_t room_after(const struct inspect_report *report, size_t used)
{
    size_t width = report->options->width;
    return report->options->full_names ? SIZE_MAX : MAX(width - MIN(used, width), MIN_TEXT_WIDTH);
}

char *describe_function(const struct inspect_report *report,
                        const struct inspected_function *function, size_t used)
{
    return shorten_symbol(function ? function->name : "(unknown)", room_after(report, used));
}

struct counted_text format_launch(const struct inspect_report *report,
                                  const struct inspected_launch *launch)
{
    struct counted_text result;
    int size = snprintf(result.text, sizeof(result.text), "launch %" PRIu64, launch->number);
    if (report->inspection->has_several_processes)
        snprintf(result.text + size, sizeof(result.text) - (size_t)size, " of pid %u",
                 report->inspection->catalog->processes[launch->process].pid);
    return result;
}

char *describe_launch(const struct inspect_report *report, const struct inspected_launch *launch)
{
    autofree char *name = describe_function(report, launch->kernel, LAUNCH_NOTE_WIDTH);
    return xasprintf("%s, %s", name, format_launch(report, launch).text);
}

char *describe_place(struct instruction instruction)
{
    const struct source_line *line = instruction.line, *outermost = line;
    if (!line->line)
        return xasprintf("+0x%04x", instruction.offset);
    while (outermost->inlined_at)
        outermost = outermost->inlined_at;
    autofree char *place = outermost == line
                               ? xasprintf("%s:%u", basename(line->file), line->line)
                               : xasprintf("%s:%u, inlined at %s:%u", basename(line->file),
                                           line->line, basename(outermost->file), outermost->line);
    return text_for_terminal(place);
}

static void end_line(const struct inspect_report *report, size_t used, const char *lead,
                     const char *text)
{
    autofree char *shown = shorten_end(text, room_after(report, used + text_width(lead) + 2));
    printf("%s%s%s\n", lead, *shown ? "  " : "", shown);
}

void print_source_line(const struct inspect_report *report, size_t used,
                       struct instruction instruction)
{
    autofree char *place = describe_place(instruction);
    end_line(report, used, place,
             instruction.line->line ? instruction.line->text : instruction.sass);
}

void print_instruction(const struct inspect_report *report, size_t used,
                       struct instruction instruction)
{
    autofree char *offset = xasprintf("+0x%04x", instruction.offset);
    end_line(report, used, offset, instruction.sass);
}

// A traced call has no line of its own, and stands at its function's.
static struct name name_of_frame(const struct timeline_catalog *catalog,
                                 const struct sample_frame *frame)
{
    struct name name = catalog->names[frame->name];
    if (frame->line) {
        name.file = catalog->names[frame->file].text;
        name.line = frame->line;
    }
    return name;
}

// What nvcc wrote, or the inside of a library that has no lines, whose entry point says enough.
static bool tells_little(const struct timeline_catalog *catalog,
                         const struct inspected_launch *launch, size_t index)
{
    struct name name = name_of_frame(catalog, &launch->frames[index]);
    if (!strncmp(name.text, "__device_stub__", 15) || !strncmp(name.text, "__cuda", 6))
        return true;
    return index && !name.line && strstr(basename(name.module), ".so") &&
           !strcmp(name.module, catalog->names[launch->frames[index - 1].name].module);
}

void print_host_stack(const struct inspect_report *report, const struct inspected_launch *launch,
                      int indent)
{
    const struct timeline_catalog *catalog = report->inspection->catalog;
    const struct view view = { .catalog = catalog, .options = report->options };
    size_t count = 0, limit = MAX(inspect_limit(report, USUAL_FRAMES), USUAL_FRAMES);
    for (size_t i = launch->depth; i-- > 0;) {
        if (limit != NO_LIMIT && tells_little(catalog, launch, i))
            continue;
        if (count++ == limit) {
            printf("%*s", MAX(indent - 2, 0), "");
            print_hidden(i + 1);
            return;
        }
        struct name name = name_of_frame(catalog, &launch->frames[i]);
        printf("%*s", indent, "");
        print_named(&view, (size_t)indent, &name, "", 0, 0);
        if (limit != NO_LIMIT && !strcmp(name.text, "main"))
            return;
    }
}

static json_t *text_or_null(const char *text)
{
    return *text ? json_text(text) : json_null();
}

static json_t *line_or_null(uint32_t line)
{
    return line ? json_count(line) : json_null();
}

json_t *json_source_line(const struct inspected_function *function, const struct source_line *line)
{
    json_t *callers = json_array();
    for (const struct source_line *caller = line->inlined_at; caller; caller = caller->inlined_at)
        json_array_append_new(callers, json_pack("{so so}", "file", json_text(caller->file), "line",
                                                 json_count(caller->line)));
    return json_pack("{so so so so so}", "function", text_or_null(function ? function->name : ""),
                     "file", text_or_null(line->file), "line", line_or_null(line->line), "source",
                     text_or_null(line->text), "inlined_at", callers);
}

json_t *json_instruction(const struct inspected_function *function, struct instruction instruction)
{
    json_t *object = json_source_line(function, instruction.line);
    json_object_set_new(object, "offset", json_count(instruction.offset));
    json_object_set_new(object, "opcode", text_or_null(instruction.opcode));
    json_object_set_new(object, "sass", text_or_null(instruction.sass));
    return object;
}

json_t *json_host_stack(const struct timeline_catalog *catalog,
                        const struct inspected_launch *launch)
{
    json_t *frames = json_array();
    for (size_t i = launch->depth; i-- > 0;) {
        struct name name = name_of_frame(catalog, &launch->frames[i]);
        json_array_append_new(frames,
                              json_pack("{so so so so}", "name", json_text(name.text), "module",
                                        text_or_null(name.module), "file", text_or_null(name.file),
                                        "line", line_or_null(name.line)));
    }
    return frames;
}

void csv_put_source_line(const struct inspected_function *function, const struct source_line *line,
                         const char *after)
{
    csv_put_text(function ? function->name : "", ",");
    csv_put_text(line->file, ",");
    printf("%u%s", line->line, after);
}

void csv_put_instruction(const struct inspected_function *function, struct instruction instruction,
                         const char *after)
{
    csv_put_source_line(function, instruction.line, ",");
    printf("%u,", instruction.offset);
    csv_put_text(instruction.opcode, ",");
    csv_put_text(instruction.sass, after);
}
