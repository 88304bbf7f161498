#include "export/records/record.h"

#include "base/memory.h"

#include <assert.h>
#include <string.h>

// clang-format off
#define FIELD(key, type) { #key, FIELD_##type, offsetof(struct record, key) }

const struct field record_fields[] = {
    FIELD(kind, TEXT),           FIELD(name, TEXT),           FIELD(pid, INTEGER),
    FIELD(rank, INTEGER),        FIELD(tid, INTEGER),         FIELD(start_ns, INTEGER),
    FIELD(total_ns, INTEGER),    FIELD(self_ns, INTEGER),     FIELD(count, INTEGER),
    FIELD(value, REAL),          FIELD(bytes, INTEGER),       FIELD(args, JSON),
    FIELD(caller, TEXT),         FIELD(depth, INTEGER),       FIELD(recursive, FLAG),
    FIELD(unfinished, FLAG),     FIELD(unwound, FLAG),        FIELD(clipped, FLAG),
    FIELD(exact, FLAG),          FIELD(hooks, TEXT),          FIELD(domain, TEXT),
    FIELD(device, INTEGER),      FIELD(stream, INTEGER),      FIELD(stream_name, TEXT),
    FIELD(launch_ns, INTEGER),   FIELD(link, INTEGER),        FIELD(repairs, TEXT),
    FIELD(wait_ns, INTEGER),     FIELD(peer, INTEGER),        FIELD(tag, INTEGER),
    FIELD(sequence, INTEGER),    FIELD(communicator, TEXT),   FIELD(members, INTEGER),
    FIELD(file, TEXT),           FIELD(line, INTEGER),        FIELD(inlined, FLAG),
    FIELD(whole, FLAG),          FIELD(object, INTEGER),      FIELD(running_ns, INTEGER),
    FIELD(queued_ns, INTEGER),   FIELD(blocked_ns, INTEGER),  FIELD(gpu, INTEGER),
    FIELD(peak, REAL),           FIELD(unit, TEXT),           FIELD(level, FLAG),
    FIELD(id, INTEGER),          FIELD(parent_id, INTEGER),   FIELD(name_id, INTEGER),
    FIELD(caller_id, INTEGER),   FIELD(thread_id, INTEGER),   FIELD(process_id, INTEGER),
    FIELD(device_id, INTEGER),   FIELD(frame_id, INTEGER),    FIELD(trail_id, INTEGER),
    FIELD(parent_pid, INTEGER),  FIELD(command, TEXT),        FIELD(untraced, FLAG),
    FIELD(module, TEXT),         FIELD(build_id, TEXT),       FIELD(calls_exact, FLAG),
    FIELD(times_exact, FLAG),    FIELD(path, TEXT),           FIELD(host, TEXT),
    FIELD(date, TEXT),           FIELD(ending, TEXT),         FIELD(exit_status, INTEGER),
    FIELD(signal, INTEGER),      FIELD(damaged_chunks, INTEGER), FIELD(text, TEXT),
    FIELD(lost, INTEGER),        FIELD(complete, FLAG),       FIELD(version, INTEGER),
};
// clang-format on

const size_t record_field_count = COUNT_OF(record_fields);

const struct reference record_references[] = {
    { 'n', "name_id", RECORD_NAME, NULL },
    { 'c', "caller_id", RECORD_NAME, "name" },
    { 't', "thread_id", RECORD_THREAD, NULL },
    { 'd', "device_id", RECORD_DEVICE, NULL },
};

const size_t record_reference_count = COUNT_OF(record_references);

// A column after an alias and a dot repeats a field of the record that it refers to.
static const struct {
    const char *name, *plural, *columns;
} types[RECORD_TYPE_COUNT] = {
    [RECORD_CALL] = { "call", "calls",
                      "n.kind n.name t.pid t.rank t.tid start_ns total_ns self_ns count args "
                      "c.caller depth recursive unfinished unwound clipped n.hooks link id "
                      "parent_id name_id caller_id thread_id" },
    [RECORD_COUNTED_CALL] = { "counted_call", "counted_calls",
                              "n.name t.pid t.rank t.tid start_ns total_ns count c.caller exact "
                              "n.hooks name_id caller_id thread_id" },
    [RECORD_RANGE] = { "range", "ranges",
                       "n.name t.pid t.rank t.tid start_ns total_ns self_ns count args depth "
                       "recursive unfinished clipped domain id parent_id name_id thread_id" },
    [RECORD_MARK] = { "mark", "marks",
                      "n.name t.pid t.rank t.tid start_ns args name_id thread_id" },
    [RECORD_COUNTER] = { "counter", "counters",
                         "n.name t.pid t.rank t.tid start_ns value name_id thread_id" },
    [RECORD_OPERATION] = { "operation", "operations",
                           "n.kind n.name d.pid d.rank t.tid start_ns total_ns bytes args "
                           "unfinished clipped d.device stream stream_name launch_ns link repairs "
                           "name_id thread_id device_id" },
    [RECORD_MESSAGE] = { "message", "messages",
                         "kind n.name t.pid t.rank t.tid start_ns total_ns bytes unfinished "
                         "wait_ns peer tag "
                         "sequence communicator members name_id thread_id" },
    [RECORD_SAMPLE] = { "sample", "samples",
                        "n.name t.pid t.rank t.tid start_ns count whole running_ns name_id "
                        "thread_id frame_id" },
    [RECORD_WAIT] = { "wait", "waits",
                      "n.name t.pid t.rank t.tid start_ns total_ns count c.caller unfinished whole "
                      "object name_id caller_id thread_id frame_id" },
    [RECORD_FRAME] = { "frame", "frames", "n.name depth file line inlined id parent_id name_id" },
    [RECORD_THREAD_TIME] = { "thread_time", "thread_times",
                             "t.pid t.rank t.tid start_ns total_ns running_ns queued_ns blocked_ns "
                             "thread_id" },
    [RECORD_READING] = { "reading", "readings",
                         "kind name pid rank start_ns total_ns value exact gpu peak unit level "
                         "process_id trail_id" },
    [RECORD_GAP] = { "gap", "gaps", "t.pid t.rank t.tid start_ns count thread_id" },
    [RECORD_PROCESS] = { "process", "processes",
                         "name pid rank start_ns total_ns id trail_id parent_pid command "
                         "untraced" },
    [RECORD_THREAD] = { "thread", "threads", "name pid rank tid id process_id" },
    [RECORD_DEVICE] = { "device", "devices", "name pid rank device id process_id" },
    [RECORD_NAME] = { "name", "names",
                      "kind name hooks file line id module build_id calls_exact times_exact" },
    [RECORD_TRAIL] = { "trail", "trails",
                       "start_ns total_ns id command path host date ending exit_status signal "
                       "damaged_chunks" },
    [RECORD_NOTICE] = { "notice", "notices", "text" },
    [RECORD_LOSS] = { "loss", "losses", "kind count" },
    [RECORD_RUN] = { "run", "run", "start_ns total_ns lost complete version" },
};

static struct column column_of(const char *word)
{
    struct column column = { 0 };
    for (size_t i = 0; i < record_reference_count; i++)
        if (word[0] == record_references[i].alias && word[1] == '.')
            column.via = &record_references[i];
    for (size_t i = 0; i < record_field_count; i++)
        if (!strcmp(column.via ? word + 2 : word, record_fields[i].key))
            column.field = &record_fields[i];
    return column;
}

struct layout layout_of(enum record_type type)
{
    struct layout layout = { .name = types[type].name, .plural = types[type].plural };
    autofree char *words = xstrdup(types[type].columns);
    for (char *rest = words; rest;) {
        struct column column = column_of(strsep(&rest, " "));
        assert(column.field && layout.count < MAX_COLUMNS);
        layout.columns[layout.count++] = column;
    }
    return layout;
}

static struct error *unknown_type(const char *option, const char *word)
{
    autofree char *list = xstrdup(types[0].name);
    for (size_t i = 1; i < RECORD_TYPE_COUNT; i++) {
        autofree char *earlier = list;
        list = xasprintf("%s, %s", earlier, types[i].name);
    }
    return error_create("%s: '%s' is not a type of record: %s", option, word, list);
}

struct error *parse_record_types(const char *option, const char *list, unsigned *bits)
{
    autofree char *words = xstrdup(list);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, ",");
        word += strspn(word, " ");
        unsigned type = 0;
        while (type < RECORD_TYPE_COUNT && strcasecmp(word, types[type].name) != 0 &&
               strcasecmp(word, types[type].plural) != 0)
            type++;
        if (type == RECORD_TYPE_COUNT)
            return unknown_type(option, word);
        *bits |= 1U << type;
    }
    return NULL;
}
