// Usage: write_trail FILE < SCRIPT
// Writes a trail in which a test has chosen every time. tests/e2e/scripted_trail.py makes the
// script: one command to a line, with tabs between its fields. Ticks are nanoseconds.
#include "trail/catalog.h"
#include "trail/message_chunk.h"
#include "trail/sample_chunk.h"
#include "trail/sensor_chunk.h"
#include "trail/thread_chunk.h"
#include "trail/work_chunk.h"
#include "trail/writer.h"

#include <fcntl.h>
#include <stdio.h>
#include <unistd.h>

enum {
    MAX_THREADS = 16,
    MAX_FRAMES = 64
};

static struct trail_writer writer;
static struct chunk_packer packer;
static byte_buffer catalog;
static uint32_t entry_counts[ENTRY_TYPE_COUNT];
static struct work_chunk work;
static struct sample_chunk samples;
static struct thread {
    struct thread_chunk chunk;
    struct message_chunk messages;
    uint32_t sequence;
} threads[MAX_THREADS];
static uint64_t origin_ns, end_ns;
static char *fields;

static void check(struct error *error)
{
    if (error) {
        error_report(error);
        exit(1);
    }
}

static const char *text(void)
{
    return fields ? strsep(&fields, "\t\n") : "";
}

static bool has_more(void)
{
    return fields && *fields;
}

static uint64_t number(void)
{
    return strtoull(text(), NULL, 10);
}

static void append(struct chunk_header header, const byte_buffer *columns, size_t count)
{
    header.clock_ticks = header.clock_ns = header.flags & CHUNK_LAST ? end_ns : origin_ns;
    chunk_pack(&packer, columns, count, &header);
    check(trail_writer_append(&writer, header, packer.payload.items));
}

static void add_entry(struct entry entry)
{
    entry.id = entry_counts[entry.type]++;
    put_entry(&catalog, &entry);
}

static void put_rest_as_args(byte_buffer *buffer)
{
    struct arg items[MAX_ARGS] = { 0 };
    size_t count = 0;
    for (; has_more(); count++) {
        items[count].name = number();
        items[count].type = number();
        items[count].as_uint = number();
    }
    put_args(buffer, (struct args){ items, count });
}

static void run(void)
{
    origin_ns = number();
    end_ns = number();
    struct entry entry = { ENTRY_RUN,
                           .run = { "scripted", .start_ticks = origin_ns, .start_ns = origin_ns } };
    entry.run.host = text();
    entry.run.start_unix_ns = number();
    add_entry(entry);
}

static void job(void)
{
    struct entry entry = { ENTRY_JOB, .job.launcher = "script" };
    entry.job.rank = number();
    entry.job.size = number();
    add_entry(entry);
}

static void name(void)
{
    struct entry entry = { ENTRY_NAME, .name.build_id = "" };
    entry.name.kind = number();
    entry.name.module = text();
    entry.name.file = text();
    entry.name.line = number();
    entry.name.text = text();
    add_entry(entry);
}

static void process(void)
{
    add_entry((struct entry){
        ENTRY_PROCESS, .process = { "scripted", "scripted", origin_ns, end_ns, .pid = number() } });
}

static void thread(void)
{
    struct entry entry = { ENTRY_THREAD, .thread.start_ticks = origin_ns };
    entry.thread.tid = number();
    entry.thread.name = text();
    add_entry(entry);
}

static void device(void)
{
    add_entry((struct entry){ ENTRY_DEVICE, .device = { "Scripted", "script", 0, number() } });
}

// Reads a thread, a time and a stack, and puts an operation on that stack.
static byte_buffer *put_operation(enum thread_operation operation)
{
    struct thread_chunk *chunk = &threads[number()].chunk;
    uint64_t time_ns = number();
    uint64_t stack = number();
    if (!chunk->columns[COLUMN_OPERATIONS].count)
        thread_chunk_reset(chunk, time_ns);
    byte_buffer *details = thread_chunk_put(chunk, OP_SWITCH, time_ns);
    put_varint(details, stack);
    put_varint(details, stack ? STACK_RANGES : STACK_THREAD);
    put_varint(details, 0);
    chunk->slice_count += operation == OP_ENTER_DETAILED;
    return thread_chunk_put(chunk, operation, time_ns);
}

static void enter(void)
{
    byte_buffer *details = put_operation(OP_ENTER_DETAILED);
    put_varint(details, number());
    bool has_link = number();
    put_varint(details, has_link);
    if (has_link) // work is matched by its time, so any link will do
        put_delta(details, 1, 0);
    put_rest_as_args(details);
}

static void leave(void)
{
    put_rest_as_args(put_operation(OP_EXIT_DETAILED));
}

static void put_work(void)
{
    struct stored_work one = { .flags = number(), .latest_ticks = end_ns };
    one.thread = number();
    one.name = number();
    one.start_ticks = number();
    one.end_ticks = number();
    one.earliest_ticks = number();
    one.device = number();
    one.stream = number();
    one.size_bytes = number();
    byte_buffer args = { 0 };
    put_rest_as_args(&args);
    work_chunk_put(&work, &one, cursor_over(args.items, args.count));
    vector_deinit(&args);
}

static void sample(void)
{
    struct stored_sample one = { .kind = number(), .count = 1 };
    one.thread = number();
    one.start_ticks = number();
    one.end_ticks = number();
    one.running_ns = number();
    struct sample_frame frames[MAX_FRAMES];
    size_t depth = 0;
    while (has_more())
        frames[depth++] = (struct sample_frame){ .name = number() };
    sample_chunk_put(&samples, &one, frames, depth);
}

static void message(void)
{
    struct stored_message one;
    for (int field = 0; field < MESSAGE_FIELD_COUNT; field++)
        one.fields[field] = number();
    one.start_ticks = number();
    one.wait_start_ticks = number();
    one.end_ticks = number();
    message_chunk_put(&threads[one.thread].messages, &one);
}

static void flush(void)
{
    if (catalog.count)
        append((struct chunk_header){ .kind = CHUNK_CATALOG }, &catalog, 1);
    catalog.count = 0;
    if (work.header.slice_count) {
        work.header.kind = CHUNK_WORK;
        append(work.header, work.columns, CHUNK_MAX_COLUMNS);
        work_chunk_deinit(&work);
    }
    if (sample_chunk_bytes(&samples)) {
        samples.header.kind = CHUNK_SAMPLES;
        append(samples.header, samples.columns, CHUNK_MAX_COLUMNS);
        sample_chunk_deinit(&samples);
    }
    for (uint32_t i = 0; i < MAX_THREADS; i++) {
        struct message_chunk *messages = &threads[i].messages;
        if (messages->header.slice_count)
            append(messages->header, messages->columns, CHUNK_MAX_COLUMNS);
        message_chunk_deinit(messages);
        struct thread_chunk *chunk = &threads[i].chunk;
        if (!chunk->columns[COLUMN_OPERATIONS].count)
            continue;
        append((struct chunk_header){ .kind = CHUNK_THREAD,
                                      .thread = i,
                                      .sequence = threads[i].sequence++,
                                      .slice_count = chunk->slice_count,
                                      .begin_ticks = chunk->begin_ticks,
                                      .end_ticks = chunk->last_ticks },
               chunk->columns, CHUNK_MAX_COLUMNS);
        thread_chunk_deinit(chunk);
    }
}

static void memory(void)
{
    struct stored_reading reading = { .sensor = SENSOR_GPU_MEMORY, .owner = number() };
    reading.label = text();
    reading.start_ticks = number();
    reading.end_ticks = number();
    reading.value = number();
    struct sensor_chunk chunk = { 0 };
    sensor_chunk_put(&chunk, &reading);
    chunk.header.kind = CHUNK_SENSORS;
    append(chunk.header, chunk.columns, CHUNK_MAX_COLUMNS);
    sensor_chunk_deinit(&chunk);
}

int main(int argc, char **argv)
{
    static const struct {
        const char *word;
        void (*act)(void);
    } commands[] = { { "run", run },       { "name", name },       { "process", process },
                     { "thread", thread }, { "device", device },   { "enter", enter },
                     { "leave", leave },   { "work", put_work },   { "sample", sample },
                     { "memory", memory }, { "message", message }, { "flush", flush },
                     { "job", job } };
    if (argc != 2)
        return 2;
    check(trail_writer_begin(&writer, creat(argv[1], 0600), argv[1]));
    for (char line[4096]; (fields = fgets(line, sizeof(line), stdin));) {
        const char *word = text();
        size_t i = 0;
        while (i < COUNT_OF(commands) && strcmp(word, commands[i].word))
            i++;
        if (i == COUNT_OF(commands))
            check(error_create("'%s' is not a command", word));
        commands[i].act();
    }
    flush();
    add_entry((struct entry){ ENTRY_END, .end = { ENDING_COMMAND_ENDED, true, 0 } });
    append((struct chunk_header){ .kind = CHUNK_CATALOG, .flags = CHUNK_LAST, .end_ticks = end_ns },
           &catalog, 1);
    vector_deinit(&catalog);
    chunk_packer_deinit(&packer);
    return close(writer.fd) != 0;
}
