#include "base/memory.h"
#include "base/units.h"
#include "cli/commands.h"
#include "cli/installation.h"
#include "cli/reading.h"
#include "export/export.h"

#include <ctype.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

static const char help[] =
    "Usage: ticktrail view FILE... [OPTION...]\n\n"
    "Opens trails as one timeline in Perfetto's UI, which reads it in your browser.\n"
    "The timeline is served on 127.0.0.1, to you alone, until Ctrl-C. The address is\n"
    "printed too, as is the way to reach it over SSH when there is no browser.\n"
    "A FILE may instead be one Perfetto trace (.pftrace).\n\n"
    "Options:\n"
    "      --ui DIR         a copy of the UI to use in place of ui.perfetto.dev: the\n"
    "                       folder with its index.html, or else an http or https address\n"
    "      --port N         the port to listen on; by default any free one\n"
    "      --no-browser     only print the address\n"
    "      --full           show every slice, where a large trail would get an overview\n";

static const char examples[] = "  -h, --help           show this help\n\n"
                               "Examples:\n"
                               "  ticktrail view app.trail\n"
                               "  ticktrail view app.trail --range 'step#3'\n"
                               "  ticktrail view app.trail --ui ~/perfetto-ui --port 8123\n";

enum {
    OPTION_UI = OPTION_FIRST_FREE,
    OPTION_PORT,
    OPTION_NO_BROWSER,
    OPTION_FULL
};

struct options {
    bool help, wants_browser, shapes_timeline;
    char *ui, *port;
    enum export_detail detail;
    struct reading reading;
};

static struct error *check_port(const char *text)
{
    char *end;
    if (strtoul(text, &end, 10) > UINT16_MAX || *end || !isdigit((unsigned char)*text))
        return error_create("--port: '%s' is not a number from 0 to 65535", text);
    return NULL;
}

static struct error *parse_options(int argc, char **argv, struct options *options)
{
    static const struct option table[] = {
        { "ui", required_argument, NULL, OPTION_UI },
        { "port", required_argument, NULL, OPTION_PORT },
        { "no-browser", no_argument, NULL, OPTION_NO_BROWSER },
        { "full", no_argument, NULL, OPTION_FULL },
        { "help", no_argument, NULL, 'h' },
        READING_OPTIONS,
        { 0 },
    };
    struct error *error = NULL;
    for (int option; !error && (option = getopt_long(argc, argv, ":h", table, NULL)) != -1;) {
        switch (option) {
        case 'h':
            options->help = true;
            return NULL;
        case OPTION_UI:
            options->ui = optarg;
            break;
        case OPTION_PORT:
            options->port = optarg;
            error = check_port(optarg);
            break;
        case OPTION_NO_BROWSER:
            options->wants_browser = false;
            break;
        case OPTION_FULL:
            options->detail = EXPORT_FULL;
            options->shapes_timeline = true;
            break;
        default:
            options->shapes_timeline = true;
            error = reading_take_option(&options->reading, option, argv);
        }
    }
    return error || optind < argc ? error : error_create("name the trail to view");
}

// An address as it is, or a folder's real path.
static struct error *find_ui(const char *given, char **ret)
{
    if (!strncasecmp(given, "http://", strlen("http://")) ||
        !strncasecmp(given, "https://", strlen("https://"))) {
        *ret = xstrdup(given);
        return NULL;
    }
    autofree char *index = xasprintf("%s/index.html", given);
    if (access(index, R_OK) != 0 || !(*ret = realpath(given, NULL)))
        return error_from_errno(errno,
                                "--ui takes an http or https address, or a folder with Perfetto's "
                                "UI, and %s cannot be read",
                                index);
    return NULL;
}

static bool is_set(const char *variable)
{
    const char *value = getenv(variable);
    return value && *value;
}

// Without a display xdg-open starts a text browser, and over SSH one on the wrong machine.
static char *choose_browser(void)
{
    if (is_set("BROWSER"))
        return getenv("BROWSER");
    bool has_display = is_set("DISPLAY") || is_set("WAYLAND_DISPLAY");
    return has_display && !is_set("SSH_CONNECTION") ? "xdg-open" : "";
}

static struct error *open_trace(const char *path, int *ret_fd)
{
    struct stat status;
    *ret_fd = open(path, O_RDONLY | O_NONBLOCK);
    if (*ret_fd < 0 || fstat(*ret_fd, &status) != 0)
        return error_from_errno(errno, "cannot open %s", path);
    if (!S_ISREG(status.st_mode) || !status.st_size)
        return error_create("%s is empty, or is not a regular file", path);
    return NULL;
}

static struct error *export_to_standard_output(struct options *options)
{
    struct export_request request = { .timeline = options->reading.timeline,
                                      .selection = options->reading.selection,
                                      .detail = options->detail,
                                      .max_slices = EXPORT_DEFAULT_MAX_SLICES };
    struct export_result result = { 0 };
    struct output *output = output_create("-", timeline_catalog(request.timeline));
    struct error *error = export_format_named("perfetto")->write(&request, output, &result);
    if (!error)
        error = output_commit(output);
    output_destroy(output);
    if (error)
        return error;
    reading_warn(&options->reading);
    if (result.grain_ns || result.sample_grain_ns || result.lacks_samples)
        say("this is an overview, since the timeline has over %s slices. For full detail use "
            "--from and --to, --range, --thread or --full",
            format_count(request.max_slices).text);
    return NULL;
}

// Into a file with no name, so that nothing is left behind however the server ends.
static struct error *export_trails(struct options *options, char **paths, int count, int *ret_fd)
{
    options->reading.compares_times = true;
    struct error *error = reading_open(&options->reading, paths, count);
    if (error)
        return error;
    int usual = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 0);
    *ret_fd = memfd_create("timeline", 0);
    if (usual < 0 || *ret_fd < 0 || dup2(*ret_fd, STDOUT_FILENO) < 0)
        return error_from_errno(errno, "cannot make a file for the timeline");
    error = export_to_standard_output(options);
    dup2(usual, STDOUT_FILENO);
    close(usual);
    return error;
}

static struct error *get_trace(struct options *options, char **paths, int count, int *ret_fd)
{
    if (export_format_of_path(*paths) != export_format_named("perfetto"))
        return export_trails(options, paths, count, ret_fd);
    if (count > 1 || options->shapes_timeline)
        return error_create("%s is a Perfetto trace, which opens alone and whole. Other files, "
                            "windows and filters go with trails",
                            *paths);
    return open_trace(*paths, ret_fd);
}

// Returns only if it fails.
static struct error *view(struct options *options, char **paths, int count)
{
    autofree char *ui = NULL;
    autofree char *server = NULL;
    int fd = -1;
    struct error *error = find_ui(options->ui, &ui);
    if (!error)
        error = installed_path(GUEST_DIRECTORY "/view-server", &server);
    if (!error)
        error = get_trace(options, paths, count, &fd);
    if (error)
        return error;
    if (fd != STDIN_FILENO && (dup2(fd, STDIN_FILENO) < 0 || close(fd) != 0))
        return error_from_errno(errno, "cannot pass the timeline to its server");
    char *browser = options->wants_browser ? choose_browser() : "";
    execv(server, (char *[]){ server, *paths, ui, options->port, browser, NULL });
    return error_from_errno(errno, "cannot run %s", server);
}

int command_view(int argc, char **argv)
{
    struct options options = { .wants_browser = true,
                               .ui = "https://ui.perfetto.dev/",
                               .port = "0" };
    struct error *error = parse_options(argc, argv, &options);
    bool misused = error != NULL;
    if (options.help)
        printf("%s%s%s", help, reading_options_help, examples);
    else if (!misused)
        error = view(&options, argv + optind, argc - optind);
    reading_deinit(&options.reading);
    return misused ? fail_usage("view", error) : finish(error);
}
