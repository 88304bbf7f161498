#include "record/given_names.h"

struct given_name {
    char *text; // until it has been written
    bool is_bound;
    uint32_t device, stream;
};

void given_names_write(struct given_names *names, uint32_t device, uint32_t stream,
                       const char *text)
{
    sink_entry(
        names->sink,
        &(struct entry){ .type = ENTRY_GIVEN_NAME, .id = device, .given_name = { text, stream } });
}

static struct given_name *find_or_add(struct given_names *names, uint64_t handle)
{
    struct map_entry *entry = map_insert(&names->by_handle, map_key_of(&handle, sizeof(handle), 0));
    if (!entry->pointer)
        entry->pointer = xcalloc(1, sizeof(struct given_name));
    return entry->pointer;
}

static void write_if_whole(struct given_names *names, struct given_name *name)
{
    if (!name->is_bound || !name->text)
        return;
    given_names_write(names, name->device, name->stream, name->text);
    free(name->text);
    name->text = NULL;
}

void given_names_name(struct given_names *names, uint64_t handle, const char *text)
{
    struct given_name *name = find_or_add(names, handle);
    free(name->text);
    name->text = xstrdup(text);
    write_if_whole(names, name);
}

void given_names_bind(struct given_names *names, uint64_t handle, uint32_t device, uint32_t stream)
{
    struct given_name *name = find_or_add(names, handle);
    *name = (struct given_name){ name->text, true, device, stream };
    write_if_whole(names, name);
}

void given_names_deinit(struct given_names *names)
{
    map_for_each (entry, &names->by_handle) {
        free(((struct given_name *)entry->pointer)->text);
        free(entry->pointer);
    }
    map_deinit(&names->by_handle);
}
