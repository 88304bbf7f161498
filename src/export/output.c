#include "export/output.h"

#include "base/memory.h"
#include "symbols/executable.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

struct file {
    struct file *earlier;
    struct new_file new;
};

static const int fatal_signals[] = { SIGHUP, SIGINT, SIGQUIT, SIGTERM, SIGXFSZ };

struct output {
    const char *path;
    const struct timeline_catalog *catalog;
    struct map sources; // by key_of_file()
    int errno_value;
    bool is_seekable;
    size_t part_count;  // 0 unless split
    size_t stale_count; // of the series
    char *first_stale;
    struct output_totals totals;
    struct sigaction old_actions[COUNT_OF(fatal_signals)];
};

// A list, so that the signal handler never sees it half changed.
static struct file *_Atomic latest;

static void die_cleanly(int signal_number)
{
    for (const struct file *file = latest; file; file = file->earlier)
        if (file->new.temporary)
            unlink(file->new.temporary);
    raise(signal_number);
}

struct output *output_create(const char *path, const struct timeline_catalog *catalog)
{
    struct output *output = xcalloc(1, sizeof(*output));
    *output = (struct output){ .path = path, .catalog = catalog };
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++) {
        // Without SIGXFSZ, write() reports the file size limit as it does a full disk.
        struct sigaction action = {
            .sa_handler = fatal_signals[i] == SIGXFSZ ? SIG_IGN : die_cleanly,
            .sa_flags = SA_RESETHAND,
        };
        sigaction(fatal_signals[i], NULL, &output->old_actions[i]);
        if (output->old_actions[i].sa_handler == SIG_DFL)
            sigaction(fatal_signals[i], &action, NULL);
    }
    return output;
}

void output_destroy(struct output *output)
{
    while (latest) {
        struct file *file = latest;
        latest = file->earlier;
        new_file_close(&file->new);
        free(file);
    }
    for (size_t i = 0; i < COUNT_OF(fatal_signals); i++)
        sigaction(fatal_signals[i], &output->old_actions[i], NULL);
    map_deinit(&output->sources);
    free(output->first_stale);
    free(output);
}

static struct error *cannot_write(const char *path, int errno_value)
{
    return error_from_errno(errno_value, "cannot write %s",
                            strcmp(path, "-") ? path : "to standard output");
}

static struct error *end_file(struct output *output)
{
    if (!latest)
        return NULL;
    struct new_file *file = &latest->new;
    struct stat status;
    if (output->is_seekable && fstat(file->fd, &status) == 0)
        output->totals.size_bytes += (uint64_t)status.st_size;
    if (file->fd >= 0 && close(file->fd) != 0 && !output->errno_value)
        output->errno_value = errno;
    file->fd = -1;
    return output->errno_value ? cannot_write(file->path, output->errno_value) : NULL;
}

static uint64_t key_of_file(const struct stat *file)
{
    uint64_t fields[] = { file->st_dev, file->st_ino };
    return map_key_of(fields, sizeof(fields), 0);
}

// The trails are looked up once, since a job has as many parts to write as it has trails.
static bool is_source(struct output *output, const struct stat *file)
{
    struct stat source;
    bool are_known = output->sources.count;
    for (size_t i = 0; !are_known && i < output->catalog->source_count; i++)
        if (stat(output->catalog->sources[i].path, &source) == 0)
            map_insert(&output->sources, key_of_file(&source));
    return map_find(&output->sources, key_of_file(file));
}

static struct error *start_file(struct output *output, const char *path)
{
    struct error *error = end_file(output);
    if (error)
        return error;
    bool is_stdout = !strcmp(path, "-");
    struct stat status;
    bool exists = (is_stdout ? fstat(STDOUT_FILENO, &status) : stat(path, &status)) == 0;
    if (exists && is_source(output, &status))
        return error_create("%s is a trail that this export reads. Choose another name with -o",
                            is_stdout ? "standard output" : path);
    if (exists && !is_stdout && S_ISREG(status.st_mode) && is_executable_file(path))
        return error_create("%s is a program. Choose another name with -o", path);
    // Before opening it, which for a named pipe would wait for a reader.
    if (output->is_seekable && (is_stdout || (exists && !S_ISREG(status.st_mode))))
        return error_create("this format needs a plain file, and %s is not one. Name one with -o",
                            is_stdout ? "standard output" : path);
    if (is_stdout && isatty(STDOUT_FILENO))
        return error_create("standard output is a terminal. Redirect it, or name a file with -o");

    struct file *file = xcalloc(1, sizeof(*file));
    file->earlier = latest;
    if (is_stdout)
        file->new =
            (struct new_file){ fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0), .path = xstrdup(path) };
    else
        error = new_file_open(&file->new, path);
    latest = file;
    if (file->new.fd < 0)
        return error ? error : cannot_write(path, errno);
    if (!output->totals.file_count++)
        output->totals.first_path = file->new.path;
    output->totals.last_path = file->new.path;
    return NULL;
}

struct error *output_start(struct output *output)
{
    return start_file(output, output->path);
}

struct error *output_start_seekable(struct output *output, const struct new_file **ret)
{
    output->is_seekable = true;
    struct error *error = output_start(output);
    *ret = error ? NULL : &latest->new;
    return error;
}

struct error *output_start_beside(struct output *output, const char *suffix)
{
    autofree char *path = xasprintf("%s%s", output->path, suffix);
    return start_file(output, path);
}

static int digits_for(size_t part_count)
{
    return snprintf(NULL, 0, "%03zu", part_count);
}

struct error *output_start_part(struct output *output, size_t number, size_t part_count)
{
    const char *path = output->path, *extension = path_extension(path);
    output->part_count = part_count;
    autofree char *part = xasprintf("%.*s.%0*zu%s", (int)(extension - path), path,
                                    digits_for(part_count), number, extension);
    return start_file(output, part);
}

static char *series_path(const struct output *output, const char *series, size_t number,
                         size_t part_count)
{
    const char *path = output->path, *extension = path_extension(path);
    return xasprintf("%.*s.%s.%0*zu%s", (int)(extension - path), path, series,
                     digits_for(part_count), number, extension);
}

struct error *output_start_series_part(struct output *output, const char *series, size_t number,
                                       size_t part_count)
{
    // Listing the folder for each of a job's ranks would take too long.
    for (size_t later = number + 1; number == part_count; later++) {
        autofree char *stale = series_path(output, series, later, part_count);
        if (access(stale, F_OK) != 0)
            break;
        if (!output->stale_count++)
            output->first_stale = xstrdup(stale);
    }
    autofree char *part = series_path(output, series, number, part_count);
    return start_file(output, part);
}

static bool is_stale_part(const struct output *output, const char *name)
{
    const char *stem = basename(output->path), *extension = path_extension(output->path);
    size_t stem_size = (size_t)(extension - stem);
    if (strncmp(name, stem, stem_size) != 0 || name[stem_size] != '.')
        return false;
    const char *number = name + stem_size + 1;
    int digits = (int)strspn(number, "0123456789");
    return digits >= digits_for(1) && !strcmp(number + digits, extension) &&
           (digits != digits_for(output->part_count) ||
            strtoull(number, NULL, 10) > output->part_count);
}

size_t output_find_stale_parts(const struct output *output, char **ret_first)
{
    *ret_first = output->first_stale ? xstrdup(output->first_stale) : NULL;
    autofree char *folder = xstrndup(output->path, (size_t)(basename(output->path) - output->path));
    struct dirent **entries;
    int entry_count =
        output->part_count ? scandir(*folder ? folder : ".", &entries, NULL, alphasort) : -1;
    if (entry_count < 0)
        return output->stale_count;
    size_t count = 0;
    for (int i = 0; i < entry_count; i++) {
        if (is_stale_part(output, entries[i]->d_name) && !count++)
            *ret_first = xasprintf("%s%s", folder, entries[i]->d_name);
        free(entries[i]);
    }
    free((void *)entries);
    return count;
}

void output_write(struct output *output, const void *bytes, size_t size)
{
    output->totals.size_bytes += size;
    for (size_t done = 0; done < size && !output->errno_value;) {
        ssize_t written = write(latest->new.fd, (const char *)bytes + done, size - done);
        if (written >= 0)
            done += (size_t)written;
        else if (errno != EINTR)
            output->errno_value = errno;
    }
}

bool output_has_failed(const struct output *output)
{
    return output->errno_value != 0;
}

struct error *output_commit(struct output *output)
{
    struct error *error = end_file(output);
    for (struct file *file = latest; file && !error; file = file->earlier)
        error = new_file_keep(&file->new);
    return error;
}

struct output_totals output_totals(const struct output *output)
{
    return output->totals;
}
