#include "record/inspect/kernel_tally.h"

#include "base/units.h"
#include "inspection/sent.h"
#include "symbols/symbols.h"

enum {
    MAX_LISTED = 8,
    MAX_NAME_BYTES = 60,
};

bool kernel_tally_add(struct kernel_tally *tally, struct cursor name, uint32_t choice)
{
    if (choice > SENT_SELECTED)
        return false;
    struct map_entry *entry =
        map_insert(&tally->positions, map_key_of(name.at, cursor_left(&name), 0));
    if (!entry->value) {
        char *mangled = xstrndup((const char *)name.at, cursor_left(&name));
        *vector_push(&tally->kernels) =
            (struct tallied_kernel){ .mangled = mangled, .name = symbol_demangle(mangled) };
        entry->value = tally->kernels.count;
    }
    struct tallied_kernel *kernel = &tally->kernels.items[entry->value - 1];
    kernel->launch_count++;
    kernel->is_named |= choice != SENT_OTHER_KERNEL;
    tally->has_selected |= choice == SENT_SELECTED;
    return true;
}

void kernel_tally_flush(struct kernel_tally *tally,
                        void (*store)(void *context, struct cursor kernel), void *context)
{
    byte_buffer out = { 0 };
    vector_for_each (kernel, &tally->kernels) {
        if (kernel->stored_count == kernel->launch_count)
            continue;
        out.count = 0;
        put_text(&out, kernel->mangled);
        put_text(&out, kernel->name);
        put_varint(&out, kernel->launch_count - kernel->stored_count);
        kernel->stored_count = kernel->launch_count;
        store(context, cursor_over(out.items, out.count));
    }
    vector_deinit(&out);
}

static char *list_kernels(const struct kernel_tally *tally, bool only_named)
{
    char *list = xstrdup("");
    size_t count = 0;
    vector_for_each (kernel, &tally->kernels) {
        if ((only_named && !kernel->is_named) || count++ >= MAX_LISTED)
            continue;
        autofree char *old = list;
        list = xasprintf("%s%s%.*s%s (%s launch%s)", old, *old ? "; " : "", MAX_NAME_BYTES,
                         kernel->name, strlen(kernel->name) > MAX_NAME_BYTES ? "..." : "",
                         format_count(kernel->launch_count).text,
                         kernel->launch_count == 1 ? "" : "es");
    }
    if (count <= MAX_LISTED)
        return list;
    autofree char *first = list;
    return xasprintf("%s; and %s more", first, format_count(count - MAX_LISTED).text);
}

void kernel_tally_say_if_none(const struct kernel_tally *tally, struct sink *sink)
{
    if (tally->has_selected)
        return;
    bool has_named = false;
    vector_for_each (kernel, &tally->kernels)
        has_named |= kernel->is_named;
    autofree char *list = list_kernels(tally, has_named);
    if (!tally->kernels.count)
        sink_notice(sink, "nothing was inspected: no launch of a CUDA kernel was seen");
    else if (has_named)
        sink_notice(sink, "nothing was inspected: --launch selects no launch of: %s", list);
    else
        sink_notice(sink, "nothing was inspected: --kernel matches none of: %s", list);
}

void kernel_tally_deinit(struct kernel_tally *tally)
{
    vector_for_each (kernel, &tally->kernels) {
        free(kernel->mangled);
        free(kernel->name);
    }
    vector_deinit(&tally->kernels);
    map_deinit(&tally->positions);
}
