#include "stacks/stacks.h"

#include <search.h>

enum {
    // On a stack that nobody declared, a step this long is taken for a switch to another. Coroutine
    // stacks are rarely smaller, and frames on them rarely larger.
    GUESSED_FRAME_BYTES = 15 << 10,
    MAX_STACKS = 1 << 20,
    MAX_RANGE_DOMAINS = 1024,
};

static struct call_stack *home_of(const struct stack_set *set)
{
    return set->all.items[0];
}

struct search {
    struct call_stack bounds; // first, so that the search is its own key
    struct call_stack *below, *above;
};

// Overlapping stacks are equal.
static int compare_bounds(const void *key, const void *element)
{
    const struct call_stack *a = key;
    const struct call_stack *b = element;
    return a->high <= b->low ? -1 : a->low >= b->high;
}

// A search that fails has passed both neighbours on its way down.
static int compare_noting_neighbours(const void *key, const void *element)
{
    struct search *search = (struct search *)key;
    int order = compare_bounds(key, element);
    *(order < 0 ? &search->above : &search->below) = (struct call_stack *)element;
    return order;
}

static struct call_stack *find(struct stack_set *set, uint64_t low, uint64_t high,
                               struct search *search)
{
    *search = (struct search){ .bounds = { .low = low, .high = high } };
    struct call_stack **found = tfind(search, &set->by_address, compare_noting_neighbours);
    return found ? *found : NULL;
}

static struct call_stack *add(struct stack_set *set, struct call_stack model)
{
    struct call_stack *stack = xcalloc(1, sizeof(*stack));
    *stack = model;
    memset(&stack->calls, 0, sizeof(stack->calls));
    *vector_push(&stack->calls) = (struct open_call){ .stack_pointer = UINT64_MAX };
    stack->index = set->all.count;
    *vector_push(&set->all) = stack;
    if (stack->is_inside_home)
        *vector_push(&set->inside_home) = stack;
    if (stack->kind == CALL_STACK_RANGES)
        *vector_push(&set->ranges) = stack;
    else if (stack->kind != CALL_STACK_HOME && !tsearch(stack, &set->by_address, compare_bounds))
        out_of_memory();
    return stack;
}

static void destroy(struct call_stack *stack)
{
    vector_deinit(&stack->calls);
    free(stack);
}

static void drop(struct stack_set *set, struct call_stack *stack)
{
    set->on_abandon(set->context, stack, true);
    tdelete(stack, &set->by_address, compare_bounds);
    for (size_t i = set->inside_home.count; stack->is_inside_home && i-- > 0;) {
        if (set->inside_home.items[i] == stack) {
            set->inside_home.items[i] = set->inside_home.items[--set->inside_home.count];
            break;
        }
    }
    struct call_stack *moved = set->all.items[--set->all.count];
    set->all.items[moved->index = stack->index] = moved;
    if (set->current == stack)
        set->current = home_of(set);
    destroy(stack);
}

void stack_set_init(struct stack_set *set, uint64_t home_low, uint64_t home_high)
{
    *set = (struct stack_set){ 0 };
    set->current = add(set, (struct call_stack){ .low = home_low, .high = home_high });
}

void stack_set_init_copy(struct stack_set *set, const struct stack_set *original)
{
    *set = (struct stack_set){ .last_number = original->last_number };
    vector_for_each (from, &original->all) {
        struct call_stack *stack = add(set, **from);
        for (size_t i = 1; i < (*from)->calls.count; i++)
            *vector_push(&stack->calls) = (*from)->calls.items[i];
        if (*from == original->current)
            set->current = stack;
    }
}

static void keep(void *stack)
{
    (void)stack;
}

void stack_set_deinit(struct stack_set *set)
{
    tdestroy(set->by_address, keep);
    vector_for_each (stack, &set->all)
        destroy(*stack);
    vector_deinit(&set->all);
    vector_deinit(&set->inside_home);
    vector_deinit(&set->ranges);
    set->by_address = NULL;
}

void stack_set_declare(struct stack_set *set, uint64_t low, uint64_t size,
                       enum call_stack_kind kind, uint64_t stack_pointer)
{
    uint64_t high = low + size;
    if (high <= low)
        return;
    set->window_size = 0;
    struct search search;
    for (struct call_stack *old; (old = find(set, low, high, &search)); drop(set, old)) {
        // A pool reuses its stacks, and each keeps its track.
        if (old->low == low && old->high == high && old->kind == kind) {
            set->on_abandon(set->context, old, false);
            old->calls.count = 1;
            return;
        }
    }
    const struct call_stack *home = home_of(set);
    bool is_local = home->low <= stack_pointer && stack_pointer <= low && high <= home->high;
    if (set->all.count < MAX_STACKS)
        add(set, (struct call_stack){ .kind = kind,
                                      .number = ++set->last_number,
                                      .low = low,
                                      .high = high,
                                      .is_inside_home = is_local });
}

// A local array is gone once the thread is above it on its own stack. Returns whether any was.
static bool drop_returned_locals(struct stack_set *set, uint64_t stack_pointer,
                                 const struct search *search)
{
    if (!search->below || !search->below->is_inside_home)
        return false;
    for (size_t i = set->inside_home.count; i-- > 0;)
        if (set->inside_home.items[i]->high <= stack_pointer)
            drop(set, set->inside_home.items[i]);
    return true;
}

// For libraries that switch stacks with their own assembly.
static struct call_stack *guess(struct stack_set *set, uint64_t stack_pointer,
                                const struct search *search)
{
    struct call_stack *above = search->above;
    if (above && above->is_guessed && above->low - stack_pointer < GUESSED_FRAME_BYTES) {
        above->low = stack_pointer;
        return above;
    }
    struct call_stack *below = search->below;
    if (below && below->is_guessed && stack_pointer - below->high < GUESSED_FRAME_BYTES) {
        below->high = stack_pointer + 1;
        return below;
    }
    if (set->all.count >= MAX_STACKS)
        return home_of(set);
    return add(set, (struct call_stack){ .kind = CALL_STACK_COROUTINE,
                                         .number = ++set->last_number,
                                         .low = stack_pointer,
                                         .high = stack_pointer + 1,
                                         .is_guessed = true });
}

struct call_stack *stack_set_select(struct stack_set *set, uint64_t stack_pointer)
{
    if (stack_pointer - set->window_low < set->window_size)
        return set->current;
    struct search search;
    struct call_stack *stack = find(set, stack_pointer, stack_pointer + 1, &search);
    if (!stack && home_of(set)->low <= stack_pointer && stack_pointer < home_of(set)->high) {
        stack = home_of(set);
        if (drop_returned_locals(set, stack_pointer, &search))
            find(set, stack_pointer, stack_pointer + 1, &search);
    } else if (!stack) {
        stack = guess(set, stack_pointer, &search);
    }

    uint64_t low = stack->low;
    uint64_t high = stack->high;
    if (stack->kind == CALL_STACK_HOME) {
        low = search.below && search.below->high > low ? search.below->high : low;
        high = search.above && search.above->low < high ? search.above->low : high;
    }
    set->window_low = low;
    set->window_size = high > low ? high - low : 0;
    return set->current = stack;
}

struct call_stack *stack_set_ranges(struct stack_set *set, uint32_t domain)
{
    vector_for_each (stack, &set->ranges)
        if ((*stack)->domain == domain)
            return *stack;
    if (set->ranges.count >= MAX_RANGE_DOMAINS)
        return *vector_last(&set->ranges);
    return add(set, (struct call_stack){ .kind = CALL_STACK_RANGES,
                                         .number = ++set->last_number,
                                         .domain = domain });
}

size_t stack_set_open_calls(const struct stack_set *set)
{
    size_t count = 0;
    vector_for_each (stack, &set->all)
        count += call_stack_depth(*stack);
    return count;
}

void stack_set_forget_calls(struct stack_set *set)
{
    vector_for_each (stack, &set->all) {
        (*stack)->calls.count = 1;
        (*stack)->excess = 0;
    }
}
