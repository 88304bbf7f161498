// Seeded counts go into chunks, and come back through the timeline: whole, through windows, and
// from chunks that are damaged under a sound checksum.
#include "timeline/timeline.h"
#include "trail/catalog.h"
#include "trail/count_chunk.h"
#include "trail/writer.h"

#include <setjmp.h>
#include <sys/mman.h>
#include <unistd.h>

#include <cmocka.h>

enum {
    SEEDS = 200,
    STRETCHES = 40,
    STRETCHES_PER_CHUNK = 10,
    STRETCH_NS = 1000,
    FUNCTIONS = 3,
    START_NS = 1000,
    END_NS = START_NS + STRETCHES * STRETCH_NS
};

// Each stretch has one arc into each function.
static struct stored_count made[STRETCHES][FUNCTIONS];
static unsigned seed;

static uint32_t below(uint32_t limit)
{
    return (uint32_t)rand_r(&seed) % limit;
}

static void make_counts(void)
{
    for (size_t i = 0; i < STRETCHES; i++) {
        for (uint32_t callee = 0; callee < FUNCTIONS; callee++) {
            made[i][callee].caller = below(4) ? below(FUNCTIONS) : COUNT_NO_CALLER;
            made[i][callee].callee = callee;
            made[i][callee].calls = 1 + below(1000);
            made[i][callee].calls <<= below(54);
        }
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
        { ENTRY_NAME, FUNCTIONS, .name = { NAME_LABEL, "label", "", "", "", 0 } },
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
    for (size_t first = 0; first < STRETCHES; first += STRETCHES_PER_CHUNK) {
        struct count_chunk chunk = { 0 };
        for (size_t i = first; i < first + STRETCHES_PER_CHUNK; i++) {
            uint64_t start = START_NS + i * STRETCH_NS;
            count_chunk_put(&chunk,
                            &(struct count_stretch){ 0, FUNCTIONS, start, start + STRETCH_NS },
                            made[i]);
        }
        if (harm && !first)
            harm(&chunk.columns[below(3)]);
        append(&writer, chunk.header, chunk.columns, CHUNK_MAX_COLUMNS);
        count_chunk_deinit(&chunk);
    }
    struct timeline *timeline;
    assert_null(timeline_open((const char *const[]){ path }, 1, &timeline));
    close(fd);
    return timeline;
}

struct reading {
    const struct timeline_catalog *catalog;
    uint64_t from_ns, to_ns;
    size_t count;
    uint64_t calls[STRETCHES][FUNCTIONS];
};

static uint32_t id_of(const struct reading *reading, uint32_t name)
{
    return name == TIMELINE_NONE ? COUNT_NO_CALLER
                                 : (uint32_t)(*reading->catalog->names[name].text - '0');
}

static bool is_function(const struct reading *reading, uint32_t name)
{
    return name < reading->catalog->name_count &&
           reading->catalog->names[name].kind == NAME_FUNCTION;
}

static void check_promises(void *context, const struct timeline_count *seen)
{
    struct reading *reading = context;
    reading->count++;
    assert_int_equal(seen->thread, 0);
    assert_true(reading->from_ns <= seen->start_ns && seen->start_ns < seen->end_ns &&
                seen->end_ns <= reading->to_ns);
    assert_true(is_function(reading, seen->callee));
    assert_true(seen->caller == TIMELINE_NONE || is_function(reading, seen->caller));
}

static void check_count(void *context, const struct timeline_count *seen)
{
    struct reading *reading = context;
    check_promises(context, seen);
    size_t stretch = (seen->start_ns - START_NS) / STRETCH_NS;
    const struct stored_count *real = &made[stretch][id_of(reading, seen->callee)];
    assert_int_equal(id_of(reading, seen->caller), real->caller);
    uint64_t kept_ns = seen->end_ns - seen->start_ns;
    assert_int_equal(seen->is_estimate, kept_ns != STRETCH_NS);
    uint64_t share = (uint64_t)((unsigned __int128)real->calls * kept_ns / STRETCH_NS);
    assert_in_range(seen->calls, share, share + seen->is_estimate);
    reading->calls[stretch][real->callee] += seen->calls;
}

static void read_window(struct timeline *timeline, uint64_t from_ns, uint64_t to_ns,
                        struct reading *reading,
                        void (*check)(void *context, const struct timeline_count *seen))
{
    reading->catalog = timeline_catalog(timeline);
    reading->from_ns = from_ns;
    reading->to_ns = to_ns;
    assert_null(timeline_read(timeline,
                              &(struct timeline_selection){ .from_ns = from_ns, .to_ns = to_ns },
                              &(struct timeline_visitor){ .context = reading, .count = check }));
}

static void windows_that_tile_a_trail_add_up_to_it(void **state)
{
    (void)state;
    for (unsigned trial = 0; trial < SEEDS; trial++) {
        seed = trial;
        make_counts();
        struct timeline *timeline = open_trail(NULL);
        struct reading reading = { 0 };
        for (uint64_t from_ns = START_NS, to_ns; from_ns < END_NS; from_ns = to_ns) {
            // Half of the edges fall on or beside a stretch's own.
            to_ns = from_ns + 1 + below(trial % 2 ? END_NS : STRETCH_NS);
            if (below(2))
                to_ns = (to_ns / STRETCH_NS + 1) * STRETCH_NS + below(3) - 1;
            read_window(timeline, from_ns, to_ns, &reading, check_count);
        }
        for (size_t i = 0; i < STRETCHES; i++)
            for (size_t callee = 0; callee < FUNCTIONS; callee++)
                assert_int_equal(reading.calls[i][callee], made[i][callee].calls);
        assert_int_equal(timeline_catalog(timeline)->sources[0].damaged_chunks, 0);
        timeline_close(timeline);
    }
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
        make_counts();
        struct timeline *timeline = open_trail(trial % 2 ? scramble : cut);
        struct reading reading = { 0 };
        read_window(timeline, START_NS, END_NS, &reading, check_promises);
        assert_true(reading.count >= (size_t)(STRETCHES - STRETCHES_PER_CHUNK) * FUNCTIONS);
        if (trial % 2 == 0)
            assert_int_equal(timeline_catalog(timeline)->sources[0].damaged_chunks, 1);
        timeline_close(timeline);
    }
}

int main(void)
{
    const struct CMUnitTest tests[] = {
        cmocka_unit_test(windows_that_tile_a_trail_add_up_to_it),
        cmocka_unit_test(damage_costs_its_own_chunk_at_most),
    };
    return cmocka_run_group_tests(tests, NULL, NULL);
}
