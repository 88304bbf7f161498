#include "export/html/content.h"

#include "report/short_names.h"

enum {
    LABEL_WIDTH = 60,
    MAX_CHARACTER_BYTES = 4
};

// Takes over the text. Its width does not bound its size, since combining marks have none.
static json_t *bounded(char *text, size_t width)
{
    if (strlen(text) > width * MAX_CHARACTER_BYTES)
        text[width * MAX_CHARACTER_BYTES] = '\0';
    json_t *value = json_text(text);
    free(text);
    return value;
}

json_t *content_text(const struct content *content, const char *text)
{
    return bounded(shorten_text(text, content->text_width), content->text_width);
}

static json_t *describe_name(const struct content *content, const struct name *name,
                             const char *note)
{
    bool is_symbol = name->kind == NAME_FUNCTION || name->kind == NAME_KERNEL;
    size_t width = content->text_width;
    json_t *text = bounded((is_symbol ? shorten_symbol : shorten_text)(name->text, width), width);
    json_t *row = json_pack("{so ss}", "text", text, "kind", name_kind_key(name->kind));
    if (is_symbol && json_string_length(text) > LABEL_WIDTH)
        json_object_set_new(row, "label",
                            bounded(shorten_symbol(name->text, LABEL_WIDTH), LABEL_WIDTH));
    const char *file = basename(*name->file ? name->file : name->module);
    if (name->kind == NAME_FUNCTION && *file) {
        autofree char *place =
            *name->file && name->line ? xasprintf("%s:%u", file, name->line) : xstrdup(file);
        json_object_set_new(row, "place", bounded(shorten_text(place, LABEL_WIDTH), LABEL_WIDTH));
    }
    if (*note)
        json_object_set_new(row, "note", json_string(note + (*note == ' ')));
    return row;
}

json_t *content_name(struct content *content, const struct name *name, const char *note)
{
    // The catalog's strings stay where they are, so their addresses stand for them.
    const uintptr_t parts[] = { (uintptr_t)name->text, (uintptr_t)name->file,
                                (uintptr_t)name->module, name->line, name->kind };
    uint64_t key = map_key_of(parts, sizeof(parts), map_key_of(note, strlen(note), 0));
    struct map_entry *number = map_insert(&content->name_numbers, key);
    if (!number->value) {
        json_array_append_new(content->names, describe_name(content, name, note));
        number->value = json_array_size(content->names);
    }
    return json_count(number->value - 1);
}

char *content_device_label(const struct timeline_catalog *catalog, size_t device)
{
    const struct timeline_device *entry = &catalog->devices[device];
    const struct timeline_process *process = &catalog->processes[entry->process];
    if (process->has_rank)
        return xasprintf("GPU %u of rank %u", entry->number, process->rank);
    if (catalog->process_count == 1)
        return xasprintf("GPU %u", entry->number);
    return xasprintf("GPU %u of pid %u", entry->number, process->pid);
}

char *content_thread_label(const struct timeline_catalog *catalog, size_t thread)
{
    const struct timeline_thread *entry = &catalog->threads[thread];
    const struct timeline_process *process = &catalog->processes[entry->process];
    return process->has_rank ? xasprintf("rank %u %s", process->rank, entry->name)
                             : xstrdup(entry->name);
}
