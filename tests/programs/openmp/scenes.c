// OpenMP programs whose regions, tasks and waits are known. The tests find lines by their comments.
#include <omp.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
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

// One thread is late. Serial code follows, during which the others are not waiting at a barrier.
KEEP static void imbalance(void)
{
    static _Atomic int arrived;
    long begin_ns = now_ns();
#pragma omp parallel num_threads(3) // imbalance
    {
        arrived++;
        if (omp_get_thread_num() == 1) {
            while (arrived < 3)
                usleep(1000);
            usleep(300 * 1000);
        }
    }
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

KEEP static void stuck(void)
{
    static _Atomic int arrived;
#pragma omp parallel num_threads(2) // stuck
    {
        arrived++;
        if (omp_get_thread_num() == 1) {
            while (arrived < 2)
                usleep(1000);
            usleep(500 * 1000);
            raise(SIGKILL);
        }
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
    else
        stuck();
    printf("%d\n", done);
}
