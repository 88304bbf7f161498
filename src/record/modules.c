#include "record/modules.h"

#include "record/code_cache.h"

#include <fcntl.h>
#include <gelf.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 256
};

struct module *modules_find(struct modules *modules, const char *path, uint64_t identity)
{
    if (!identity && !strcmp(basename(path), "linux-vdso.so.1"))
        path = MODULE_VDSO;
    struct map_entry *entry =
        map_insert(&modules->by_file, map_key_of(path, strlen(path), identity));
    if (!entry->pointer) {
        struct module *module = entry->pointer = xcalloc(1, sizeof(*module));
        *module = (struct module){ .path = xstrdup(path), .identity = identity };
    }
    return entry->pointer;
}

static int open_if_same(const char *path, uint64_t identity)
{
    // Looks first, because opening a device or a FIFO can block or have effects.
    struct stat file;
    if (stat(path, &file) < 0 || !S_ISREG(file.st_mode) || wire_file_identity(&file) != identity)
        return -1;
    return open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
}

// The kernel gives every process the same one. Its section headers come last.
static int open_vdso(void)
{
    const ElfW(Ehdr) *header = (const void *)getauxval(AT_SYSINFO_EHDR); // NOLINT(*-int-to-ptr)
    int fd = header ? memfd_create("vdso", MFD_CLOEXEC) : -1;
    if (fd < 0 || write(fd, header, header->e_shoff + header->e_shnum * sizeof(ElfW(Shdr))) > 0)
        return fd;
    close(fd);
    return -1;
}

static int open_module(struct modules *modules, const struct module *module, uint32_t pid)
{
    if (!strcmp(module->path, MODULE_VDSO))
        return open_vdso();
    autofree char *in_its_root = xasprintf("/proc/%u/root%s", pid, module->path);
    autofree char *executable = xasprintf("/proc/%u/exe", pid);
    const char *paths[] = { module->path, in_its_root, executable };
    int fd = modules->door ? door_open_executable(modules->door, module->identity) : -1;
    for (size_t i = 0; fd < 0 && i < COUNT_OF(paths); i++)
        fd = open_if_same(paths[i], module->identity);
    return fd;
}

static void close_least_used(struct modules *modules)
{
    struct module **least = modules->open.items;
    vector_for_each (module, &modules->open)
        if ((*module)->last_use < (*least)->last_use)
            least = module;
    symbol_file_close((*least)->file);
    (*least)->file = NULL;
    *least = modules->open.items[--modules->open.count];
}

struct symbol_file *modules_symbols(struct modules *modules, struct module *module, uint32_t pid)
{
    module->last_use = ++modules->use_count;
    if (module->file || module->is_unreadable)
        return module->file;
    if (modules->open.count == MAX_OPEN_FILES)
        close_least_used(modules);
    int fd = open_module(modules, module, pid);
    struct error *error = fd >= 0 ? symbol_file_open(fd, module->path, &module->file)
                                  : error_create("%s was deleted or replaced before its symbols "
                                                 "could be read",
                                                 module->path);
    if (error) {
        sink_notice(modules->sink, "%s. Its functions are shown by address", error->message);
        error_destroy(error);
        module->is_unreadable = true;
        return NULL;
    }
    *vector_push(&modules->open) = module;
    return module->file;
}

bool modules_bias(struct modules *modules, struct module *module, uint32_t pid, uint64_t address,
                  uint64_t file_offset, uint64_t *ret)
{
    int fd = open_module(modules, module, pid);
    if (fd < 0)
        return false;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(fd, ELF_C_READ, NULL);
    bool is_found = false;
    GElf_Phdr segment;
    for (int i = 0; !is_found && gelf_getphdr(elf, i, &segment); i++) {
        is_found = segment.p_type == PT_LOAD && (segment.p_flags & PF_X) &&
                   file_offset < segment.p_offset + segment.p_filesz;
        *ret = address - file_offset + segment.p_offset - segment.p_vaddr;
    }
    elf_end(elf);
    close(fd);
    return is_found;
}

void modules_deinit(struct modules *modules)
{
    code_cache_destroy(modules->code_cache);
    vector_for_each (module, &modules->open)
        symbol_file_close((*module)->file);
    map_for_each (entry, &modules->by_file) {
        free(((struct module *)entry->pointer)->path);
        free(entry->pointer);
    }
    map_deinit(&modules->by_file);
    vector_deinit(&modules->open);
}
