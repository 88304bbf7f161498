// What a launcher, such as mpirun or srun, tells each process about its place in a job.
#pragma once

#include "base/bytes.h"

struct job_place {
    const struct launcher *launcher; // NULL outside a job
    uint32_t rank, size;
};

// Ours.
struct job_place launcher_own_place(void);

// `environment` is NUL-terminated settings, as /proc has them.
struct job_place launcher_place_in(struct cursor environment);

// "openmpi", "pmi", "slurm" or "torchrun".
const char *launcher_name(const struct launcher *launcher);

// Every rank of our job gets the same name, which suits a file, and the caller frees. Some
// launchers give too little for it to be sure to differ from an earlier job's.
char *launcher_job_name(const struct job_place *own, bool *ret_is_unique);
