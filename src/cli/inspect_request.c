#include "cli/inspect_request.h"

#include "cli/commands.h"
#include "cli/inspect_flags.h"
#include "cli/record_flags.h"

#include <getopt.h>
#include <stdio.h>

enum {
    FIRST_OWN_FLAG = 256, // getopt_long() gives these plus the flag's index
    FIRST_RECORD_FLAG = 512,
    MAX_SETTINGS_BYTES = 120 << 10, // the kernel passes no longer variable than 128 KB
};

// Those of `record` that mean the same here.
static const struct {
    const char *name, *help; // NULL for the help of `record`
} shared_flags[] = {
    { "python", "trace Python's calls too, so that they are each launch's stack" },
    { "output", NULL },
    { "max-size", "stop recording at this size; the command runs on" },
    { "ranks", NULL },
    { "debug-dir", NULL },
    { "linger", NULL },
    { "help", NULL },
};

// The first row that has both of two modes gives the reason why they cannot share a run.
static const struct {
    unsigned one, other;
    const char *reason; // NULL if they can
} pairs[] = {
    { INSPECT_TRACE, INSPECT_RACES, NULL },
    { INSPECT_INSTRUCTIONS, INSPECT_STALLS, "counting instructions changes where warps wait" },
    { INSPECT_INSTRUCTIONS | INSPECT_STALLS, ~0U,
      "one needs CUPTI and the other the Sanitizer API, and a process can have only one of those" },
    { ~0U, ~0U, "each needs a patch of its own on the same instructions, which can have only one" },
};

__attribute__((format(printf, 3, 0))) static void
add_line(struct inspect_request *request, const char *name, const char *format, va_list args)
{
    autofree char *value = xvasprintf(format, args);
    autofree char *old = request->settings;
    request->settings = xasprintf("%s%s=%s\n", old, name, value);
}

void inspect_request_add(struct inspect_request *request, const char *name, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    add_line(request, name, format, args);
    va_end(args);
}

void inspect_request_set(struct inspect_request *request, const char *name, const char *format, ...)
{
    for (char *value; (value = (char *)settings_find(request->settings, name));) {
        const char *rest = strchr(value, '\n') + 1;
        memmove(value - strlen(name) - 1, rest, strlen(rest) + 1);
    }
    va_list args;
    va_start(args, format);
    add_line(request, name, format, args);
    va_end(args);
}

static const struct record_flag *shared_flag(size_t index)
{
    const struct record_flag *flag = record_flags;
    while (strcmp(flag->name, shared_flags[index].name) != 0)
        flag++;
    return flag;
}

static struct option *list_options(void)
{
    struct option *options =
        xcalloc(inspect_flag_count + COUNT_OF(shared_flags) + 1, sizeof(*options));
    struct option *next = options;
    for (size_t i = 0; i < inspect_flag_count; i++)
        *next++ = (struct option){ inspect_flags[i].name, inspect_flags[i].value != NULL, NULL,
                                   FIRST_OWN_FLAG + (int)i };
    for (size_t i = 0; i < COUNT_OF(shared_flags); i++) {
        const struct record_flag *flag = shared_flag(i);
        *next++ = (struct option){ flag->name, flag->value != NULL, NULL,
                                   flag->letter ? flag->letter : FIRST_RECORD_FLAG + (int)i };
    }
    return options;
}

static struct error *take_flag(struct inspect_request *request, int code, char **argv)
{
    if (code >= FIRST_OWN_FLAG && code < FIRST_RECORD_FLAG) {
        const struct inspect_flag *flag = &inspect_flags[code - FIRST_OWN_FLAG];
        request->modes |= flag->mode;
        return flag->take(request, flag->name, optarg);
    }
    for (size_t i = 0; i < COUNT_OF(shared_flags); i++)
        if (code == FIRST_RECORD_FLAG + (int)i || code == shared_flag(i)->letter)
            return shared_flag(i)->take(&request->record, optarg);
    return option_error(code, argv);
}

static const char *why_apart(unsigned one, unsigned other)
{
    size_t i = 0;
    while (!((pairs[i].one & one) && (pairs[i].other & other)) &&
           !((pairs[i].one & other) && (pairs[i].other & one)))
        i++;
    return pairs[i].reason;
}

static struct error *check_modes(unsigned modes)
{
    for (unsigned one = 1; one < modes; one <<= 1) {
        for (unsigned other = one << 1; (modes & one) && other <= modes; other <<= 1) {
            const char *reason = modes & other ? why_apart(one, other) : NULL;
            if (reason)
                return error_create(
                    "--%s and --%s cannot share a run: %s. Run the command once for each",
                    inspect_mode_name(one), inspect_mode_name(other), reason);
        }
    }
    return NULL;
}

static struct error *check_needs(const struct inspect_request *request,
                                 const struct inspect_flag *flag)
{
    if (!flag->needs || !settings_find(request->settings, flag->name))
        return NULL;
    bool has_one_mode = !(flag->needs & (flag->needs - 1));
    if (has_one_mode && !(request->modes & flag->needs))
        return error_create("--%s needs --%s", flag->name, inspect_mode_name(flag->needs));
    if (!has_one_mode && (request->modes & ~flag->needs))
        return error_create("--%s cannot be used with --%s, which must see every instruction",
                            flag->name, inspect_mode_name(request->modes & ~flag->needs));
    return NULL;
}

static struct error *check(const struct inspect_request *request)
{
    struct error *error = check_modes(request->modes);
    for (size_t i = 0; i < inspect_flag_count && !error; i++)
        error = check_needs(request, &inspect_flags[i]);
    const char *settings = request->settings;
    if (!error && settings_find(settings, "shake-replay") &&
        (settings_find(settings, "shake-seed") || settings_find(settings, "shake-runs")))
        return error_create("--shake-replay runs once, with the seed in its file, so it takes no "
                            "--shake-seed or --shake-runs");
    if (!error && !*request->record.options.command)
        return error_create("no command to inspect, as in: ticktrail inspect -- ./app");
    return error;
}

struct error *inspect_request_parse(struct inspect_request *request, int argc, char **argv)
{
    *request = (struct inspect_request){
        .record.options = { .linger_ns = RECORD_DEFAULT_LINGER_S * 1000000000ULL },
        .settings = xstrdup(""),
    };
    autofree struct option *options = list_options();
    for (int code; (code = getopt_long(argc, argv, "+:ho:", options, NULL)) != -1;) {
        struct error *error = take_flag(request, code, argv);
        if (error || request->record.wants_help)
            return error;
        if (strlen(request->settings) > MAX_SETTINGS_BYTES)
            return error_create("the options take more than %d KB", MAX_SETTINGS_BYTES >> 10);
    }
    request->record.options.command = argv + optind;
    request->modes = request->modes ? request->modes : INSPECT_MEMORY;
    inspect_request_set(request, "modes", "%u", request->modes);
    struct error *error = check(request);
    return error ? error : record_request_complete(&request->record);
}

void inspect_request_deinit(struct inspect_request *request)
{
    record_request_deinit(&request->record);
    free(request->settings);
}

void inspect_request_print_help(void)
{
    for (const struct inspect_flag *flag = inspect_flags; flag < inspect_flags + inspect_flag_count;
         flag++)
        record_flag_print_help(&(struct record_flag){ .name = flag->name,
                                                      .value = flag->value,
                                                      .help = flag->help,
                                                      .heading = flag->heading });
    for (size_t i = 0; i < COUNT_OF(shared_flags); i++) {
        struct record_flag flag = *shared_flag(i);
        flag.heading = NULL;
        flag.help = shared_flags[i].help ? shared_flags[i].help : flag.help;
        record_flag_print_help(&flag);
    }
}
