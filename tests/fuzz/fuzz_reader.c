// Reports on and exports a trail. The mutator changes what is inside a chunk and then repairs its
// checksums, so that every input is a real file, and most reach the decoders.

#include "export/export.h"
#include "export/records/record.h"
#include "report/gpu/gpu.h"
#include "report/inspect/inspect.h"
#include "report/report.h"
#include "trail/reader.h"
#include "trail/writer.h"

#include <sys/mman.h>
#include <unistd.h>

size_t LLVMFuzzerMutate(uint8_t *data, size_t size, size_t max_size);

struct memory_file {
    int fd;
    char *path;
};

static void fill(struct memory_file *file, const uint8_t *data, size_t size)
{
    if (!file->path)
        file->path = xasprintf("/proc/self/fd/%d", file->fd = memfd_create("trail", 0));
    if (ftruncate(file->fd, 0) < 0 || pwrite(file->fd, data, size, 0) < 0 ||
        lseek(file->fd, 0, SEEK_SET))
        abort();
}

static struct memory_file input, rewritten;

static void copy_chunk(struct trail_writer *writer, struct chunk_header header,
                       const struct cursor *cursors, unsigned *seed, bool mutates)
{
    static struct chunk_packer packer;
    byte_buffer columns[CHUNK_MAX_COLUMNS] = { 0 };
    for (size_t i = 0; i < CHUNK_MAX_COLUMNS; i++)
        put_bytes(&columns[i], cursors[i].at, cursor_left(&cursors[i]));
    unsigned part = (unsigned)rand_r(seed) % (CHUNK_MAX_COLUMNS + 1);
    if (mutates && part == CHUNK_MAX_COLUMNS) {
        LLVMFuzzerMutate((uint8_t *)&header, sizeof(header), sizeof(header));
    } else if (mutates) {
        byte_buffer *column = &columns[header.kind == CHUNK_CATALOG ? 0 : part];
        vector_reserve(column, 16);
        column->count = LLVMFuzzerMutate(column->items, column->count, column->count + 16);
    }
    chunk_pack(&packer, columns, CHUNK_MAX_COLUMNS, &header);
    error_destroy(trail_writer_append(writer, header, packer.payload.items));
    for (size_t i = 0; i < CHUNK_MAX_COLUMNS; i++)
        vector_deinit(&columns[i]);
}

size_t LLVMFuzzerCustomMutator(uint8_t *data, size_t size, size_t max_size, unsigned seed)
{
    fill(&input, data, size);
    struct trail_reader *reader = NULL;
    if (rand_r(&seed) % 10)
        error_destroy(trail_reader_open(input.path, &reader));
    if (!reader)
        return LLVMFuzzerMutate(data, size, max_size);
    int chunk_count = 1;
    for (struct chunk chunk = { 0 }; trail_reader_next(reader, &chunk);)
        chunk_count++;

    fill(&rewritten, data, 0);
    struct trail_writer writer;
    error_destroy(trail_writer_begin(&writer, rewritten.fd, rewritten.path));
    struct cursor columns[CHUNK_MAX_COLUMNS];
    for (struct chunk chunk = { 0 }; trail_reader_next(reader, &chunk);)
        if (trail_reader_unpack(reader, &chunk, columns) && rand_r(&seed) % (10 * chunk_count))
            copy_chunk(&writer, chunk.header, columns, &seed, rand_r(&seed) % chunk_count < 2);
    trail_reader_close(reader);
    return (size_t)pread(rewritten.fd, data, max_size, 0);
}

static void report(struct timeline *timeline, const struct timeline_selection *selection,
                   size_t choice)
{
    struct profile profile;
    struct profile_request request = {
        .max_tree_nodes = 300, .stacks = true, .sampled_arcs = true, .sampled_lines = true
    };
    struct error *error = profile_read(timeline, selection, request, &profile);
    struct gpu_report gpu = { 0 };
    profile.gpu = &gpu;
    if (!error)
        error = gpu_read(timeline, &profile, &gpu);
    if (!error) {
        struct view_options options = { true, true, true, true, true, true, .width = 100 };
        struct view view;
        view_init(&view, &profile, &options);
        (choice == 0 ? report_text : choice == 1 ? report_json : report_csv)(&view);
        (choice == 0 ? gpu_print_text : gpu_print_csv)(&view);
        gpu_write_json(&(struct json_writer){ 0 }, &view);
        view_deinit(&view);
    }
    gpu_report_deinit(&gpu);
    error_destroy(error);
    profile_deinit(&profile);
}

// Returns whether the trail is from `inspect`.
static bool inspect(struct timeline *timeline)
{
    const struct view_options options = { .width = 100 };
    cleanup(inspect_report_deinit) struct inspect_report report;
    inspect_report_init(&report, timeline, &options);
    if (!report.inspection->modes)
        return false;
    inspect_report_analyse(&report);
    inspect_print_text(&report);
    inspect_write_json(&report, &(struct json_writer){ 0 });
    error_destroy(inspect_print_csv(&report));
    return true;
}

static void export(struct timeline *timeline, const struct timeline_selection *selection,
                   const char *format, size_t choice)
{
    struct export_request request = { .timeline = timeline,
                                      .selection = *selection,
                                      .record_types = ALL_RECORD_TYPES,
                                      .max_slices = choice ? EXPORT_DEFAULT_MAX_SLICES : 100 };
    struct output *output = output_create("/dev/null", timeline_catalog(timeline));
    struct export_result result;
    error_destroy(export_format_named(format)->write(&request, output, &result));
    output_destroy(output);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    fill(&input, data, size);
    struct timeline *timeline = NULL;
    error_destroy(timeline_open((const char *const[]){ input.path }, 1, &timeline));
    if (!timeline)
        return 0;
    const struct timeline_catalog *catalog = timeline_catalog(timeline);
    struct timeline_selection selection = { .times = size / 10 % 3 };
    if (size % 2) {
        uint64_t third_ns = (catalog->end_ns - catalog->start_ns) / 3;
        selection.from_ns = catalog->start_ns + third_ns;
        selection.to_ns = catalog->end_ns - third_ns + 1;
    }
    size_t choice = size / 2 % 5;
    if (inspect(timeline) && choice == 0)
        export(timeline, &selection, "ndjson", 0);
    else if (choice < 3)
        report(timeline, &selection, choice);
    else
        export(timeline, &selection, "perfetto", choice - 3);
    timeline_close(timeline);
    return 0;
}
