#include "symbols/debug_search.h"

#include <elfutils/libdwfl.h>
#include <errno.h>
#include <fcntl.h>
#include <libdeflate.h>
#include <sys/stat.h>
#include <unistd.h>

#define SYSTEM_FOLDER "/usr/lib/debug"

struct wanted {
    const char *path; // of the file that wants it
    const char *build_id;
    const char *link; // or NULL
    uint32_t checksum;
    bool is_shared, lacks_symbols;
};

static uint32_t checksum_of(int fd)
{
    uint8_t block[64 << 10];
    uint32_t checksum = 0;
    off_t offset = 0;
    for (ssize_t size; (size = pread(fd, block, sizeof(block), offset)) > 0; offset += size)
        checksum = libdeflate_crc32(checksum, block, (size_t)size);
    return checksum;
}

static struct error *check(const struct wanted *wanted, const struct debug_file *file)
{
    if (strcmp(wanted->build_id, file->build_id) != 0)
        return error_create("%s is not used for %s: its build id is %s, and not %s", file->path,
                            wanted->path, *file->build_id ? file->build_id : "missing",
                            *wanted->build_id ? wanted->build_id : "missing");
    if (!*wanted->build_id && checksum_of(file->fd) != wanted->checksum)
        return error_create("%s is not used for %s: its checksum is that of another build",
                            file->path, wanted->path);
    return NULL;
}

static struct debug_file *take_if_right(struct debug_search *search, const struct wanted *wanted,
                                        int fd, const char *path)
{
    struct debug_file *file = NULL;
    struct error *error = debug_file_open(fd, path, &file);
    // A debug file may have the name of its module, which then seems to be one.
    bool adds_nothing = !error && !wanted->is_shared && !file->has_dwarf &&
                        !(file->has_symbols && wanted->lacks_symbols);
    if (!error && !adds_nothing && !(error = check(wanted, file)))
        return file;
    if (error)
        *vector_push(&search->refusals) = error;
    debug_file_close(file);
    return NULL;
}

__attribute__((format(printf, 3, 4))) static struct debug_file *
try_path(struct debug_search *search, const struct wanted *wanted, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    autofree char *path = xvasprintf(format, args);
    va_end(args);
    // Looks first, because opening a device or a FIFO can block or have effects.
    struct stat status;
    if (stat(path, &status) < 0 || !S_ISREG(status.st_mode))
        return NULL;
    int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (fd < 0)
        *vector_push(&search->refusals) = error_from_errno(errno, "cannot read %s", path);
    return fd < 0 ? NULL : take_if_right(search, wanted, fd, path);
}

static char *folder_of(const char *path)
{
    return xstrndup(path, (size_t)(basename(path) - path));
}

static struct debug_file *try_debug_folder(struct debug_search *search, const struct wanted *wanted,
                                           const char *folder, bool is_users)
{
    const char *id = wanted->build_id, *link = wanted->link;
    autofree char *own_folder = folder_of(wanted->path);
    struct debug_file *file = NULL;
    if (*id)
        file = try_path(search, wanted, "%s/.build-id/%.2s/%s.debug", folder, id, id + 2);
    if (!file && link && !wanted->is_shared)
        file = try_path(search, wanted, "%s%s%s", folder, own_folder, link);
    if (file || !is_users)
        return file;
    if (link)
        file = try_path(search, wanted, "%s/%s", folder, basename(link));
    if (file || wanted->is_shared || !*id)
        return file;
    // A module that was merely stripped has no link.
    file = try_path(search, wanted, "%s/%s.debug", folder, basename(wanted->path));
    return file ? file : try_path(search, wanted, "%s/%s", folder, basename(wanted->path));
}

static struct debug_file *try_root(struct debug_search *search, const struct wanted *wanted,
                                   const char *root)
{
    autofree char *system_folder = xasprintf("%s" SYSTEM_FOLDER, root);
    struct debug_file *file = try_debug_folder(search, wanted, system_folder, false);
    if (file)
        file->is_systems = true;
    if (file || !wanted->link)
        return file;
    autofree char *folder = wanted->link[0] == '/' ? xstrdup("") : folder_of(wanted->path);
    file = try_path(search, wanted, "%s%s%s", root, folder, wanted->link);
    return file ? file : try_path(search, wanted, "%s%s.debug/%s", root, folder, wanted->link);
}

static bool is_another_root(const char *root)
{
    struct stat ours, its;
    return root && stat("/", &ours) == 0 && stat(root, &its) == 0 &&
           (ours.st_dev != its.st_dev || ours.st_ino != its.st_ino);
}

static struct debug_file *try_folders(struct debug_search *search, const struct wanted *wanted)
{
    struct debug_file *file = NULL;
    for (size_t i = 0; !file && i < search->folder_count; i++)
        file = try_debug_folder(search, wanted, search->folders[i], true);
    if (!file)
        file = try_root(search, wanted, "");
    if (!file && is_another_root(search->root))
        file = try_root(search, wanted, search->root);
    return file;
}

// Through libdwfl, which loads libdebuginfod and its thirty libraries only when they are needed.
static struct debug_file *try_servers(struct debug_search *search, const struct wanted *wanted)
{
    uint8_t id[64];
    size_t size = strlen(wanted->build_id) / 2;
    if (!size || size > sizeof(id))
        return NULL;
    for (size_t i = 0; i < size; i++) {
        const char digits[3] = { wanted->build_id[2 * i], wanted->build_id[2 * i + 1] };
        id[i] = (uint8_t)strtoul(digits, NULL, 16);
    }
    char no_folders[] = "", *folders = no_folders;
    const Dwfl_Callbacks callbacks = { .debuginfo_path = &folders };
    Dwfl *session = dwfl_begin(&callbacks);
    Dwfl_Module *module = session ? dwfl_report_module(session, wanted->path, 0, 1) : NULL;
    autofree char *found_path = NULL;
    errno = 0; // it takes any other value for a failure of its own
    int fd = module && dwfl_module_report_build_id(module, id, size, 0) == 0
                 ? dwfl_standard_find_debuginfo(module, NULL, wanted->path, 0, NULL, NULL, 0,
                                                &found_path)
                 : -1;
    dwfl_end(session);
    return fd < 0 ? NULL : take_if_right(search, wanted, fd, "the file from debuginfod");
}

static struct debug_file *with_shared_file(struct debug_search *search, struct debug_file *file,
                                           bool may_download)
{
    if (!file || !file->shared_link)
        return file;
    // The link may be relative, and the debug file's path a symbolic link under .build-id.
    autofree char *real_path = realpath(file->path, NULL);
    struct wanted wanted = { real_path ? real_path : file->path, file->shared_build_id,
                             file->shared_link, .is_shared = true };
    file->shared = try_folders(search, &wanted);
    if (!file->shared && may_download)
        file->shared = try_servers(search, &wanted);
    if (!file->shared)
        *vector_push(&search->refusals) =
            error_create("%s needs %s, which was not found, so some inlined functions and source "
                         "files are missing",
                         file->path, file->shared_link);
    return file;
}

struct debug_file *debug_search_locally(struct debug_search *search, int fd, const char *path)
{
    struct debug_file *module = NULL;
    error_destroy(debug_file_open(fd, path, &module));
    if (!module || module->has_dwarf)
        return with_shared_file(search, module, false);
    struct wanted wanted = { path, module->build_id, module->link, module->link_checksum,
                             .lacks_symbols = !module->has_symbols };
    struct debug_file *file = try_folders(search, &wanted);
    debug_file_close(module);
    return with_shared_file(search, file, false);
}

bool debug_search_has_servers(void)
{
    const char *urls = getenv("DEBUGINFOD_URLS");
    return urls && urls[strspn(urls, " ")];
}

struct debug_file *debug_search_servers(struct debug_search *search, const char *build_id,
                                        const char *path)
{
    struct wanted wanted = { .path = path, .build_id = build_id, .lacks_symbols = true };
    return with_shared_file(search, try_servers(search, &wanted), true);
}
