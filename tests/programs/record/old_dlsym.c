// Gives the runtime the dlsym() of glibc before 2.36, which finds a function's oldest version, and
// then calls those whose oldest version differs.
#define _GNU_SOURCE
#include "scene.h"

#include <dlfcn.h>
#include <errno.h>
#include <pthread.h>
#include <spawn.h>
#include <time.h>

void *dlsym(void *handle, const char *name)
{
    (void)handle;
    void *libc = dlmopen(LM_ID_BASE, "libc.so.6", RTLD_NOW | RTLD_NOLOAD);
    void *oldest = dlvsym(libc, name, "GLIBC_2.2.5");
    void *(*real)(void *, const char *) = dlvsym(libc, "dlsym", "GLIBC_2.2.5");
    return oldest ? oldest : real(libc, name);
}

int main(int argc, char **argv)
{
    CHECK(argc == 2);
    // The oldest fills in only an int.
    timer_t timer;
    memset(&timer, -1, sizeof(timer));
    CHECK(timer_create(CLOCK_MONOTONIC, NULL, &timer) == 0 && timer_delete(timer) == 0);

    // The oldest runs such a file with sh.
    pid_t pid;
    CHECK(posix_spawn(&pid, argv[1], NULL, NULL, argv, environ) == ENOEXEC);
    CHECK(posix_spawnp(&pid, argv[1], NULL, NULL, argv, environ) == ENOEXEC);

    // The oldest keeps a pointer in the first word, which counts the waiters in twos.
    static pthread_cond_t condition = PTHREAD_COND_INITIALIZER;
    static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_mutex_lock(&mutex);
    CHECK(pthread_cond_timedwait(&condition, &mutex, &(struct timespec){ 0 }) == ETIMEDOUT);
    CHECK(*(const unsigned long *)&condition <= 2);
    puts("ok");
    return 0;
}
