#include "trail/catalog.h"

enum field_type {
    FIELD_NONE,
    FIELD_U32,
    FIELD_U64,
    FIELD_TEXT
};

struct field {
    enum field_type type;
    size_t offset;
};

// clang-format off
#define FIELD(member) {                                                                            \
    _Generic(((struct entry *)NULL)->member,                                                       \
             uint32_t: FIELD_U32, uint64_t: FIELD_U64, const char *: FIELD_TEXT),                  \
    offsetof(struct entry, member) }
// clang-format on

// In stored order. Add to the end of a list only: readers ignore fields that they do not know.
static const struct field fields[ENTRY_TYPE_COUNT][9] = {
    [ENTRY_RUN] = { FIELD(run.command), FIELD(run.host), FIELD(run.start_unix_ns),
                    FIELD(run.start_ticks), FIELD(run.start_ns), FIELD(run.keep_from_ticks),
                    FIELD(run.event_cost_ps), FIELD(run.uses_tsc) },
    [ENTRY_NAME] = { FIELD(name.kind), FIELD(name.text), FIELD(name.module), FIELD(name.build_id),
                     FIELD(name.file), FIELD(name.line) },
    [ENTRY_PROCESS] = { FIELD(process.name), FIELD(process.command), FIELD(process.start_ticks),
                        FIELD(process.end_ticks), FIELD(process.pid), FIELD(process.parent_pid),
                        FIELD(process.untraced) },
    [ENTRY_THREAD] = { FIELD(thread.name), FIELD(thread.start_ticks), FIELD(thread.process),
                       FIELD(thread.tid) },
    [ENTRY_DEVICE] = { FIELD(device.name), FIELD(device.time_source), FIELD(device.process),
                       FIELD(device.number) },
    [ENTRY_DEVICE_CLOCK] = { FIELD(device_clock.device_ticks), FIELD(device_clock.host_ticks) },
    [ENTRY_GIVEN_NAME] = { FIELD(given_name.text), FIELD(given_name.stream) },
    [ENTRY_NOTICE] = { FIELD(notice) },
    [ENTRY_TIMING] = { FIELD(timing) },
    [ENTRY_JOB] = { FIELD(job.launcher), FIELD(job.chosen_ranks), FIELD(job.rank),
                    FIELD(job.size) },
    [ENTRY_WORKER] = { FIELD(worker.rank), FIELD(worker.size) },
    [ENTRY_LOSS] = { FIELD(lost) },
    [ENTRY_END] = { FIELD(end.ending), FIELD(end.has_status), FIELD(end.wait_status) },
};

void put_entry(byte_buffer *buffer, const struct entry *entry)
{
    byte_buffer body = { 0 };
    put_varint(&body, entry->id);
    for (const struct field *field = fields[entry->type]; field->type; field++) {
        const void *value = (const char *)entry + field->offset;
        if (field->type == FIELD_TEXT)
            put_text(&body, *(const char *const *)value);
        else if (field->type == FIELD_U32)
            put_varint(&body, *(const uint32_t *)value);
        else
            put_varint(&body, *(const uint64_t *)value);
    }
    put_varint(buffer, entry->type);
    put_varint(buffer, body.count);
    put_bytes(buffer, body.items, body.count);
    vector_deinit(&body);
}

bool get_entry(struct cursor *cursor, struct entry *ret)
{
    while (cursor_left(cursor)) {
        uint64_t type = get_varint(cursor);
        struct cursor body = get_part(cursor, get_varint(cursor));
        if (type >= ENTRY_TYPE_COUNT)
            continue;
        *ret = (struct entry){ .type = (enum entry_type)type, .id = get_u32(&body) };
        for (const struct field *field = fields[type]; field->type; field++) {
            void *value = (char *)ret + field->offset;
            if (field->type == FIELD_TEXT)
                *(const char **)value = get_text(&body);
            else if (field->type == FIELD_U32)
                *(uint32_t *)value = get_u32(&body);
            else
                *(uint64_t *)value = get_varint(&body);
        }
        if (body.failed)
            cursor_fail(cursor);
        return !body.failed;
    }
    return false;
}
