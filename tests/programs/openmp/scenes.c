// OpenMP programs whose regions, tasks and waits are known. The tests find lines by their comments.
#include <omp.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <ticktrail.h>
#include <time.h>
#include <unistd.h>

#define KEEP __attribute__((noinline))

static _Atomic int done;

KEEP static void work(void)
{
    done++;
}

KEEP static void after(void)
{
    done += 1000;
}

static long now_ns(void)
{
    struct timespec now;
    clock_gettime(CLOCK_BOOTTIME, &now);
    return now.tv_sec * 1000000000 + now.tv_nsec;
}

KEEP static void solve(void)
{
#pragma omp parallel num_threads(3) // solve
    {
        work();
#pragma omp barrier // explicit
        work();
    }
    after();
}

KEEP static void regions(void)
{
    for (int i = 0; i < 10; i++)
        solve();
#pragma omp parallel num_threads(1) // alone
    work();
    after();
}

KEEP static void nested(void)
{
    omp_set_max_active_levels(2);
    for (int i = 0; i < 5; i++) {
#pragma omp parallel num_threads(2) // outer
        {
#pragma omp parallel num_threads(2) // inner
            work();
            after();
        }
    }
    after();
}

static bool is_asleep(long tid)
{
    char text[512];
    snprintf(text, sizeof(text), "/proc/self/task/%ld/stat", tid);
    FILE *file = fopen(text, "re");
    if (!file)
        return false;
    bool sleeps = fgets(text, sizeof(text), file) && strstr(text, ") S ");
    fclose(file);
    return sleeps;
}

// True for thread 1, once all the others have gone to sleep at the barrier that follows.
static bool is_last(void)
{
    static _Atomic long tids[3];
    tids[omp_get_thread_num()] = syscall(SYS_gettid);
    if (omp_get_thread_num() != 1)
        return false;
    for (int other = 0; other < omp_get_num_threads(); other++)
        while (other != 1 && !is_asleep(tids[other]))
            usleep(1000);
    return true;
}

// One thread is late. Serial code follows, during which the others are not waiting at a barrier.
KEEP static void imbalance(void)
{
    long begin_ns = now_ns();
#pragma omp parallel num_threads(3) // imbalance
    if (is_last())
        usleep(300 * 1000);
    printf("%ld\n", now_ns() - begin_ns);
    usleep(900 * 1000);
    solve();
}

KEEP static void tasks(int threads)
{
#pragma omp parallel num_threads(threads) // tasks
#pragma omp single
    {
        for (int i = 0; i < 200; i++) {
#pragma omp task // tied
            work();
#pragma omp task untied // untied
            {
                work();
#pragma omp taskyield
                work();
            }
        }
#pragma omp taskwait // taskwait
#pragma omp taskgroup
        {
#pragma omp task if (0) // undeferred
            work();
        }
    }
    after();
}

KEEP static void descend(int depth)
{
    if (!depth)
        return;
#pragma omp task // descend
    descend(depth - 1);
#pragma omp taskwait
    after();
}

KEEP static void deep(int depth)
{
#pragma omp parallel num_threads(1) // deep
    descend(depth);
    after();
}

KEEP static void teams(void)
{
#pragma omp teams num_teams(2) thread_limit(2) // teams
#pragma omp parallel num_threads(2)            // in teams
    work();
    solve();
}

KEEP static void forks(void)
{
    solve();
    pid_t child = fork();
    solve();
    if (!child)
        exit(0);
    waitpid(child, NULL, 0);
}

KEEP static void paused(void)
{
    ticktrail_pause();
#pragma omp parallel num_threads(3) // paused
    if (is_last())
        ticktrail_resume();
    solve();
}

KEEP static void stuck(void)
{
#pragma omp parallel num_threads(2) // stuck
    if (is_last()) {
        usleep(100 * 1000);
        raise(SIGKILL);
    }
    after();
}

int main(int argc, char **argv)
{
    int number = argc > 2 ? (int)strtol(argv[2], NULL, 10) : 0;
    if (!strcmp(argv[1], "regions"))
        regions();
    else if (!strcmp(argv[1], "nested"))
        nested();
    else if (!strcmp(argv[1], "imbalance"))
        imbalance();
    else if (!strcmp(argv[1], "tasks"))
        tasks(number);
    else if (!strcmp(argv[1], "deep"))
        deep(number);
    else if (!strcmp(argv[1], "teams"))
        teams();
    else if (!strcmp(argv[1], "forks"))
        forks();
    else if (!strcmp(argv[1], "paused"))
        paused();
    else
        stuck();
    printf("%d\n", done);
}
