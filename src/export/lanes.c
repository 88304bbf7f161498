#include "export/lanes.h"

struct lane *lanes_take(struct lanes *lanes, uint64_t start_ns, uint64_t end_ns)
{
    if (lanes->first.free_ns <= start_ns) {
        lanes->first.free_ns = end_ns;
        return &lanes->first;
    }
    struct lane taken = { .free_ns = end_ns };
    size_t at = 0, count = lanes->others.count;
    if (count && lanes->others.items[0].free_ns <= start_ns) {
        struct lane *heap = lanes->others.items;
        taken.track = heap[0].track;
        for (size_t child = 1; child < count; at = child, child = 2 * at + 1) {
            if (child + 1 < count && heap[child + 1].free_ns < heap[child].free_ns)
                child++;
            if (heap[child].free_ns >= end_ns)
                break;
            heap[at] = heap[child];
        }
    } else {
        *vector_push(&lanes->others) = taken;
        struct lane *heap = lanes->others.items;
        for (at = count; at && heap[(at - 1) / 2].free_ns > end_ns; at = (at - 1) / 2)
            heap[at] = heap[(at - 1) / 2];
    }
    lanes->others.items[at] = taken;
    return &lanes->others.items[at];
}

void lanes_deinit(struct lanes *lanes)
{
    vector_deinit(&lanes->others);
}
