// Usage: scenes NAME [ARGUMENT...]. Each scene makes more calls than a ring holds, so the recorder
// has judged them before it ends, however slow the machine is.
#include <dlfcn.h>
#include <pthread.h>
#include <setjmp.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/time.h>
#include <sys/wait.h>
#include <ticktrail.h>
#include <time.h>
#include <unistd.h>

#ifdef __clang__
#define KEPT __attribute__((noinline))
#else
#define KEPT __attribute__((noipa))
#endif
#define UNTRACED __attribute__((no_instrument_function))

enum {
    CALLS = 600000,
    RARE_EVERY = 20000,
    THREADS = 3,
    CODE_BYTES = 160,
};

static __thread volatile int sink;
static jmp_buf landing;

KEPT int leaf(int n)
{
    sink = n;
    return sink + 1;
}

KEPT void rare(void)
{
    sink = leaf(0);
}

KEPT int middle(int n)
{
    if (n % RARE_EVERY == RARE_EVERY - 1)
        rare();
    sink = leaf(n);
    return sink;
}

KEPT void spin(int calls)
{
    for (int i = 0; i < calls; i++)
        sink = middle(i);
}

// Short, but for the one call that is open while the verdict falls.
KEPT void nest(int calls)
{
    for (int i = 0; i < calls; i++)
        nest(0);
    if (calls)
        rare();
    sink = calls;
}

KEPT void thrower(int n)
{
    if (n % RARE_EVERY == 0)
        longjmp(landing, 1);
    sink = n;
}

KEPT void catcher(int n)
{
    if (!setjmp(landing))
        thrower(n);
    else
        rare();
}

KEPT int compare(const void *a, const void *b)
{
    sink = leaf(0);
    return *(const int *)a - *(const int *)b;
}

// Hot, but only its frame shows who calls compare().
KEPT void sorter(void)
{
    int pair[] = { 2, 1 };
    qsort(pair, 2, sizeof(*pair), compare);
    sink = pair[0];
}

KEPT void tree(void)
{
    spin(CALLS);
    nest(CALLS);
    for (int i = 0; i < CALLS / 3; i++) {
        catcher(i);
        sorter();
    }
    rare();
    sink = 0;
}

// It makes its first call when it is no longer timed.
static inline __attribute__((always_inline)) void folded(int n)
{
    if (n == CALLS - 1)
        rare();
    sink = n;
}

KEPT void host(void)
{
    for (int i = 0; i < CALLS; i++)
        folded(i);
}

static atomic_int signal_count;

KEPT void on_alarm(int number)
{
    signal_count += leaf(number) - number;
}

KEPT void *worker(void *unused)
{
    spin(CALLS);
    return unused;
}

UNTRACED static void threads(void)
{
    signal(SIGALRM, on_alarm);
    setitimer(ITIMER_REAL, &(struct itimerval){ { 0, 500 }, { 0, 500 } }, NULL);
    pthread_t all[THREADS];
    for (int i = 0; i < THREADS; i++)
        pthread_create(&all[i], NULL, worker, NULL);
    for (int i = 0; i < THREADS; i++)
        pthread_join(all[i], NULL);
    signal(SIGALRM, SIG_IGN);
    printf("%d\n", signal_count);
}

UNTRACED static void family(char *self)
{
    spin(CALLS);
    if (!fork()) {
        spin(CALLS);
        execl(self, self, "spin", NULL);
    }
    spin(CALLS);
    wait(NULL);
}

// The loader gives each library the addresses of the one before.
UNTRACED static void libraries(char **paths)
{
    for (; *paths; paths++) {
        void *library = dlopen(*paths, RTLD_NOW);
        double (*run)(int, double) = dlsym(library, "run");
        printf("%g\n", run(CALLS, 0.5));
        dlclose(library);
    }
}

UNTRACED static void pauses(void)
{
    for (int i = 0; i < 2; i++) {
        spin(CALLS);
        ticktrail_pause();
        spin(CALLS);
        ticktrail_resume();
    }
    spin(1);
}

// Calls that still made events would fill the ring, and wait for ever.
UNTRACED static void unattended(void)
{
    spin(2 * CALLS);
    kill(getppid(), SIGSTOP);
    spin(CALLS);
    kill(getppid(), SIGCONT);
    raise(SIGKILL);
}

// The first calls overflow the ring, and the recorder loses sight of this function's frame.
KEPT void overflow(void)
{
    kill(getppid(), SIGSTOP);
    for (int round = 0; round < 20; round++) {
        for (int i = 0; i < CALLS; i++)
            sink = leaf(i);
        kill(getppid(), SIGCONT);
        usleep(10000);
    }
}

KEPT void batch(void)
{
    spin(RARE_EVERY);
    usleep(1000);
    sink = 0;
}

UNTRACED static void steady(int batches)
{
    for (int i = 0; i < batches; i++)
        batch();
}

UNTRACED static void say_if_patched(void)
{
    char before[CODE_BYTES];
    memcpy(before, (void *)leaf, sizeof(before));
    spin(2 * CALLS);
    puts(memcmp(before, (void *)leaf, sizeof(before)) ? "patched" : "intact");
}

int main(int argc, char **argv)
{
    const char *scene = argc > 1 ? argv[1] : "";
    if (!strcmp(argv[argc - 1], "fixed"))
        setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, 0 });
    if (!strcmp(scene, "tree"))
        tree();
    else if (!strcmp(scene, "inlined"))
        host();
    else if (!strcmp(scene, "threads"))
        threads();
    else if (!strcmp(scene, "family"))
        family(argv[0]);
    else if (!strcmp(scene, "libraries"))
        libraries(argv + 2);
    else if (!strcmp(scene, "pauses"))
        pauses();
    else if (!strcmp(scene, "unattended"))
        unattended();
    else if (!strcmp(scene, "overflow"))
        overflow();
    else if (!strcmp(scene, "steady"))
        steady((int)strtol(argv[2], NULL, 10));
    else if (!strcmp(scene, "spin"))
        spin(CALLS);
    else
        say_if_patched();
    return 0;
}
