#include "symbols/symbols.h"

#include "symbols/debug_file.h"
#include "symbols/eh_frame.h"
#include "symbols/plt.h"
#include "symbols/sections.h"
#include "symbols/symbol_table.h"
#include "symbols/unwind.h"

#include <dwarf.h>
#include <fcntl.h>
#include <unistd.h>

enum {
    MAX_ENTRY_CODE_BYTES = 128
};

// _init or _fini, whose symbols have no size. Being first in their pages, they take page faults.
struct init_code {
    const char *name;
    uint64_t start;
    const Elf_Data *code; // or NULL
};

struct symbol_file {
    Elf *elf, *debug_elf; // the second, if any, holds the symbol table
    GElf_Ehdr header;
    char *build_id;
    struct symbol_table table;
    bool is_stripped;
    struct plt plt;
    struct init_code init_codes[2];
    struct eh_frame eh_frame;
    struct debug_file *debug; // or NULL
    struct map described;     // from a function's start, plus 1, to one of `symbols`
    VECTOR(struct symbol *) symbols;
};

static struct init_code read_init_code(Elf *elf, const char *section_name, const char *name)
{
    GElf_Shdr header;
    const Elf_Data *code = section_data(elf, section_name, &header);
    return (struct init_code){ name, code ? header.sh_addr : 0, code };
}

static const struct init_code *init_code_at(const struct symbol_file *file, uint64_t address)
{
    for (size_t i = 0; i < COUNT_OF(file->init_codes); i++) {
        const struct init_code *init = &file->init_codes[i];
        if (init->code && address - init->start < init->code->d_size)
            return init;
    }
    return NULL;
}

static void read_own_debug_data(struct symbol_file *file, int fd, const char *path)
{
    struct debug_file *debug = NULL;
    autofree struct error *error = debug_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, &debug);
    bool is_read_now = !error && !debug->shared_link && debug_file_is_small(debug);
    if (is_read_now)
        error = debug_file_read(debug);
    if (is_read_now && !error) {
        debug_file_let_go(debug);
        file->debug = debug;
    } else {
        debug_file_close(debug);
    }
}

// Everything is read now, and nothing is mapped: a mapping would raise SIGBUS once the file is
// truncated, and a later read would mix two builds.
struct error *symbol_file_open(int fd, const char *path, struct symbol_file **ret)
{
    Elf *elf;
    struct error *error = elf_open(fd, path, &elf);
    if (error) {
        close(fd);
        return error;
    }
    struct symbol_file *file = xcalloc(1, sizeof(*file));
    file->elf = elf;
    gelf_getehdr(elf, &file->header);
    file->build_id = read_build_id(elf);
    file->is_stripped = !symbol_table_read(&file->table, elf, SHT_SYMTAB);
    if (file->is_stripped)
        symbol_table_read(&file->table, elf, SHT_DYNSYM);
    if (file->header.e_machine == ARCH_ELF_MACHINE)
        plt_read(&file->plt, elf);
    file->init_codes[0] = read_init_code(elf, ".init", "_init");
    file->init_codes[1] = read_init_code(elf, ".fini", "_fini");
    eh_frame_read(&file->eh_frame, elf);
    read_own_debug_data(file, fd, path);
    elf_cntl(elf, ELF_C_FDDONE);
    close(fd);
    *ret = file;
    return NULL;
}

void symbol_file_close(struct symbol_file *file)
{
    if (!file)
        return;
    vector_for_each (symbol, &file->symbols) {
        free((char *)(*symbol)->name);
        free((char *)(*symbol)->file);
        free(*symbol);
    }
    vector_deinit(&file->symbols);
    map_deinit(&file->described);
    debug_file_close(file->debug);
    eh_frame_deinit(&file->eh_frame);
    plt_deinit(&file->plt);
    symbol_table_deinit(&file->table);
    elf_end(file->debug_elf);
    elf_end(file->elf);
    free(file->build_id);
    free(file);
}

const char *symbol_file_build_id(const struct symbol_file *file)
{
    return file->build_id;
}

bool symbol_file_has_debug_data(const struct symbol_file *file)
{
    return file->debug && file->debug->has_dwarf;
}

bool symbol_file_is_large(const struct symbol_file *file)
{
    return debug_file_is_large(file->debug);
}

uint64_t symbol_file_unread_bytes(struct symbol_file *file, uint64_t address)
{
    struct definitions *definitions = debug_file_definitions(file->debug);
    return definitions ? definitions_unread_bytes(definitions, address) : 0;
}

void symbol_file_use_names_of(struct symbol_file *file, const struct debug_file *debug)
{
    Elf *elf = NULL;
    if (file->is_stripped)
        error_destroy(elf_open(debug->fd, debug->path, &elf));
    struct symbol_table table = { 0 };
    if (!elf || !symbol_table_read(&table, elf, SHT_SYMTAB)) {
        elf_end(elf);
        return;
    }
    elf_cntl(elf, ELF_C_FDDONE);
    symbol_table_deinit(&file->table);
    map_deinit(&file->described);
    file->table = table;
    file->debug_elf = elf;
    file->is_stripped = false;
}

void symbol_file_use_debug_file(struct symbol_file *file, struct debug_file *debug)
{
    symbol_file_use_names_of(file, debug);
    debug_file_let_go(debug);
    debug_file_close(file->debug);
    file->debug = debug;
    map_deinit(&file->described);
}

static struct symbol *describe(struct symbol_file *file, const char *linker_name, uint64_t start)
{
    struct definitions *definitions = debug_file_definitions(file->debug);
    uint32_t line = 0;
    char *source = definitions ? definitions_find(definitions, start, &line) : NULL;
    struct symbol *symbol = xcalloc(1, sizeof(*symbol));
    *symbol = (struct symbol){ .start = start,
                               .name = symbol_demangle(linker_name),
                               .file = source ? source : xstrdup(""),
                               .line = source ? line : 0 };
    *vector_push(&file->symbols) = symbol;
    return symbol;
}

bool symbol_file_find(struct symbol_file *file, uint64_t address, struct symbol *ret)
{
    uint64_t start;
    const char *linker_name = symbol_table_find(&file->table, address, &start);
    if (!linker_name)
        return false;
    struct map_entry *entry = map_insert(&file->described, start + 1);
    if (!entry->pointer)
        entry->pointer = describe(file, linker_name, start);
    *ret = *(struct symbol *)entry->pointer;
    return true;
}

// The dynamic loader's entry point has no unwind table, and nor has that of a program with musl.
static bool is_bare_entry_code(struct symbol_file *file, uint64_t address)
{
    uint64_t entry = file->header.e_entry, start;
    return entry && address - entry < MAX_ENTRY_CODE_BYTES &&
           !eh_frame_function(&file->eh_frame, entry, &start) &&
           (!symbol_table_find(&file->table, address, &start) || start == entry);
}

char *symbol_file_plain_name(struct symbol_file *file, uint64_t address, uint64_t *ret_start)
{
    const char *linker_name = symbol_table_find(&file->table, address, ret_start);
    if (linker_name)
        return symbol_demangle(linker_name);
    if ((linker_name = plt_find(&file->plt, address, ret_start))) {
        autofree char *target = symbol_demangle(linker_name);
        return *target ? xasprintf("%s@plt", target) : xstrdup("[plt]");
    }
    const struct init_code *init = init_code_at(file, address);
    if (init) {
        *ret_start = init->start;
        return xstrdup(init->name);
    }
    if (!eh_frame_function(&file->eh_frame, address, ret_start))
        *ret_start = is_bare_entry_code(file, address) ? file->header.e_entry : address;
    return NULL;
}

void symbol_file_scopes(struct symbol_file *file, uint64_t address, scope_list *ret)
{
    struct definitions *definitions = debug_file_definitions(file->debug);
    uint64_t start;
    if (definitions && symbol_table_find(&file->table, address, &start))
        definitions_scopes(definitions, start, address, ret);
}

// The caller frees it.
static Dwarf_Frame *frame_at(struct symbol_file *file, uint64_t address)
{
    Dwarf_Frame *frame = NULL;
    if (file->header.e_machine != ARCH_ELF_MACHINE ||
        (dwarf_cfi_addrframe(file->eh_frame.tables, address, &frame) != 0 &&
         dwarf_cfi_addrframe(debug_file_frames(file->debug), address, &frame) != 0))
        return NULL;
    return frame;
}

bool symbol_file_frame_rule(struct symbol_file *file, uint64_t return_address,
                            struct frame_rule *ret)
{
    // A call that never returns may be its function's last instruction.
    autofree Dwarf_Frame *frame = frame_at(file, return_address - 1);
    Dwarf_Op *op;
    size_t count;
    if (!frame || dwarf_frame_cfa(frame, &op, &count) != 0 || count != 1 ||
        op->atom != DW_OP_bregx || (int64_t)op->number2 != (int32_t)op->number2)
        return false;
    if (op->number != ARCH_FRAME_POINTER && op->number != ARCH_STACK_POINTER)
        return false;
    *ret = (struct frame_rule){ op->number == ARCH_FRAME_POINTER, (int32_t)op->number2 };
    return true;
}

struct unwind_rule *symbol_file_unwind_rule(struct symbol_file *file, uint64_t address)
{
    autofree Dwarf_Frame *frame = frame_at(file, address);
    uint64_t start;
    if (frame)
        return unwind_rule_from_table(frame);
    // Only GNU linkers write a table for the PLT.
    if (plt_find(&file->plt, address, &start))
        return unwind_rule_for_stub(-ARCH_RETURN_ADDRESS_OFFSET);
    const struct init_code *init = init_code_at(file, address);
    int32_t frame_bytes =
        init ? arch_init_frame_bytes(init->code->d_buf, init->code->d_size, address - init->start)
             : 0;
    if (frame_bytes)
        return unwind_rule_for_stub(frame_bytes);
    return is_bare_entry_code(file, address) ? unwind_rule_for_first_frame() : NULL;
}

bool symbol_file_is_planted_return(struct symbol_file *file, uint64_t return_address)
{
    uint64_t start;
    const char *name = symbol_table_find(&file->table, return_address, &start);
    if (name && start == return_address && !strcmp(name, "__start_context"))
        return true;
    // Without its name: a function starts there, and what comes before is only padding.
    autofree Dwarf_Frame *before = frame_at(file, return_address - 1);
    autofree Dwarf_Frame *after = before ? NULL : frame_at(file, return_address);
    return after && !name && !symbol_table_find(&file->table, return_address - 1, &start);
}
