#include "base/units.h"

#include "base/memory.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdbool.h>
#include <stdio.h>
#include <string.h>
#include <strings.h>

struct unit {
    const char *name;
    double factor;
};

static const struct unit time_units[] = {
    { "ns", 1 },    { "us", 1e3 },   { "ms", 1e6 }, { "s", 1e9 },    { "µs", 1e3 },
    { "sec", 1e9 }, { "min", 6e10 }, { "m", 6e10 }, { "h", 3.6e12 },
};

static const struct unit size_units[] = {
    { "B", 1 },        { "KB", 0x1p10 },  { "MB", 0x1p20 },  { "GB", 0x1p30 },  { "TB", 0x1p40 },
    { "", 1 },         { "K", 0x1p10 },   { "M", 0x1p20 },   { "G", 0x1p30 },   { "T", 0x1p40 },
    { "KiB", 0x1p10 }, { "MiB", 0x1p20 }, { "GiB", 0x1p30 }, { "TiB", 0x1p40 },
};

// Each table starts with the units that are printed, smallest first.
enum {
    PRINTED_TIME_UNITS = 4,
    PRINTED_SIZE_UNITS = 5
};

static bool parse(const char *text, const struct unit *units, size_t unit_count, uint64_t *ret)
{
    if (!isdigit((unsigned char)*text) && *text != '.')
        return false;
    char *end;
    double number = strtod(text, &end);
    if (end == text)
        return false;
    end += strspn(end, " ");
    for (size_t i = 0; i < unit_count; i++) {
        double value = number * units[i].factor + 0.5;
        if ((!strcasecmp(end, units[i].name) || (number == 0 && !*end)) && value < 0x1p62) {
            *ret = (uint64_t)value;
            return true;
        }
    }
    return false;
}

struct error *parse_duration(const char *option, const char *text, uint64_t *ret_ns)
{
    if (parse(text, time_units, COUNT_OF(time_units), ret_ns))
        return NULL;
    return error_create("%s: '%s' is not a duration. Give a number and a unit, as in 250ms, 30s or "
                        "2min",
                        option, text);
}

struct error *parse_size(const char *option, const char *text, uint64_t *ret_bytes)
{
    if (parse(text, size_units, COUNT_OF(size_units), ret_bytes))
        return NULL;
    return error_create("%s: '%s' is not a size. Give a number and a unit, as in 500K, 64M or 2G",
                        option, text);
}

static struct short_text format(uint64_t amount, const struct unit *units, size_t unit_count)
{
    size_t i = 0;
    while (i + 1 < unit_count && (double)amount / units[i].factor >= 999.5)
        i++;
    double value = (double)amount / units[i].factor;
    int decimals = i == 0 || value >= 99.95 ? 0 : value >= 9.995 ? 1 : 2;
    struct short_text out;
    snprintf(out.text, sizeof(out.text), "%.*f %s", decimals, value, units[i].name);
    return out;
}

struct short_text format_duration(uint64_t ns)
{
    return format(ns, time_units, PRINTED_TIME_UNITS);
}

struct short_text format_size(uint64_t bytes)
{
    return format(bytes, size_units, PRINTED_SIZE_UNITS);
}

struct short_text format_count(uint64_t count)
{
    char digits[21];
    int size = snprintf(digits, sizeof(digits), "%" PRIu64, count);
    struct short_text out = { 0 };
    char *at = out.text;
    for (int i = 0; i < size; i++) {
        if (i && (size - i) % 3 == 0)
            *at++ = ',';
        *at++ = digits[i];
    }
    return out;
}
