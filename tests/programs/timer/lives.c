// Threads and processes that come and go while timers tick.
#define _GNU_SOURCE
#include "burn.h"

#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <threads.h>

BURNER(burn)
BURNER(in_pthread)
BURNER(in_c11_thread)
BURNER(in_fork)
BURNER(after_exec)
LEAF(leaf)

static atomic_ulong short_ns;
static pthread_barrier_t barrier;

static void *run_pthread(void *value)
{
    in_pthread(100 * MS);
    return value;
}

static int run_c11(void *unused)
{
    in_c11_thread(100 * MS);
    return unused ? 0 : -7;
}

static void reap(pid_t child)
{
    int status;
    CHECK(waitpid(child, &status, 0) == child && status == 0);
}

static void family(const char *self)
{
    pthread_t thread;
    void *value;
    CHECK(!pthread_create(&thread, NULL, run_pthread, &thread) && !pthread_join(thread, &value));
    thrd_t c11;
    int result;
    CHECK(!thrd_create(&c11, run_c11, NULL) && !thrd_join(c11, &result));
    CHECK(value == &thread && result == -7);
    pid_t child = fork();
    if (!child) {
        in_fork(100 * MS);
        _exit(0);
    }
    reap(child);
    if (!(child = vfork())) {
        execl(self, self, "execs", "30", NULL);
        _exit(1);
    }
    reap(child);
    burn(100 * MS);
}

// An exec is slow enough for many ticks to land in one.
static void execs(const char *self, int left)
{
    char text[16];
    snprintf(text, sizeof(text), "%d", left - 1);
    if (left)
        CHECK(execl(self, self, "execs", text, NULL) == 0);
    after_exec(100 * MS);
}

NOINLINE void *run_short(void *unused)
{
    pthread_setname_np(pthread_self(), "short");
    uint64_t start_ns = thread_cpu_ns();
    spin(100000);
    short_ns += thread_cpu_ns() - start_ns;
    return unused;
}

static int count_lines(const char *path)
{
    int lines = 0;
    FILE *file = fopen(path, "r");
    for (int c; file && (c = fgetc(file)) != EOF;)
        lines += c == '\n';
    if (file)
        fclose(file);
    return lines;
}

static void short_threads(int count)
{
    for (int i = 0; i < count; i++) {
        pthread_t thread;
        CHECK(!pthread_create(&thread, NULL, run_short, NULL) && !pthread_join(thread, NULL));
    }
    CHECK(count_lines("/proc/self/timers") < 10 && count_lines("/proc/self/maps") < 1000);
    printf("%lu\n", short_ns);
}

static void *stay(void *unused)
{
    pthread_barrier_wait(&barrier);
    pause();
    return unused;
}

// The limit counts all that the user has pending, so it is set from there.
static void few_pending(void)
{
    int used = 0;
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof(line), status);)
        sscanf(line, "SigQ: %d", &used);
    fclose(status);
    int limit = 2 * used + 200;
    CHECK(setrlimit(RLIMIT_SIGPENDING, &(struct rlimit){ limit, limit }) == 0);
    pthread_barrier_init(&barrier, NULL, limit + 1);
    for (int i = 0; i < limit; i++)
        CHECK(pthread_create(&(pthread_t){ 0 }, NULL, stay, NULL) == 0);
    pthread_barrier_wait(&barrier);
    for (int i = 0; i < 20; i++)
        CHECK(timer_create(CLOCK_MONOTONIC, NULL, &(timer_t){ 0 }) == 0);
    burn(100 * MS);
}

NOINLINE void read_zeros(void)
{
    static char buffer[4 << 20];
    int fd = open("/dev/zero", O_RDONLY);
    for (uint64_t end_ns = thread_cpu_ns() + 300 * MS; thread_cpu_ns() < end_ns;)
        CHECK(read(fd, buffer, sizeof(buffer)) == sizeof(buffer));
}

static void calls(void)
{
    long count = 0;
    for (; thread_cpu_ns() < 150 * MS; count += 10000)
        for (int i = 0; i < 10000; i++)
            leaf();
    printf("%ld\n", count);
}

// Burns so many milliseconds for each line of its input, and answers with its pid.
static void on_request(void)
{
    char fills_a_ring_soon[16 << 10];
    __asm__ volatile("" : : "r"(fills_a_ring_soon));
    for (int ms; scanf("%d", &ms) == 1; fflush(stdout)) {
        burn((uint64_t)ms * MS);
        printf("%d %d\n", getpid(), count_lines("/proc/self/timers"));
    }
}

int main(int argc, char **argv)
{
    CHECK(argc >= 2);
    if (IS("family")) {
        family(argv[0]);
    } else if (IS("execs")) {
        execs(argv[0], atoi(argv[2]));
    } else if (IS("short_threads")) {
        short_threads(atoi(argv[2]));
    } else if (IS("few_pending")) {
        few_pending();
    } else if (IS("kernel")) {
        read_zeros();
        burn(300 * MS);
    } else if (IS("calls")) {
        calls();
    } else {
        on_request();
    }
    NO_TAIL_CALL();
    return 0;
}
