// Plays an inspecting plugin, by a script on standard input: see tests/e2e/inspection_player.py.
#include "plugins/inspect/inspect.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>

static char *read_bytes(size_t size)
{
    char *bytes = calloc(size + 1, 1);
    if (getchar() != '\n' || !bytes || fread(bytes, 1, size, stdin) != size)
        exit(3);
    return bytes;
}

__attribute__((noinline)) static uint32_t launch_kernel(uint32_t code, const char *name,
                                                        struct inspect_launch launch)
{
    launch.number = inspect_count_launch(name);
    if (!launch.number)
        return 0;
    launch.function = inspect_announce_function(code, name);
    return inspect_announce_launch(&launch); // line: launch
}

static uint32_t launches[4096], launch_count;

// Every command is a word, nine numbers and a size on one line, and then that many bytes.
static void play(const char *word, const uint32_t *n, const char *bytes, size_t size)
{
    if (!strcmp(word, "code")) {
        inspect_announce_code(bytes, size);
    } else if (!strcmp(word, "function")) {
        inspect_announce_function(n[0], bytes);
    } else if (!strcmp(word, "launch")) {
        struct inspect_launch launch = { .grid = { n[1], n[2], n[3] },
                                         .block = { n[4], n[5], n[6] },
                                         .is_from_graph = n[7] };
        launches[++launch_count % 4096] = launch_kernel(n[0], bytes, launch);
    } else if (!strcmp(word, "emit")) {
        for (uint32_t i = 0; i < n[2] && (!n[1] || launches[n[1] % 4096]); i++)
            inspect_emit(n[0], n[1] ? launches[n[1] % 4096] : 0, bytes, size);
    } else if (!strcmp(word, "notice")) {
        inspect_notice("%s", bytes);
    } else if (!strcmp(word, "save")) {
        inspect_save();
    } else if (!strcmp(word, "shell")) {
        fflush(stdout);
        if (system(bytes)) // NOLINT(cert-env33-c,concurrency-mt-unsafe)
            exit(4);
    } else {
        raise(SIGKILL);
    }
}

int main(void)
{
    bool is_inspected = inspect_init();
    char word[16];
    uint32_t n[9];
    size_t size;
    // NOLINTNEXTLINE(cert-err34-c): the script is the test's own
    while (is_inspected && scanf("%15s %u %u %u %u %u %u %u %u %u %zu", word, &n[0], &n[1], &n[2],
                                 &n[3], &n[4], &n[5], &n[6], &n[7], &n[8], &size) == 11) {
        char *bytes = read_bytes(size);
        errno = EDOM;
        play(word, n, bytes, size);
        if (errno != EDOM && strcmp(word, "shell") != 0)
            return 5;
        free(bytes);
    }
    puts(is_inspected ? "played" : "not inspected");
    return 0;
}
