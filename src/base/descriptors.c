#include "base/descriptors.h"

#include <dirent.h>
#include <fcntl.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

void close_from(int lowest)
{
    // Frees a descriptor for the folder, should all be taken.
    close(lowest);
    int folder = open("/proc/self/fd", O_RDONLY | O_DIRECTORY);
    if (folder < 0)
        return;
    _Alignas(struct dirent64) char entries[4096];
    for (long size; (size = syscall(SYS_getdents64, folder, entries, sizeof(entries))) > 0;) {
        for (long at = 0; at < size;) {
            const struct dirent64 *entry = (const struct dirent64 *)(entries + at);
            int fd = (int)strtol(entry->d_name, NULL, 10);
            if (*entry->d_name != '.' && fd > lowest && fd != folder)
                close(fd);
            at += entry->d_reclen;
        }
    }
    close(folder);
}
