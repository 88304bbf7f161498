#include "record/modules.h"

#include "record/code_cache.h"
#include "record/debug_load.h"
#include "symbols/sections.h"

#include <fcntl.h>
#include <link.h>
#include <sys/auxv.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_OPEN_FILES = 256,
    // A shorter run would spend more on loading debug data than on the program.
    STACKS_WORTH_A_LOAD = 20,
    // 1.5% of the time that a sample stands for at the default rate. Work is priced by its size,
    // and not by a clock, so that a busy machine gives the same names.
    EARNED_NS_PER_SAMPLE = 15 * 1000,
    PARSING_NS_PER_BYTE = 25, // of a unit, with its lines
    PATIENCE_WITH_SERVERS_S = 2,
};

static uint64_t key_of(const char *path, uint64_t identity)
{
    return map_key_of(path, strlen(path), identity);
}

static char *real_path_of(const char *path, uint64_t identity)
{
    // The runtime takes its name for a relative path.
    if (!identity)
        return xstrdup(strcmp(basename(path), "linux-vdso.so.1") ? path : MODULE_VDSO);
    char *real_path = realpath(path, NULL);
    struct stat file;
    if (real_path && stat(real_path, &file) == 0 && wire_file_identity(&file) == identity)
        return real_path;
    free(real_path);
    return xstrdup(path);
}

struct module *modules_find(struct modules *modules, const char *path, uint64_t identity)
{
    const struct map_entry *known = map_find(&modules->by_file, key_of(path, identity));
    if (known)
        return known->pointer;
    autofree char *real_path = real_path_of(path, identity);
    struct map_entry *entry = map_insert(&modules->by_file, key_of(real_path, identity));
    struct module *module = entry->pointer;
    if (!module) {
        module = entry->pointer = xcalloc(1, sizeof(*module));
        *module =
            (struct module){ .path = xstrdup(real_path), .identity = identity, .salt = entry->key };
        *vector_push(&modules->all) = module;
    }
    if (!module->load_path || strcmp(path, real_path) != 0) {
        free(module->load_path);
        module->load_path = xstrdup(path);
    }
    map_insert(&modules->by_file, key_of(path, identity))->pointer = module;
    return module;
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
    if (debug_load_waiting_file((*least)->load)) { // which holds a descriptor
        debug_load_end((*least)->load, NULL);
        (*least)->load = NULL;
    }
    symbol_file_close((*least)->file);
    (*least)->file = NULL;
    *least = modules->open.items[--modules->open.count];
}

// Libraries and a distribution's programs are seldom what the user is working on, and their debug
// data takes longer to read than many a whole run.
static bool should_ration(const struct modules *modules, const struct module *module,
                          const struct debug_file *debug)
{
    return !modules->debug_folder_count && !debug_file_is_small(debug) &&
           (debug->is_systems || strstr(basename(module->path), ".so"));
}

// Takes a file that has not been read.
static void take_debug_file(struct modules *modules, struct module *module,
                            struct debug_file *debug)
{
    module->is_rationed = should_ration(modules, module, debug);
    if (module->is_rationed || debug_file_is_large(debug)) {
        symbol_file_use_names_of(module->file, debug);
        module->load = debug_load_of_file(debug);
        return;
    }
    struct error *error = debug_file_read(debug);
    if (error)
        sink_notice(modules->sink, "%s", error->message);
    error_destroy(error);
    symbol_file_use_debug_file(module->file, debug);
}

// Takes the module's descriptor.
static void find_debug_data(struct modules *modules, struct module *module, int fd, uint32_t pid)
{
    autofree char *root = xasprintf("/proc/%u/root", pid);
    struct debug_search search = { .folders = modules->debug_folders,
                                   .folder_count = modules->debug_folder_count,
                                   .root = root };
    struct debug_file *debug = debug_search_locally(&search, fd, module->path);
    const char *build_id = symbol_file_build_id(module->file);
    if (debug)
        take_debug_file(modules, module, debug);
    else if (*build_id && debug_search_has_servers())
        module->load = debug_load_from_servers(build_id, module->path);
    debug_search_tell_refusals(&search, modules->sink);
}

static void open_symbols(struct modules *modules, struct module *module, uint32_t pid)
{
    if (modules->open.count == MAX_OPEN_FILES)
        close_least_used(modules);
    int fd = open_module(modules, module, pid);
    struct error *error =
        fd >= 0 ? symbol_file_open(fcntl(fd, F_DUPFD_CLOEXEC, 0), module->path, &module->file)
                : error_create("%s was deleted or replaced before its symbols could be read",
                               module->path);
    if (error) {
        sink_notice(modules->sink, "%s. Its functions are shown by address", error->message);
        error_destroy(error);
        module->is_unreadable = true;
    } else {
        *vector_push(&modules->open) = module;
    }
    if (module->file && !module->load && !symbol_file_has_debug_data(module->file))
        find_debug_data(modules, module, fd, pid);
    else if (fd >= 0)
        close(fd);
}

// A fetch may leave another load, to read what it fetched.
static void end_load(struct modules *modules, struct module *module)
{
    struct debug_file *debug = debug_load_end(module->load, modules->sink);
    module->load = NULL;
    if (!debug || !module->file)
        debug_file_close(debug);
    else if (debug->is_read)
        symbol_file_use_debug_file(module->file, debug);
    else
        take_debug_file(modules, module, debug);
}

static void start_load_if_due(const struct modules *modules, struct module *module)
{
    const struct debug_file *debug = debug_load_waiting_file(module->load);
    // Hooks also meet the libraries that call them.
    if (module->is_met_by_hooks && !(debug && debug->is_systems))
        module->is_rationed = false;
    if (!module->load)
        return;
    if (debug && module->is_rationed) {
        uint64_t price_ns = debug_file_reading_ns(debug);
        if (module->earned_ns < 0 || (uint64_t)module->earned_ns < price_ns)
            return;
        module->earned_ns -= (int64_t)price_ns;
    } else if (!module->is_met_by_hooks && modules->stack_count < STACKS_WORTH_A_LOAD) {
        return;
    }
    debug_load_start(module->load);
}

void module_earn(struct module *module)
{
    module->earned_ns += EARNED_NS_PER_SAMPLE;
}

// On credit, or small units would keep a large one waiting for ever.
bool module_affords(struct module *module, uint64_t address)
{
    uint64_t bytes =
        module->is_rationed && module->file ? symbol_file_unread_bytes(module->file, address) : 0;
    if (bytes && module->earned_ns < 0)
        return false;
    module->earned_ns -= (int64_t)(bytes * PARSING_NS_PER_BYTE);
    return true;
}

static struct symbol_file *symbols_of(struct modules *modules, struct module *module, uint32_t pid,
                                      bool is_patient)
{
    module->last_use = ++modules->use_count;
    if (!module->file && !module->is_unreadable)
        open_symbols(modules, module, pid);
    module->is_met_by_hooks |= is_patient;
    start_load_if_due(modules, module);
    if (module->load && debug_load_wait(module->load, is_patient, NULL))
        end_load(modules, module);
    return module->file;
}

struct symbol_file *modules_symbols(struct modules *modules, struct module *module, uint32_t pid)
{
    return symbols_of(modules, module, pid, true);
}

struct symbol_file *modules_symbols_so_far(struct modules *modules, struct module *module,
                                           uint32_t pid)
{
    return symbols_of(modules, module, pid, false);
}

void modules_take_debug_data(struct modules *modules, bool is_last_time)
{
    vector_for_each (module, &modules->open)
        start_load_if_due(modules, *module);
    struct timespec deadline;
    clock_gettime(CLOCK_REALTIME, &deadline);
    deadline.tv_sec += PATIENCE_WITH_SERVERS_S;
    vector_for_each (each, &modules->open) {
        struct module *module = *each;
        while (module->load &&
               (debug_load_wait(module->load, is_last_time, is_last_time ? &deadline : NULL) ||
                is_last_time)) {
            end_load(modules, module);
            start_load_if_due(modules, module);
        }
    }
}

static void read_segments(struct modules *modules, struct module *module, uint32_t pid)
{
    int fd = open_module(modules, module, pid);
    if (fd < 0)
        return;
    Elf *elf = NULL;
    error_destroy(elf_open(fd, module->path, &elf));
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++)
        if (segment.p_type == PT_LOAD && (segment.p_flags & PF_X))
            *vector_push(&module->segments) =
                (struct code_segment){ segment.p_offset, segment.p_filesz, segment.p_vaddr };
    elf_end(elf);
    close(fd);
}

bool modules_bias(struct modules *modules, struct module *module, uint32_t pid, uint64_t address,
                  uint64_t file_offset, uint64_t *ret)
{
    if (!module->segments.count)
        read_segments(modules, module, pid);
    vector_for_each (segment, &module->segments) {
        if (file_offset < segment->file_offset + segment->file_bytes) {
            *ret = address - file_offset + segment->file_offset - segment->address;
            return true;
        }
    }
    return false;
}

void modules_deinit(struct modules *modules)
{
    code_cache_destroy(modules->code_cache);
    vector_for_each (each, &modules->all) {
        struct module *module = *each;
        if (module->load)
            debug_file_close(debug_load_end(module->load, NULL));
        symbol_file_close(module->file);
        map_deinit(&module->early_names);
        vector_deinit(&module->segments);
        free(module->path);
        free(module->load_path);
        free(module);
    }
    map_deinit(&modules->by_file);
    vector_deinit(&modules->all);
    vector_deinit(&modules->open);
}
