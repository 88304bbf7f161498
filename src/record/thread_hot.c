// Hooks' events when some functions are not timed: with --hot, --only, --skip or plain -pg.
//
// An untimed function has no frames, and its exits are ignored, however they are ordered against
// the verdict and the patch. Each of its calls is counted once: here, or by a counter.

#include "record/thread_hot.h"

#include "record/call_counts.h"

// A call that was entered before the verdict may never report its exit, so it ends as soon as
// nothing is above it. So does a stand-in.
void thread_end_untimed_frames(struct thread *thread)
{
    struct call_stack *stack = thread->stacks.current;
    while (call_stack_depth(stack) &&
           hot_is_untimed(&thread->recorder->hot, call_stack_top(stack)->name))
        thread_pop(thread, stack, OP_EXIT);
}

// What the caller would be if every function were timed, and none were missing from the stack.
static uint32_t top_function(const struct thread *thread, const struct call_stack *stack)
{
    size_t depth = call_stack_depth(stack);
    for (size_t i = thread->api_calls.count; depth && i-- > 0;) {
        const struct open_api_call *call = &thread->api_calls.items[i];
        if (call->stack_number == stack->number && call->depth == depth &&
            call->stack_pointer == stack->calls.items[depth].stack_pointer)
            depth--;
    }
    return depth ? stack->calls.items[depth].name : COUNT_NO_CALLER;
}

// Whether the top frame is an inlined copy inside that function.
static bool is_inside(const struct call_stack *stack, uint32_t host)
{
    const struct open_call *top = call_stack_top(stack);
    for (const struct open_call *call = top;
         call > stack->calls.items && call->stack_pointer == top->stack_pointer; call--)
        if (call->name == host)
            return true;
    return false;
}

// COUNT_NO_CALLER unless the address is in a traced function.
static uint32_t traced_caller(struct thread *thread, uint64_t return_address,
                              uint32_t inlined_callee)
{
    struct recorder *recorder = thread->recorder;
    struct caller_query query = { return_address, inlined_callee, thread->process->pid,
                                  &recorder->hot };
    uint32_t name =
        address_space_caller(&thread->process->space, &recorder->modules, &recorder->names, &query);
    if (name == NO_FUNCTION)
        return COUNT_NO_CALLER;
    const struct hot_function *function = hot_function(&thread->recorder->hot, name);
    return function->has_hooks && !function->is_skipped ? name : COUNT_NO_CALLER;
}

static void enter_stand_in(struct thread *thread, struct call_stack *stack, uint32_t name,
                           uint64_t stack_pointer)
{
    if (call_stack_depth(stack) + 1 >= TRAIL_MAX_DEPTH)
        return;
    put_varint(thread_put(thread, stack, OP_ENTER_STAND_IN), name);
    thread_push(thread, stack, name, stack_pointer);
}

static void switch_off(struct thread *thread, uint64_t site, uint64_t from, bool patches)
{
    call_counts_order(thread,
                      (struct counter_order){
                          .site = site, .from = from, .is_thrown_away = true, .patches = patches });
}

static void take_entry(struct thread *thread, const struct ring_event *event, uint64_t from)
{
    struct hot *hot = &thread->recorder->hot;
    uint64_t address = wire_address(event->slot);
    uint64_t stack_pointer;
    struct site site = thread_find_site(thread, event, &stack_pointer);
    struct call_stack *stack = stack_set_select(&thread->stacks, stack_pointer);
    thread_unwind_below(thread, stack, stack_pointer + !site.is_inlined);
    thread_end_untimed_frames(thread);
    if (site.is_skipped) {
        switch_off(thread, address, from, true);
        return;
    }
    if (hot->policy == HOT_TIME) {
        thread_enter_call(thread, site, stack_pointer);
        return;
    }

    // A return address does not show the caller if the call came through untraced code, or from an
    // inlined copy with no debug data. Only the stack does, so such a call needs an event, and its
    // caller a frame.
    uint32_t caller = site.is_inlined ? traced_caller(thread, address, site.name)
                                      : traced_caller(thread, from, NO_FUNCTION);
    bool is_off_stack = hot_is_untimed(hot, caller) && !is_inside(stack, caller);
    uint32_t top = top_function(thread, stack);
    // Lost events empty the stack, and then the return address is all that there is.
    bool is_shown =
        is_off_stack || (caller != COUNT_NO_CALLER && (caller == top || top == COUNT_NO_CALLER));
    if (!is_shown && (caller = top) != COUNT_NO_CALLER)
        hot_function(hot, top)->is_needed_as_frame = true;

    if (!hot_is_untimed(hot, site.name)) {
        if (is_off_stack)
            enter_stand_in(thread, stack, caller, stack_pointer + !site.is_inlined);
        thread_enter_call(thread, site, stack_pointer);
    } else if (hot->policy == HOT_OFF) {
        switch_off(thread, address, from, true);
    } else {
        call_counts_add_call(thread, caller, site.name);
        if (is_shown)
            call_counts_order(
                thread, (struct counter_order){ address, from, caller, site.name, false, false });
    }
}

static void take_exit(struct thread *thread, const struct ring_event *event)
{
    struct hot *hot = &thread->recorder->hot;
    const struct open_call *call = thread_exit_call(thread, event);
    if (call) {
        if (hot->policy != HOT_TIME)
            hot_judge(hot, call->name, call->start_ticks, thread->ticks);
        return;
    }
    // A function that jumps to its hook leaves no return address to find the jump by.
    bool was_called = wire_kind(event->slot) == WIRE_EXIT || !hook_was_jumped_to(event->second);
    uint64_t site = wire_address(was_called ? event->slot : event->second);
    uint64_t stack_pointer;
    uint32_t name =
        was_called ? thread_find_site(thread, event, &stack_pointer).name
                   : address_space_function(&thread->process->space, &thread->recorder->modules,
                                            &thread->recorder->names, thread->process->pid, site);
    if (name != NO_FUNCTION && (hot_is_untimed(hot, name) || hot_function(hot, name)->is_skipped))
        switch_off(thread, site, 0, was_called);
}

void thread_take_selected_hook(struct thread *thread, const struct ring_event *event)
{
    unsigned kind = wire_kind(event->slot);
    if (kind == WIRE_ENTER || kind == WIRE_ENTER_INSIDE)
        take_entry(thread, event, 0);
    else
        take_exit(thread, event);
}

// From plain -pg. Its hooks stay while the program's own gprof needs them.
static void take_lone_entry(struct thread *thread, const struct ring_event *event, uint64_t from)
{
    struct hot *hot = &thread->recorder->hot;
    uint64_t address = wire_address(event->slot);
    uint64_t stack_pointer;
    struct site site = thread_find_site(thread, event, &stack_pointer);
    if (site.is_skipped) {
        switch_off(thread, address, from, hot->policy != HOT_TIME);
        return;
    }
    hot_set_timing(hot, site.name, TIMING_NONE);
    uint32_t caller = traced_caller(thread, from, NO_FUNCTION);
    call_counts_add_call(thread, caller, site.name);
    call_counts_order(thread,
                      (struct counter_order){ address, from, caller, site.name, false, false });
}

void thread_take_called(struct thread *thread, uint64_t from, struct cursor *payload)
{
    struct wire_slot slots[2] = { 0 };
    size_t size = cursor_left(payload);
    memcpy(slots, payload->at, size < sizeof(slots) ? size : sizeof(slots));
    unsigned kind = wire_kind(slots[0]);
    struct ring_event event = { .slot = slots[0], .second = slots[1] };
    bool is_entry = kind == WIRE_ENTER || kind == WIRE_ENTER_INSIDE || kind == WIRE_ENTER_ONLY;
    if (!is_entry || size != (kind == WIRE_ENTER_INSIDE ? 2 : 1) * sizeof(*slots))
        cursor_fail(payload);
    else if (kind == WIRE_ENTER_ONLY)
        take_lone_entry(thread, &event, from);
    else
        take_entry(thread, &event, from);
}
