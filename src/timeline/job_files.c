#include "timeline/job_files.h"

#include "base/text.h"
#include "base/units.h"
#include "timeline/timeline.h"

#include <dirent.h>
#include <errno.h>
#include <sys/stat.h>

#define EXTENSION ".trail"
#define RANK_PREFIX "rank-"
#define NOT_A_SAVE UINT32_MAX

typedef VECTOR(char *) path_list;

void job_files_deinit(struct job_files *files)
{
    vector_for_each (file, &files->files)
        free(file->path);
    vector_deinit(&files->files);
}

static bool is_folder(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISDIR(status.st_mode);
}

static void read_name(const char *name, struct job_file *file)
{
    if (strncmp(name, RANK_PREFIX, strlen(RANK_PREFIX)) != 0)
        return;
    name += strlen(RANK_PREFIX);
    file->save = NOT_A_SAVE;
    file->is_numbered = take_rank(&name, &file->rank);
    if (*name == '-') {
        name++;
        file->is_numbered &= take_rank(&name, &file->save);
    }
    file->is_numbered &= !strcmp(name, EXTENSION);
}

// A rank's own trail comes before its saves, and those latest first.
static int compare_files(const void *left, const void *right)
{
    const struct job_file *a = left, *b = right;
    if (a->is_numbered != b->is_numbered)
        return a->is_numbered ? -1 : 1;
    if (!a->is_numbered)
        return strverscmp(a->path, b->path);
    return a->rank != b->rank ? COMPARE(a->rank, b->rank) : COMPARE(b->save, a->save);
}

// Saves overlap, so each rank gets one file. Its own trail is empty until a flight recorder ends.
static void drop_saves(struct job_files *list)
{
    size_t kept = 0;
    vector_for_each (file, &list->files) {
        struct job_file *last = kept ? &list->files.items[kept - 1] : NULL;
        struct stat status;
        if (!last || !file->is_numbered || file->rank != last->rank || file->save == NOT_A_SAVE) {
            list->files.items[kept++] = *file;
        } else if (stat(last->path, &status) == 0 && !status.st_size) {
            free(last->path);
            *last = *file;
        } else {
            free(file->path);
        }
    }
    list->files.count = kept;
}

// `ret_folders` may be NULL.
static struct error *list_folder(const char *path, struct job_files *ret, path_list *ret_folders)
{
    DIR *folder = opendir(path);
    if (!folder)
        return error_from_errno(errno, "cannot open %s", path);
    const char *slash = path[strlen(path) - 1] == '/' ? "" : "/";
    for (const struct dirent *entry; (entry = readdir(folder));) {
        if (*entry->d_name == '.')
            continue;
        char *inner = xasprintf("%s%s%s", path, slash, entry->d_name);
        const char *extension = strrchr(entry->d_name, '.');
        bool is_inner_folder = entry->d_type != DT_REG && is_folder(inner);
        if (is_inner_folder && ret_folders) {
            *vector_push(ret_folders) = inner;
        } else if (!is_inner_folder && extension && !strcasecmp(extension, EXTENSION)) {
            struct job_file file = { .path = inner, .is_from_folder = true };
            read_name(entry->d_name, &file);
            *vector_push(&ret->files) = file;
        } else {
            free(inner);
        }
    }
    closedir(folder);
    vector_sort(&ret->files, compare_files);
    drop_saves(ret);
    return NULL;
}

// When the job started, by its first trail that opens: a copy of the folder has other dates. A job
// that has yet to write, or was killed before it could, has only those.
static int64_t date_of(const struct job_files *job)
{
    vector_for_each (file, &job->files) {
        struct timeline *timeline = NULL;
        error_destroy(timeline_open((const char *const[]){ file->path }, 1, &timeline));
        const struct timeline_source *source =
            timeline ? timeline_catalog(timeline)->sources : NULL;
        int64_t unix_ns = source ? source->start_unix_ns - (int64_t)source->skipped_ns : 0;
        timeline_close(timeline);
        if (unix_ns > 0)
            return unix_ns;
    }
    struct stat status;
    return stat(job->files.items[0].path, &status) == 0
               ? status.st_mtim.tv_sec * 1000000000 + status.st_mtim.tv_nsec
               : 0;
}

static bool is_job(const struct job_files *list)
{
    return list->files.count && list->files.items[0].is_numbered;
}

// Leaves `ret` alone if none of the folders is a job's.
static void take_latest_job(const char *path, const path_list *folders, struct job_files *ret)
{
    const char *latest = NULL;
    int64_t latest_ns = 0;
    size_t job_count = 0;
    vector_for_each (folder, folders) {
        cleanup(job_files_deinit) struct job_files job = { 0 };
        error_destroy(list_folder(*folder, &job, NULL));
        if (!is_job(&job))
            continue;
        int64_t unix_ns = folders->count > 1 ? date_of(&job) : 0;
        if (!job_count++ || unix_ns > latest_ns) {
            struct job_files earlier = *ret;
            *ret = job;
            job = earlier;
            latest = *folder;
            latest_ns = unix_ns;
        }
    }
    if (job_count > 1)
        say("reading %s, the latest of %s jobs in %s. For another, name its folder", latest,
            format_count(job_count).text, path);
}

static struct error *add_folder(const char *path, struct job_files *all)
{
    struct job_files list = { 0 };
    path_list folders = { 0 };
    struct error *error = list_folder(path, &list, &folders);
    if (!is_job(&list))
        take_latest_job(path, &folders, &list);
    if (!error && !list.files.count)
        error = error_create("%s is not a trail: it is a directory, with no trails in it", path);
    vector_for_each (file, &list.files)
        *vector_push(&all->files) = *file;
    vector_deinit(&list.files);
    vector_for_each (folder, &folders)
        free(*folder);
    vector_deinit(&folders);
    return error;
}

static bool is_job_folder(const char *path)
{
    cleanup(job_files_deinit) struct job_files list = { 0 };
    error_destroy(list_folder(path, &list, NULL));
    return is_job(&list);
}

struct error *job_files_list_runs(const char *path, struct job_files *ret)
{
    *ret = (struct job_files){ 0 };
    path_list folders = { 0 };
    struct error *error =
        !is_folder(path) || is_job_folder(path) ? NULL : list_folder(path, ret, &folders);
    vector_for_each (folder, &folders) {
        if (is_job_folder(*folder))
            *vector_push(&ret->files) = (struct job_file){ .path = *folder };
        else
            free(*folder);
    }
    vector_deinit(&folders);
    // Opening an empty folder gives the error.
    if (!ret->files.count)
        *vector_push(&ret->files) = (struct job_file){ .path = xstrdup(path) };
    vector_sort(&ret->files, compare_files);
    return error;
}

// `names_are_ranks` is learnt from the first trail that opens, and saves opening a job's others.
// They are not where srun has started a torchrun on each host.
static bool may_hold(const struct job_file *file, const struct rank_set *ranks,
                     bool *names_are_ranks)
{
    if (file->is_numbered && *names_are_ranks)
        return rank_set_has(ranks, file->rank);
    struct timeline *timeline = NULL;
    error_destroy(timeline_open((const char *const[]){ file->path }, 1, &timeline));
    if (!timeline)
        return !file->is_numbered || rank_set_has(ranks, file->rank);
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    *names_are_ranks = file->is_numbered && catalog->sources->launcher &&
                       !catalog->sources->has_workers && catalog->sources->rank == file->rank;
    bool holds = false;
    for (size_t i = 0; i < catalog->process_count; i++)
        holds |= catalog->processes[i].has_rank && rank_set_has(ranks, catalog->processes[i].rank);
    timeline_close(timeline);
    return holds;
}

static void keep_ranks(struct job_files *list, size_t first, const struct rank_set *ranks)
{
    bool names_are_ranks = false;
    size_t kept = first;
    for (size_t i = first; i < list->files.count; i++) {
        struct job_file file = list->files.items[i];
        if (may_hold(&file, ranks, &names_are_ranks))
            list->files.items[kept++] = file;
        else
            free(file.path);
    }
    list->files.count = kept;
}

struct error *job_files_list(const char *const *paths, size_t path_count,
                             const struct rank_set *ranks, struct job_files *ret)
{
    *ret = (struct job_files){ 0 };
    for (size_t i = 0; i < path_count; i++) {
        size_t first = ret->files.count;
        struct error *error = NULL;
        if (is_folder(paths[i]))
            error = add_folder(paths[i], ret);
        else
            *vector_push(&ret->files) = (struct job_file){ .path = xstrdup(paths[i]) };
        if (error)
            return error;
        if (ranks)
            keep_ranks(ret, first, ranks);
    }
    if (ret->files.count)
        return NULL;
    if (!path_count)
        return error_create("no trail was given");
    autofree char *quoted = text_for_shell(paths[0]);
    return error_create("--ranks: no trail has such a rank. List them with: ticktrail info %s",
                        quoted);
}
