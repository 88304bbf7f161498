#include "report/json_writer.h"

#include "base/memory.h"
#include "base/text.h"
#include "report/facts.h"
#include "report/keys.h"

#include <sys/wait.h>
#include <unistd.h>

static void write_value(json_t *value)
{
    // JSON leaves some characters as they are that steer a terminal, such as U+009B.
    static size_t flags;
    if (!flags)
        flags = JSON_ENCODE_ANY | JSON_REAL_PRECISION(6) |
                (isatty(STDOUT_FILENO) ? JSON_ENSURE_ASCII : 0);
    json_dumpf(value, stdout, flags);
    json_decref(value);
}

static void write_key(struct json_writer *writer, const char *key)
{
    printf("%s\n%*s\"%s\": ", writer->has_members ? "," : "{", writer->indent + 2, "", key);
    writer->has_members = true;
}

void write_member(struct json_writer *writer, const char *key, json_t *value)
{
    write_key(writer, key);
    write_value(value);
}

void begin_list(struct json_writer *writer, const char *key)
{
    write_key(writer, key);
    putchar('[');
    writer->has_rows = false;
}

struct json_writer begin_row(struct json_writer *writer)
{
    printf("%s\n%*s", writer->has_rows ? "," : "", writer->indent + 4, "");
    writer->has_rows = true;
    return (struct json_writer){ .indent = writer->indent + 4 };
}

struct json_writer begin_object(struct json_writer *writer, const char *key)
{
    write_key(writer, key);
    return (struct json_writer){ .indent = writer->indent + 2 };
}

void write_row(struct json_writer *writer, json_t *row)
{
    begin_row(writer);
    write_value(row);
}

void end_list(struct json_writer *writer)
{
    if (writer->has_rows)
        printf("\n%*s", writer->indent + 2, "");
    putchar(']');
}

void end_object(struct json_writer *writer)
{
    printf("\n%*s}%s", writer->indent, "", writer->indent ? "" : "\n");
}

json_t *json_text(const char *text)
{
    autofree char *valid = text_as_utf8(text);
    return json_string_nocheck(valid);
}

json_t *json_count(uint64_t count)
{
    return json_integer(count < INT64_MAX ? (json_int_t)count : INT64_MAX);
}

json_t *json_index(uint32_t index)
{
    return index == TIMELINE_NONE ? json_null() : json_count(index);
}

static json_t *json_source(const struct timeline_source *source)
{
    int status = source->wait_status;
    bool exited = status != -1 && WIFEXITED(status), killed = status != -1 && WIFSIGNALED(status);
    // clang-format off
    return json_pack(
        "{so so so ss so so ss ss so so so so so}",
        "path", json_text(source->path),
        "command", json_text(source->command),
        "host", json_text(source->host),
        "date", format_date(source->start_unix_ns, true).text,
        "size_bytes", json_count(source->size_bytes),
        "format_version", json_count(source->format_version),
        "clock", source->uses_tsc ? "tsc" : "clock_gettime",
        "ending", ending_key(source->ending),
        "exit_status", exited ? json_integer(WEXITSTATUS(status)) : json_null(),
        "signal", killed ? json_integer(WTERMSIG(status)) : json_null(),
        "duration_ns", json_count(source->end_ns - source->start_ns),
        "skipped_ns", json_count(source->skipped_ns),
        "damaged_chunks", json_count(source->damaged_chunks));
    // clang-format on
}

static json_t *json_process(const struct timeline_catalog *catalog,
                            const struct timeline_process *process)
{
    uint64_t origin_ns = catalog->start_ns;
    // clang-format off
    return json_pack(
        "{so so so so so so so so sb}",
        "pid", json_count(process->pid),
        "parent_pid", json_count(process->parent_pid),
        "name", json_text(process->name),
        "command", json_text(process->command),
        "start_ns", json_count(process->start_ns > origin_ns ? process->start_ns - origin_ns : 0),
        "end_ns", json_count(process->end_ns > origin_ns ? process->end_ns - origin_ns : 0),
        "file", json_count(process->source),
        "rank", process->has_rank ? json_count(process->rank) : json_null(),
        "untraced", process->untraced);
    // clang-format on
}

void write_catalog(struct json_writer *writer, const struct timeline_catalog *catalog,
                   bool is_complete)
{
    write_member(writer, "complete", json_boolean(is_complete));
    write_member(writer, "lost", json_count(count_lost(catalog)));
    json_t *lost = json_object();
    for (size_t i = 0; i < LOSS_CAUSE_COUNT; i++)
        json_object_set_new(lost, loss_cause_key(i), json_count(catalog->lost[i]));
    write_member(writer, "lost_by_cause", lost);

    begin_list(writer, "files");
    for (size_t i = 0; i < catalog->source_count; i++)
        write_row(writer, json_source(&catalog->sources[i]));
    end_list(writer);
    begin_list(writer, "notices");
    for (size_t i = 0; i < catalog->notice_count; i++)
        write_row(writer, json_text(catalog->notices[i]));
    end_list(writer);
    begin_list(writer, "processes");
    for (size_t i = 0; i < catalog->process_count; i++)
        write_row(writer, json_process(catalog, &catalog->processes[i]));
    end_list(writer);
}

json_t *json_thread(const struct timeline_catalog *catalog, size_t index)
{
    const struct timeline_thread *thread = &catalog->threads[index];
    return json_pack("{so so so so}", "tid", json_count(thread->tid), "pid",
                     json_count(catalog->processes[thread->process].pid), "process",
                     json_count(thread->process), "name", json_text(thread->name));
}

json_t *json_device(const struct timeline_catalog *catalog, size_t index)
{
    const struct timeline_device *device = &catalog->devices[index];
    return json_pack("{so so so so so}", "number", json_count(device->number), "pid",
                     json_count(catalog->processes[device->process].pid), "process",
                     json_count(device->process), "name", json_text(device->name), "time_source",
                     json_text(device->time_source));
}
