// What Kokkos calls in a tool, which it finds by these names.
#include "plugins/kokkos/abi.h"
#include "plugins/name_table.h"
#include "plugins/names.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define CALLBACK __attribute__((visibility("default"))) void
#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

static struct {
    plugin_name domain, allocate, deallocate, deep_copy;
    plugin_name label, space, address, bytes, from, from_space, to, to_space;
} names;

CALLBACK kokkosp_init_library(int position, uint64_t version, uint32_t device_count, void *devices)
{
    (void)position, (void)device_count, (void)devices;
    if (!names_init())
        return;
    names.domain = name_of("Kokkos")->name;
    names.allocate = name_of("Kokkos allocate")->name;
    names.deallocate = name_of("Kokkos deallocate")->name;
    names.deep_copy = name_of("Kokkos deep_copy")->name;
    names.label = name_of("label")->name;
    names.space = name_of("space")->name;
    names.address = name_of("address")->name;
    names.bytes = name_of("bytes")->name;
    names.from = name_of("from")->name;
    names.from_space = name_of("from_space")->name;
    names.to = name_of("to")->name;
    names.to_space = name_of("to_space")->name;
    if (version < KOKKOS_FIRST_WITH_SETTINGS)
        host->notice("Kokkos before 3.4 fences around every kernel and region while a tool is "
                     "loaded, so nothing overlaps");
}

// Otherwise Kokkos waits for every device before and after each kernel and region.
CALLBACK kokkosp_request_tool_settings(uint32_t count, struct kokkos_settings *settings)
{
    (void)count;
    settings->requires_global_fencing = false;
}

// A kernel with no label has its functor's mangled type. Short labels such as "f" are types too.
static char *demangle(const char *label)
{
    char *(*demangler)(const char *, char *, size_t *, int *) =
        strspn(label, "*ZN123456789") ? dlsym(RTLD_DEFAULT, "__cxa_demangle") : NULL;
    return demangler ? demangler(label + (*label == '*'), NULL, NULL, NULL) : NULL;
}

static plugin_name make_name(struct name_key key)
{
    char *demangled = demangle(key.text);
    char *text;
    bool is_made = asprintf(&text, "Kokkos %s: %s", key.kind, demangled ?: key.text) >= 0;
    plugin_name name = is_made ? host->name(text) : 0;
    free(is_made ? text : NULL);
    free(demangled);
    return name;
}

static void begin(const char *kind, const char *label)
{
    if (host)
        host->call_begin(name_table_get((struct name_key){ kind, NULL, label }, make_name), 0);
}

static void end(void)
{
    if (host)
        host->call_end_at(UINT64_MAX);
}

#define LABELLED_CALL(kind)                                                                        \
    CALLBACK kokkosp_begin_##kind(const char *label, uint32_t device, uint64_t *ret_id)            \
    {                                                                                              \
        (void)device;                                                                              \
        *ret_id = 0;                                                                               \
        begin(#kind, label);                                                                       \
    }                                                                                              \
    CALLBACK kokkosp_end_##kind(uint64_t id)                                                       \
    {                                                                                              \
        (void)id;                                                                                  \
        end();                                                                                     \
    }

LABELLED_CALL(parallel_for)
LABELLED_CALL(parallel_reduce)
LABELLED_CALL(parallel_scan)
LABELLED_CALL(fence)

CALLBACK kokkosp_push_profile_region(const char *label)
{
    if (host)
        host->push(names.domain, label, NULL, 0);
}

CALLBACK kokkosp_pop_profile_region(void)
{
    if (host)
        host->pop(names.domain);
}

CALLBACK kokkosp_profile_event(const char *label)
{
    if (host)
        host->mark(label, NULL, 0);
}

// Kokkos leaves the last byte unset.
static struct plugin_arg space_arg(plugin_name name, struct kokkos_space *space)
{
    space->name[sizeof(space->name) - 1] = '\0';
    return (struct plugin_arg){ name, PLUGIN_TEXT, .as_text = space->name };
}

CALLBACK kokkosp_begin_deep_copy(struct kokkos_space to_space, const char *to,
                                 const void *to_address, struct kokkos_space from_space,
                                 const char *from, const void *from_address, uint64_t size_bytes)
{
    (void)to_address, (void)from_address;
    struct plugin_arg args[] = {
        { names.to, PLUGIN_TEXT, .as_text = to },
        space_arg(names.to_space, &to_space),
        { names.from, PLUGIN_TEXT, .as_text = from },
        space_arg(names.from_space, &from_space),
        { names.bytes, PLUGIN_UINT, .as_uint = size_bytes },
    };
    if (host)
        host->call_begin_with(names.deep_copy, 0, args, COUNT_OF(args));
}

CALLBACK kokkosp_end_deep_copy(void)
{
    end();
}

// Kokkos reports a moment, so the call has next to no length.
static void note_memory(plugin_name call, struct kokkos_space *space, const char *label,
                        const void *address, uint64_t size_bytes)
{
    struct plugin_arg args[] = {
        { names.label, PLUGIN_TEXT, .as_text = label },
        space_arg(names.space, space),
        { names.address, PLUGIN_POINTER, .as_uint = (uintptr_t)address },
        { names.bytes, PLUGIN_UINT, .as_uint = size_bytes },
    };
    if (host)
        host->call_begin_with(call, 0, args, COUNT_OF(args));
    end();
}

CALLBACK kokkosp_allocate_data(struct kokkos_space space, const char *label, const void *address,
                               uint64_t size_bytes)
{
    note_memory(names.allocate, &space, label, address, size_bytes);
}

CALLBACK kokkosp_deallocate_data(struct kokkos_space space, const char *label, const void *address,
                                 uint64_t size_bytes)
{
    note_memory(names.deallocate, &space, label, address, size_bytes);
}
