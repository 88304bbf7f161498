// Which launches --kernel and --launch select.
#include "inspection/sent.h"
#include "plugins/inspect/inspect.h"
#include "plugins/inspect/known.h"

#include <fnmatch.h>
#include <pthread.h>

#define HAVE_DECL_BASENAME 1 // or it declares its own
#include <libiberty/demangle.h>

enum {
    // The demangler takes about 70 bytes of the program's stack for each.
    MAX_MANGLED_BYTES = 4096,
};

// A kernel's value is its launches so far, and these.
#define IS_JUDGED (1ULL << 63)
#define IS_WANTED (1ULL << 62)

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *kernels;

static bool matches(const char *name)
{
    bool is_match = false;
    for (const char *at = inspect_settings.text; !is_match && (at = settings_find(at, "kernel"));) {
        size_t size = strcspn(at, "\n");
        char *pattern = strndup(at, size);
        is_match = pattern && (!strcmp(pattern, name) || !fnmatch(pattern, name, 0));
        free(pattern);
        at += size;
    }
    return is_match;
}

// "b<x::y>" in "a::b<x::y>".
static const char *without_scope(const char *name)
{
    const char *start = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += (*at == '<') - (*at == '>');
        if (!depth && *at == ':')
            start = at + 1;
    }
    return start;
}

static void drop_template_arguments(char *name)
{
    char *to = name;
    int depth = 0;
    for (const char *at = name; *at; at++) {
        depth += *at == '<';
        if (depth <= 0)
            *to++ = *at;
        depth -= *at == '>';
    }
    *to = 0;
}

static bool is_named(const char *mangled)
{
    if (!settings_find(inspect_settings.text, "kernel") || matches(mangled))
        return true;
    if (strlen(mangled) > MAX_MANGLED_BYTES)
        return false;
    char *whole = cplus_demangle_v3(mangled, DMGL_PARAMS | DMGL_NO_RECURSE_LIMIT);
    char *name = cplus_demangle_v3(mangled, DMGL_NO_RECURSE_LIMIT);
    bool is_match =
        whole && name && (matches(whole) || matches(name) || matches(without_scope(name)));
    if (name && !is_match) {
        drop_template_arguments(name);
        is_match = matches(name) || matches(without_scope(name));
    }
    free(whole);
    free(name);
    return is_match;
}

// Returns the kernel's value.
static uint64_t look_up(const char *name, uint64_t more_launches)
{
    pthread_mutex_lock(&mutex);
    struct known *kernel = known_insert(&kernels, 0, name);
    if (kernel && !kernel->value)
        kernel->value = IS_JUDGED | (is_named(name) ? IS_WANTED : 0);
    uint64_t value = kernel ? kernel->value += more_launches : 0;
    pthread_mutex_unlock(&mutex);
    return value;
}

bool inspect_wants_kernel(const char *name)
{
    KEEP_ERRNO;
    return look_up(name ? name : "", 0) & IS_WANTED;
}

// Each `launch` setting is FIRST-LAST.
static bool is_numbered(uint64_t number)
{
    const char *range = settings_find(inspect_settings.text, "launch");
    if (!range)
        return true;
    for (char *end; range; range = settings_find(end, "launch"))
        if (strtoull(range, &end, 10) <= number && *end == '-' &&
            number <= strtoull(end + 1, NULL, 10))
            return true;
    return false;
}

uint64_t inspect_count_launch(const char *name)
{
    if (!host->recording())
        return 0;
    KEEP_ERRNO;
    name = name ? name : "";
    uint64_t value = look_up(name, 1);
    uint64_t number = value & (IS_WANTED - 1);
    enum sent_choice choice = !(value & IS_WANTED)  ? SENT_OTHER_KERNEL
                              : is_numbered(number) ? SENT_SELECTED
                                                    : SENT_OTHER_LAUNCH;
    host->inspection(INSPECTION_KERNEL, choice, name, strnlen(name, INSPECTION_MAX_RECORD_BYTES));
    return choice == SENT_SELECTED ? number : 0;
}
