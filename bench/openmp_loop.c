// Usage: openmp_loop regions|tasks THREADS COUNT
// Prints the nanoseconds that each empty region or task takes.
#include <omp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static void regions(int threads, long count)
{
    for (long i = 0; i < count; i++) {
#pragma omp parallel num_threads(threads)
        __asm__ volatile("");
    }
}

static void tasks(int threads, long count)
{
#pragma omp parallel num_threads(threads)
#pragma omp single
    for (long i = 0; i < count; i++) {
#pragma omp task
        __asm__ volatile("");
    }
}

int main(int argc, char **argv)
{
    if (argc != 4)
        return 2;
    void (*run)(int, long) = strcmp(argv[1], "tasks") ? regions : tasks;
    int threads = (int)strtol(argv[2], NULL, 10);
    long count = strtol(argv[3], NULL, 10);
    run(threads, 1);
    double start_s = omp_get_wtime();
    run(threads, count - 1);
    printf("%f\n", (omp_get_wtime() - start_s) * 1e9 / (double)(count - 1));
}
