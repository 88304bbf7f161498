// The trails that the user's paths stand for.
#pragma once

#include "base/rank_set.h"

struct job_file {
    char *path;
    bool is_from_folder;
    // From a name like rank-7.trail, or rank-7-2.trail for the flight recorder's second save.
    bool is_numbered;
    uint32_t rank, save;
};

struct job_files {
    VECTOR(struct job_file) files;
};

// It says so if it passes over earlier jobs, and fails rather than list no file. Deinit it after an
// error too.
struct error *job_files_list(const char *const *paths, size_t path_count,
                             const struct rank_set *ranks, struct job_files *ret);

// The paths of the separate runs that one stands for: itself if it is a file or a job's folder, or
// else the trails and jobs in it. Deinit it after an error too.
struct error *job_files_list_runs(const char *path, struct job_files *ret);

void job_files_deinit(struct job_files *files);
