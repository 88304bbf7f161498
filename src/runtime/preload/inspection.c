#include "runtime/preload/inspection.h"

#include "runtime/arch/x86_64/signals.h"
#include "runtime/modules.h"
#include "runtime/process.h"
#include "runtime/snapshot.h"
#include "runtime/thread.h"

#include <time.h>

static void begin(struct record *record, uint8_t kind, uint32_t id, const void *bytes,
                  size_t size_bytes)
{
    record_begin(record, TO_PROCESS, WIRE_INSPECTION, (uint64_t)id << 8 | kind);
    record_bytes(record, bytes, size_bytes);
}

void inspection_send(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes)
{
    struct record record;
    begin(&record, kind, id, bytes, size_bytes);
    record_end(&record);
}

void inspection_send_with_stack(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes)
{
    static char scratch[SNAPSHOT_STACK_BYTES];
    struct snapshot_registers registers;
    for (int i = 0; i < SNAPSHOT_REGISTER_COUNT; i++)
        registers.values[i] = 0;
    arch_caller_registers(__builtin_frame_address(0), &registers);
    modules_report_new();
    struct stack_view stack = { 0 };
    if (thread_ensure_ring())
        stack = snapshot_view(registers.values[SNAPSHOT_STACK_POINTER], scratch);
    struct record record;
    begin(&record, kind, id, bytes, size_bytes);
    record_snapshot(&record, &registers, stack);
    record_end(&record);
    thread_emit_value(WIRE_INSPECTED, id);
    // A short program's run ends only when nvdisasm has listed its first kernel.
    if (id == 1)
        session_wake_recorder();
}

void inspection_save(void)
{
    static const struct timespec moment = { .tv_nsec = 1000 * 1000 };
    uint64_t serial = ++session->last_serial;
    process_emit_value(WIRE_SAVE, serial);
    session_wake_recorder();
    while (this_process.generation && session_is_live() &&
           !writer_has_lost_ring(&this_process.writer) &&
           this_process.writer.ring->saved_serial < serial)
        sys(nanosleep, &moment, NULL);
}
