#include "runtime/preload/messages.h"

#include "runtime/clock.h"
#include "runtime/thread.h"
#include "wire/messages.h"

#include <sys/param.h>

_Static_assert(sizeof(struct plugin_message) == sizeof(struct wire_message) &&
                   offsetof(struct plugin_messages, items) == WIRE_SLOT_BYTES &&
                   (int)PLUGIN_MAX_MESSAGES == WIRE_MAX_MESSAGES && (int)PLUGIN_ANY == WIRE_ANY &&
                   (int)PLUGIN_NO_PEER == WIRE_NO_PEER && (int)PLUGIN_WORLD == WIRE_WORLD &&
                   (int)PLUGIN_COLLECTIVE_OF_ALL == WIRE_COLLECTIVE_OF_ALL,
               "messages are sent as they are");

static bool emit(enum wire_record_type type, uint64_t value, struct plugin_messages *messages,
                 size_t count, bool counts)
{
    uint32_t size_bytes = (uint32_t)(count * sizeof(struct wire_message));
    struct wire_slot *slots = (struct wire_slot *)messages;
    slots[0] = wire_record_of(type, size_bytes, value);
    return thread_emit(slots, wire_record_slots(size_bytes), counts);
}

uint64_t messages_begin(plugin_name name, uint32_t request_count, struct plugin_messages *messages,
                        size_t count)
{
    uint64_t shown_count = MIN(request_count, WIRE_MAX_REQUEST_COUNT);
    if (!emit(WIRE_MESSAGES_BEGIN, name | shown_count << WIRE_CALL_NAME_BITS, messages, count,
              true))
        return clock_ticks();
    return (uint64_t)this_thread.writer.epoch << 32 | wire_low_ticks(*(struct wire_slot *)messages);
}

void messages_done(struct plugin_messages *messages, size_t count)
{
    emit(WIRE_MESSAGES_DONE, 0, messages, count, true);
}

void messages_end(int error, struct plugin_messages *messages, size_t count)
{
    emit(WIRE_MESSAGES_END, (uint32_t)error, messages, count, count != 0);
}
