#include "symbols/definitions.h"

#include "base/map.h"
#include "symbols/address_ranges.h"

#include <dwarf.h>
#include <stdbool.h>

enum {
    MAX_SCOPE_DEPTH = 256,
    MAX_ORIGIN_STEPS = 16,
    BYTES_PER_ROW = 64, // of a line table in libdw, with its share of the rest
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
    struct map own_code;  // from origin_of() a function that is also inlined to where it starts
    size_t row_count;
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
    map_deinit(&definitions->own_code);
    free(definitions);
}

size_t definitions_bytes(const struct definitions *definitions)
{
    return definitions->row_count * BYTES_PER_ROW +
           (definitions->functions.capacity + definitions->own_code.capacity) *
               sizeof(struct map_entry);
}

// The same for every copy of a function. Not an offset, because it may be in the shared file.
static uint64_t origin_of(const Dwarf_Die *copy)
{
    Dwarf_Die die = *copy;
    Dwarf_Attribute attribute;
    for (int i = 0; i < MAX_ORIGIN_STEPS && dwarf_attr(&die, DW_AT_abstract_origin, &attribute);
         i++)
        if (!dwarf_formref_die(&attribute, &die))
            return (uintptr_t)copy->addr;
    return (uintptr_t)die.addr;
}

static void index_function(struct definitions *definitions, Dwarf_Die *function)
{
    Dwarf_Addr base, start, end;
    for (ptrdiff_t at = 0; (at = dwarf_ranges(function, at, &base, &start, &end)) > 0;) {
        if (was_discarded(start) || start >= end)
            continue;
        map_insert(&definitions->functions, start)->value = dwarf_dieoffset(function);
        if (dwarf_hasattr(function, DW_AT_abstract_origin))
            map_insert(&definitions->own_code, origin_of(function))->value = start;
    }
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
static char *place_of(Dwarf_Die *die, unsigned file_attribute, unsigned line_attribute,
                      uint32_t *ret_line)
{
    Dwarf_Attribute attribute;
    Dwarf_Word index, line;
    if (dwarf_formudata(dwarf_attr_integrate(die, line_attribute, &attribute), &line) != 0 ||
        !line || line > INT32_MAX ||
        dwarf_formudata(dwarf_attr_integrate(die, file_attribute, &attribute), &index) != 0)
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

static char *declared_at(Dwarf_Die *function, uint32_t *ret_line)
{
    return place_of(function, DW_AT_decl_file, DW_AT_decl_line, ret_line);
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

static struct unit *find_unit(const struct definitions *definitions, uint64_t address)
{
    const struct address_range *range =
        address_ranges_next(&definitions->unit_ranges, address, NULL);
    return range ? &definitions->units.items[range->item] : NULL;
}

uint64_t definitions_unread_bytes(const struct definitions *definitions, uint64_t address)
{
    struct unit *unit = find_unit(definitions, address);
    if (!unit || unit->is_indexed)
        return 0;
    Dwarf_Off start = dwarf_dieoffset(&unit->die) - dwarf_cuoffset(&unit->die), end;
    return dwarf_nextcu(definitions->dwarf, start, &end, NULL, NULL, NULL, NULL) ? 0 : end - start;
}

static struct unit *unit_at(struct definitions *definitions, uint64_t address)
{
    struct unit *unit = find_unit(definitions, address);
    if (!unit || unit->is_indexed)
        return unit;
    unit->is_indexed = true;
    index_scope(definitions, &unit->die, 0);
    Dwarf_Lines *rows;
    size_t count;
    if (dwarf_getsrclines(&unit->die, &rows, &count) == 0)
        definitions->row_count += count;
    return unit;
}

static bool function_at(const struct definitions *definitions, uint64_t start, Dwarf_Die *ret)
{
    const struct map_entry *entry = map_find(&definitions->functions, start);
    return entry && dwarf_offdie(definitions->dwarf, entry->value, ret);
}

char *definitions_find(struct definitions *definitions, uint64_t start, uint32_t *ret_line)
{
    struct unit *unit = unit_at(definitions, start);
    if (!unit)
        return NULL;
    Dwarf_Die function;
    if (function_at(definitions, start, &function)) {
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

// Finds the outermost inlined copy under `parent` that holds the address.
static bool find_inlined(Dwarf_Die *parent, uint64_t address, int depth, Dwarf_Die *ret)
{
    Dwarf_Die child;
    if (depth > MAX_SCOPE_DEPTH || dwarf_child(parent, &child) != 0)
        return false;
    do {
        int tag = dwarf_tag(&child);
        if (tag == DW_TAG_inlined_subroutine && dwarf_haspc(&child, address) > 0) {
            *ret = child;
            return true;
        }
        // A block's own ranges are no guide: it may have none, or leave out some of its children's.
        if (tag == DW_TAG_lexical_block && find_inlined(&child, address, depth + 1, ret))
            return true;
    } while (dwarf_siblingof(&child, &child) == 0);
    return false;
}

static struct scope inlined_scope(const struct definitions *definitions, Dwarf_Die *copy)
{
    static const unsigned names[] = { DW_AT_linkage_name, DW_AT_MIPS_linkage_name, DW_AT_name };
    struct scope scope = { 0 };
    Dwarf_Attribute attribute;
    const char *name = NULL;
    for (size_t i = 0; i < COUNT_OF(names) && !name; i++)
        name = dwarf_formstring(dwarf_attr_integrate(copy, names[i], &attribute));
    scope.linker_name = name ? xstrdup(name) : NULL;
    const struct map_entry *own_code = map_find(&definitions->own_code, origin_of(copy));
    scope.own_code = own_code ? own_code->value : 0;
    scope.defining_file = declared_at(copy, &scope.defining_line);
    return scope;
}

void definitions_scopes(struct definitions *definitions, uint64_t start, uint64_t address,
                        scope_list *ret)
{
    *vector_push(ret) = (struct scope){ 0 };
    struct unit *unit = unit_at(definitions, address);
    if (!unit)
        return;
    Dwarf_Die die;
    bool is_described = function_at(definitions, start, &die);
    while (is_described && ret->count < MAX_SCOPE_DEPTH && find_inlined(&die, address, 0, &die)) {
        struct scope *caller = vector_last(ret), scope = inlined_scope(definitions, &die);
        caller->file = place_of(&die, DW_AT_call_file, DW_AT_call_line, &caller->line);
        *vector_push(ret) = scope;
    }
    Dwarf_Line *row = dwarf_getsrc_die(&unit->die, address);
    int line;
    if (dwarf_lineno(row, &line) == 0 && line > 0) {
        vector_last(ret)->file = path_in_unit(&unit->die, dwarf_linesrc(row, NULL, NULL));
        vector_last(ret)->line = (uint32_t)line;
    }
}

void scope_list_deinit(scope_list *scopes)
{
    vector_for_each (scope, scopes) {
        free(scope->file);
        free(scope->linker_name);
        free(scope->defining_file);
    }
    vector_deinit(scopes);
}
