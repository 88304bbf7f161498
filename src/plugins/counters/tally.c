#include "plugins/counters/tally.h"

#include "plugins/counters/modules.h"

#include <search.h>

enum {
    ROWS_PER_RECORD = 1024
};

struct block {
    struct block *next;
    size_t row_count;
    struct counters_header header; // the record starts here
    struct counters_row rows[ROWS_PER_RECORD];
};

// The functions of one name. A graph may have several, as when Triton specialises a kernel.
struct tallied_function {
    struct tallied_function *next;
    const char *name;
    struct variant {
        struct variant *next;
        uint32_t checksum;
        struct block *blocks;
    } * variants;
    uint32_t launch_count, selected_count;
    uint32_t id, first_launch; // once announced
};

static int compare_names(const void *a, const void *b)
{
    return strcmp(((const struct tallied_function *)a)->name,
                  ((const struct tallied_function *)b)->name);
}

// NULL if memory ran out.
static struct tallied_function *find_function(struct tally *tally, const char *name)
{
    if (tally->last_used && !strcmp(tally->last_used->name, name))
        return tally->last_used;
    struct tallied_function **found =
        tfind(&(struct tallied_function){ .name = name }, &tally->tree, compare_names);
    if (found)
        return tally->last_used = *found;
    size_t name_size = strlen(name) + 1;
    struct tallied_function *function = library_allocated(calloc(1, sizeof(*function) + name_size));
    if (!function)
        return NULL;
    function->name = memcpy(function + 1, name, name_size);
    if (!library_allocated(tsearch(function, &tally->tree, compare_names))) {
        free(function);
        return NULL;
    }
    function->next = tally->functions;
    return tally->last_used = tally->functions = function;
}

static struct variant *find_variant(struct tallied_function *function, uint32_t checksum)
{
    struct variant **link = &function->variants;
    while (*link && (*link)->checksum != checksum)
        link = &(*link)->next;
    if (!*link && (*link = library_allocated(calloc(1, sizeof(**link)))))
        (*link)->checksum = checksum;
    return *link;
}

static struct block *find_room(struct variant *variant)
{
    if (variant->blocks && variant->blocks->row_count < ROWS_PER_RECORD)
        return variant->blocks;
    struct block *block = library_allocated(malloc(sizeof(*block)));
    if (block) {
        block->next = variant->blocks;
        block->row_count = 0;
        variant->blocks = block;
    }
    return block;
}

void tally_add(struct tally *tally, uint32_t checksum, const char *name, struct counters_row row)
{
    if (!row.value)
        return;
    struct tallied_function *function = find_function(tally, name ? name : "unknown");
    struct variant *variant = function ? find_variant(function, checksum) : NULL;
    struct block *block = variant ? find_room(variant) : NULL;
    if (block)
        block->rows[block->row_count++] = row;
    else
        host->lost(1);
}

// Returns the launch's id, or 0 if it is not selected.
static uint32_t announce_launch(struct tallied_function *kernel, struct inspect_launch launch)
{
    kernel->launch_count++;
    if (!launch.number)
        return 0;
    if (!kernel->selected_count++)
        kernel->id = kernel->variants ? modules_announce(kernel->variants->checksum, kernel->name)
                                      : modules_announce_by_name(kernel->name);
    launch.function = kernel->id;
    uint32_t id = inspect_announce_launch(&launch);
    if (!kernel->first_launch)
        kernel->first_launch = id;
    return id;
}

static void emit_function(const struct tallied_function *function, enum inspection_kind kind,
                          uint32_t launch)
{
    struct counters_header header = { function->id, function->launch_count };
    // A short kernel may have no sample, but every kernel has an instruction.
    if (!function->variants && kind == INSPECTION_INSTRUCTIONS) {
        host->lost(function->launch_count);
        inspect_notice("CUPTI gave no counts for some launches, which are left out");
    } else if (!function->variants) {
        inspect_emit(kind, launch, &header, sizeof(header));
    }
    for (struct variant *variant = function->variants; variant; variant = variant->next) {
        header.function = modules_announce(variant->checksum, function->name);
        for (struct block *block = variant->blocks; block; block = block->next) {
            block->header = header;
            inspect_emit(kind, launch, &block->header,
                         sizeof(header) + block->row_count * sizeof(*block->rows));
            header.launch_count = 0;
        }
    }
}

void tally_emit(struct tally *tally, enum inspection_kind kind,
                const struct kernel_launch *launches, size_t count)
{
    uint32_t first_launch = 0;
    for (size_t i = 0; i < count; i++) {
        struct tallied_function *kernel = find_function(tally, launches[i].name);
        uint32_t id = kernel ? announce_launch(kernel, launches[i].launch) : 0;
        first_launch = first_launch ? first_launch : id;
    }
    for (struct tallied_function *at = tally->functions; at; at = at->next) {
        if (at->selected_count && at->selected_count < at->launch_count)
            inspect_notice("a graph launches a selected kernel several times, and CUPTI cannot "
                           "tell those launches apart: the figures cover them all");
        if (at->selected_count && at->variants && at->variants->next)
            inspect_notice("a graph has different kernels of one name: each has its own figures, "
                           "but one has all their launches");
        // What was never launched was called, and CUPTI does not say by which kernel.
        if (at->selected_count || !at->launch_count)
            emit_function(at, kind, at->selected_count ? at->first_launch : first_launch);
    }
}

static void destroy_function(void *item)
{
    struct tallied_function *function = item;
    for (struct variant *variant; (variant = function->variants); free(variant)) {
        function->variants = variant->next;
        for (struct block *block; (block = variant->blocks); free(block))
            variant->blocks = block->next;
    }
    free(function);
}

void tally_deinit(struct tally *tally)
{
    tdestroy(tally->tree, destroy_function);
    *tally = (struct tally){ 0 };
}
