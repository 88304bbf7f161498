// Fills a stack tree from a timeline.
#pragma once

#include "export/stacks/stack_tree.h"

// With a metric, it reads only what that needs.
struct error *read_stacks(struct timeline *timeline, struct timeline_selection selection,
                          const struct metric *only, struct stack_tree *tree);
