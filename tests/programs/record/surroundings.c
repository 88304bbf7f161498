// Prints what a program can see of its surroundings, which recording must not change.
#define _GNU_SOURCE
#include "scene.h"

#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <sys/resource.h>

int main(int argc, char **argv)
{
    printf("errno %d, dlerror %s\n", errno, dlerror() ? "set" : "clear");
    for (int fd = 0; fd < 1024; fd++)
        if (fcntl(fd, F_GETFD) >= 0)
            printf("fd %d\n", fd);
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof(line), status);)
        if (strstr(line, "SigBlk") || strstr(line, "SigIgn") || strstr(line, "SigCgt") ||
            strstr(line, "Threads") || strstr(line, "Umask"))
            fputs(line, stdout);
    fclose(status);
    struct rlimit files;
    getrlimit(RLIMIT_NOFILE, &files);
    printf("files %lu, group leads session %d\n", files.rlim_cur, getpgrp() == getsid(0));
    // By the program's own RUNPATH, which a wrapper around dlopen() would lose.
    for (int i = 1; i < argc; i++) {
        void *library = dlopen(argv[i], RTLD_NOW);
        CHECK(library);
        ((void (*)(void))dlsym(library, "work_a"))();
    }
    return 0;
}
