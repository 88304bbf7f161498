#include "report/call_paths.h"

#include <sys/param.h>

enum {
    // Calls are slow where they spread over more nodes than a core's nearest cache holds. So nodes
    // beyond these get only a small part of the calls.
    BUSY_NODES = 1000,
    CALLS_PER_SPREAD_CALL = 40,
    SPARE_BUSY_NODES = 200,
};

// In the tree, a key's high half is the parent's number. Outside it, it is the calling function
// under this bit. Neither is ever 0, which the map reserves.
#define OUTSIDE_TREE (UINT64_C(1) << 63)

static uint64_t user_in_tree(uint32_t path)
{
    return (uint64_t)(path + 1) << 32 | path;
}

static uint64_t user_outside_tree(uint32_t path, uint32_t function)
{
    return OUTSIDE_TREE | (uint64_t)function << 32 | path;
}

void call_paths_init(struct call_paths *paths, const struct name *names, size_t name_count,
                     size_t max_nodes)
{
    *paths = (struct call_paths){ .node_count = PATH_ROOT_COUNT,
                                  .names = names,
                                  .node_limit = PATH_ROOT_COUNT + max_nodes,
                                  .open = xcalloc(name_count, sizeof(*paths->open)) };
    paths->recent_steps = xcalloc(1 << RECENT_STEP_BITS, sizeof(*paths->recent_steps));
    for (uint32_t i = 0; i < PATH_ROOT_COUNT; i++) {
        *vector_push(&paths->paths) = (struct call_path){ .name = TIMELINE_NONE,
                                                          .caller = TIMELINE_NONE,
                                                          .parent = TIMELINE_NONE };
        paths->roots[i] = max_nodes ? user_in_tree(i) : user_outside_tree(i, TIMELINE_NONE);
    }
}

void call_paths_finish(struct call_paths *paths)
{
    map_deinit(&paths->steps);
    map_deinit(&paths->parked);
    free(paths->open);
    free(paths->recent_steps);
    paths->open = NULL;
    paths->recent_steps = NULL;
}

void call_paths_deinit(struct call_paths *paths)
{
    call_paths_finish(paths);
    vector_deinit(&paths->paths);
}

static uint64_t parking_key(const struct timeline_stack *stack, uint32_t name)
{
    uint64_t parts[] = { (uintptr_t)stack, name };
    return map_key_of(parts, sizeof(parts), 0);
}

// A stack that has ended leaves only zeros behind, so another may take its address.
static struct open_count *claim(struct call_paths *paths, const struct timeline_stack *stack,
                                uint32_t name)
{
    struct open_count *open = &paths->open[name];
    if (open->stack == stack)
        return open;
    if (open->count)
        map_insert(&paths->parked, parking_key(open->stack, name))->value = open->count;
    struct map_entry *parked = map_find(&paths->parked, parking_key(stack, name));
    *open = (struct open_count){ stack, parked ? parked->value : 0 };
    if (parked)
        map_remove(&paths->parked, parked);
    return open;
}

__attribute__((always_inline)) static inline uint64_t step_from(struct call_paths *paths,
                                                                uint64_t parent_user, uint32_t name)
{
    const struct map_entry *known = map_find(&paths->steps, call_paths_key(parent_user, name));
    if (known)
        return known->value;

    uint32_t parent = (uint32_t)parent_user;
    const struct call_path *from = &paths->paths.items[parent];
    uint32_t caller = from->kind == NAME_FUNCTION ? from->name : from->caller;
    if (!(parent_user & OUTSIDE_TREE) && paths->node_count == paths->node_limit) {
        paths->is_cut = true;
        parent_user = user_outside_tree(parent, caller);
        known = map_find(&paths->steps, call_paths_key(parent_user, name));
        if (known)
            return known->value;
    }

    bool in_tree = !(parent_user & OUTSIDE_TREE);
    enum name_kind kind = paths->names[name].kind;
    uint32_t path = (uint32_t)paths->paths.count;
    *vector_push(&paths->paths) = (struct call_path){
        .name = name, .caller = caller, .parent = in_tree ? parent : TIMELINE_NONE, .kind = kind
    };
    paths->node_count += in_tree;
    uint64_t user = in_tree ? user_in_tree(path)
                            : user_outside_tree(path, kind == NAME_FUNCTION ? name : caller);
    map_insert(&paths->steps, call_paths_key(parent_user, name))->value = user;
    return user;
}

// A parent never comes after its child.
static int heaviest_first(const void *left, const void *right, void *context)
{
    const struct call_path *paths = context;
    uint32_t a = *(const uint32_t *)left, b = *(const uint32_t *)right;
    int order = COMPARE(paths[b].total_ns, paths[a].total_ns);
    return order ? order : COMPARE(a, b);
}

void call_paths_seed(struct call_paths *paths, const struct call_paths *scouted)
{
    const struct call_path *nodes = scouted->paths.items;
    size_t count = scouted->node_count - PATH_ROOT_COUNT;
    autofree uint32_t *order = xcalloc(count, sizeof(*order));
    // A node spreads its callees' steps too, even if they stay outside the tree.
    autofree uint64_t *costs = xcalloc(scouted->node_count, sizeof(*costs));
    uint64_t calls = 0;
    for (uint32_t i = 0; i < count; i++) {
        order[i] = PATH_ROOT_COUNT + i;
        const struct call_path *node = &nodes[order[i]];
        calls += node->calls;
        costs[order[i]] += node->calls;
        costs[node->parent] += node->calls;
    }
    qsort_r(order, count, sizeof(*order), heaviest_first, (void *)nodes);

    autofree uint64_t *users = xcalloc(scouted->node_count, sizeof(*users));
    memcpy(users, paths->roots, sizeof(paths->roots));
    uint64_t spare_calls = calls / CALLS_PER_SPREAD_CALL;
    bool has_all = true;
    for (size_t i = 0; i < count; i++) {
        const struct call_path *node = &nodes[order[i]];
        uint64_t spread_calls = i < BUSY_NODES ? 0 : costs[order[i]];
        if (users[node->parent] && spread_calls <= spare_calls) {
            spare_calls -= spread_calls;
            users[order[i]] = step_from(paths, users[node->parent], node->name);
        } else {
            has_all = false;
        }
    }
    // Otherwise the paths that remain are those that the scout never saw, which are rare.
    if (!has_all)
        paths->node_limit = MIN(paths->node_limit, paths->node_count + SPARE_BUSY_NODES);
}

void call_paths_enter_slowly(struct call_paths *paths, struct timeline_stack *stack)
{
    struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    uint64_t root = paths->roots[stack->kind == STACK_RANGES ? PATH_RANGES : PATH_CALLS];
    uint64_t parent_user = stack->depth > 1 ? frame[-1].user : root;
    uint64_t key = call_paths_key(parent_user, frame->name);
    frame->user = step_from(paths, parent_user, frame->name);
    *call_paths_recent_step(paths, key) = (struct map_entry){ .key = key, .value = frame->user };
    claim(paths, stack, frame->name)->count++;
}

void call_paths_leave(struct call_paths *paths, const struct timeline_stack *stack, uint64_t end_ns)
{
    const struct timeline_frame *frame = &stack->frames[stack->depth - 1];
    claim(paths, stack, frame->name);
    call_paths_leave_plain(paths, frame, end_ns);
    struct call_path *path = call_paths_of(paths, frame);
    path->calls -= (frame->flags & FRAME_INHERITED) != 0;
    path->unfinished += (frame->flags & FRAME_UNFINISHED) != 0;
}
