// A gzipped perftools.profiles.Profile, as profile.proto in pprof's source defines it.
#include "export/stacks/pprof.h"

#include "base/text.h"
#include "base/units.h"
#include "export/protobuf.h"
#include "export/stacks/stack_reading.h"
#include "export/text_buffer.h"
#include "report/facts.h"

#include <libdeflate.h>
#include <sys/param.h>

enum {
    PROFILE_SAMPLE_TYPE = 1,
    PROFILE_SAMPLE = 2,
    PROFILE_MAPPING = 3,
    PROFILE_LOCATION = 4,
    PROFILE_FUNCTION = 5,
    PROFILE_STRING = 6,
    PROFILE_TIME = 9,
    PROFILE_DURATION = 10,
    PROFILE_COMMENT = 13,
    PROFILE_DEFAULT_SAMPLE_TYPE = 14,

    TYPE_NAME = 1,
    TYPE_UNIT = 2,

    SAMPLE_LOCATIONS = 1,
    SAMPLE_VALUES = 2,
    SAMPLE_LABEL = 3,

    LABEL_KEY = 1,
    LABEL_TEXT = 2,
    LABEL_NUMBER = 3,
    LABEL_UNIT = 4,

    MAPPING_ID = 1,
    MAPPING_PATH = 5,
    MAPPING_BUILD_ID = 6,
    MAPPING_HAS_FUNCTIONS = 7,
    MAPPING_HAS_INLINE_FRAMES = 10,

    LOCATION_ID = 1,
    LOCATION_MAPPING = 2,
    LOCATION_LINE = 4,

    LINE_FUNCTION = 1,
    LINE_NUMBER = 2,

    FUNCTION_ID = 1,
    FUNCTION_NAME = 2,
    FUNCTION_FILE = 4,
    FUNCTION_START_LINE = 5,
};

enum {
    // libdeflate takes whole buffers, so a larger profile has several gzip members.
    MEMBER_BYTES = 16 << 20,
    GZIP_LEVEL = 3,
    MAX_COMMENTED_FILES = 10,
};

// A location is a frame together with those that were inlined into it.
struct location {
    uint32_t id;
    uint32_t caller; // the node beneath all its frames
};

// Each kind of message has a buffer, so that one can be added while another is open.
struct pprof {
    const struct stack_tree *tree;
    struct output *output;
    struct libdeflate_compressor *gzip;
    byte_buffer out, strings, mappings, functions;
    struct map string_ids, mapping_ids, function_ids, location_ids; // each from 1
    struct location *locations;                                     // for each node
    VECTOR(byte_buffer) labels;                                     // for each thread, once needed
};

static bool is_new(struct map *ids, uint64_t key, uint64_t *ret_id)
{
    struct map_entry *entry = map_insert(ids, key);
    bool is_added = !entry->value;
    if (is_added)
        entry->value = ids->count;
    *ret_id = entry->value;
    return is_added;
}

// pprof prints strings to the terminal as they are.
static uint64_t string_of(struct pprof *pprof, const char *text)
{
    uint64_t id;
    if (is_new(&pprof->string_ids, map_key_of(text, strlen(text), 0), &id)) {
        autofree char *safe = text_for_terminal(text);
        proto_text(&pprof->strings, PROFILE_STRING, safe);
    }
    return id - 1;
}

static uint64_t mapping_of(struct pprof *pprof, const struct name *name)
{
    if (!*name->module)
        return 0;
    uint64_t id, parts[] = { string_of(pprof, name->module), string_of(pprof, name->build_id) };
    if (is_new(&pprof->mapping_ids, map_key_of(parts, sizeof(parts), 0), &id)) {
        size_t start = proto_open(&pprof->mappings, PROFILE_MAPPING);
        proto_number(&pprof->mappings, MAPPING_ID, id);
        proto_number(&pprof->mappings, MAPPING_PATH, parts[0]);
        proto_number(&pprof->mappings, MAPPING_BUILD_ID, parts[1]);
        // These keep pprof from looking for names in a binary that may have been rebuilt.
        for (unsigned field = MAPPING_HAS_FUNCTIONS; field <= MAPPING_HAS_INLINE_FRAMES; field++)
            proto_number(&pprof->mappings, field, true);
        proto_close(&pprof->mappings, start);
    }
    return id;
}

// A line has no file of its own, so a function whose code lies in two files appears twice.
static uint64_t function_of(struct pprof *pprof, const struct stack_node *node)
{
    const char *mark = stack_node_mark(pprof->tree, node);
    struct name name = stack_node_name(pprof->tree, node);
    bool has_line = node->frame.file != TIMELINE_NONE && node->frame.line;
    const char *file = has_line ? pprof->tree->catalog->names[node->frame.file].text : name.file;
    uint64_t id, parts[] = { node->frame.name, *mark != 0, string_of(pprof, file) };
    if (is_new(&pprof->function_ids, map_key_of(parts, sizeof(parts), 0), &id)) {
        autofree char *shown = xasprintf("%s%s", *name.text ? name.text : "[unnamed]", mark);
        size_t start = proto_open(&pprof->functions, PROFILE_FUNCTION);
        proto_number(&pprof->functions, FUNCTION_ID, id);
        proto_number(&pprof->functions, FUNCTION_NAME, string_of(pprof, shown));
        proto_number(&pprof->functions, FUNCTION_FILE, parts[2]);
        proto_number(&pprof->functions, FUNCTION_START_LINE,
                     strcmp(file, name.file) ? 0 : name.line);
        proto_close(&pprof->functions, start);
    }
    return id;
}

static struct location locate(struct pprof *pprof, const struct stack_node *node)
{
    const struct stack_node *nodes = pprof->tree->nodes.items;
    cleanup(text_buffer_deinit) byte_buffer fields = { 0 };
    for (;; node = &nodes[node->parent]) {
        size_t start = proto_open(&fields, LOCATION_LINE);
        proto_number(&fields, LINE_FUNCTION, function_of(pprof, node));
        proto_number(&fields, LINE_NUMBER,
                     node->frame.file == TIMELINE_NONE ? stack_node_name(pprof->tree, node).line
                                                       : node->frame.line);
        proto_close(&fields, start);
        if (!node->frame.is_inlined || node->depth == 1)
            break;
    }
    uint64_t id;
    if (is_new(&pprof->location_ids, map_key_of(fields.items, fields.count, 0), &id)) {
        struct name name = stack_node_name(pprof->tree, node);
        size_t start = proto_open(&pprof->out, PROFILE_LOCATION);
        proto_number(&pprof->out, LOCATION_ID, id);
        proto_number(&pprof->out, LOCATION_MAPPING, mapping_of(pprof, &name));
        put_bytes(&pprof->out, fields.items, fields.count);
        proto_close(&pprof->out, start);
    }
    return (struct location){ (uint32_t)id, node->parent };
}

static void put_label(struct pprof *pprof, byte_buffer *out, const char *key, const char *text)
{
    size_t start = proto_open(out, SAMPLE_LABEL);
    proto_number(out, LABEL_KEY, string_of(pprof, key));
    proto_number(out, LABEL_TEXT, string_of(pprof, *text ? text : "[unnamed]"));
    proto_close(out, start);
}

// -tagfocus=rank=3 matches only numbers, and without a unit pprof drops a 0.
static void put_number_label(struct pprof *pprof, byte_buffer *out, const char *key,
                             uint32_t number)
{
    size_t start = proto_open(out, SAMPLE_LABEL);
    proto_number(out, LABEL_KEY, string_of(pprof, key));
    proto_number(out, LABEL_NUMBER, number);
    proto_number(out, LABEL_UNIT, string_of(pprof, "count"));
    proto_close(out, start);
}

static const byte_buffer *labels_of(struct pprof *pprof, uint32_t index)
{
    const struct timeline_thread *thread = &pprof->tree->catalog->threads[index];
    const struct timeline_process *process = &pprof->tree->catalog->processes[thread->process];
    vector_extend_to(&pprof->labels, (size_t)index + 1);
    byte_buffer *labels = &pprof->labels.items[index];
    if (!labels->count) {
        put_label(pprof, labels, "process", process->name);
        put_label(pprof, labels, "thread", thread->name);
        put_number_label(pprof, labels, "pid", process->pid);
        put_number_label(pprof, labels, "tid", thread->tid);
        if (process->has_rank)
            put_number_label(pprof, labels, "rank", process->rank);
    }
    return labels;
}

static void put_sample(struct pprof *pprof, uint32_t leaf)
{
    const struct stack_node *nodes = pprof->tree->nodes.items;
    byte_buffer *out = &pprof->out;
    size_t sample = proto_open(out, PROFILE_SAMPLE);
    size_t list = proto_open(out, SAMPLE_LOCATIONS);
    for (uint32_t at = leaf; pprof->locations[at].id; at = pprof->locations[at].caller)
        put_varint(out, pprof->locations[at].id);
    proto_close(out, list);
    list = proto_open(out, SAMPLE_VALUES);
    for (size_t i = 0; i < METRIC_COUNT; i++)
        put_varint(out, MIN(stack_node_value(&nodes[leaf], &metrics[i]), INT64_MAX));
    proto_close(out, list);
    if (nodes[leaf].thread != TIMELINE_NONE) {
        const byte_buffer *labels = labels_of(pprof, nodes[leaf].thread);
        put_bytes(out, labels->items, labels->count);
    }
    proto_close(out, sample);
}

static void write_member(struct pprof *pprof)
{
    byte_buffer *others[] = { &pprof->strings, &pprof->mappings, &pprof->functions };
    for (size_t i = 0; i < COUNT_OF(others); i++) {
        put_bytes(&pprof->out, others[i]->items, others[i]->count);
        vector_deinit(others[i]);
    }
    size_t room = libdeflate_gzip_compress_bound(pprof->gzip, pprof->out.count);
    autofree void *packed = xreallocarray(NULL, room, 1);
    output_write(
        pprof->output, packed,
        libdeflate_gzip_compress(pprof->gzip, pprof->out.items, pprof->out.count, packed, room));
    pprof->out.count = 0;
}

// Takes over the text.
static void put_comment(struct pprof *pprof, char *text)
{
    proto_number(&pprof->out, PROFILE_COMMENT, string_of(pprof, text));
    free(text);
}

static void put_header(struct pprof *pprof, const struct export_request *request,
                       const struct export_result *result)
{
    const struct timeline_catalog *catalog = pprof->tree->catalog;
    byte_buffer *out = &pprof->out;
    for (size_t i = 0; i < METRIC_COUNT; i++) {
        size_t start = proto_open(out, PROFILE_SAMPLE_TYPE);
        proto_number(out, TYPE_NAME, string_of(pprof, metrics[i].name));
        proto_number(out, TYPE_UNIT,
                     string_of(pprof, metrics[i].is_time ? "nanoseconds" : "count"));
        proto_close(out, start);
    }
    proto_number(out, PROFILE_DEFAULT_SAMPLE_TYPE, string_of(pprof, result->metric->name));
    uint64_t from_ns = MAX(request->selection.from_ns, catalog->start_ns);
    uint64_t to_ns = MIN(request->selection.to_ns ?: UINT64_MAX, catalog->end_ns);
    proto_number(out, PROFILE_TIME,
                 (uint64_t)catalog->sources[0].start_unix_ns + from_ns -
                     catalog->sources[0].start_ns);
    proto_number(out, PROFILE_DURATION, to_ns > from_ns ? to_ns - from_ns : 0);

    for (size_t i = 0; i < MIN(catalog->source_count, MAX_COMMENTED_FILES); i++)
        put_comment(pprof, xasprintf("Command: %s", catalog->sources[i].command));
    if (count_lost(catalog))
        put_comment(pprof, xasprintf("Incomplete: events lost: %s",
                                     format_count(count_lost(catalog)).text));
    if (!timeline_is_complete(request->timeline))
        put_comment(pprof, xstrdup("Incomplete: a trail is cut short, damaged or missing"));
    if (result->warning)
        put_comment(pprof, xasprintf("Limit: %s", result->warning));
}

static void pprof_deinit(struct pprof *pprof)
{
    libdeflate_free_compressor(pprof->gzip);
    vector_deinit(&pprof->out);
    map_deinit(&pprof->string_ids);
    map_deinit(&pprof->mapping_ids);
    map_deinit(&pprof->function_ids);
    map_deinit(&pprof->location_ids);
    free(pprof->locations);
    vector_for_each (labels, &pprof->labels)
        vector_deinit(labels);
    vector_deinit(&pprof->labels);
}

struct error *pprof_export(const struct export_request *request, struct output *output,
                           struct export_result *ret)
{
    cleanup(stack_tree_deinit) struct stack_tree tree = { .catalog =
                                                              timeline_catalog(request->timeline),
                                                          .is_detailed = true };
    struct error *error = output_start(output);
    if (!error)
        error = read_stacks(request->timeline, request->selection, NULL, &tree);
    if (error)
        return error;
    map_deinit(&tree.children);
    ret->metric = request->metric ? request->metric : stack_tree_default_metric(&tree);
    for (enum stack_family family = 0; family < FAMILY_COUNT && !ret->warning; family++)
        ret->warning = stack_tree_explain_limits(&tree, family);

    cleanup(pprof_deinit) struct pprof pprof = {
        .tree = &tree,
        .output = output,
        .gzip = libdeflate_alloc_compressor(GZIP_LEVEL),
        .locations = xcalloc(tree.nodes.count, sizeof(*pprof.locations)),
    };
    if (!pprof.gzip)
        out_of_memory();
    string_of(&pprof, "");
    put_header(&pprof, request, ret);
    for (uint32_t i = 0; i < tree.nodes.count; i++) {
        const struct stack_node *node = &tree.nodes.items[i];
        if (node->depth)
            pprof.locations[i] = locate(&pprof, node);
        if (node->self_ns || node->count) {
            put_sample(&pprof, i);
            ret->count++;
        }
        if (pprof.out.count + pprof.strings.count >= MEMBER_BYTES)
            write_member(&pprof);
    }
    write_member(&pprof);
    return NULL;
}
