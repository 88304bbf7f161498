#include "symbols/debug_file.h"

#include "base/map.h"
#include "base/units.h"
#include "symbols/mapping_guard.h"
#include "symbols/sections.h"

#include <elfutils/libdwelf.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    SMALL_BYTES = 256 << 10,
    INFLATING_NS_PER_BYTE = 8,
    // More than this is mapped, so that only the units in use cost anything.
    MAX_COPIED_BYTES = 32 << 20,
    QUICKLY_INFLATED_BYTES = 4 << 20,
    MAX_INFLATED_BYTES = 1 << 30,
    // When what has been parsed reaches this, it is forgotten.
    MAX_PARSED_BYTES = 256 << 20,
};

static bool is_debug_section(const char *name)
{
    return strstr(name, "debug") || !strcmp(name, ".gdb_index");
}

static bool is_needed_debug_section(const char *name)
{
    static const char *const needed[] = { "abbrev",   "addr",   "frame",    "info", "line",
                                          "line_str", "ranges", "rnglists", "str",  "str_offsets" };
    const char *kind = strchr(name, '_');
    for (size_t i = 0; kind && is_debug_section(name) && i < COUNT_OF(needed); i++)
        if (!strcmp(kind + 1, needed[i]))
            return true;
    return false;
}

// Not gelf_getchdr(), which reads the whole section.
static uint64_t inflated_size(const struct debug_file *file, const GElf_Shdr *header)
{
    Elf64_Chdr start;
    return pread(file->fd, &start, sizeof(start), (off_t)header->sh_offset) == sizeof(start)
               ? start.ch_size
               : 0;
}

static void measure(struct debug_file *file)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(file->elf, &section, &header));) {
        file->has_symbols |= header.sh_type == SHT_SYMTAB;
        if (header.sh_type == SHT_NOBITS || !is_needed_debug_section(name))
            continue;
        file->has_dwarf |= !strcmp(strchr(name, '_'), "_info");
        if (header.sh_flags & SHF_COMPRESSED)
            file->inflated_bytes += inflated_size(file, &header);
        else
            file->plain_bytes += header.sh_size;
    }
}

static void read_links(struct debug_file *file)
{
    const char *link = dwelf_elf_gnu_debuglink(file->elf, &file->link_checksum);
    file->link = link ? xstrdup(link) : NULL;

    // A path, and then a build id. libdw would have to read all of the DWARF to tell them.
    GElf_Shdr header;
    const Elf_Data *data = section_data(file->elf, ".gnu_debugaltlink", &header);
    size_t size = data ? strnlen(data->d_buf, data->d_size) + 1 : 0;
    if (data && size < data->d_size) {
        file->shared_link = xstrdup(data->d_buf);
        file->shared_build_id = build_id_text((char *)data->d_buf + size, data->d_size - size);
    }
}

static uint64_t version_of(int fd)
{
    struct stat status = { 0 };
    fstat(fd, &status);
    return map_key_of(&status.st_mtim, sizeof(status.st_mtim), (uint64_t)status.st_size);
}

struct error *debug_file_open(int fd, const char *path, struct debug_file **ret)
{
    Elf *elf;
    struct error *error = elf_open(fd, path, &elf);
    if (error) {
        close(fd);
        return error;
    }
    struct debug_file *file = *ret = xcalloc(1, sizeof(*file));
    *file = (struct debug_file){
        .fd = fd, .path = xstrdup(path), .build_id = read_build_id(elf), .elf = elf
    };
    file->version = version_of(fd);
    measure(file);
    read_links(file);
    return NULL;
}

static void end_dwarf(struct debug_file *file)
{
    definitions_destroy(file->definitions);
    dwarf_end(file->dwarf);
    file->definitions = NULL;
    file->dwarf = NULL;
}

void debug_file_close(struct debug_file *file)
{
    if (!file)
        return;
    end_dwarf(file);
    debug_file_close(file->shared);
    if (file->is_mapped)
        mapping_guard_remove(elf_rawfile(file->elf, NULL));
    elf_end(file->elf);
    if (file->fd >= 0)
        close(file->fd);
    free(file->path);
    free(file->build_id);
    free(file->link);
    free(file->shared_link);
    free(file->shared_build_id);
    free(file);
}

bool debug_file_is_small(const struct debug_file *file)
{
    return !file || (file->plain_bytes + file->inflated_bytes <= SMALL_BYTES &&
                     debug_file_is_small(file->shared));
}

uint64_t debug_file_reading_ns(const struct debug_file *file)
{
    if (!file)
        return 0;
    uint64_t copied_bytes = file->plain_bytes > MAX_COPIED_BYTES ? 0 : file->plain_bytes;
    return copied_bytes / 2 + file->inflated_bytes * INFLATING_NS_PER_BYTE +
           debug_file_reading_ns(file->shared);
}

bool debug_file_is_large(const struct debug_file *file)
{
    return file &&
           (file->plain_bytes > MAX_COPIED_BYTES || file->inflated_bytes > QUICKLY_INFLATED_BYTES ||
            debug_file_is_large(file->shared));
}

// libdw reads every debug section that it knows, and maps the files that they name. Variables'
// locations and macros are often most of the bytes, so it is shown only what is needed.
static void hide_needless_sections(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));) {
        if (is_debug_section(name) && !is_needed_debug_section(name)) {
            header.sh_type = SHT_NOBITS;
            gelf_update_shdr(section, &header);
        }
    }
}

// Some releases of libdw read past the end of a string section that is not terminated.
static void terminate_strings(Elf *elf)
{
    Elf_Scn *section = NULL;
    GElf_Shdr header;
    for (const char *name; (name = next_section(elf, &section, &header));) {
        bool has_strings = strstr(name, "debug_") && !strcmp(strrchr(name, '_'), "_str");
        Elf_Data *strings = has_strings ? elf_getdata(section, NULL) : NULL;
        if (strings && strings->d_buf && strings->d_size)
            ((char *)strings->d_buf)[strings->d_size - 1] = '\0';
    }
}

static void begin_dwarf(struct debug_file *file)
{
    file->dwarf = dwarf_begin_elf(file->elf, DWARF_C_READ, NULL);
    if (file->dwarf && file->shared && file->shared->dwarf)
        dwarf_setalt(file->dwarf, file->shared->dwarf);
}

struct error *debug_file_read(struct debug_file *file)
{
    file->is_read = true;
    if (version_of(file->fd) != file->version)
        return error_create("%s was overwritten before its debug data could be read", file->path);
    if (file->inflated_bytes > MAX_INFLATED_BYTES)
        return error_create("the debug data in %s inflates to %s, and the limit is 1 GB. Unpack it "
                            "with objcopy --decompress-debug-sections",
                            file->path, format_size(file->inflated_bytes).text);
    // Without its shared file, most of the rest is still of use.
    if (file->shared)
        error_destroy(debug_file_read(file->shared));
    if (file->plain_bytes > MAX_COPIED_BYTES) {
        file->is_mapped = true;
        elf_end(file->elf);
        file->elf = elf_begin(file->fd, ELF_C_READ_MMAP_PRIVATE, NULL);
        size_t size = 0;
        const char *start = elf_rawfile(file->elf, &size);
        mapping_guard_add(start, size);
    }
    hide_needless_sections(file->elf);
    if (file->elf)
        begin_dwarf(file);
    terminate_strings(file->elf);
    if (file->has_dwarf && !file->dwarf)
        return error_create("the debug data in %s is damaged, or compressed in a way that this "
                            "libdw does not know",
                            file->path);
    if (file->dwarf && debug_file_is_large(file))
        file->definitions = definitions_create(file->dwarf);
    return NULL;
}

void debug_file_let_go(struct debug_file *file)
{
    if (file->shared)
        debug_file_let_go(file->shared);
    if (file->is_mapped)
        return;
    elf_cntl(file->elf, ELF_C_FDDONE);
    close(file->fd);
    file->fd = -1;
}

// The mapping of a file that was overwritten holds another build, or zeros.
static bool has_changed(const struct debug_file *file)
{
    return file && ((file->is_mapped && version_of(file->fd) != file->version) ||
                    has_changed(file->shared));
}

static Dwarf *dwarf_of(struct debug_file *file)
{
    if (!file || has_changed(file))
        return NULL;
    if (file->definitions && definitions_bytes(file->definitions) > MAX_PARSED_BYTES) {
        end_dwarf(file);
        begin_dwarf(file);
    }
    return file->dwarf;
}

struct definitions *debug_file_definitions(struct debug_file *file)
{
    if (!dwarf_of(file))
        return NULL;
    if (!file->definitions)
        file->definitions = definitions_create(file->dwarf);
    return file->definitions;
}

Dwarf_CFI *debug_file_frames(struct debug_file *file)
{
    return dwarf_getcfi(dwarf_of(file));
}
