// Which parts of a profile to show and in what order, the same for every format.
#pragma once

#include "report/profile.h"

#define NO_LIMIT SIZE_MAX

enum sort_key {
    SORT_DEFAULT, // whatever suits the list
    SORT_SELF,
    SORT_TOTAL,
    SORT_CALLS,
    SORT_NAME,
    SORT_KEY_COUNT
};

struct view_options {
    bool flat, tree, graph, stacks, lines, waits, gpu, stragglers;
    bool balance, messages; // across a job's ranks
    bool samples;           // in place of function calls
    unsigned inspect_modes; // 0 for all
    enum sort_key sort;
    size_t limit; // 0 for whatever suits the list
    VECTOR(const char *) patterns;
    size_t width; // of text
    bool full_names;
};

// What the lists of a view rank: the profile's own, or its samples (see sample_view.h).
struct figures {
    bool are_sampled;
    struct totals *names;
    struct arc *arcs;
    struct call_path *paths;
    size_t arc_count, node_count;
};

struct view {
    const struct profile *profile;
    const struct timeline_catalog *catalog;
    const struct view_options *options;
    bool *matches; // for each name
    struct figures figures;
};

void view_init(struct view *view, const struct profile *profile,
               const struct view_options *options);
void view_deinit(struct view *view);

bool view_name_matches(const struct view_options *options, const struct name *name);

size_t view_limit(const struct view *view, size_t usual_limit);

// Largest first, then by name.
int view_compare(const struct view *view, enum sort_key usual_key, uint32_t name_a,
                 const struct totals *a, uint32_t name_b, const struct totals *b);

struct name_list {
    uint32_t *items;
    size_t count;
    size_t hidden; // by the limit
};

// The matching names of one kind that were active.
struct name_list view_names(const struct view *view, enum name_kind kind, enum sort_key usual_key,
                            size_t usual_limit);
void name_list_cut(struct name_list *list, size_t limit);
void name_list_deinit(struct name_list *list);

// A flag for each name, for the caller to free.
bool *view_listed_functions(const struct view *view);

// The arcs with calls that start or end at a listed function, for the caller to free.
struct arc *view_arcs(const struct view *view, size_t *ret_count);

bool view_shows_stack(const struct view *view, const struct open_stack *stack);

// The flat profiles.
struct section {
    enum name_kind kind;
    enum sort_key sort;
    const char *key;
};

enum {
    TIMED_SECTION_COUNT = 5, // the rest have counts alone
    SECTION_COUNT = 7
};

extern const struct section sections[SECTION_COUNT];

// "function", "api_call"...
const char *name_kind_key(enum name_kind kind);
