// Does what each line of its input says, and answers "done". A test can so act between any two
// steps.
#define _GNU_SOURCE
#include "scene.h"
#include "ticktrail.h"

#include <pthread.h>
#include <signal.h>

LEAF(leaf)
LEAF(other)

static volatile sig_atomic_t signals[NSIG];

UNTRACED void count_signal(int signal)
{
    signals[signal]++;
}

NOINLINE void stuck(void)
{
    for (;;)
        pause();
}

NOINLINE void *sleeper(void *unused)
{
    ticktrail_push("waiting");
    stuck();
    return unused;
}

// Overwrites some of each mapping of the recorder's memory.
UNTRACED void scribble(unsigned seed)
{
    FILE *maps = fopen("/proc/self/maps", "r");
    for (char line[512]; fgets(line, sizeof(line), maps);) {
        char *rest;
        unsigned char *start = (unsigned char *)strtoul(line, &rest, 16);
        size_t size = (size_t)((unsigned char *)strtoul(rest + 1, NULL, 16) - start);
        size_t spans[] = { 8, 256, 4096, size < 200000 ? size : 200000 };
        size_t span = spans[seed % 4];
        // Seeds under 8 leave the session's own mapping alone.
        if (!strstr(line, "ticktrail (deleted)") || (seed < 8 && size < 100000))
            continue;
        for (size_t i = 0; i < span; i += 1 + (size_t)rand_r(&seed) % (seed % 2 ? 1 : 50))
            start[i] = (unsigned char)rand_r(&seed);
    }
    fclose(maps);
}

UNTRACED void act(const char *word, long number)
{
    pthread_t thread;
    if (!strcmp(word, "leaf") || !strcmp(word, "other")) {
        while (number--)
            (*word == 'l' ? leaf : other)();
    } else if (!strcmp(word, "noise")) { // it does not compress
        for (unsigned seed = 1; number--;)
            TICKTRAIL_MARK("noise", ticktrail_int("a", rand_r(&seed)),
                           ticktrail_int("b", rand_r(&seed)));
    } else if (!strcmp(word, "frame")) {
        TICKTRAIL_SCOPE("frame");
        usleep((useconds_t)number * 1000);
    } else if (!strcmp(word, "sleeper")) {
        CHECK(pthread_create(&thread, NULL, sleeper, NULL) == 0);
    } else if (!strcmp(word, "start")) {
        ticktrail_start("request");
    } else if (!strcmp(word, "pause")) {
        ticktrail_pause();
    } else if (!strcmp(word, "resume")) {
        ticktrail_resume();
    } else if (!strcmp(word, "toggle")) {
        while (number--) {
            ticktrail_pause();
            other();
            ticktrail_resume();
            leaf();
        }
    } else if (!strcmp(word, "catch")) {
        signal((int)number, count_signal);
    } else if (!strcmp(word, "caught")) {
        printf("%d ", signals[number]);
    } else if (!strcmp(word, "pid")) {
        printf("%d ", getpid());
    } else if (!strcmp(word, "raise")) {
        raise((int)number);
    } else if (!strcmp(word, "scribble")) {
        scribble((unsigned)number);
    } else {
        CHECK(!"a known word");
    }
}

int main(void)
{
    for (char line[64]; fgets(line, sizeof(line), stdin);) {
        char *number = line + strcspn(line, " \n");
        *number++ = 0;
        act(line, strtol(number, NULL, 10));
        puts("done");
        fflush(stdout);
    }
    return 0;
}
