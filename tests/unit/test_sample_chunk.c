// Seeded samples go into chunks, and come back through the timeline: whole, through windows, and
// from chunks that are damaged under a sound checksum.
#include "timeline/timeline.h"
#include "trail/catalog.h"
#include "trail/sample_chunk.h"
#include "trail/writer.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SEEDS = 200,
    SAMPLES = 300,
    SAMPLES_PER_CHUNK = 50,
    FUNCTIONS = 3,
    MAX_DEPTH = 6,
    START_NS = 1000,
    END_NS = 1000000
};

struct made {
    struct stored_sample sample;
    struct sample_frame frames[MAX_DEPTH];
    size_t depth;
};

static struct made made[SAMPLES];
static unsigned seed;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)rand_r(&seed) % limit;
}

static void make_samples(void)
{
    for (uint32_t i = 0; i < SAMPLES; i++) {
        enum sample_kind kind = below(SAMPLE_KIND_COUNT);
        uint32_t length_ns = kind == SAMPLE_RUNNING ? 0 : 1 + below(5000);
        uint32_t start_ns = START_NS + i * 1000 + below(3000), running_ns = below(length_ns + 1);
        made[i].sample = (struct stored_sample){ .kind = kind,
                                                 .flags = below(8),
                                                 .start_ticks = start_ns,
                                                 .end_ticks = start_ns + length_ns,
                                                 .count = 1 + below(3),
                                                 .running_ns = length_ns ? running_ns : 1000,
                                                 .queued_ns = below(length_ns - running_ns + 1),
                                                 .object = (uint64_t)below(2) << 63 | i };
        made[i].depth = kind == SAMPLE_THREAD_TIME ? 0 : 1 + below(MAX_DEPTH);
        for (size_t level = 0; level < made[i].depth; level++)
            made[i].frames[level] =
                (struct sample_frame){ below(4) ? 0 : below(FUNCTIONS), FUNCTIONS,
                                       below(8) ? 1 : UINT32_MAX, !below(8) };
    }
}

static void append(struct trail_writer *writer, struct chunk_header header,
                   const byte_buffer *columns, size_t column_count)
{
    struct chunk_packer packer = { 0 };
    header.clock_ticks = header.clock_ns = START_NS;
    chunk_pack(&packer, columns, column_count, &header);
    assert_null(trail_writer_append(writer, header, packer.payload.items));
    chunk_packer_deinit(&packer);
}

static void append_catalog(struct trail_writer *writer)
{
    const struct entry entries[] = {
        { ENTRY_RUN, 0, .run = { "app", "host", .start_ticks = START_NS, .start_ns = START_NS } },
        { ENTRY_PROCESS, 0, .process = { "app", "app", START_NS, END_NS, .pid = 1 } },
        { ENTRY_THREAD, 0, .thread = { "app", START_NS, .tid = 1 } },
        { ENTRY_NAME, 0, .name = { NAME_FUNCTION, "0", "", "", "", 0 } },
        { ENTRY_NAME, 1, .name = { NAME_FUNCTION, "1", "", "", "", 0 } },
        { ENTRY_NAME, 2, .name = { NAME_FUNCTION, "2", "", "", "", 0 } },
        { ENTRY_NAME, FUNCTIONS, .name = { NAME_LABEL, "app.c", "", "", "", 0 } },
    };
    byte_buffer column = { 0 };
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        put_entry(&column, &entries[i]);
    append(writer, (struct chunk_header){ .kind = CHUNK_CATALOG, .end_ticks = END_NS }, &column, 1);
    vector_deinit(&column);
}

// `harm` may change the first chunk.
static struct timeline *open_trail(void (*harm)(byte_buffer *column))
{
    int fd = memfd_create("trail", 0);
    autofree char *path = xasprintf("/proc/self/fd/%d", fd);
    struct trail_writer writer;
    assert_null(trail_writer_begin(&writer, fd, path));
    append_catalog(&writer);
    for (size_t first = 0; first < SAMPLES; first += SAMPLES_PER_CHUNK) {
        struct sample_chunk chunk = { .header.kind = CHUNK_SAMPLES };
        for (const struct made *each = made + first; each < made + first + SAMPLES_PER_CHUNK;
             each++)
            sample_chunk_put(&chunk, &each->sample, each->frames, each->depth);
        if (harm && !first)
            harm(&chunk.columns[below(CHUNK_MAX_COLUMNS)]);
        append(&writer, chunk.header, chunk.columns, CHUNK_MAX_COLUMNS);
        sample_chunk_deinit(&chunk);
    }
    struct timeline *timeline;
    assert_null(timeline_open((const char *const[]){ path }, 1, &timeline));
    close(fd);
    return timeline;
}

struct reading {
    const struct name *names;
    uint64_t from_ns, to_ns;
    size_t count;
};

static void check_sample(void *context, const struct timeline_sample *seen)
{
    struct reading *reading = context;
    const struct made *real = &made[(uint32_t)seen->object];
    const struct stored_sample *stored = &real->sample;
    reading->count++;
    assert_true(seen->kind == stored->kind && seen->flags == stored->flags &&
                seen->count == stored->count && seen->object == stored->object);
    assert_int_equal(seen->start_ns, MAX(stored->start_ticks, reading->from_ns));
    assert_int_equal(seen->end_ns, MIN(stored->end_ticks, reading->to_ns));
    uint64_t length_ns = stored->end_ticks - stored->start_ticks;
    uint64_t kept_ns = seen->end_ns - seen->start_ns;
    assert_int_equal(seen->running_ns,
                     length_ns ? stored->running_ns * kept_ns / length_ns : stored->running_ns);
    assert_int_equal(seen->queued_ns, length_ns ? stored->queued_ns * kept_ns / length_ns : 0);
    assert_int_equal(seen->depth, real->depth);
    for (size_t i = 0; i < seen->depth; i++) {
        assert_int_equal(*reading->names[seen->frames[i].name].text - '0', real->frames[i].name);
        assert_string_equal(reading->names[seen->frames[i].file].text, "app.c");
        assert_int_equal(seen->frames[i].line, real->frames[i].line);
        assert_int_equal(seen->frames[i].is_inlined, real->frames[i].is_inlined);
    }
}

static size_t read_window(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns,
                          void (*check)(void *context, const struct timeline_sample *seen))
{
    struct reading reading = { timeline_catalog(timeline)->names, from_ns, to_ns, 0 };
    assert_null(timeline_read(timeline,
                              &(struct timeline_selection){ .from_ns = from_ns, .to_ns = to_ns },
                              &(struct timeline_visitor){ .context = &reading, .sample = check }));
    return reading.count;
}

static void a_window_has_exactly_its_share(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < SEEDS; trial++) {
        seed = trial;
        make_samples();
        struct timeline *timeline = open_trail(NULL);
        assert_int_equal(read_window(timeline, 0, END_NS, check_sample), SAMPLES);
        // Edges fall on and beside the samples' own.
        uint64_t from_ns = made[below(SAMPLES / 2)].sample.end_ticks + below(3) - 1;
        uint64_t to_ns = made[SAMPLES - 1 - below(SAMPLES / 3)].sample.start_ticks + below(3) - 1;
        size_t expected = 0;
        for (const struct made *each = made; each < made + SAMPLES; each++)
            expected += each->sample.start_ticks < to_ns &&
                        each->sample.end_ticks + (each->sample.kind == SAMPLE_RUNNING) > from_ns;
        assert_int_equal(read_window(timeline, from_ns, to_ns, check_sample), expected);
        assert_int_equal(timeline_catalog(timeline)->sources[0].damaged_chunks, 0);
        timeline_close(timeline);
    }
}

static void check_promises(void *context, const struct timeline_sample *seen)
{
    struct reading *reading = context;
    reading->count++;
    assert_true(seen->thread == 0 && seen->kind < SAMPLE_KIND_COUNT);
    assert_true(reading->from_ns <= seen->start_ns && seen->start_ns <= seen->end_ns &&
                seen->end_ns <= reading->to_ns);
    if (seen->kind == SAMPLE_THREAD_TIME)
        assert_in_range(sample_blocked_ns(seen), 0, seen->end_ns - seen->start_ns);
    else
        assert_in_range(seen->depth, 1, SAMPLE_MAX_DEPTH);
    for (size_t i = 0; i < seen->depth; i++)
        assert_true(reading->names[seen->frames[i].name].kind == NAME_FUNCTION &&
                    reading->names[seen->frames[i].file].kind == NAME_LABEL);
}

static void scramble(byte_buffer *column)
{
    for (int i = 0; i < 3; i++)
        column->items[below((uint32_t)column->count)] = (uint8_t)below(256);
}

static void cut(byte_buffer *column)
{
    column->count = 1 + below((uint32_t)column->count - 1);
}

static void damage_costs_its_own_chunk_at_most(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < 2 * SEEDS; trial++) {
        seed = trial;
        make_samples();
        struct timeline *timeline = open_trail(trial % 2 ? scramble : cut);
        size_t count = read_window(timeline, START_NS, END_NS, check_promises);
        assert_true(count >= SAMPLES - SAMPLES_PER_CHUNK);
        if (trial % 2 == 0)
            assert_int_equal(timeline_catalog(timeline)->sources[0].damaged_chunks, 1);
        timeline_close(timeline);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(a_window_has_exactly_its_share),
        cmocka_unit_test(damage_costs_its_own_chunk_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
