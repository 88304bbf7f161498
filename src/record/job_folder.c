#include "record/job_folder.h"

#include "base/map.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/stat.h>
#include <unistd.h>

static struct error *make_folder(const char *path)
{
    struct stat status;
    if (mkdir(path, 0777) < 0 && errno != EEXIST)
        return error_from_errno(errno, "cannot make the folder %s", path);
    if (stat(path, &status) == 0 && !S_ISDIR(status.st_mode))
        return error_create("%s is a file, but under a launcher -o names a folder, where each rank "
                            "writes a trail. Choose another name",
                            path);
    return NULL;
}

static char *path_of_job(const char *path, const char *job, unsigned repeat)
{
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    return repeat == 1 ? xasprintf("%s%s%s", path, slash, job)
                       : xasprintf("%s%s%s+%u", path, slash, job, repeat);
}

static unsigned latest_repeat(const char *path, const char *job)
{
    for (unsigned repeat = 1;; repeat++) {
        autofree char *next = path_of_job(path, job, repeat + 1);
        if (access(next, F_OK) < 0)
            return repeat;
    }
}

// A run of other ranks must not take the places that this one leaves free.
static char *name_job(const struct job_place *own, const struct rank_set *chosen,
                      bool *ret_is_unique)
{
    autofree char *job = launcher_job_name(own, ret_is_unique);
    if (!chosen)
        return xstrdup(job);
    uint64_t key = map_key_of(chosen->runs.items, chosen->runs.count * sizeof(struct rank_run), 0);
    return xasprintf("%s-ranks-%08x", job, (unsigned)(key >> 32));
}

struct error *job_folder_claim(struct job_folder *folder, const char *path,
                               const struct job_place *own, const struct rank_set *chosen)
{
    *folder = (struct job_folder){ 0 };
    struct error *error = make_folder(path);
    if (error)
        return error;
    bool is_unique;
    autofree char *job = name_job(own, chosen, &is_unique);
    // Ranks that record several commands in turn take the repeats in step, however far one is
    // ahead. But if the name may be an earlier job's, a rank that it lacked must not fill the gap.
    for (unsigned repeat = is_unique ? 1 : latest_repeat(path, job);; repeat++) {
        free(folder->job_path);
        folder->job_path = path_of_job(path, job, repeat);
        if ((error = make_folder(folder->job_path)))
            return error;
        char *trail_path = xasprintf("%s/rank-%u.trail", folder->job_path, own->rank);
        int fd = open(trail_path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0600);
        if (fd >= 0) {
            close(fd);
            folder->trail_path = trail_path;
            return NULL;
        }
        error = errno == EEXIST ? NULL : error_from_errno(errno, "cannot write %s", trail_path);
        free(trail_path);
        if (error)
            return error;
    }
}

void job_folder_release(struct job_folder *folder)
{
    struct stat status;
    if (folder->trail_path && stat(folder->trail_path, &status) == 0 && !status.st_size)
        unlink(folder->trail_path);
    free(folder->trail_path);
    free(folder->job_path);
}
