#include "timeline/gmon_input.h"

#include "base/text.h"
#include "timeline/gmon_file.h"
#include "trail/catalog.h"
#include "trail/count_chunk.h"
#include "trail/sample_chunk.h"
#include "trail/writer.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <unistd.h>

enum {
    // Ticks are nanoseconds, and every process starts here, since a gmon file has no times of day.
    START_NS = 1000000000,
    CHUNK_BYTES = 1 << 20,
};

static const char notice[] =
    "a gmon file has no stacks and no order in time: each total is the function's own time, and "
    "the "
    "length of the run is its CPU time. Libraries, and calls from them, are missing";

struct converter {
    struct executable executable;
    const char *path; // as typed
    char *module, *command;
    struct trail_writer writer;
    struct chunk_packer packer;
    struct error *error; // the first
    byte_buffer entries;
    struct map ids; // by a key of the name, each plus 1
    struct map untimed;
    uint64_t end_ns;
    int64_t start_unix_ns;
};

static void write_chunk(struct converter *converter, struct chunk_header header,
                        const byte_buffer *columns, size_t column_count)
{
    header.clock_ticks = header.clock_ns = converter->end_ns;
    chunk_pack(&converter->packer, columns, column_count, &header);
    if (!converter->error)
        converter->error =
            trail_writer_append(&converter->writer, header, converter->packer.payload.items);
}

static void write_entries(struct converter *converter, uint8_t flags)
{
    struct chunk_header header = { .kind = CHUNK_CATALOG,
                                   .flags = flags,
                                   .begin_ticks = START_NS,
                                   .end_ticks = converter->end_ns };
    write_chunk(converter, header, &converter->entries, 1);
    converter->entries.count = 0;
}

static void add_entry(struct converter *converter, struct entry entry)
{
    put_entry(&converter->entries, &entry);
    if (converter->entries.count > CHUNK_BYTES)
        write_entries(converter, 0);
}

static uint32_t id_of(struct converter *converter, uint64_t key, struct name name)
{
    struct map_entry *id = map_insert(&converter->ids, key);
    if (!id->value) {
        id->value = converter->ids.count;
        add_entry(converter, (struct entry){
                                 .type = ENTRY_NAME, .id = (uint32_t)id->value - 1, .name = name });
    }
    return (uint32_t)id->value - 1;
}

static uint32_t label_id(struct converter *converter, const char *text)
{
    return id_of(converter, map_key_of(text, strlen(text), NAME_LABEL),
                 (struct name){ NAME_LABEL, text, "", "", "", 0 });
}

static uint32_t function_id(struct converter *converter, uint64_t address)
{
    struct symbol_file *file = converter->executable.file;
    struct symbol symbol = { .file = "" };
    autofree char *stub = NULL;
    if (!symbol_file_find(file, address, &symbol)) {
        stub = symbol_file_plain_name(file, address, &symbol.start);
        symbol.name = stub ? stub : "(unknown code)";
        symbol.start = stub ? symbol.start : 0;
    }
    return id_of(converter, map_key_of(&symbol.start, sizeof(symbol.start), NAME_FUNCTION),
                 (struct name){ NAME_FUNCTION, symbol.name, converter->module,
                                symbol_file_build_id(file), symbol.file, symbol.line });
}

static void write_arcs(struct converter *converter, const struct gmon_file *file, uint32_t thread)
{
    struct count_chunk chunk = { 0 };
    struct count_stretch stretch = { thread, 1, START_NS, START_NS + MAX(file->time_ns, 1) };
    vector_for_each (arc, &file->arcs) {
        struct stored_count count = { .caller = COUNT_NO_CALLER, .calls = arc->calls };
        if (arc->from)
            count.caller = function_id(converter, arc->from);
        count.callee = function_id(converter, arc->to);
        if (!map_insert(&converter->untimed, count.callee + 1)->value++)
            add_entry(
                converter,
                (struct entry){ .type = ENTRY_TIMING, .id = count.callee, .timing = TIMING_NONE });
        count_chunk_put(&chunk, &stretch, &count);
        if (arc == vector_last(&file->arcs) || count_chunk_bytes(&chunk) > CHUNK_BYTES) {
            write_chunk(converter, chunk.header, chunk.columns, CHUNK_MAX_COLUMNS);
            count_chunk_deinit(&chunk);
        }
    }
}

// As in gprof, the time of inlined code is that of the function that holds it.
static struct sample_frame frame_at(struct converter *converter, uint64_t address, bool has_line)
{
    scope_list scopes = { 0 };
    if (has_line)
        symbol_file_scopes(converter->executable.file, address, &scopes);
    const struct scope *scope = scopes.count && scopes.items->file ? scopes.items : NULL;
    struct sample_frame frame = { function_id(converter, address),
                                  .line = scope ? scope->line : 0 };
    frame.file = label_id(converter, scope ? scope->file : "");
    scope_list_deinit(&scopes);
    return frame;
}

static void write_bins(struct converter *converter, const struct gmon_file *file, uint32_t thread)
{
    struct sample_chunk chunk = { 0 };
    vector_for_each (bin, &file->bins) {
        struct stored_sample sample = { .kind = SAMPLE_RUNNING,
                                        .flags = SAMPLE_CUT,
                                        .thread = thread,
                                        .start_ticks = START_NS,
                                        .end_ticks = START_NS,
                                        .count = bin->samples,
                                        .running_ns = bin->time_ns };
        struct sample_frame frame = frame_at(converter, bin->address, file->has_places);
        sample_chunk_put(&chunk, &sample, &frame, 1);
        if (bin == vector_last(&file->bins) || sample_chunk_bytes(&chunk) > CHUNK_BYTES) {
            chunk.header.kind = CHUNK_SAMPLES;
            write_chunk(converter, chunk.header, chunk.columns, CHUNK_MAX_COLUMNS);
            sample_chunk_deinit(&chunk);
        }
    }
}

// GMON_OUT_PREFIX ends a file's name with the pid. Other files are numbered from 1.
static uint32_t pid_of(const char *path, uint32_t position)
{
    const char *dot = strrchr(path, '.');
    char *end = NULL;
    unsigned long pid = dot ? strtoul(dot + 1, &end, 10) : 0;
    return pid && pid <= INT32_MAX && !*end ? (uint32_t)pid : position + 1;
}

static struct error *add_file(struct converter *converter, const char *path, uint32_t id)
{
    cleanup(gmon_file_deinit) struct gmon_file file;
    struct error *error = gmon_file_read(path, &converter->executable, converter->path, &file);
    if (error)
        return error;
    uint64_t end_ns = START_NS + MAX(file.time_ns, 1);
    converter->end_ns = MAX(converter->end_ns, end_ns);
    if (!id)
        converter->start_unix_ns = file.written_unix_ns;
    const char *name = basename(converter->path);
    uint32_t pid = pid_of(path, id);
    add_entry(converter, (struct entry){ .type = ENTRY_PROCESS,
                                         .id = id,
                                         .process = { name, converter->command, START_NS, end_ns,
                                                      .pid = pid } });
    add_entry(
        converter,
        (struct entry){ .type = ENTRY_THREAD, .id = id, .thread = { name, START_NS, id, pid } });
    write_arcs(converter, &file, id);
    write_bins(converter, &file, id);
    return NULL;
}

static void end_trail(struct converter *converter)
{
    add_entry(converter, (struct entry){ .type = ENTRY_RUN,
                                         .run = { converter->command, "an unknown host",
                                                  (uint64_t)converter->start_unix_ns, START_NS,
                                                  .start_ns = START_NS } });
    add_entry(converter, (struct entry){ .type = ENTRY_NOTICE, .notice = notice });
    add_entry(converter, (struct entry){ .type = ENTRY_END, .end.ending = ENDING_COMMAND_ENDED });
    write_entries(converter, CHUNK_LAST);
}

static struct error *convert(int fd, const char *executable, const char *const *paths, size_t count)
{
    struct converter converter = { .path = executable,
                                   .module = realpath(executable, NULL),
                                   .command = text_for_shell(executable) };
    struct error *error = converter.module ? executable_open(executable, &converter.executable)
                                           : error_from_errno(errno, "cannot open %s", executable);
    if (!error)
        error = trail_writer_begin(&converter.writer, fd, "a trail in memory");
    for (uint32_t i = 0; i < count && !error; i++)
        error = add_file(&converter, paths[i], i);
    if (!error)
        end_trail(&converter);

    executable_deinit(&converter.executable);
    chunk_packer_deinit(&converter.packer);
    vector_deinit(&converter.entries);
    map_deinit(&converter.ids);
    map_deinit(&converter.untimed);
    free(converter.module);
    free(converter.command);
    if (error)
        error_destroy(converter.error);
    return error ? error : converter.error;
}

static struct error *open_gmon(const char *executable, const char *const *paths, size_t count,
                               struct timeline **ret)
{
    int fd = memfd_create("gmon", MFD_CLOEXEC);
    if (fd < 0)
        return error_from_errno(errno, "cannot make a trail in memory");
    autofree char *trail = xasprintf("/proc/self/fd/%d", fd);
    struct error *error = convert(fd, executable, paths, count);
    if (!error && !(error = timeline_open((const char *const[]){ trail }, 1, ret)))
        timeline_set_shown_path(*ret, paths[0]);
    close(fd);
    return error;
}

struct error *timeline_open_any(const char *const *paths, size_t path_count,
                                const struct rank_set *ranks, struct timeline **ret)
{
    autofree const char **gmon_paths = xcalloc(path_count, sizeof(char *));
    size_t gmon_count = 0;
    const char *others[2] = { NULL };
    for (size_t i = 0; i < path_count; i++) {
        if (is_gmon_file(paths[i]))
            gmon_paths[gmon_count++] = paths[i];
        else
            others[others[0] != NULL] = paths[i];
    }
    // Of `./app gmon.out`, it is the second that a user would want to hear about.
    if (!gmon_count && others[1] && is_executable_file(paths[0]))
        return access(paths[1], R_OK)
                   ? error_from_errno(errno, "cannot open %s", paths[1])
                   : error_create("%s is an executable, but %s is not a gmon file", paths[0],
                                  paths[1]);
    if (!gmon_count)
        return timeline_open_job(paths, path_count, ranks, ret);
    if (!others[0])
        return error_create("%s is a gmon file, which has no names. Name its executable too",
                            gmon_paths[0]);
    if (others[1])
        return error_create("gmon files go with one executable and nothing else, but neither %s "
                            "nor %s is a gmon file",
                            others[0], others[1]);
    if (ranks)
        return error_create("--ranks: gmon files have no ranks");
    return open_gmon(others[0], gmon_paths, gmon_count, ret);
}
