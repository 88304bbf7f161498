// Turns the tallies of processes that ran one executable into the bytes of a gmon file.
#pragma once

#include "base/bytes.h"
#include "export/gmon_programs.h"
#include "export/gmon_tally.h"

struct gmon_run {
    uint32_t process;
    const struct process_tally *tally;
    struct gmon_program *program;
    // Its times are those of samples, because some of its functions were not timed.
    bool is_sampled;
    bool is_traced;
    uint64_t calls, time_ns; // in the executable
};

// What gprof would not show, or would show under a wrong name. All zeros is an empty one.
struct gmon_omissions {
    struct map outside, unnamed; // of names plus 1, with their times
};

struct error *gmon_put_runs(struct gmon_programs *programs, const struct gmon_run *runs,
                            size_t run_count, struct gmon_omissions *omissions, byte_buffer *ret);
