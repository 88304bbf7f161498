#include "record/inspect/listings.h"

#include "record/host_clock.h"

#include <errno.h>
#include <signal.h>
#include <spawn.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_RUNNING = 8,
    MAX_FUNCTIONS_PER_RUN = 256,
    PATIENCE_S = 120,
    POLL_US = 5000,
};

struct wanted {
    uint64_t key;
    uint32_t symbol;
    struct sass_function place;
};

// One run of nvdisasm, which takes about as long for several functions of a cubin as for one.
struct disassembly {
    struct cubin *cubin;
    VECTOR(struct wanted) functions;
    pid_t pid; // 0 while it waits
    int output, errors;
    uint64_t start_ns;
};

static char *try_folder(const char *root, const char *folder)
{
    char *path = root && *root ? xasprintf("%s%s/nvdisasm", root, folder) : NULL;
    if (path && access(path, X_OK) == 0)
        return path;
    free(path);
    return NULL;
}

char *find_nvdisasm(void)
{
    const char *variable = getenv("PATH");
    autofree char *folders = xstrdup(variable ? variable : "");
    char *path = NULL;
    for (char *rest = folders; rest && !path;)
        path = try_folder(strsep(&rest, ":"), "");
    const char *roots[] = { getenv("CUDA_HOME"), BUILD_CUDA_ROOT, "/usr/local/cuda" };
    for (size_t i = 0; i < COUNT_OF(roots) && !path; i++)
        path = try_folder(roots[i], "/bin");
    return path;
}

static struct disassembly *disassembly_for(struct listings *listings, struct cubin *cubin)
{
    vector_for_each (run, &listings->queue)
        if ((*run)->cubin == cubin && !(*run)->pid &&
            (*run)->functions.count < MAX_FUNCTIONS_PER_RUN)
            return *run;
    struct disassembly *run = xcalloc(1, sizeof(*run));
    *run = (struct disassembly){ .cubin = cubin, .output = -1, .errors = -1 };
    cubin->user_count++;
    return *vector_push(&listings->queue) = run;
}

void listings_request(struct listings *listings, struct cubin *cubin, const char *name,
                      uint64_t key)
{
    if (map_insert(&listings->requested, key)->value++)
        return;
    if (listings->requested.count == 1 && !(listings->program = find_nvdisasm()))
        sink_notice(listings->sink, "there is no SASS or source line, only offsets: nvdisasm was "
                                    "not found. Add it to PATH, or set CUDA_HOME");
    if (!listings->program)
        return;
    struct wanted wanted = { .key = key };
    wanted.symbol = cubin_find(cubin, name, &wanted.place);
    if (!wanted.symbol) {
        sink_notice(listings->sink, "some functions have no SASS or source lines: they were not "
                                    "found in the code that the driver gave");
        return;
    }
    struct disassembly *run = disassembly_for(listings, cubin);
    *vector_push(&run->functions) = wanted;
}

// Returns an errno.
static int start(const struct listings *listings, struct disassembly *run)
{
    run->output = memfd_create("sass", MFD_CLOEXEC);
    run->errors = memfd_create("errors", MFD_CLOEXEC);
    if (run->output < 0 || run->errors < 0)
        return errno;
    char symbols[MAX_FUNCTIONS_PER_RUN * 12];
    size_t size = 0;
    vector_for_each (function, &run->functions)
        size += (size_t)snprintf(symbols + size, sizeof(symbols) - size, "%s%u", size ? "," : "",
                                 function->symbol);
    char *words[] = { listings->program, "-c", "-gi", "-hex", "-ndf", "-fun", symbols,
                      "/proc/self/fd/0", NULL };
    // Ours would have the runtime trace it.
    char *environment[] = { NULL };
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, run->cubin->fd, STDIN_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->output, STDOUT_FILENO);
    posix_spawn_file_actions_adddup2(&actions, run->errors, STDERR_FILENO);
    int cause = posix_spawn(&run->pid, listings->program, &actions, NULL, words, environment);
    posix_spawn_file_actions_destroy(&actions);
    run->start_ns = host_clock_now().ns;
    return cause;
}

static char *read_all(int fd)
{
    struct stat status;
    size_t size = fstat(fd, &status) == 0 ? (size_t)status.st_size : 0;
    char *text = xcalloc(size + 1, 1);
    if (pread(fd, text, size, 0) < 0)
        *text = 0;
    return text;
}

static void take_output(struct listings *listings, const struct disassembly *run)
{
    autofree char *output = read_all(run->output);
    autofree char *errors = read_all(run->errors);
    cleanup(source_texts_deinit) struct source_texts sources = { 0 };
    byte_buffer listing = { 0 };
    vector_for_each (function, &run->functions) {
        listing.count = 0;
        put_varint(&listing, function->key);
        if (sass_put_listing(output, &function->place, &sources, &listing))
            listings->store(listings->context, cursor_over(listing.items, listing.count));
        else
            sink_notice(listings->sink, "some functions have no SASS or source lines: %s %s%.*s",
                        listings->program, *errors ? "said: " : "did not list them",
                        (int)MIN(strcspn(errors, "\n"), 200), errors);
    }
    vector_deinit(&listing);
}

static bool has_ended(const struct disassembly *run)
{
    // The thread that waits for the command may have reaped it.
    return waitpid(run->pid, NULL, WNOHANG) != 0;
}

static void stop(const struct disassembly *run)
{
    if (run->pid && !has_ended(run) && kill(run->pid, SIGKILL) == 0)
        waitpid(run->pid, NULL, 0);
}

// Returns whether it is over.
static bool advance(struct listings *listings, struct disassembly *run)
{
    int cause = run->pid ? 0 : start(listings, run);
    if (cause) {
        sink_notice(listings->sink, "there is no SASS or source line: cannot run %s: %s",
                    listings->program, strerror(cause));
        return true;
    }
    if (has_ended(run)) {
        take_output(listings, run);
        return true;
    }
    if (host_clock_now().ns - run->start_ns < PATIENCE_S * 1000000000ULL)
        return false;
    stop(run);
    sink_notice(listings->sink, "some functions have no SASS or source lines: %s took over %d s",
                listings->program, PATIENCE_S);
    return true;
}

static void destroy(struct disassembly *run)
{
    if (run->output >= 0)
        close(run->output);
    if (run->errors >= 0)
        close(run->errors);
    cubin_release(run->cubin);
    vector_deinit(&run->functions);
    free(run);
}

bool listings_poll(struct listings *listings)
{
    if (!listings->queue.count)
        return false;
    size_t most = (size_t)MIN(MAX(sysconf(_SC_NPROCESSORS_ONLN), 1), MAX_RUNNING);
    size_t kept = 0;
    vector_for_each (run, &listings->queue) {
        if (kept < most && advance(listings, *run))
            destroy(*run);
        else
            listings->queue.items[kept++] = *run;
    }
    listings->queue.count = kept;
    return kept;
}

void listings_wait(struct listings *listings)
{
    while (listings_poll(listings))
        usleep(POLL_US);
}

void listings_abandon(struct listings *listings)
{
    sink_notice(listings->sink,
                "some functions have no SASS or source lines: nvdisasm was interrupted");
    vector_for_each (run, &listings->queue) {
        stop(*run);
        destroy(*run);
    }
    listings->queue.count = 0;
}

void listings_deinit(struct listings *listings)
{
    free(listings->program);
    map_deinit(&listings->requested);
    vector_deinit(&listings->queue);
}
