#include "cli/inspect.h"

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/record.h"
#include "cli/shake.h"
#include "report/inspect/inspect.h"
#include "report/report.h"

#include <signal.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

static void print_help(void)
{
    fputs("Usage: ticktrail inspect [OPTION...] -- COMMAND [ARGUMENT...]\n\n"
          "Runs the command, looks inside its CUDA kernels, and writes a trail. It needs no\n"
          "rebuild, but source lines need -lineinfo. It ends as the command did. Its report and\n"
          "its own messages go to stderr.\n",
          stdout);
    inspect_request_print_help();
    fputs("\nExamples:\n"
          "  ticktrail inspect -- ./app\n"
          "  ticktrail inspect --stalls --kernel '*gemm*' -- python train.py\n"
          "  ticktrail inspect --trace --kernel transpose --launch 3 -- ./app\n"
          "  ticktrail inspect --hang 5 -- ./app\n",
          stdout);
}

void inspect_show_report(const struct inspect_request *request)
{
    // A report that was shown at a hang is not repeated.
    static uint64_t shown_records = UINT64_MAX;
    const struct record_options *options = &request->record.options;
    struct stat file;
    if (settings_find(request->settings, "no-report") || options->place.launcher ||
        stat(options->path, &file) < 0 || !S_ISREG(file.st_mode))
        return;
    struct timeline *timeline;
    struct error *error = timeline_open(&options->path, 1, &timeline);
    if (error) {
        error_report(error);
        return;
    }
    fflush(stdout);
    dup2(STDERR_FILENO, STDOUT_FILENO);
    struct view_options view_options = { .width = output_width() };
    struct inspect_report report;
    inspect_report_init(&report, timeline, &view_options);
    // If there are none, the recorder has said why.
    if (report.inspection->launch_count && report.inspection->record_count != shown_records) {
        shown_records = report.inspection->record_count;
        inspect_report_analyse(&report);
        putchar('\n');
        inspect_print_text(&report);
        fflush(stdout);
    }
    inspect_report_deinit(&report);
    timeline_close(timeline);
}

// A program that hangs may never end, so the user must hear of it now.
static void show_saved(void *request)
{
    inspect_show_report(request);
}

static char *find_obstacle(const char *plugin, const char *needs)
{
    autofree char *guests = NULL;
    error_destroy(installed_path(GUEST_DIRECTORY, &guests));
    autofree char *path = xasprintf("%s/%s", guests ? guests : "", plugin);
    const char *other = getenv("CUDA_INJECTION64_PATH");
    if (other && *other && !strstr(other, plugin))
        return xasprintf("nothing is inspected: CUDA_INJECTION64_PATH already names %s", other);
    return access(path, R_OK) == 0
               ? NULL
               : xasprintf("nothing is inspected: ticktrail was built without %s", needs);
}

struct error *inspect_run(const struct inspect_request *request, int *ret_wait_status)
{
    bool counts = request->modes & (INSPECT_INSTRUCTIONS | INSPECT_STALLS);
    const char *plugin = counts ? "libticktrail-counters.so" : "libticktrail-patch.so";
    autofree char *obstacle =
        find_obstacle(plugin, counts ? "NVIDIA's CUPTI" : "NVIDIA's Compute Sanitizer API");
    struct record_options options = request->record.options;
    options.inspection = (struct inspection_options){
        .settings = request->settings,
        .plugin = obstacle ? NULL : plugin,
        .obstacle = obstacle,
        .when_saved = request->modes & INSPECT_HANG ? show_saved : NULL,
        .context = (void *)request,
    };
    return record_command(options, ret_wait_status);
}

int command_inspect(int argc, char **argv)
{
    cleanup(inspect_request_deinit) struct inspect_request request;
    struct error *error = inspect_request_parse(&request, argc, argv);
    if (error)
        return fail_usage("inspect", error);
    if (request.record.wants_help) {
        print_help();
        return finish(NULL);
    }
    int wait_status = 0;
    bool searches =
        request.modes == INSPECT_SHAKE && !settings_find(request.settings, "shake-replay");
    error = searches ? shake_search(&request, &wait_status) : inspect_run(&request, &wait_status);
    if (!error) {
        // The analysis of a long trace takes a while.
        sigset_t endings;
        sigemptyset(&endings);
        sigaddset(&endings, SIGINT);
        sigaddset(&endings, SIGTERM);
        sigprocmask(SIG_UNBLOCK, &endings, NULL);
        inspect_show_report(&request);
    }
    return end_like_command(error, wait_status);
}
