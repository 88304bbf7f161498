#include "timeline/listing.h"

#include <stdio.h>

enum {
    MAX_INLINING_DEPTH = 64 // beyond it, a line has only its outermost caller
};

static const struct source_line unknown_line = { .file = "", .text = "" };

void source_lines_init(struct source_lines *lines, struct catalog *texts)
{
    *lines = (struct source_lines){ .texts = texts };
    *vector_push(&lines->lines) = &unknown_line;
}

void source_lines_deinit(struct source_lines *lines)
{
    map_for_each (entry, &lines->by_identity)
        free(entry->pointer);
    map_deinit(&lines->by_identity);
    vector_deinit(&lines->lines);
}

static const struct source_line *keep_line(struct source_lines *lines, struct source_line line)
{
    size_t depth = 0;
    const struct source_line *outermost = line.inlined_at;
    for (; outermost && outermost->inlined_at; outermost = outermost->inlined_at)
        depth++;
    if (depth + 2 > MAX_INLINING_DEPTH)
        line.inlined_at = outermost;
    line.file = catalog_keep_text(lines->texts, line.file);
    line.text = catalog_keep_text(lines->texts, line.text);
    const uint64_t identity[] = { (uintptr_t)line.file, line.line, (uintptr_t)line.text,
                                  (uintptr_t)line.inlined_at };
    struct map_entry *entry =
        map_insert(&lines->by_identity, map_key_of(identity, sizeof(identity), 0));
    if (!entry->pointer) {
        line.index = (uint32_t)lines->lines.count;
        entry->pointer = memcpy(xcalloc(1, sizeof(line)), &line, sizeof(line));
        *vector_push(&lines->lines) = entry->pointer;
    }
    return entry->pointer;
}

static enum instruction_kind kind_of(const char *opcode)
{
    static const struct {
        enum instruction_kind kind;
        const char *mnemonics;
    } kinds[] = {
        { INSTRUCTION_GLOBAL, " LD ST LDG STG ATOM ATOMG RED REDG " },
        { INSTRUCTION_SHARED, " LDS STS ATOMS LDSM STSM STAS REDAS " },
        { INSTRUCTION_LOCAL, " LDL STL " },
        { INSTRUCTION_BARRIER, " BAR WARPSYNC SYNCS UCGABAR_ARV UCGABAR_WAIT " },
        { INSTRUCTION_SHUFFLE, " SHFL " },
        { INSTRUCTION_CALL, " CALL RET " },
        { INSTRUCTION_MATRIX, " HMMA IMMA DMMA BMMA QMMA OMMA HGMMA IGMMA QGMMA BGMMA WARPGROUP "
                              "UTCHMMA UTCIMMA UTCQMMA UTCOMMA " },
        { INSTRUCTION_COPY, " LDGSTS LDGDEPBAR ARRIVES UBLKCP UBLKRED UTMALDG UTMASTG UTMAREDG " },
    };
    char word[24];
    snprintf(word, sizeof(word), " %.*s ", (int)strcspn(opcode, "."), opcode);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strstr(kinds[i].mnemonics, word))
            return kinds[i].kind;
    return INSTRUCTION_OTHER;
}

static const char *keep_opcode(struct catalog *texts, const char *sass)
{
    if (*sass == '@')
        sass += strcspn(sass, " ");
    sass += strspn(sass, " ");
    autofree char *opcode = xstrndup(sass, strcspn(sass, " "));
    return catalog_keep_text(texts, opcode);
}

void listing_read(struct cursor *listing, struct source_lines *lines,
                  struct inspected_function *function)
{
    VECTOR(const struct source_line *) own = { 0 };
    *vector_push(&own) = &unknown_line;
    for (uint32_t left = get_u32(listing); left && !listing->failed; left--) {
        struct source_line line = { .file = get_text(listing) };
        line.line = get_u32(listing);
        line.text = get_text(listing);
        uint32_t caller = get_below(listing, own.count);
        line.inlined_at = own.items[caller]->line ? own.items[caller] : NULL;
        *vector_push(&own) = *line.file && line.line ? keep_line(lines, line) : &unknown_line;
    }
    VECTOR(struct instruction) instructions = { 0 };
    bool has_lines = false;
    for (uint32_t left = get_u32(listing), offset = 0; left && !listing->failed; left--) {
        uint32_t step = get_below(listing, UINT32_MAX - offset);
        if (!step && instructions.count)
            cursor_fail(listing);
        struct instruction instruction = { .offset = offset += step };
        instruction.line = own.items[get_below(listing, own.count)];
        instruction.control = get_u32(listing);
        instruction.sass = catalog_keep_text(lines->texts, get_text(listing));
        instruction.opcode = keep_opcode(lines->texts, instruction.sass);
        instruction.kind = kind_of(instruction.opcode);
        has_lines |= instruction.line != &unknown_line;
        *vector_push(&instructions) = instruction;
    }
    vector_deinit(&own);
    if (listing->failed) {
        vector_deinit(&instructions);
        return;
    }
    function->instructions = instructions.items;
    function->instruction_count = instructions.count;
    function->has_lines = has_lines;
}

static int compare_offset(const void *offset, const void *instruction)
{
    return COMPARE(*(const uint32_t *)offset, ((const struct instruction *)instruction)->offset);
}

struct instruction inspection_instruction(const struct inspected_function *function,
                                          uint32_t offset)
{
    const struct instruction *listed =
        function && function->instruction_count
            ? bsearch(&offset, function->instructions, function->instruction_count, sizeof(*listed),
                      compare_offset)
            : NULL;
    return listed ? *listed
                  : (struct instruction){ .offset = offset,
                                          .kind = INSTRUCTION_ANY,
                                          .sass = "",
                                          .opcode = "",
                                          .line = &unknown_line };
}
