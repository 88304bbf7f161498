#include "symbols/perf_map.h"

#include <ctype.h>

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

enum {
    SMALLEST_SCALE = 2,
    MAX_FUNCTION_BYTES = 1 << 30,
    MAX_BUCKET_STEPS = 4096,
};

static uint64_t bucket_of(unsigned scale, uint64_t address)
{
    return (address >> 4 * scale) << 4 | scale;
}

static void add_function(struct perf_map *map, uint64_t start, uint64_t size, const char *name)
{
    unsigned scale = SMALLEST_SCALE;
    while (size >> 4 * scale)
        scale++;
    map->scales |= 1U << scale;
    struct jit_function function = { start, size, .name_offset = (uint32_t)map->names.count };
    put_text(&map->names, name);
    const uint64_t buckets[] = { bucket_of(scale, start), bucket_of(scale, start + size - 1) };
    for (int i = 0; i <= (buckets[0] != buckets[1]); i++) {
        struct map_entry *latest = map_insert(&map->buckets, buckets[i]);
        function.earlier[i] = (uint32_t)latest->value;
        latest->value = map->functions.count + 1;
    }
    *vector_push(&map->functions) = function;
}

static bool take_number(char **at, uint64_t *ret)
{
    if (!isxdigit((unsigned char)**at))
        return false;
    *ret = strtoull(*at, at, 16);
    size_t blanks = strspn(*at, " \t");
    *at += blanks;
    return blanks;
}

static void take_line(struct perf_map *map, char *line)
{
    if (!map->line_count++ && !strncmp(line, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
        line += strlen(BYTE_ORDER_MARK);
    line += strspn(line, " \t");
    for (size_t size = strlen(line); size && isspace((unsigned char)line[size - 1]);)
        line[--size] = '\0';
    if (!*line)
        return;
    uint64_t start, size;
    if (!take_number(&line, &start) || !take_number(&line, &size) || size > MAX_FUNCTION_BYTES ||
        start + size < start) {
        if (!map->first_bad_line)
            map->first_bad_line = map->line_count;
    } else if (size) {
        add_function(map, start, size, line);
    }
}

void perf_map_add(struct perf_map *map, const char *text, size_t size)
{
    byte_buffer *line = &map->unfinished_line;
    const char *end = text + size;
    for (const char *newline; (newline = memchr(text, '\n', (size_t)(end - text)));
         text = newline + 1) {
        put_bytes(line, text, (size_t)(newline - text));
        put_text(line, "");
        take_line(map, (char *)line->items);
        line->count = 0;
    }
    put_bytes(line, text, (size_t)(end - text));
}

void perf_map_deinit(struct perf_map *map)
{
    vector_deinit(&map->functions);
    vector_deinit(&map->names);
    vector_deinit(&map->unfinished_line);
    map_deinit(&map->buckets);
    *map = (struct perf_map){ 0 };
}

struct jit_function *perf_map_find(const struct perf_map *map, uint64_t address)
{
    uint64_t best = 0;
    for (uint32_t scales = map->scales; scales; scales &= scales - 1) {
        unsigned scale = (unsigned)__builtin_ctz(scales);
        uint64_t bucket = bucket_of(scale, address);
        const struct map_entry *latest = map_find(&map->buckets, bucket);
        uint64_t number = latest ? latest->value : 0;
        for (int steps = 0; number > best && steps < MAX_BUCKET_STEPS; steps++) {
            const struct jit_function *function = &map->functions.items[number - 1];
            if (address - function->start < function->size)
                best = number;
            else
                number = function->earlier[bucket_of(scale, function->start) != bucket];
        }
    }
    return best ? &map->functions.items[best - 1] : NULL;
}
