// Usage: short_threads COUNT. Runs that many named threads, eight at a time, and prints how many KB
// of memory the process's rings hold at the end.
#define _GNU_SOURCE
#include "scene.h"

#include <pthread.h>

LEAF(leaf)

static pthread_key_t key;

NOINLINE void destructor(void *unused)
{
    (void)unused;
    NO_TAIL_CALL();
}

NOINLINE void *worker(void *unused)
{
    pthread_setname_np(pthread_self(), "short");
    pthread_setspecific(key, &key);
    leaf();
    return unused;
}

int main(int argc, char **argv)
{
    CHECK(argc == 2 && pthread_key_create(&key, destructor) == 0);
    pthread_t threads[8];
    for (long left = strtol(argv[1], NULL, 10); left > 0; left -= 8) {
        for (int i = 0; i < 8; i++)
            CHECK(pthread_create(&threads[i], NULL, worker, NULL) == 0);
        for (int i = 0; i < 8; i++)
            pthread_join(threads[i], NULL);
    }
    FILE *status = fopen("/proc/self/status", "r");
    for (char line[256]; fgets(line, sizeof(line), status);)
        if (!strncmp(line, "RssShmem:", 9))
            printf("%ld\n", strtol(line + 9, NULL, 10));
    fclose(status);
    return 0;
}
