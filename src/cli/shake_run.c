#include "cli/shake_run.h"

#include "base/new_file.h"
#include "cli/inspect.h"
#include "report/inspect/places.h"
#include "report/inspect/shake_points.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

// From the child that records.
struct outcome {
    bool has_run;
    int wait_status, errno_value;
    char error[1024];
};

void shake_runner_init(struct shake_runner *runner, struct inspect_request *request)
{
    *runner = (struct shake_runner){ .request = request };
    sigemptyset(&runner->endings);
    static const int endings[] = { SIGINT, SIGTERM, SIGHUP, SIGQUIT };
    for (size_t i = 0; i < COUNT_OF(endings); i++) {
        struct sigaction action;
        if (sigaction(endings[i], NULL, &action) == 0 && action.sa_handler != SIG_IGN)
            sigaddset(&runner->endings, endings[i]);
    }
    sigprocmask(SIG_BLOCK, &runner->endings, &runner->original_mask);
}

static bool is_interrupted(struct shake_runner *runner)
{
    for (int number; (number = sigtimedwait(&runner->endings, NULL, &(struct timespec){ 0 })) > 0;)
        runner->interruption = number;
    return runner->interruption;
}

void shake_runner_deinit(struct shake_runner *runner)
{
    is_interrupted(runner);
    sigprocmask(SIG_SETMASK, &runner->original_mask, NULL);
}

// The recorder changes its process for good.
static _Noreturn void record_in_child(const struct shake_runner *runner, const char *path,
                                      const struct shake_pattern *pattern, struct outcome *outcome)
{
    // Every run must get the same input.
    int null = open("/dev/null", O_RDONLY);
    if (null > STDIN_FILENO) {
        dup2(null, STDIN_FILENO);
        close(null);
    }
    shake_pattern_apply(pattern, runner->request);
    struct record_options *options = &runner->request->record.options;
    options->path = path;
    options->is_trial = true;
    options->is_quiet = runner->run_count > 1; // it would say the same again
    struct error *error = inspect_run(runner->request, &outcome->wait_status);
    outcome->has_run = !error;
    if (error) {
        outcome->errno_value = error->errno_value;
        snprintf(outcome->error, sizeof(outcome->error), "%s", error->message);
    }
    _exit(0);
}

static void wait_for(struct shake_runner *runner, pid_t child, const sigset_t *awaited)
{
    for (siginfo_t info; !waitpid(child, NULL, WNOHANG);) {
        if (sigwaitinfo(awaited, &info) < 0 || info.si_signo == SIGCHLD)
            continue;
        runner->interruption = info.si_signo;
        if (info.si_code != SI_KERNEL) // a terminal tells the whole group
            kill(child, info.si_signo);
    }
}

static struct error *record(struct shake_runner *runner, const char *path,
                            const struct shake_pattern *pattern, int *ret_wait_status)
{
    struct outcome *outcome =
        mmap(NULL, sizeof(*outcome), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (outcome == MAP_FAILED)
        out_of_memory();
    sigset_t awaited = runner->endings, original;
    sigaddset(&awaited, SIGCHLD);
    sighandler_t on_child = signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &awaited, &original);
    pid_t child = fork();
    if (child > 0)
        wait_for(runner, child, &awaited);
    struct error *error = NULL;
    if (child < 0)
        error = error_create("cannot start a run: %s", strerror(errno));
    signal(SIGCHLD, on_child);
    sigprocmask(SIG_SETMASK, child ? &original : &runner->original_mask, NULL);
    if (!child)
        record_in_child(runner, path, pattern, outcome);
    if (!error && !outcome->has_run) {
        error =
            error_create("%s", *outcome->error ? outcome->error : "a run's recorder was killed");
        error->errno_value = outcome->errno_value;
    }
    *ret_wait_status = outcome->wait_status;
    munmap(outcome, sizeof(*outcome));
    return error;
}

static struct error *add_reached(const char *path, struct shake_pattern *reached)
{
    struct timeline *timeline = NULL;
    struct error *error = timeline_open(&path, 1, &timeline);
    if (error)
        return error;
    struct inspection *inspection = inspection_open(timeline);
    struct delay_points *points = delay_points_read(inspection);
    vector_for_each (point, &points->list)
        *vector_push(&reached->points) = (struct shake_point){
            .kernel = xstrdup(point->kernel->mangled_name),
            .offset = point->offset,
            .kind = point->kind,
            .place = describe_place(inspection_instruction(point->kernel, point->offset)),
        };
    delay_points_destroy(points);
    inspection_close(inspection);
    timeline_close(timeline);
    return NULL;
}

static struct error *not_the_commands(struct error *error)
{
    if (error)
        error->errno_value = 0;
    return error;
}

struct error *shake_run(struct shake_runner *runner, const struct shake_pattern *pattern,
                        enum shake_keeping keeping, struct shake_pattern *reached,
                        bool *ret_has_failed)
{
    *ret_has_failed = false;
    if (is_interrupted(runner))
        return NULL;
    const char *path = runner->request->record.options.path;
    cleanup(new_file_close) struct new_file trail;
    struct error *error = new_file_open(&trail, path);
    if (error)
        return not_the_commands(error);
    if (!trail.temporary)
        return error_create("--shake reads its trails back, so %s must be a file", path);
    int wait_status;
    runner->run_count++;
    if ((error = record(runner, trail.temporary, pattern, &wait_status)) || is_interrupted(runner))
        return error;
    *ret_has_failed = wait_status;
    if (reached && (error = add_reached(trail.temporary, reached)))
        return not_the_commands(error);
    if (keeping == KEEP_FAILURE && !wait_status)
        return NULL;
    runner->has_kept = true;
    runner->kept_wait_status = wait_status;
    return not_the_commands(new_file_keep(&trail));
}
