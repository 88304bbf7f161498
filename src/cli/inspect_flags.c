#include "cli/inspect_flags.h"

#include "base/units.h"
#include "cli/shake_pattern.h"

#include <ctype.h>
#include <errno.h>
#include <inttypes.h>

enum {
    MIN_HANG_NS = 500 * 1000 * 1000
};

// Digits only, with an optional 0x or the reports' +0x: strtoull() would take a minus, and 010 as
// octal.
static bool read_number(const char **at, uint64_t *ret)
{
    *at += strspn(*at, " ");
    *at += !strncmp(*at, "+0x", 3);
    if (!isdigit((unsigned char)**at))
        return false;
    char *end;
    errno = 0;
    *ret = strtoull(*at, &end, tolower((unsigned char)(*at)[1]) == 'x' ? 16 : 10);
    *at = end + strspn(end, " ");
    return !errno;
}

// "3", "3-5" or "3-".
static bool read_range(const char **at, uint64_t most, uint64_t *ret_first, uint64_t *ret_last)
{
    if (!read_number(at, ret_first))
        return false;
    *ret_last = *ret_first;
    if (**at == '-') {
        *ret_last = most;
        if (*++*at && **at != ',' && !read_number(at, ret_last))
            return false;
    }
    return *ret_first <= *ret_last && *ret_last <= most;
}

static struct error *take_switch(struct inspect_request *request, const char *name,
                                 const char *text)
{
    (void)text;
    inspect_request_set(request, name, "1");
    return NULL;
}

static struct error *take_number(struct inspect_request *request, const char *name,
                                 const char *text)
{
    const char *at = text;
    uint64_t number;
    if (!read_number(&at, &number) || *at || number > UINT32_MAX)
        return error_create("--%s takes a whole number below 2^32, not '%s'", name, text);
    inspect_request_set(request, name, "%" PRIu64, number);
    return NULL;
}

static struct error *take_count(struct inspect_request *request, const char *name, const char *text)
{
    struct error *error = take_number(request, name, text);
    return error || settings_number(request->settings, name, 0)
               ? error
               : error_create("--%s must be 1 or more", name);
}

static struct error *take_pattern(struct inspect_request *request, const char *name,
                                  const char *text)
{
    cleanup(shake_pattern_deinit) struct shake_pattern pattern = { 0 };
    struct error *error = shake_pattern_read(text, &pattern);
    if (error)
        return error;
    inspect_request_set(request, name, "1");
    shake_pattern_apply(&pattern, request);
    return NULL;
}

// Its unit may be left out.
static struct error *take_seconds(struct inspect_request *request, const char *name,
                                  const char *text)
{
    autofree char *flag = xasprintf("--%s", name);
    autofree char *whole =
        xasprintf("%s%s", text, *text && !text[strspn(text, "0123456789.")] ? "s" : "");
    uint64_t ns;
    struct error *error = parse_duration(flag, whole, &ns);
    // A warp that has only lost its turn on the GPU must not seem to stand still.
    if (error || ns < MIN_HANG_NS)
        return error ? error : error_create("%s must be 0.5 seconds or more", flag);
    inspect_request_set(request, name, "%" PRIu64, ns);
    return NULL;
}

static struct error *take_period(struct inspect_request *request, const char *name,
                                 const char *text)
{
    const char *at = text;
    uint64_t cycles;
    if (!read_number(&at, &cycles) || *at || cycles < 32 || cycles > 1U << 31 ||
        cycles & (cycles - 1))
        return error_create("--%s takes a power of two from 32 to 2147483648, not '%s'", name,
                            text);
    inspect_request_set(request, name, "%" PRIu64, cycles);
    return NULL;
}

// It may be repeated.
static struct error *take_text(struct inspect_request *request, const char *name, const char *text)
{
    if (!*text || strpbrk(text, "\r\n"))
        return error_create("--%s takes one line that is not empty, not '%s'", name, text);
    inspect_request_add(request, name, "%s", text);
    return NULL;
}

static struct error *take_launches(struct inspect_request *request, const char *name,
                                   const char *text)
{
    for (const char *at = text;; at++) {
        uint64_t first, last;
        if (!read_range(&at, UINT64_MAX, &first, &last) || !first || (*at && *at != ','))
            return error_create("--%s takes numbers from 1, as in 3 or 1-4,10-, not '%s'", name,
                                text);
        inspect_request_add(request, name, "%" PRIu64 "-%" PRIu64, first, last);
        if (!*at)
            return NULL;
    }
}

static struct error *take_offsets(struct inspect_request *request, const char *name,
                                  const char *text)
{
    const char *at = text;
    uint64_t first, last;
    if (!read_range(&at, UINT32_MAX, &first, &last) || *at)
        return error_create("--%s takes one range, as in 0x100-0x2f0, not '%s'", name, text);
    // --kernel, --launch and --kind add up, so a second range must not silently replace the first.
    if (settings_find(request->settings, name))
        return error_create("--%s takes one range, and was given twice", name);
    inspect_request_set(request, name, "%" PRIu64 "-%" PRIu64, first, last);
    return NULL;
}

static struct error *take_kinds(struct inspect_request *request, const char *name, const char *text)
{
    uint64_t kinds = settings_number(request->settings, name, 0);
    autofree char *words = xstrdup(text);
    for (char *rest = words; rest;) {
        const char *word = strsep(&rest, ",");
        word += strspn(word, " ");
        unsigned kind = 1;
        while (kind < INSTRUCTION_ANY && strcasecmp(word, instruction_kind_name(kind)) != 0)
            kind <<= 1;
        if (kind > INSTRUCTION_ANY)
            return error_create("--%s takes global, shared, local, barrier, shuffle, call, matrix, "
                                "copy or other, not '%s'",
                                name, word);
        kinds |= kind;
    }
    inspect_request_set(request, name, "%" PRIu64, kinds);
    return NULL;
}

// Leaving instructions out would make the others' conclusions wrong.
#define SELECTS_INSTRUCTIONS                                                                       \
    (INSPECT_INSTRUCTIONS | INSPECT_STALLS | INSPECT_MEMORY | INSPECT_TRACE | INSPECT_SHAKE)

// clang-format off
const struct inspect_flag inspect_flags[] = {
    { "memory", NULL, take_switch, "sectors used against sectors fetched, and bank conflicts (default)",
      .heading = "Modes", .mode = INSPECT_MEMORY },
    { "instructions", NULL, take_switch, "exact counts by opcode and source line, and active lanes",
      .mode = INSPECT_INSTRUCTIONS },
    { "stalls", NULL, take_switch, "where warps wait and why, by source line",
      .mode = INSPECT_STALLS },
    { "trace", NULL, take_switch, "each warp's accesses, barriers, shuffles and calls, in order",
      .mode = INSPECT_TRACE },
    { "races", NULL, take_switch, "shared-memory accesses with no barrier between them",
      .mode = INSPECT_RACES },
    { "hang", "SECONDS", take_seconds, "where the warps are, once a kernel has made no progress for so long",
      .mode = INSPECT_HANG },
    { "shake", NULL, take_switch, "provoke races with random delays, until the command fails",
      .mode = INSPECT_SHAKE },
    { "shake-replay", "FILE", take_pattern, "run once with the delays that --shake saved",
      .mode = INSPECT_SHAKE },

    { "kernel", "PATTERN", take_text,
      "only these kernels, by mangled or plain name: add, 'add<float>',\n"
      "'*gemm*'. May be repeated", .heading = "What to inspect" },
    { "launch", "LIST", take_launches,
      .help = "only these launches of each kernel, counted from 1: 3, or 1-4,10-" },
    { "kind", "KIND,...", take_kinds,
      "only these instructions: global, shared, local, barrier, shuffle,\n"
      "call, matrix, copy or other", .needs = SELECTS_INSTRUCTIONS },
    { "offsets", "FIRST-LAST", take_offsets,
      "only instructions at these offsets in a function: 0x100-0x2f0",
      .needs = SELECTS_INSTRUCTIONS },

    { "values", NULL, take_switch, "with --trace, also the values that are stored",
      .heading = "For one mode", .needs = INSPECT_TRACE },
    { "stall-period", "CYCLES", take_period,
      "with --stalls, the cycles between samples: a power of two from 32",
      .needs = INSPECT_STALLS },
    { "hang-kill", NULL, take_switch, "with --hang, end a stuck process once the trail is saved",
      .needs = INSPECT_HANG },
    { "shake-runs", "N", take_count, "with --shake, how many seeds to try (default 30)",
      .needs = INSPECT_SHAKE },
    { "shake-seed", "N", take_number, "with --shake, the first of them (default 1)",
      .needs = INSPECT_SHAKE },

    { "no-report", NULL, take_switch, "do not print the report when the command ends",
      .heading = "Options" },
};
// clang-format on

const size_t inspect_flag_count = COUNT_OF(inspect_flags);
