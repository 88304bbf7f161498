// Which of the processes and threads that the kernel has told of writes a ring. The ring's numbers
// are those that its writer sees, which differ from ours in another PID namespace.
#pragma once

#include "record/sampling/census.h"

// The census must have reached the ring's start. Both give NULL, or one that has no ring yet.
struct image *image_that_writes(struct census *census, const struct ring *ring);
struct task *task_that_writes(struct census *census, const struct ring *ring);
