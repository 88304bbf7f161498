#include "base/new_file.h"

#include "base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static int open_temporary(struct new_file *file, bool exists)
{
    file->target = exists ? realpath(file->path, NULL) : xstrdup(file->path);
    // rename() would replace a file that the user has protected.
    if (!file->target || (exists && access(file->target, W_OK) != 0))
        return -1;
    const char *slash = strrchr(file->target, '/');
    int directory_size = slash ? (int)(slash + 1 - file->target) : 0;
    char *temporary = xasprintf("%.*s.ticktrail-XXXXXX", directory_size, file->target);
    int fd = mkostemp(temporary, O_CLOEXEC);
    if (fd >= 0)
        file->temporary = temporary;
    else
        free(temporary);
    return fd;
}

struct error *new_file_open(struct new_file *file, const char *path)
{
    *file = (struct new_file){ .fd = -1, .path = xstrdup(path) };
    struct stat status;
    bool exists = stat(path, &status) == 0;
    if (exists && !S_ISREG(status.st_mode))
        file->fd = open(path, O_WRONLY | O_CLOEXEC);
    else if (exists || (errno == ENOENT && *path))
        file->fd = open_temporary(file, exists);
    return file->fd < 0 ? error_from_errno(errno, "cannot write %s", path) : NULL;
}

struct error *new_file_keep(struct new_file *file)
{
    if (file->temporary && rename(file->temporary, file->target) != 0)
        return error_from_errno(errno, "cannot write %s", file->path);
    char *temporary = file->temporary;
    file->temporary = NULL; // first, for a signal handler that removes it
    free(temporary);
    return NULL;
}

void new_file_close(struct new_file *file)
{
    if (file->fd >= 0)
        close(file->fd);
    if (file->temporary)
        unlink(file->temporary);
    free(file->path);
    free(file->target);
    free(file->temporary);
    *file = (struct new_file){ .fd = -1 };
}

const char *path_extension(const char *path)
{
    const char *extension = strrchr(basename(path), '.');
    return extension && extension != basename(path) ? extension : path + strlen(path);
}
