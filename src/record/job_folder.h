// Finds a rank's trail its place, FOLDER/JOB/rank-N.trail, without a word to any other rank.
#pragma once

#include "base/error.h"
#include "record/launcher.h"

struct job_folder {
    char *job_path, *trail_path;
};

// Makes the folders, and an empty file that no other job will take. Release it after an error too.
struct error *job_folder_claim(struct job_folder *folder, const char *path,
                               const struct job_place *own);

// Removes the file if it is still empty.
void job_folder_release(struct job_folder *folder);
