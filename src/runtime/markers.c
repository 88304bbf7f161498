#include "runtime/markers.h"

#include "runtime/counting.h"
#include "runtime/process.h"
#include "runtime/thread.h"
#include "ticktrail.h"

_Static_assert((int)TICKTRAIL_INT == WIRE_ARG_INT && (int)TICKTRAIL_UINT == WIRE_ARG_UINT &&
                   (int)TICKTRAIL_DOUBLE == WIRE_ARG_DOUBLE &&
                   (int)TICKTRAIL_TEXT == WIRE_ARG_TEXT &&
                   (int)TICKTRAIL_POINTER == WIRE_ARG_POINTER,
               "types are sent as they are");
_Static_assert((int)PLUGIN_INT == WIRE_ARG_INT && (int)PLUGIN_UINT == WIRE_ARG_UINT &&
                   (int)PLUGIN_DOUBLE == WIRE_ARG_DOUBLE && (int)PLUGIN_TEXT == WIRE_ARG_TEXT &&
                   (int)PLUGIN_POINTER == WIRE_ARG_POINTER && (int)PLUGIN_LABEL == WIRE_ARG_LABEL &&
                   (int)PLUGIN_DIM3 == WIRE_ARG_DIM3 && (int)PLUGIN_HANDLE == WIRE_ARG_HANDLE,
               "types are sent as they are");

static uint64_t new_range_id(void)
{
    static _Atomic uint64_t last_id;
    return ++last_id;
}

static size_t record_arg_count(struct record *record, const void *args, size_t count)
{
    count = !args ? 0 : count < WIRE_MAX_ARGS ? count : WIRE_MAX_ARGS;
    record_number(record, count);
    return count;
}

void record_plugin_args(struct record *record, const struct plugin_arg *args, size_t count)
{
    count = record_arg_count(record, args, count);
    for (size_t i = 0; i < count; i++) {
        const struct plugin_arg *arg = &args[i];
        record_number(record, arg->name);
        if (!arg->name)
            record_text(record, "");
        record_number(record, arg->type);
        if (arg->type == PLUGIN_TEXT)
            record_text(record, arg->as_text);
        else if (arg->type == PLUGIN_DIM3)
            for (int axis = 0; axis < 3; axis++)
                record_number(record, arg->as_dim3[axis]);
        else
            record_number(record, arg->type == PLUGIN_LABEL ? arg->as_label : arg->as_uint);
    }
}

static void emit_for_plugin(enum wire_record_type type, uint64_t value, const char *name,
                            const struct plugin_arg *args, size_t count)
{
    if (!runtime_is_on)
        return;
    struct record record;
    record_begin(&record, TO_THREAD_COUNTED, type, value);
    record_text(&record, name);
    record_plugin_args(&record, args, count);
    record_end(&record);
}

static void emit_for_program(enum wire_record_type type, uint64_t value, const char *name,
                             const struct ticktrail_arg *args, size_t count)
{
    struct record record;
    record_begin(&record, TO_THREAD_COUNTED, type, value);
    record_text(&record, name);
    count = record_arg_count(&record, args, count);
    for (size_t i = 0; i < count; i++) {
        const struct ticktrail_arg *arg = &args[i];
        record_number(&record, 0);
        record_text(&record, arg->name);
        record_number(&record, arg->type <= TICKTRAIL_POINTER ? arg->type : TICKTRAIL_UINT);
        if (arg->type == TICKTRAIL_TEXT)
            record_text(&record, arg->value.as_text);
        else
            record_number(&record, arg->value.as_uint);
    }
    record_end(&record);
}

int marker_push(plugin_name domain, const char *name, const struct plugin_arg *args, size_t count)
{
    emit_for_plugin(WIRE_PUSH, domain, name, args, count);
    return domain ? 0 : this_thread.range_depth++;
}

int marker_pop(plugin_name domain)
{
    if (!domain && !this_thread.range_depth)
        return -1;
    thread_emit_value(WIRE_POP, domain);
    return domain ? 0 : --this_thread.range_depth;
}

uint64_t marker_start(const char *name, const struct plugin_arg *args, size_t count)
{
    uint64_t id = new_range_id();
    emit_for_plugin(WIRE_START, id, name, args, count);
    return id;
}

void marker_stop(uint64_t id)
{
    if (id)
        thread_emit_value(WIRE_STOP, id);
}

void marker_mark(const char *name, const struct plugin_arg *args, size_t count)
{
    emit_for_plugin(WIRE_MARK, 0, name, args, count);
}

void marker_set_paused(bool is_paused)
{
    process_emit_value(WIRE_PAUSE, is_paused);
    counting_restart();
}

void marker_name_thread(uint32_t tid, const char *name)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_THREAD_NAME, tid);
    record_text(&record, name);
    record_end(&record);
}

void marker_name_object(enum wire_object kind, uint64_t object, const char *name)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_OBJECT_NAME, kind);
    record_number(&record, object);
    record_text(&record, name);
    record_end(&record);
}

static void emit_counter(const char *name, uint64_t bits)
{
    struct record record;
    record_begin(&record, TO_THREAD_COUNTED, WIRE_COUNTER, 0);
    record_text(&record, name);
    record_number(&record, bits);
    record_end(&record);
}

EXPORT uint64_t ticktrail_marker_v1(enum ticktrail_action_ action, const char *name, uint64_t value,
                                    const struct ticktrail_arg *args, size_t count)
{
    if (!runtime_is_on)
        return 0;
    switch (action) {
    case TICKTRAIL_PUSH_:
        emit_for_program(WIRE_PUSH, 0, name, args, count);
        this_thread.range_depth++;
        break;
    case TICKTRAIL_POP_:
        marker_pop(0);
        break;
    case TICKTRAIL_START_:
        value = new_range_id();
        emit_for_program(WIRE_START, value, name, args, count);
        return value;
    case TICKTRAIL_STOP_:
        marker_stop(value);
        break;
    case TICKTRAIL_MARK_:
        emit_for_program(WIRE_MARK, 0, name, args, count);
        break;
    case TICKTRAIL_COUNTER_:
        emit_counter(name, value);
        break;
    case TICKTRAIL_PAUSE_:
    case TICKTRAIL_RESUME_:
        marker_set_paused(action == TICKTRAIL_PAUSE_);
        break;
    }
    return 0;
}
