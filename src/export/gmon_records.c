#include "export/gmon_records.h"

#include <sys/gmon_out.h>
#include <sys/param.h>

enum {
    // gprof takes one file's rate for all that it adds up, so this never varies. It sums a bin in
    // an int, which at this rate holds 59 hours.
    TICKS_PER_SECOND = 10000,
    TICK_NS = 1000000000 / TICKS_PER_SECOND,
    BIN_BYTES = 2,
};

// An arc takes a record for every 2^31 calls.
#define MAX_ARC_CALLS (1ULL << 44)

struct writer {
    struct gmon_programs *programs;
    struct gmon_program *program;
    struct gmon_omissions *omissions;
    struct map addresses; // by name plus 1
    struct map times_ns;  // by address
    byte_buffer arcs;
};

static void put_tag(byte_buffer *bytes, GMON_Record_Tag tag)
{
    *vector_push(bytes) = (uint8_t)tag;
}

static void put_arc(byte_buffer *bytes, uint64_t from, uint64_t to, uint64_t calls)
{
    do {
        uint32_t count = (uint32_t)MIN(calls, INT32_MAX);
        put_tag(bytes, GMON_TAG_CG_ARC);
        put_bytes(bytes, &from, sizeof(from));
        put_bytes(bytes, &to, sizeof(to));
        put_bytes(bytes, &count, sizeof(count));
        calls -= count;
    } while (calls);
}

// A histogram of one bin, on a function's first bytes. gprof adds up those of the same range.
static void put_time(byte_buffer *bytes, uint64_t address, uint64_t ticks)
{
    struct gmon_hist_hdr header = { .dimen = "seconds", .dimen_abbrev = 's' };
    uint64_t low = address - address % BIN_BYTES, high = low + BIN_BYTES;
    memcpy(header.low_pc, &low, sizeof(low));
    memcpy(header.high_pc, &high, sizeof(high));
    memcpy(header.hist_size, &(uint32_t){ 1 }, sizeof(header.hist_size));
    memcpy(header.prof_rate, &(uint32_t){ TICKS_PER_SECOND }, sizeof(header.prof_rate));
    do {
        uint16_t count = (uint16_t)MIN(ticks, UINT16_MAX);
        put_tag(bytes, GMON_TAG_TIME_HIST);
        put_bytes(bytes, &header, sizeof(header));
        put_bytes(bytes, &count, sizeof(count));
        ticks -= count;
    } while (ticks);
}

static bool is_inside(struct writer *writer, uint32_t name)
{
    return gmon_program_of(writer->programs, name) == writer->program;
}

// 0 if it has none.
static uint64_t address_of(struct writer *writer, uint32_t name)
{
    if (name == TIMELINE_NONE)
        return 0;
    const struct map_entry *known = map_find(&writer->addresses, name + 1);
    if (known)
        return known->value;
    uint64_t address =
        is_inside(writer, name)
            ? gmon_program_address(writer->program, &writer->programs->catalog->names[name])
            : 0;
    return map_insert(&writer->addresses, name + 1)->value = address;
}

static void add_time(struct writer *writer, uint32_t name, uint64_t time_ns)
{
    uint64_t address = address_of(writer, name);
    struct gmon_omissions *omissions = writer->omissions;
    if (address)
        map_insert(&writer->times_ns, address)->value += time_ns;
    else
        map_insert(is_inside(writer, name) ? &omissions->unnamed : &omissions->outside, name + 1)
            ->value += time_ns;
}

static bool add_run(struct writer *writer, const struct gmon_run *run)
{
    vector_for_each (arc, &run->tally->arcs) {
        add_time(writer, arc->callee, run->is_sampled ? 0 : arc->self_ns);
        uint64_t from = address_of(writer, arc->caller), to = address_of(writer, arc->callee);
        if (arc->calls > MAX_ARC_CALLS)
            return false;
        // gprof counts only calls whose caller it knows.
        if (to && arc->calls)
            put_arc(&writer->arcs, from ? from : run->program->executable.entry, to, arc->calls);
    }
    if (run->is_sampled)
        map_for_each (sampled, &run->tally->sampled_ns)
            add_time(writer, (uint32_t)sampled->key - 1, sampled->value);
    return true;
}

struct error *gmon_put_runs(struct gmon_programs *programs, const struct gmon_run *runs,
                            size_t run_count, struct gmon_omissions *omissions, byte_buffer *ret)
{
    struct writer writer = { programs, runs->program, .omissions = omissions };
    const struct executable *executable = &writer.program->executable;
    bool fits = true;
    for (size_t i = 0; i < run_count && fits; i++)
        fits = add_run(&writer, &runs[i]);

    struct gmon_hdr header = { .version = { GMON_VERSION } };
    memcpy(header.cookie, GMON_MAGIC, sizeof(header.cookie));
    executable_stamp(executable, header.spare, sizeof(header.spare));
    put_bytes(ret, &header, sizeof(header));
    // gprof refuses to print a view for which the file has no record.
    put_time(ret, executable->entry, 0);
    if (!writer.arcs.count)
        put_arc(ret, executable->entry, executable->entry, 0);
    map_for_each (time, &writer.times_ns) {
        uint64_t ticks = time->value / TICK_NS + (time->value % TICK_NS >= TICK_NS / 2);
        fits &= ticks <= INT32_MAX;
        if (ticks && fits)
            put_time(ret, time->key, ticks);
    }
    put_bytes(ret, writer.arcs.items, writer.arcs.count);

    map_deinit(&writer.addresses);
    map_deinit(&writer.times_ns);
    vector_deinit(&writer.arcs);
    return fits ? NULL
                : error_create("a function of %s has over 59 hours or 17 trillion calls, which is "
                               "too much for a gmon file. Export less, with --from and --to",
                               writer.program->path);
}
