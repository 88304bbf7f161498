#include "cli/record.h"

#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/record_flags.h"
#include "record/job_folder.h"
#include "report/job/gather.h"

#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

// As env(1) and timeout(1) have them.
enum {
    EXIT_OWN_FAILURE = 125,
    EXIT_CANNOT_RUN = 126,
    EXIT_NOT_FOUND = 127
};

static void print_help(void)
{
    fputs("Usage: ticktrail record [OPTION...] -- COMMAND [ARGUMENT...]\n"
          "       ticktrail record [OPTION...] --pid PID\n\n"
          "Runs the command, and writes its samples, function calls, markers and GPU work to a "
          "trail.\nIt ends as the command did. Its own messages go to stderr.\n",
          stdout);
    record_flags_print_help();
    fputs("\nExamples:\n"
          "  ticktrail record -- ./app input.txt\n"
          "  ticktrail record --python --delay 1min --duration 10s -- python train.py\n"
          "  ticktrail record --keep-last 30s --save-if-slow frame=50ms -- ./game\n"
          "  mpirun -n 512 ticktrail record -o run -- ./app\n",
          stdout);
}

int end_like_command(struct error *error, int wait_status)
{
    if (error) {
        int cause = error->errno_value;
        error_report(error);
        return !cause ? EXIT_OWN_FAILURE : cause == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
    }
    if (!WIFSIGNALED(wait_status))
        return WEXITSTATUS(wait_status);
    int number = WTERMSIG(wait_status);
    prctl(PR_SET_DUMPABLE, 0); // our core must not replace the command's
    signal(number, SIG_DFL);
    sigset_t one;
    sigemptyset(&one);
    sigaddset(&one, number);
    raise(number);
    sigprocmask(SIG_UNBLOCK, &one, NULL);
    return 128 + number; // process 1 of a container cannot be killed
}

// Such as /dev/null, which every rank may share.
static bool is_device(const char *path)
{
    struct stat status;
    return stat(path, &status) == 0 && S_ISCHR(status.st_mode);
}

// Reading the trail back adds nothing to any call, and is sure to agree with later readers.
static void leave_summary(const struct record_options *options)
{
    struct timeline *timeline = NULL;
    struct error *error = timeline_open(&options->path, 1, &timeline);
    if (!error && timeline_is_complete(timeline))
        error = job_leave_summary(timeline, options->keep_last_ns ? 0 : options->max_size_bytes);
    timeline_close(timeline);
    if (error && !options->is_quiet)
        say("%s. Reports will read the events instead", error->message);
    error_destroy(error);
}

static struct error *record_rank(struct record_options options, int *ret_wait_status)
{
    if (options.ranks && !rank_set_has(options.ranks, options.place.rank)) {
        execvp(*options.command, options.command);
        return error_from_errno(errno, "cannot run %s", *options.command);
    }
    if (is_device(options.path))
        return record_run(&options, ret_wait_status);
    cleanup(job_folder_release) struct job_folder folder;
    struct error *error = job_folder_claim(&folder, options.path, &options.place, options.ranks);
    if (error) {
        error->errno_value = 0;
        return error;
    }
    options.job_folder = options.path;
    options.path = folder.trail_path;
    error = record_run(&options, ret_wait_status);
    // A launcher must hear of a failure at once, and gives those that it kills little time.
    if (!error && !*ret_wait_status)
        leave_summary(&options);
    return error;
}

struct error *record_command(struct record_options options, int *ret_wait_status)
{
    autofree char *guest_directory = NULL;
    struct error *error = installed_path(GUEST_DIRECTORY, &guest_directory);
    if (error) {
        error->errno_value = 0;
        return error;
    }
    options.guest_directory = guest_directory;
    return options.place.launcher ? record_rank(options, ret_wait_status)
                                  : record_run(&options, ret_wait_status);
}

int command_record(int argc, char **argv)
{
    cleanup(record_request_deinit) struct record_request request;
    struct error *error = record_request_parse(&request, argc, argv);
    if (error)
        return fail_usage("record", error);
    if (request.wants_help) {
        print_help();
        return finish(NULL);
    }
    int wait_status = 0;
    error = record_command(request.options, &wait_status);
    return end_like_command(error, wait_status);
}
