#include "symbols/executable.h"

#include "symbols/arch/x86_64/arch.h"
#include "symbols/arch/x86_64/calls.h"
#include "symbols/debug_search.h"
#include "symbols/sections.h"

#include <errno.h>
#include <fcntl.h>
#include <sys/param.h>
#include <sys/stat.h>
#include <unistd.h>

// The path may come from a trail, and a device must not even be opened.
static struct error *open_elf(const char *path, int *ret_fd, Elf **ret)
{
    struct stat status;
    if (stat(path, &status) == 0 && !S_ISREG(status.st_mode))
        return error_create("%s is not an executable: it is not a file", path);
    *ret_fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (*ret_fd < 0)
        return error_from_errno(errno, "cannot open %s", path);
    struct error *error = elf_open(*ret_fd, path, ret);
    if (error)
        close(*ret_fd);
    return error;
}

// A position-independent program has a library's type, but only programs have DT_DEBUG.
static bool is_program(Elf *elf)
{
    GElf_Ehdr header;
    if (gelf_getehdr(elf, &header) && header.e_type == ET_EXEC)
        return true;
    GElf_Shdr section;
    Elf_Data *dynamic = section_data(elf, ".dynamic", &section);
    GElf_Dyn entry;
    for (int i = 0; dynamic && gelf_getdyn(dynamic, i, &entry); i++)
        if (entry.d_tag == DT_DEBUG)
            return true;
    return false;
}

bool is_executable_file(const char *path)
{
    int fd = -1;
    Elf *elf = NULL;
    autofree struct error *error = open_elf(path, &fd, &elf);
    if (error)
        return false;
    bool result = is_program(elf);
    elf_end(elf);
    close(fd);
    return result;
}

static struct error *read_tables(struct executable *executable, const char *path)
{
    Elf *elf = executable->elf;
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || header.e_machine != ARCH_ELF_MACHINE ||
        gelf_getclass(elf) != ELFCLASS64)
        return error_create("%s is for another kind of processor", path);
    if (!is_program(elf))
        return error_create("%s is not an executable, but a library or an object file", path);
    if (!symbol_table_read(&executable->table, elf, SHT_SYMTAB))
        return error_create("%s has been stripped, and a gmon file needs its symbol table", path);
    executable->entry = header.e_entry;

    Elf_Scn *section = NULL;
    for (GElf_Shdr found; next_section(elf, &section, &found);) {
        const Elf_Data *data = found.sh_flags & SHF_EXECINSTR ? elf_getdata(section, NULL) : NULL;
        if (data && data->d_buf)
            address_ranges_add(&executable->code, found.sh_addr, found.sh_addr + data->d_size,
                               elf_ndxscn(section));
    }
    address_ranges_sort(&executable->code);
    return NULL;
}

// Takes the descriptor. Without debug data, functions only lack their source lines.
static void read_debug_data(struct symbol_file *file, int fd, const char *path)
{
    struct debug_search search = { 0 };
    struct debug_file *debug = debug_search_locally(&search, fd, path);
    autofree struct error *error = debug ? debug_file_read(debug) : NULL;
    if (debug && !error)
        symbol_file_use_debug_file(file, debug);
    else
        debug_file_close(debug);
    vector_for_each (refusal, &search.refusals)
        error_destroy(*refusal);
    vector_deinit(&search.refusals);
}

struct error *executable_open(const char *path, struct executable *ret)
{
    *ret = (struct executable){ 0 };
    int fd = -1;
    struct error *error = open_elf(path, &fd, &ret->elf);
    if (error)
        return error;
    error = read_tables(ret, path);
    elf_cntl(ret->elf, ELF_C_FDDONE);
    if (!error)
        error = symbol_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), path, &ret->file);
    if (!error && !symbol_file_has_debug_data(ret->file))
        read_debug_data(ret->file, fcntl(fd, F_DUPFD_CLOEXEC, 0), path);
    close(fd);
    return error;
}

void executable_deinit(struct executable *executable)
{
    symbol_file_close(executable->file);
    symbol_table_deinit(&executable->table);
    address_ranges_deinit(&executable->code);
    elf_end(executable->elf);
}

bool executable_symbol(const struct executable *executable, const char *name, uint64_t *ret)
{
    const struct symbol_table *table = &executable->table;
    GElf_Sym symbol;
    for (int i = 1; gelf_getsym(table->symbols, i, &symbol); i++) {
        const char *found = elf_strptr(table->elf, table->names_section, symbol.st_name);
        if (found && symbol.st_shndx != SHN_UNDEF && !strcmp(found, name)) {
            *ret = symbol.st_value;
            return true;
        }
    }
    return false;
}

// Bytes from before the section are zeros. False unless the last one is code.
static bool read_call(const struct executable *executable, uint64_t return_address,
                      uint8_t ret[static ARCH_CALL_BYTES])
{
    const struct address_range *range =
        address_ranges_next(&executable->code, return_address - 1, NULL);
    if (!range)
        return false;
    const uint8_t *code = elf_getdata(elf_getscn(executable->elf, range->item), NULL)->d_buf;
    size_t offset = return_address - range->start, size = MIN(offset, ARCH_CALL_BYTES);
    memset(ret, 0, ARCH_CALL_BYTES);
    memcpy(ret + ARCH_CALL_BYTES - size, code + offset - size, size);
    return true;
}

bool executable_has_hook_call(const struct executable *executable, uint64_t return_address)
{
    uint8_t call[ARCH_CALL_BYTES];
    return read_call(executable, return_address, call) && arch_is_hook_call(call);
}

uint64_t executable_call_target(const struct executable *executable, uint64_t return_address)
{
    uint8_t call[ARCH_CALL_BYTES];
    return read_call(executable, return_address, call) ? arch_call_target(call, return_address) : 0;
}

void executable_stamp(const struct executable *executable, char *ret, size_t size)
{
    autofree char *stamp =
        xasprintf(EXECUTABLE_STAMP_MARK "%s", symbol_file_build_id(executable->file));
    memset(ret, 0, size);
    memcpy(ret, stamp, strnlen(stamp, size));
}
