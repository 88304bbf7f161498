#include "record/thread_samples.h"

#include "record/sampling/task_time.h"
#include "record/thread_waits.h"

struct snapshot get_snapshot(struct cursor *payload)
{
    struct snapshot snapshot = { 0 };
    struct cursor registers = get_part(payload, sizeof(snapshot.registers));
    memcpy(&snapshot.registers, registers.at, cursor_left(&registers));
    snapshot.stack = payload->at;
    snapshot.stack_bytes = cursor_left(payload);
    return snapshot;
}

bool thread_stack_of(struct thread *thread, const struct snapshot *snapshot, sample_stack *ret)
{
    struct sample_origin origin = { .space = &thread->process->space,
                                    .modules = &thread->recorder->modules,
                                    .names = &thread->recorder->names,
                                    .pid = thread->process->pid };
    address_space_use_layout(origin.space, thread->state.layout);
    return sample_stack_of(&origin, snapshot, ret);
}

static void take_tick(struct thread *thread, struct cursor *payload)
{
    uint64_t running_ns = get_varint(payload);
    uint64_t ticked_ns = get_varint(payload);
    uint64_t ticked_user_ns = get_varint(payload);
    struct snapshot snapshot = get_snapshot(payload);
    if (payload->failed || thread->state.is_muted)
        return;
    // A tick of the kernel's that finds the thread in the kernel is delivered on its way out, so
    // the stack is that of the system call or the fault.
    uint64_t user_ns = ticked_user_ns >= ticked_ns
                           ? running_ns
                           : (uint64_t)((unsigned __int128)running_ns * ticked_user_ns / ticked_ns);

    struct recorder *recorder = thread->recorder;
    sample_stack stack = { 0 };
    struct stored_sample sample = { .kind = SAMPLE_RUNNING,
                                    .thread = thread_id(thread),
                                    .start_ticks = thread->ticks,
                                    .end_ticks = thread->ticks,
                                    .count = 1,
                                    .running_ns = user_ns };
    sample.flags = thread_stack_of(thread, &snapshot, &stack) ? 0 : SAMPLE_CUT;
    if (user_ns)
        sample_output_put(&recorder->samples, &sample, stack.items, stack.count);
    if (user_ns < running_ns) {
        *vector_push(&stack) = sample_frame_named(&recorder->names, KERNEL_FRAME);
        sample.flags |= SAMPLE_IN_KERNEL;
        sample.running_ns = running_ns - user_ns;
        sample_output_put(&recorder->samples, &sample, stack.items, stack.count);
    }
    vector_deinit(&stack);
}

bool thread_take_sample_record(struct thread *thread, struct ring_event *event)
{
    uint64_t value = wire_address(event->slot);
    thread_advance(thread, event->ticks);
    switch (wire_type(event->slot)) {
    case WIRE_TICK:
        take_tick(thread, &event->payload);
        break;
    case WIRE_WAIT_SITE:
        thread_waits_take_site(thread, value, &event->payload);
        break;
    case WIRE_WAIT_BEGIN:
        thread_waits_take_begin(thread, value, &event->payload);
        break;
    case WIRE_WAIT_END:
        thread_waits_take_end(thread, value, &event->payload);
        break;
    default:
        return false;
    }
    return !event->payload.failed;
}
