// Uses known amounts of resources. Its arguments are steps, which it takes in order:
//   touch MB    maps and touches memory, and keeps it     spike MB   the same, and unmaps it
//   write MB    to /dev/null                              read MB    from /dev/zero
//   spin MS     of CPU time                               sleep MS
//   naps COUNT  short sleeps, on another thread           open PATH  and keeps it open
//   await PATH  until that exists, staying a little busy  create PATH
//   child       takes the steps up to "end" in a child, and waits for it
//   leave       takes the next steps, which need arguments, on a thread that outlives the main one
//   usage       prints the CPU time in ns, minor faults and context switches, with its children's
//   kill        ends by SIGKILL
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <time.h>
#include <unistd.h>

enum {
    MB = 1 << 20,
    BLOCK_BYTES = 1 << 16
};

static void touch(size_t size, int keeps)
{
    char *memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    madvise(memory, size, MADV_NOHUGEPAGE);
    memset(memory, 1, size);
    if (!keeps)
        munmap(memory, size);
}

static void transfer(long size, int writes)
{
    static char block[BLOCK_BYTES];
    int fd = open(writes ? "/dev/null" : "/dev/zero", O_RDWR);
    while (size > 0)
        size -= writes ? write(fd, block, BLOCK_BYTES) : read(fd, block, BLOCK_BYTES);
    close(fd);
}

static long cpu_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

static void *nap(void *count)
{
    for (long i = 0; i < *(long *)count; i++)
        usleep(200);
    return NULL;
}

static void print_usage(void)
{
    long cpu_us = 0, faults = 0, switches = 0;
    for (int i = 0; i < 2; i++) {
        struct rusage usage;
        getrusage(i ? RUSAGE_CHILDREN : RUSAGE_SELF, &usage);
        cpu_us += (usage.ru_utime.tv_sec + usage.ru_stime.tv_sec) * 1000000 +
                  usage.ru_utime.tv_usec + usage.ru_stime.tv_usec;
        faults += usage.ru_minflt;
        switches += usage.ru_nvcsw + usage.ru_nivcsw;
    }
    fprintf(stderr, "usage %ld %ld %ld\n", cpu_us * 1000, faults, switches);
}

static void take_step(const char *step, const char *argument)
{
    long number = strtol(argument, NULL, 10);
    if (!strcmp(step, "touch") || !strcmp(step, "spike")) {
        touch((size_t)number * MB, *step == 't');
    } else if (!strcmp(step, "write") || !strcmp(step, "read")) {
        transfer(number * MB, *step == 'w');
    } else if (!strcmp(step, "spin")) {
        for (long end_ms = cpu_ms() + number; cpu_ms() < end_ms;) {
        }
    } else if (!strcmp(step, "sleep")) {
        usleep((useconds_t)number * 1000);
    } else if (!strcmp(step, "naps")) {
        pthread_t thread;
        pthread_create(&thread, NULL, nap, &number);
        pthread_join(thread, NULL);
    } else if (!strcmp(step, "open") || !strcmp(step, "create")) {
        open(argument, O_RDONLY | O_CREAT, 0600);
    } else if (!strcmp(step, "await")) {
        while (access(argument, F_OK) < 0)
            usleep(2000);
    } else {
        abort();
    }
}

static void *take_steps(void *steps)
{
    for (char **step = steps; *step; step += 2)
        take_step(step[0], step[1]);
    return NULL;
}

int main(int argc, char **argv)
{
    for (int i = 1; i < argc && strcmp(argv[i], "end") != 0; i++) {
        if (!strcmp(argv[i], "child")) {
            if (fork() == 0)
                continue;
            wait(NULL);
            while (strcmp(argv[i], "end") != 0)
                i++;
        } else if (!strcmp(argv[i], "leave")) {
            pthread_t thread;
            pthread_create(&thread, NULL, take_steps, &argv[i + 1]);
            pthread_exit(NULL);
        } else if (!strcmp(argv[i], "usage")) {
            print_usage();
        } else if (!strcmp(argv[i], "kill")) {
            raise(SIGKILL);
        } else {
            take_step(argv[i], argv[i + 1]);
            i++;
        }
    }
    return 0;
}
