#include "symbols/address_ranges.h"

void address_ranges_add(struct address_ranges *ranges, uint64_t start, uint64_t end, size_t item)
{
    if (start < end)
        *vector_push(&ranges->all) = (struct address_range){ start, end, end, item };
}

static int by_start(const void *left, const void *right)
{
    const struct address_range *a = left, *b = right;
    return a->start != b->start ? COMPARE(a->start, b->start) : COMPARE(b->item, a->item);
}

void address_ranges_sort(struct address_ranges *ranges)
{
    vector_sort(&ranges->all, by_start);
    uint64_t reach = 0;
    vector_for_each (range, &ranges->all) {
        if (range->end > reach)
            reach = range->end;
        range->reach = reach;
    }
}

void address_ranges_deinit(struct address_ranges *ranges)
{
    vector_deinit(&ranges->all);
}

static size_t count_starting_by(const struct address_ranges *ranges, uint64_t address)
{
    size_t low = 0, high = ranges->all.count;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (ranges->all.items[middle].start <= address)
            low = middle + 1;
        else
            high = middle;
    }
    return low;
}

const struct address_range *address_ranges_next(const struct address_ranges *ranges,
                                                uint64_t address,
                                                const struct address_range *previous)
{
    const struct address_range *items = ranges->all.items;
    size_t left = previous ? (size_t)(previous - items) : count_starting_by(ranges, address);
    for (; left && items[left - 1].reach > address; left--)
        if (items[left - 1].end > address)
            return &items[left - 1];
    return NULL;
}
