// The symbols and relocations of loaded modules. The loader's own functions cannot serve, since
// getting a handle for dlsym() would run a module's constructors out of turn.
#pragma once

#include <link.h>
#include <stdbool.h>

struct module {
    const char *path, *soname; // either may be ""
    uintptr_t bias;
    const ElfW(Phdr) * segments;
    size_t segment_count;
    const ElfW(Sym) * symbols;
    const char *strings;
    const uint32_t *hash, *gnu_hash;
    struct {
        const ElfW(Rela) * items;
        size_t count;
    } relocations[2];
};

struct module_list {
    struct module *items; // in the order of loading
    size_t count, capacity;
};

// False if memory ran out. Either way, free the items.
bool module_list_read(struct module_list *ret);

// NULL unless the module itself defines it.
void *module_symbol(const struct module *module, const char *name);

// A place where a module keeps the address of a symbol.
struct reference {
    const char *name;
    void **place;
    bool may_be_unbound;
};

// Visits those whose names begin with "MPI_" or "PMPI_", and stores any address that `choose`
// returns. False if one could not be stored.
bool module_redirect(const struct module *module,
                     void *(*choose)(const struct reference *reference, void *context),
                     void *context);
