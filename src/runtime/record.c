#include "runtime/record.h"

#include "runtime/arch/x86_64/signals.h"
#include "runtime/process.h"
#include "runtime/thread.h"

#include <sys/param.h>

void record_begin(struct record *record, enum record_target target, enum wire_record_type type,
                  uint64_t value)
{
    record->target = target;
    record->type = type;
    record->value = value;
    record->size_bytes = 0;
    record->exclusive = record->failed = false;
}

static void send(struct record *record, enum wire_record_type type)
{
    // No other record may come between the parts of one.
    if (!record->exclusive && (type == WIRE_PART || record->target == TO_PROCESS)) {
        record->exclusive = true;
        record->signal_mask = signals_block();
        if (record->target == TO_PROCESS) {
            record->failed = !process_attach();
            process_lock();
        }
    }
    uint32_t slot_count = wire_record_slots(record->size_bytes);
    record->header = wire_record_of(type, record->size_bytes, record->value);
    record->size_bytes = 0;
    if (record->failed)
        return;
    if (record->target == TO_PROCESS)
        process_emit(record->slots, slot_count);
    else
        record->failed =
            !thread_emit(record->slots, slot_count, record->target == TO_THREAD_COUNTED);
}

static inline void put_byte(struct record *record, uint8_t byte)
{
    if (__builtin_expect(record->size_bytes == WIRE_MAX_PAYLOAD_BYTES, 0))
        send(record, WIRE_PART);
    record->payload[record->size_bytes++] = byte;
}

void record_number(struct record *record, uint64_t number)
{
    for (; number > 127; number >>= 7)
        put_byte(record, (uint8_t)(number | 128));
    put_byte(record, (uint8_t)number);
}

void record_bytes(struct record *record, const void *bytes, size_t size)
{
    for (size_t done = 0, part; done < size; done += part) {
        if (record->size_bytes == WIRE_MAX_PAYLOAD_BYTES)
            send(record, WIRE_PART);
        part = MIN(size - done, WIRE_MAX_PAYLOAD_BYTES - record->size_bytes);
        arch_copy(record->payload + record->size_bytes, (const char *)bytes + done, part);
        record->size_bytes += part;
    }
}

void record_chars(struct record *record, const char *chars, size_t max_bytes)
{
    for (size_t i = 0; i < max_bytes && chars[i]; i++)
        put_byte(record, (uint8_t)chars[i]);
}

void record_text(struct record *record, const char *text)
{
    if (text)
        record_chars(record, text, WIRE_MAX_TEXT_BYTES);
    put_byte(record, 0);
}

void record_end(struct record *record)
{
    send(record, record->type);
    if (!record->exclusive)
        return;
    if (record->target == TO_PROCESS)
        process_unlock();
    signals_restore(record->signal_mask);
}
