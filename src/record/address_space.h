// What is loaded where in one process, and what each hook's call site stands for.
//
// A module that takes another's addresses starts a new layout. Threads are drained one after
// another, so one may still be in an old layout when the next is in a new one.
#pragma once

#include "record/hot.h"
#include "record/modules.h"
#include "record/names.h"

struct mapping {
    uint64_t low, high, bias;
    struct module *module;
    uint32_t first_layout, last_layout;
};

// All zeros is an empty one.
struct address_space {
    VECTOR(struct mapping) mappings;
    uint32_t latest_layout;
    struct map sites; // of one layout, by the hook's return address
    uint32_t sites_layout;
    bool has_unknown_sites;
};

// It fits a map's value.
struct site {
    uint32_t name;
    uint32_t is_skipped : 1; // if so, `sites` does not have it under its plain address
    // The rest is for hooks that run inside the frame.
    int32_t frame_offset : 29;
    uint32_t from_frame_pointer : 1;
    uint32_t is_inlined : 1;
};

static inline struct site site_of(const struct map_entry *entry)
{
    struct site site;
    _Static_assert(sizeof(site) == sizeof(entry->value), "a site is a map's value");
    memcpy(&site, &entry->value, sizeof(site));
    return site;
}

// Returns whether it starts a new layout.
bool address_space_load(struct address_space *space, struct mapping mapping);
void address_space_forget_before(struct address_space *space, uint32_t layout);

// Call it before using `sites`.
void address_space_use_layout(struct address_space *space, uint32_t layout);

struct site_query {
    uint64_t address;
    uint64_t function; // from a hook that runs inside the frame, or 0
    bool is_entry;
    uint32_t pid;
    struct hot *hot;
};

struct site address_space_site(struct address_space *space, struct modules *modules,
                               struct names *names, const struct site_query *query);

#define NO_FUNCTION UINT32_MAX

// The name of the function whose symbol covers the address, or NO_FUNCTION.
uint32_t address_space_function(struct address_space *space, struct modules *modules,
                                struct names *names, uint32_t pid, uint64_t address);

struct caller_query {
    uint64_t return_address;
    uint32_t inlined_callee; // if the address is that of its own hook, or else NO_FUNCTION
    uint32_t pid;
    struct hot *hot;
};

// The same for the function that made a call, which may be an inlined copy that has hooks. It
// looks only in modules whose hooks have run.
uint32_t address_space_caller(struct address_space *space, struct modules *modules,
                              struct names *names, const struct caller_query *query);

void address_space_init_copy(struct address_space *space, const struct address_space *original);
void address_space_deinit(struct address_space *space);
