// A growable array. All zeros is an empty one. The macros evaluate `vector` more than once, and
// growing moves the items.
#pragma once

#include "base/memory.h"

#include <string.h>

#define VECTOR(type)                                                                               \
    struct {                                                                                       \
        type *items; /* NOLINT(bugprone-macro-parentheses): a type */                              \
        size_t count, capacity;                                                                    \
    }

#define vector_item_size(vector) sizeof(__typeof__(*(vector)->items))

// Makes room for `more` items beyond the count.
#define vector_reserve(vector, more)                                                               \
    (!(vector)->items || (vector)->capacity - (vector)->count < (more)                             \
         ? (void)((vector)->items = vector_grow((vector)->items, vector_item_size(vector),         \
                                                (vector)->count + (more), &(vector)->capacity))    \
         : (void)0)

// Appends an item and returns its address: *vector_push(&numbers) = 7. The right side of such an
// assignment must not use the vector.
#define vector_push(vector) (vector_reserve(vector, 1), &(vector)->items[(vector)->count++])

#define vector_last(vector) (&(vector)->items[(vector)->count - 1])

// Appends zeroed items until there are at least `wanted`.
#define vector_extend_to(vector, wanted)                                                           \
    do {                                                                                           \
        size_t missing_ = (wanted) > (vector)->count ? (wanted) - (vector)->count : 0;             \
        if (missing_) {                                                                            \
            vector_reserve(vector, missing_);                                                      \
            memset((vector)->items + (vector)->count, 0, vector_item_size(vector) * missing_);     \
            (vector)->count += missing_;                                                           \
        }                                                                                          \
    } while (0)

#define vector_remove_front(vector, removed)                                                       \
    do {                                                                                           \
        size_t removed_ = (removed);                                                               \
        (vector)->count -= removed_;                                                               \
        if (removed_)                                                                              \
            memmove((vector)->items, (vector)->items + removed_,                                   \
                    vector_item_size(vector) * (vector)->count);                                   \
    } while (0)

#define vector_sort(vector, compare)                                                               \
    ((vector)->count ? qsort((vector)->items, (vector)->count, vector_item_size(vector), compare)  \
                     : (void)0)

// Declares `item` as a pointer to each item in turn.
// NOLINTBEGIN(bugprone-macro-parentheses): a declaration
#define vector_for_each(item, vector)                                                              \
    for (__typeof__(*(vector)->items) *item = (vector)->items;                                     \
         item && item < (vector)->items + (vector)->count; item++)
// NOLINTEND(bugprone-macro-parentheses)

#define vector_deinit(vector)                                                                      \
    (free((vector)->items), (vector)->items = NULL,                                                \
     (void)((vector)->count = (vector)->capacity = 0))

// -1, 0 or 1, for comparison functions.
#define COMPARE(a, b) (((a) > (b)) - ((a) < (b)))

__attribute__((returns_nonnull)) static inline void *vector_grow(void *items, size_t item_size,
                                                                 size_t needed, size_t *capacity)
{
    *capacity = needed > 2 * *capacity ? needed : 2 * *capacity;
    return xreallocarray(items, *capacity, item_size);
}
