#include "record/debug_load.h"

#include <pthread.h>
#include <stdio.h>
#include <unistd.h>

struct debug_load {
    char *build_id, *path; // NULL for a local file
    pthread_t thread;
    bool has_begun, has_ended;
    // The thread's until it has ended.
    struct debug_file *file;
    struct debug_search search;
};

struct debug_load *debug_load_of_file(struct debug_file *file)
{
    struct debug_load *load = xcalloc(1, sizeof(*load));
    load->file = file;
    return load;
}

struct debug_load *debug_load_from_servers(const char *build_id, const char *path)
{
    struct debug_load *load = xcalloc(1, sizeof(*load));
    load->build_id = xstrdup(build_id);
    load->path = xstrdup(path);
    return load;
}

static void *run(void *argument)
{
    struct debug_load *load = argument;
    struct error *error = NULL;
    if (load->build_id)
        load->file = debug_search_servers(&load->search, load->build_id, load->path);
    else
        error = debug_file_read(load->file);
    if (error)
        *vector_push(&load->search.refusals) = error;
    return NULL;
}

const struct debug_file *debug_load_waiting_file(const struct debug_load *load)
{
    return load && !load->has_begun ? load->file : NULL;
}

void debug_load_start(struct debug_load *load)
{
    if (!load->has_begun)
        load->has_begun = pthread_create(&load->thread, NULL, run, load) == 0;
}

bool debug_load_wait(struct debug_load *load, bool is_patient, const struct timespec *deadline)
{
    if (!load->has_begun || load->has_ended)
        return load->has_ended;
    if (is_patient && !load->build_id)
        load->has_ended = pthread_join(load->thread, NULL) == 0;
    else if (deadline)
        load->has_ended = pthread_timedjoin_np(load->thread, NULL, deadline) == 0;
    else
        load->has_ended = pthread_tryjoin_np(load->thread, NULL) == 0;
    return load->has_ended;
}

void debug_search_tell_refusals(struct debug_search *search, struct sink *sink)
{
    vector_for_each (refusal, &search->refusals) {
        if (sink)
            sink_notice(sink, "%s", (*refusal)->message);
        error_destroy(*refusal);
    }
    vector_deinit(&search->refusals);
}

// A request cannot be interrupted, and the destructors of curl's libraries must not run under it.
static void exit_at_once(int status, void *load)
{
    (void)load;
    fflush(NULL);
    _exit(status);
}

struct debug_file *debug_load_end(struct debug_load *load, struct sink *sink)
{
    if (load->has_begun && !debug_load_wait(load, true, NULL)) {
        if (sink)
            sink_notice(sink,
                        "debuginfod has not sent the debug file of %s in time. To have it for the "
                        "next run: debuginfod-find debuginfo %s",
                        load->path, load->build_id);
        on_exit(exit_at_once, load);
        return NULL;
    }
    struct debug_file *file = load->has_ended ? load->file : NULL;
    if (!file)
        debug_file_close(load->file);
    if (sink && load->has_ended && !file && !load->search.refusals.count)
        sink_notice(sink, "some modules have no debug file here, and the servers in "
                          "DEBUGINFOD_URLS gave none");
    debug_search_tell_refusals(&load->search, sink);
    free(load->build_id);
    free(load->path);
    free(load);
    return file;
}
