#include "timeline/gmon_file.h"

#include <errno.h>
#include <inttypes.h>
#include <stdio.h>
#include <sys/gmon_out.h>
#include <sys/param.h>
#include <sys/stat.h>

enum {
    // glibc rounds the ends of its histogram to the first, and callers' addresses to the second.
    HISTOGRAM_STEP_BYTES = 4,
    CALLER_STEP_BYTES = 16,
    FULL_SCALE = 1 << 16,
};

// Three years.
#define MAX_TIME_NS 100000000000000000ULL

struct parser {
    FILE *stream;
    const char *path, *executable_path;
    const struct executable *executable;
    struct gmon_file *file;
    size_t histogram_count;
};

static bool take(const struct parser *parser, void *ret, size_t size)
{
    return fread(ret, size, 1, parser->stream) == 1;
}

static uint64_t number_in(const char *field, size_t size)
{
    uint64_t value = 0;
    memcpy(&value, field, size);
    return value;
}

#define NUMBER(field) number_in(field, sizeof(field))

static struct error *cut_short(const struct parser *parser)
{
    if (ferror(parser->stream))
        return error_from_errno(errno, "cannot read %s", parser->path);
    return error_create("%s is cut short. Run the program again", parser->path);
}

static struct error *damaged(const struct parser *parser, const char *sign)
{
    return error_create("%s is damaged, or from another kind of processor: %s", parser->path, sign);
}

static struct error *mismatch(const struct parser *parser, const char *sign)
{
    return error_create("%s was not written by this build of %s: %s. Name the executable that "
                        "wrote it, or run the program again",
                        parser->path, parser->executable_path, sign);
}

bool is_gmon_file(const char *path)
{
    struct stat status;
    FILE *stream = stat(path, &status) == 0 && S_ISREG(status.st_mode) ? fopen(path, "re") : NULL;
    if (!stream)
        return false;
    // Text may begin with the same word, but has no zero, which a version of either order has.
    char start[sizeof(GMON_MAGIC) + 1];
    bool is_gmon = fread(start, sizeof(start), 1, stream) == 1 &&
                   !memcmp(start, GMON_MAGIC, strlen(GMON_MAGIC)) && !start[sizeof(start) - 1];
    fclose(stream);
    return is_gmon;
}

static struct error *take_header(struct parser *parser)
{
    struct gmon_hdr header;
    if (!take(parser, &header, sizeof(header)))
        return cut_short(parser);
    if (NUMBER(header.version) != GMON_VERSION)
        return damaged(parser, "its version is not 1");
    char stamp[sizeof(header.spare)];
    executable_stamp(parser->executable, stamp, sizeof(stamp));
    bool is_ours = !memcmp(header.spare, EXECUTABLE_STAMP_MARK, strlen(EXECUTABLE_STAMP_MARK));
    if (is_ours && memcmp(stamp, header.spare, sizeof(stamp)) != 0)
        return mismatch(parser, "the build ids differ");
    return NULL;
}

static bool is_code(const struct parser *parser, uint64_t address)
{
    return address_ranges_next(&parser->executable->code, address, NULL) != NULL;
}

// glibc's covers all from the start of the file to etext. A program may choose its own range.
static struct error *check_range(const struct parser *parser, uint64_t low, uint64_t high)
{
    uint64_t start, end;
    bool has_ends = executable_symbol(parser->executable, "__executable_start", &start) &&
                    executable_symbol(parser->executable, "etext", &end);
    if (has_ends && low == start && high - end < HISTOGRAM_STEP_BYTES)
        return NULL;
    if (is_code(parser, low) &&
        (is_code(parser, high - HISTOGRAM_STEP_BYTES) || is_code(parser, high - 1)))
        return NULL;
    if (!has_ends)
        return mismatch(parser, "that was not linked with -pg");
    autofree char *sign = xasprintf("it profiles code from 0x%" PRIx64 " to 0x%" PRIx64
                                    ", and the executable's is from 0x%" PRIx64 " to 0x%" PRIx64,
                                    low, high, start, end);
    return mismatch(parser, sign);
}

// profil() puts an address in the bin (address - low) / 2 * scale / FULL_SCALE. A bin may begin in
// the padding before a function, or end in that after one, where no sample can fall.
static uint64_t place_of(const struct parser *parser, uint64_t low, uint64_t scale, uint64_t bin)
{
    uint64_t last = low + 2 * howmany((bin + 1) * FULL_SCALE, scale) - 1, start;
    for (uint64_t back = 0; back < HISTOGRAM_STEP_BYTES; back++)
        if (symbol_table_find(&parser->executable->table, last - back, &start))
            return last - back;
    return last;
}

static struct error *take_histogram(struct parser *parser)
{
    struct gmon_hist_hdr header;
    if (!take(parser, &header, sizeof(header)))
        return cut_short(parser);
    uint64_t low = NUMBER(header.low_pc), high = NUMBER(header.high_pc);
    uint64_t bin_count = NUMBER(header.hist_size), rate_hz = NUMBER(header.prof_rate);
    if (high <= low || !rate_hz || rate_hz > INT32_MAX)
        return damaged(parser, "a histogram has no range or no rate");
    if (header.dimen_abbrev != 's')
        return damaged(parser, "a histogram does not count seconds");
    // Only the first, since looking for a symbol takes long and ticktrail writes thousands.
    struct error *error = parser->histogram_count++ ? NULL : check_range(parser, low, high);
    if (error)
        return error;

    struct gmon_file *file = parser->file;
    file->has_places |= bin_count > 1;
    uint64_t scale = (uint64_t)((float)(2 * bin_count) / (float)(high - low) * FULL_SCALE);
    scale = MIN(MAX(scale, 1), FULL_SCALE);
    for (uint64_t i = 0; i < bin_count; i++) {
        uint16_t samples;
        if (!take(parser, &samples, sizeof(samples)))
            return cut_short(parser);
        if (!samples)
            continue;
        struct gmon_bin bin = { place_of(parser, low, scale, i), samples,
                                samples * 1000000000ULL / rate_hz };
        *vector_push(&file->bins) = bin;
        if ((file->time_ns += bin.time_ns) > MAX_TIME_NS)
            return damaged(parser, "it holds years of time");
    }
    return NULL;
}

// A step of the caller's address can hold the end of one function and the start of the next.
static uint64_t find_call(const struct executable *executable, uint64_t from, uint64_t callee)
{
    uint64_t first = 0, start;
    for (uint64_t address = from; address - from < CALLER_STEP_BYTES; address++) {
        if (executable_call_target(executable, address) == callee)
            return address - 1;
        if (!first && symbol_table_find(&executable->table, address, &start))
            first = address;
    }
    return first;
}

static struct error *take_arc(struct parser *parser)
{
    struct gmon_cg_arc_record record;
    if (!take(parser, &record, sizeof(record)))
        return cut_short(parser);
    const struct executable *executable = parser->executable;
    struct gmon_arc arc = { NUMBER(record.from_pc), NUMBER(record.self_pc), NUMBER(record.count) };
    uint64_t start = 0;
    bool is_in_function = symbol_table_find(&executable->table, arc.to, &start) != NULL;
    // glibc counts the executable's calls of a library that has -pg too.
    if (!is_in_function && arc.to > UINT32_MAX)
        return NULL;
    // glibc gives the address that mcount() returns to; `gprof -s` and we, the function's own.
    if (!is_in_function || (arc.to != start && !executable_has_hook_call(executable, arc.to))) {
        autofree char *sign =
            xasprintf("it counts calls at 0x%" PRIx64 ", where the executable has no hook", arc.to);
        return mismatch(parser, sign);
    }
    if (arc.to != start)
        arc.from = find_call(executable, arc.from, start);
    else if (arc.from == executable->entry)
        arc.from = 0;
    if (arc.calls)
        *vector_push(&parser->file->arcs) = arc;
    return NULL;
}

static struct error *take_record(struct parser *parser, int tag)
{
    if (tag == GMON_TAG_TIME_HIST)
        return take_histogram(parser);
    if (tag == GMON_TAG_CG_ARC)
        return take_arc(parser);
    if (tag != GMON_TAG_BB_COUNT)
        return damaged(parser, "it has a record of no known kind");
    // Compilers no longer count basic blocks this way, but `gprof -s` may write an empty list.
    uint32_t count;
    if (!take(parser, &count, sizeof(count)))
        return cut_short(parser);
    for (uint64_t block[2]; count; count--)
        if (!take(parser, block, sizeof(block)))
            return cut_short(parser);
    return NULL;
}

struct error *gmon_file_read(const char *path, const struct executable *executable,
                             const char *executable_path, struct gmon_file *ret)
{
    *ret = (struct gmon_file){ 0 };
    struct parser parser = { fopen(path, "re"), path, executable_path, executable, ret, 0 };
    if (!parser.stream)
        return error_from_errno(errno, "cannot open %s", path);
    struct stat status;
    if (fstat(fileno(parser.stream), &status) == 0)
        ret->written_unix_ns = (int64_t)((uint64_t)status.st_mtime * 1000000000);
    struct error *error = take_header(&parser);
    for (int tag; !error && (tag = getc(parser.stream)) != EOF;)
        error = take_record(&parser, tag);
    if (!error && (ferror(parser.stream) || (!parser.histogram_count && !ret->arcs.count)))
        error = cut_short(&parser);
    fclose(parser.stream);
    return error;
}

void gmon_file_deinit(struct gmon_file *file)
{
    vector_deinit(&file->bins);
    vector_deinit(&file->arcs);
}
