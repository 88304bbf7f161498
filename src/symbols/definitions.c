#include "symbols/definitions.h"

#include "base/map.h"
#include "symbols/address_ranges.h"

#include <dwarf.h>
#include <stdbool.h>

enum {
    MAX_SCOPE_DEPTH = 256
};

struct unit {
    Dwarf_Die die;
    bool is_indexed;
};

struct definitions {
    Dwarf *dwarf;
    VECTOR(struct unit) units;
    struct address_ranges unit_ranges;
    struct map functions; // from the start of each range of code to the offset of its DIE
};

// Linkers point the debug information of code that they dropped at address 0 or 1.
static bool was_discarded(Dwarf_Addr start)
{
    return start <= 1;
}

// From the units themselves: clang writes no .debug_aranges.
struct definitions *definitions_create(Dwarf *dwarf)
{
    struct definitions *definitions = xcalloc(1, sizeof(*definitions));
    definitions->dwarf = dwarf;
    Dwarf_CU *unit = NULL;
    Dwarf_Die die;
    while (dwarf_get_units(dwarf, unit, &unit, NULL, NULL, &die, NULL) == 0) {
        if (!die.addr) // a version or kind of unit that libdw does not know
            continue;
        Dwarf_Addr base, start, end;
        for (ptrdiff_t at = 0; (at = dwarf_ranges(&die, at, &base, &start, &end)) > 0;)
            if (!was_discarded(start))
                address_ranges_add(&definitions->unit_ranges, start, end, definitions->units.count);
        *vector_push(&definitions->units) = (struct unit){ .die = die };
    }
    address_ranges_sort(&definitions->unit_ranges);
    return definitions;
}

void definitions_destroy(struct definitions *definitions)
{
    if (!definitions)
        return;
    vector_deinit(&definitions->units);
    address_ranges_deinit(&definitions->unit_ranges);
    map_deinit(&definitions->functions);
    free(definitions);
}

static void index_function(struct definitions *definitions, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;)
        if (!was_discarded(start) && start < end)
            map_insert(&definitions->functions, start)->value = dwarf_dieoffset(function);
}

static void index_scope(struct definitions *definitions, Dwarf_Die *scope, int depth)
{
    Dwarf_Die child;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(scope, &child) != 0)
        return;
    do {
        switch (dwarf_tag(&child)) {
        case DW_TAG_subprogram:
            index_function(definitions, &child);
            // Lambdas, local classes and nested functions are inside their function.
            __attribute__((fallthrough));
        case DW_TAG_lexical_block:
        case DW_TAG_namespace:
        case DW_TAG_module:
        case DW_TAG_class_type:
        case DW_TAG_structure_type:
        case DW_TAG_union_type:
            index_scope(definitions, &child, depth + 1);
            break;
        default:
            break;
        }
    } while (dwarf_siblingof(&child, &child) == 0);
}

static char *path_in_unit(Dwarf_Die *unit, const char *path)
{
    if (!path)
        return NULL;
    Dwarf_Attribute attribute;
    const char *folder = dwarf_formstring(dwarf_attr(unit, DW_AT_comp_dir, &attribute));
    if (path[0] == '/' || !folder || folder[0] != '/')
        return xstrdup(path);
    return xasprintf("%s/%s", folder, strncmp(path, "./", 2) ? path : path + 2);
}

// Not dwarf_decl_file(), which in some releases refuses file 0: clang's main source in DWARF 5.
static char *declared_at(Dwarf_Die *function, uint32_t *ret_line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index;
    int line;
    if (dwarf_decl_line(function, &line) != 0 || line <= 0 ||
        dwarf_formudata(dwarf_attr_integrate(function, DW_AT_decl_file, &attribute), &index) != 0)
        return NULL;

    // After link-time optimisation the attribute, and so the list of files, is another unit's.
    Dwarf_Die unit;
    Dwarf_Half version;
    Dwarf_Files *files;
    if (!dwarf_cu_die(attribute.cu, &unit, &version, NULL, NULL, NULL, NULL, NULL) ||
        (index == 0 && version < 5) || dwarf_getsrcfiles(&unit, &files, NULL) != 0)
        return NULL;
    *ret_line = line;
    return path_in_unit(&unit, dwarf_filesrc(files, index, NULL, NULL));
}

static Dwarf_Addr address_of_row(Dwarf_Lines *rows, size_t index)
{
    Dwarf_Addr address = UINT64_MAX;
    dwarf_lineaddr(dwarf_onesrcline(rows, index), &address);
    return address;
}

// The first row for exactly this address. dwarf_getsrc_die() would give the last, which is often
// in an inlined function, or else a neighbour's.
static char *first_line_at(Dwarf_Die *unit, uint64_t address, uint32_t *ret_line)
{
    Dwarf_Lines *rows;
    size_t low = 0, high;
    if (dwarf_getsrclines(unit, &rows, &high) != 0)
        return NULL;
    while (low < high) {
        size_t middle = low + (high - low) / 2;
        if (address_of_row(rows, middle) < address)
            low = middle + 1;
        else
            high = middle;
    }
    for (; address_of_row(rows, low) == address; low++) {
        Dwarf_Line *row = dwarf_onesrcline(rows, low);
        bool ends_sequence;
        int line;
        if (dwarf_lineendsequence(row, &ends_sequence) == 0 && !ends_sequence &&
            dwarf_lineno(row, &line) == 0 && line > 0) {
            *ret_line = line;
            return path_in_unit(unit, dwarf_linesrc(row, NULL, NULL));
        }
    }
    return NULL;
}

char *definitions_find(struct definitions *definitions, uint64_t start, uint32_t *ret_line)
{
    const struct address_range *range = address_ranges_next(&definitions->unit_ranges, start, NULL);
    if (!range)
        return NULL;
    struct unit *unit = &definitions->units.items[range->item];
    if (!unit->is_indexed)
        index_scope(definitions, &unit->die, 0);
    unit->is_indexed = true;

    struct map_entry *entry = map_find(&definitions->functions, start);
    Dwarf_Die function;
    if (entry && dwarf_offdie(definitions->dwarf, entry->value, &function)) {
        char *path = declared_at(&function, ret_line);
        if (path)
            return path;
        // A cold piece is defined where its function begins, which is the first range.
        Dwarf_Addr base, end;
        dwarf_ranges(&function, 0, &base, &start, &end);
    }
    // gcc's lambdas, assembly, split DWARF and -gline-tables-only have lines but no declaration.
    return first_line_at(&unit->die, start, ret_line);
}
