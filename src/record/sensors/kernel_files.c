#include "record/sensors/kernel_files.h"

#include "base/memory.h"

#include <ctype.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

const char *system_root(void)
{
    const char *root = getenv("TICKTRAIL_SYSTEM_ROOT");
    return root ? root : "";
}

static int compare_paths(const void *a, const void *b)
{
    return strverscmp(*(char *const *)a, *(char *const *)b);
}

glob_t system_glob(const char *pattern)
{
    autofree char *whole = xasprintf("%s%s", system_root(), pattern);
    glob_t found = { 0 };
    if (glob(whole, GLOB_NOSORT, NULL, &found) == 0)
        qsort(found.gl_pathv, found.gl_pathc, sizeof(char *), compare_paths);
    return found;
}

bool read_text_from(int fd, char *text, size_t size)
{
    ssize_t length = fd < 0 ? -1 : pread(fd, text, size - 1, 0);
    text[length > 0 ? length : 0] = 0;
    return length > 0;
}

bool read_text(const char *folder, const char *name, char *text, size_t size)
{
    autofree char *path = xasprintf("%s/%s", folder, name);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    bool was_read = read_text_from(fd, text, size);
    if (fd >= 0)
        close(fd);
    return was_read;
}

bool read_number(const char *folder, const char *name, uint64_t *ret)
{
    char text[32];
    if (!read_text(folder, name, text, sizeof(text)) || !isdigit((unsigned char)*text))
        return false;
    *ret = strtoull(text, NULL, 10);
    return true;
}

uint64_t number_after(const char *text, const char *key)
{
    const char *found = strstr(text, key);
    return found ? strtoull(found + strlen(key), NULL, 10) : 0;
}
