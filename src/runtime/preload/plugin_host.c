#include "runtime/clock.h"
#include "runtime/markers.h"
#include "runtime/preload/cupti.h"
#include "runtime/preload/inspection.h"
#include "runtime/preload/messages.h"
#include "runtime/thread.h"

_Static_assert(PLUGIN_ANY_STREAM == WIRE_ANY_STREAM, "streams are sent as they are");

static uint64_t ticks(void)
{
    return clock_ticks();
}

static bool wants_all_calls(void)
{
    return session_layout.wants_all_calls;
}

static void emit_text(enum wire_record_type type, uint64_t value, const char *text)
{
    struct record record;
    record_begin(&record, TO_PROCESS, type, value);
    record_text(&record, text);
    record_end(&record);
}

static _Atomic plugin_name last_name;

static plugin_name name(const char *text)
{
    plugin_name number = ++last_name;
    emit_text(WIRE_NAME, number, text);
    return number;
}

static plugin_name name_of_code(const char *text, const void *return_address)
{
    plugin_name number = ++last_name;
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_CODE_NAME, number);
    record_number(&record, (uintptr_t)return_address);
    record_text(&record, text);
    record_end(&record);
    return number;
}

static void notice(const char *text)
{
    emit_text(WIRE_NOTICE, 0, text);
}

static void lost(uint64_t count)
{
    session->lost_by_vendor += count;
}

static void call_begin(plugin_name call, uint64_t link)
{
    thread_emit_words(WIRE_CALL_BEGIN, call, link, 0, true);
}

static void call_begin_with(plugin_name call, uint64_t link, const struct plugin_arg *args,
                            size_t count)
{
    struct record record;
    record_begin(&record, TO_THREAD_COUNTED, WIRE_CALL_BEGIN_WITH, call);
    record_number(&record, link);
    record_plugin_args(&record, args, count);
    record_end(&record);
}

static void call_begin_packed(plugin_name call, uint64_t link, const void *parameters,
                              size_t size_bytes)
{
    typedef uint64_t __attribute__((may_alias)) word;
    union {
        struct wire_slot slots[1 + (sizeof(link) + PLUGIN_MAX_PACKED_BYTES) / WIRE_SLOT_BYTES];
        word words[3 + PLUGIN_MAX_PACKED_BYTES / sizeof(word)];
    } record;
    uint32_t payload_bytes = (uint32_t)(sizeof(link) + size_bytes);
    record.slots[0] = wire_record_of(WIRE_CALL_BEGIN_PACKED, payload_bytes, call);
    record.words[2] = link;
    for (size_t i = 0; i < size_bytes / sizeof(word); i++)
        record.words[3 + i] = ((const word *)parameters)[i];
    thread_emit(record.slots, wire_record_slots(payload_bytes), true);
}

static void record_queue(struct record *record, const struct plugin_queue *queue)
{
    record_number(record, queue->device);
    record_number(record, queue->context);
    record_number(record, queue->stream);
}

static __attribute__((noinline)) void call_end_in_full(const struct plugin_call_end *end)
{
    struct record record;
    record_begin(&record, TO_THREAD, WIRE_CALL_END, end->result);
    record_number(&record, end->promised);
    record_number(&record, end->promised_kind == PLUGIN_COPY);
    record_number(&record, end->blocking);
    record_number(&record, end->waited_for_ticks);
    record_queue(&record, &end->queue);
    record_plugin_args(&record, end->args, end->arg_count);
    record_end(&record);
}

static void call_end(const struct plugin_call_end *end)
{
    if (!end->promised || end->blocking || end->waited_for_ticks || end->arg_count)
        call_end_in_full(end);
    else
        thread_emit_words(WIRE_CALL_PROMISE, end->promised,
                          (end->promised_kind == PLUGIN_COPY) | end->result << 1 |
                              (uint64_t)end->queue.device << 32,
                          end->queue.context | (uint64_t)end->queue.stream << 32, false);
}

static void call_end_at(uint64_t end_ticks)
{
    thread_emit_words(WIRE_CALL_END_AT, 0, end_ticks, 0, false);
}

static void device(uint32_t number, const char *text, const char *time_source)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_DEVICE, number);
    record_text(&record, text);
    record_text(&record, time_source);
    record_end(&record);
}

static void bind_handle(uint64_t handle, struct plugin_queue queue)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_BIND, 0);
    record_number(&record, handle);
    record_queue(&record, &queue);
    record_end(&record);
}

static void device_clock(uint32_t number, uint64_t device_ticks, uint64_t host_ticks)
{
    struct record record;
    record_begin(&record, TO_PROCESS, WIRE_DEVICE_CLOCK, number);
    record_number(&record, device_ticks);
    record_number(&record, host_ticks);
    record_end(&record);
}

static void graph_node(uint64_t node, uint64_t original)
{
    thread_emit_words(WIRE_GRAPH_NODE, 0, node, original, true);
}

static void work(const struct plugin_work *operation)
{
    struct record record;
    record_begin(&record, TO_THREAD_COUNTED, WIRE_WORK, operation->name);
    record_number(&record, operation->kind == PLUGIN_COPY);
    record_number(&record,
                  operation->unfinished || (operation->start_ticks && !operation->end_ticks));
    record_queue(&record, &operation->queue);
    record_number(&record, operation->link);
    record_number(&record, operation->node);
    record_number(&record, operation->start_ticks);
    record_number(&record, operation->end_ticks);
    record_number(&record, operation->size_bytes);
    record_plugin_args(&record, operation->args, operation->arg_count);
    record_end(&record);
}

static bool function_enter(plugin_name function)
{
    struct wire_slot slot = wire_slot_of(WIRE_NAMED, (uintptr_t)&slot, function);
    return thread_emit(&slot, 1, true);
}

static void function_exit(plugin_name function)
{
    struct wire_slot slot = wire_slot_of(WIRE_NAMED, (uintptr_t)&slot, function | WIRE_NAMED_EXIT);
    thread_emit(&slot, 1, false);
}

static void found_python(void)
{
    session->has_python = true;
}

const struct plugin_host *ticktrail_plugin_host(void)
{
    static const struct plugin_host host = {
        .ticks = ticks,
        .recording = session_is_live,
        .wants_all_calls = wants_all_calls,
        .name = name,
        .name_of_code = name_of_code,
        .notice = notice,
        .lost = lost,
        .set_paused = marker_set_paused,
        .push = marker_push,
        .pop = marker_pop,
        .start = marker_start,
        .stop = marker_stop,
        .mark = marker_mark,
        .name_thread = marker_name_thread,
        .call_begin = call_begin,
        .call_begin_with = call_begin_with,
        .call_begin_packed = call_begin_packed,
        .call_end = call_end,
        .call_end_at = call_end_at,
        .device = device,
        .bind_handle = bind_handle,
        .device_clock = device_clock,
        .graph_node = graph_node,
        .took_cupti = cupti_note_taken,
        .work = work,
        .function_enter = function_enter,
        .function_exit = function_exit,
        .found_python = found_python,
        .messages_begin = messages_begin,
        .messages_done = messages_done,
        .messages_end = messages_end,
        .inspection = inspection_send,
        .inspection_with_stack = inspection_send_with_stack,
        .save = inspection_save,
    };
    return runtime_is_on ? &host : NULL;
}
