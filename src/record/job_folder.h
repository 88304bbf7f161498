// Finds a rank's trail its place, FOLDER/JOB/rank-N.trail, without a word to any other rank.
#pragma once

#include "base/rank_set.h"
#include "record/launcher.h"

struct job_folder {
    char *job_path, *trail_path;
};

// Makes the folders, and an empty file that no other job will take. `chosen` is NULL if every
// rank is recorded. Release it after an error too.
struct error *job_folder_claim(struct job_folder *folder, const char *path,
                               const struct job_place *own, const struct rank_set *chosen);

// Removes the file if it is still empty.
void job_folder_release(struct job_folder *folder);
