// One thread's stacks of open calls, and which of them a stack pointer is on. Calls carry their
// stack pointer, so those that longjmp() or an exception skipped show as lying below a later event.
#pragma once

#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>

struct open_call {
    uint64_t stack_pointer; // where its return address is
    uint64_t start_ticks;
    uint32_t name;
};

enum call_stack_kind {
    CALL_STACK_HOME,
    CALL_STACK_COROUTINE,
    CALL_STACK_SIGNAL,
    CALL_STACK_RANGES,
};

struct call_stack {
    // The first is not a call. It lies above every stack pointer, so there is always a top.
    VECTOR(struct open_call) calls;
    enum call_stack_kind kind;
    uint32_t number;
    uint32_t domain;     // of ranges
    uint64_t excess;     // the user's: ranges or named calls that were too deep to keep
    uint64_t low, high;  // its memory
    bool is_guessed;     // nobody declared it, so its bounds grow with what is seen
    bool is_inside_home; // it is a local array
    size_t index;        // in stack_set.all
};

static inline size_t call_stack_depth(const struct call_stack *stack)
{
    return stack->calls.count - 1;
}

static inline struct open_call *call_stack_top(const struct call_stack *stack)
{
    return vector_last(&stack->calls);
}

struct stack_set {
    VECTOR(struct call_stack *) all; // home first
    struct call_stack *current;
    // Stack pointers in this range are on the current stack.
    uint64_t window_low, window_size;
    // Called before a stack's open calls are forgotten because its memory has another use.
    void (*on_abandon)(void *context, struct call_stack *stack, bool for_good);
    void *context;

    void *by_address; // a search tree of the coroutine and signal stacks
    VECTOR(struct call_stack *) inside_home, ranges;
    uint32_t last_number;
};

// The bounds are those of the thread's own stack. Set on_abandon afterwards.
void stack_set_init(struct stack_set *set, uint64_t home_low, uint64_t home_high);
void stack_set_init_copy(struct stack_set *set, const struct stack_set *original);
void stack_set_deinit(struct stack_set *set);

// `stack_pointer` is the thread's own at the time.
void stack_set_declare(struct stack_set *set, uint64_t low, uint64_t size,
                       enum call_stack_kind kind, uint64_t stack_pointer);

// Makes the stack that holds the address current, and returns it.
struct call_stack *stack_set_select(struct stack_set *set, uint64_t stack_pointer);

struct call_stack *stack_set_ranges(struct stack_set *set, uint32_t domain);

size_t stack_set_open_calls(const struct stack_set *set);
void stack_set_forget_calls(struct stack_set *set);
