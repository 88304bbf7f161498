// Adds up frames by the path that led to them. Flat totals, arcs and the tree all derive from the
// result, so that a call costs one lookup.
#pragma once

#include "base/map.h"
#include "base/vector.h"
#include "timeline/timeline.h"

enum {
    PATH_CALLS,  // the root of functions, API calls and stalls
    PATH_RANGES, // the root of pushed ranges
    PATH_ROOT_COUNT,
    MAX_TREE_NODES = 500000,
    RECENT_STEP_BITS = 14
};

// A node of the tree. Once that is full, a path stands for all other calls of a name by one caller.
// The sums lie apart, or gcc adds them as vectors, whose loads stall on the frame's fresh stores.
struct call_path {
    uint64_t calls;
    uint32_t name;
    uint32_t caller; // the name of the nearest function beneath it, or TIMELINE_NONE
    uint64_t total_ns;
    uint32_t parent; // an earlier path, or TIMELINE_NONE outside the tree
    enum name_kind kind;
    uint64_t self_ns;
    uint64_t unfinished;
    uint64_t outermost_ns; // the part of the total in which the name was not already on the stack
};

// How many frames of one name are open on the stack that used the name last.
struct open_count {
    const struct timeline_stack *stack;
    uint64_t count;
};

struct call_paths {
    VECTOR(struct call_path) paths; // the roots, then the tree's nodes, then the rest
    size_t node_count;              // roots included
    bool is_cut;                    // the tree needed more nodes than it may have

    const struct name *names;
    size_t node_limit;
    // A frame's `user` is its path, below the high half of its children's keys in `steps`. The low
    // half of a key is the child's name, and the value is the child's `user`.
    struct map steps;
    // Copies from `steps`, one to a slot: the map's probing would cost a mispredicted branch.
    struct map_entry *recent_steps;
    uint64_t roots[PATH_ROOT_COUNT];
    struct open_count *open; // for each name
    struct map parked;       // nonzero counts of other stacks, so memory follows the open frames
};

// With a `max_nodes` of 0 there is no tree.
void call_paths_init(struct call_paths *paths, const struct name *names, size_t name_count,
                     size_t max_nodes);
void call_paths_deinit(struct call_paths *paths);

// Frees all but the results.
void call_paths_finish(struct call_paths *paths);

// Gives an empty tree the heaviest nodes of one from scout_paths(). If it would be slow to fill
// with the rest, it is limited to those and a few more.
void call_paths_seed(struct call_paths *paths, const struct call_paths *scouted);

// The slow half of call_paths_enter().
void call_paths_enter_slowly(struct call_paths *paths, struct timeline_stack *stack);

static inline uint64_t call_paths_key(uint64_t parent_user, uint32_t name)
{
    return (parent_user & ~(uint64_t)UINT32_MAX) | name;
}

static inline struct map_entry *call_paths_recent_step(const struct call_paths *paths, uint64_t key)
{
    return &paths->recent_steps[key * 0x9e3779b97f4a7c15 >> (64 - RECENT_STEP_BITS)];
}

static inline void call_paths_enter(struct call_paths *paths, struct timeline_stack *stack)
{
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    struct open_count *open = &paths->open[frame->name];
    if (__builtin_expect(stack->depth > 1 && open->stack == stack, 1)) {
        uint64_t key = call_paths_key(frame[-1].user, frame->name);
        const struct map_entry *step = call_paths_recent_step(paths, key);
        if (__builtin_expect(step->key == key, 1)) {
            frame->user = step->value;
            open->count++;
            return;
        }
    }
    call_paths_enter_slowly(paths, stack);
}

// Most frames are plain: they have no flags, and their stack was the last to use their name.
static inline bool call_paths_is_plain(const struct call_paths *paths,
                                       const struct timeline_stack *stack,
                                       const struct timeline_frame *frame)
{
    return !frame->flags && paths->open[frame->name].stack == stack;
}

static inline struct call_path *call_paths_of(const struct call_paths *paths,
                                              const struct timeline_frame *frame)
{
    return &paths->paths.items[(uint32_t)frame->user];
}

static inline void call_paths_leave_plain(struct call_paths *paths,
                                          const struct timeline_frame *frame, uint64_t end_ns)
{
    struct call_path *path = call_paths_of(paths, frame);
    uint64_t length_ns = end_ns - frame->start_ns;
    path->calls++;
    path->total_ns += length_ns;
    path->self_ns += length_ns - frame->children_ns;
    path->outermost_ns += --paths->open[frame->name].count ? 0 : length_ns;
}

// Counts a whole call that has no children, unless it needs the slow paths.
static inline bool call_paths_add_leaf(struct call_paths *paths, const struct timeline_stack *stack,
                                       uint32_t name, uint64_t length_ns)
{
    const struct open_count *open = &paths->open[name];
    uint64_t key = call_paths_key(stack->frames[stack->depth - 1].user, name);
    const struct map_entry *step = call_paths_recent_step(paths, key);
    if (open->stack != stack || step->key != key)
        return false;
    struct call_path *path = &paths->paths.items[(uint32_t)step->value];
    if (path->kind == NAME_STALL)
        return false;
    path->calls++;
    path->total_ns += length_ns;
    path->self_ns += length_ns;
    path->outermost_ns += open->count ? 0 : length_ns;
    return true;
}

// For any frame, plain or not.
void call_paths_leave(struct call_paths *paths, const struct timeline_stack *stack,
                      uint64_t end_ns);
