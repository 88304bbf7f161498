// The settings, and the way to the trail. selection.c has the choice of launches.
#include "plugins/inspect/inspect.h"

#include "inspection/sent.h"
#include "plugins/inspect/known.h"

#include <errno.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/syscall.h>
#include <unistd.h>

struct inspect_settings inspect_settings;

// Held while an id is sent, so that no other thread's use of it can come first.
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *notices, *cubins, *functions;
static uint32_t code_count, function_count, launch_count;

static void read_settings(void)
{
    const char *text = getenv(INSPECTION_VARIABLE);
    if (!text || !(text = strdup(text)))
        return;
    inspect_settings = (struct inspect_settings){
        .text = text,
        .modes = (unsigned)settings_number(text, "modes", 0),
        .instructions = settings_instructions(text),
    };
}

bool inspect_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    KEEP_ERRNO;
    pthread_once(&once, read_settings);
    return inspect_settings.modes && names_init() && host->recording();
}

char *inspect_setting_text(const char *name)
{
    KEEP_ERRNO;
    const char *value = settings_find(inspect_settings.text, name);
    return value ? strndup(value, strcspn(value, "\n")) : NULL;
}

void inspect_notice(const char *format, ...)
{
    KEEP_ERRNO;
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof(text), format, args);
    va_end(args);
    pthread_mutex_lock(&mutex);
    struct known *known = known_insert(&notices, 0, text);
    if (!known || !known->value++)
        host->notice(text);
    pthread_mutex_unlock(&mutex);
}

static uint64_t hash_of(const uint8_t *bytes, size_t size_bytes)
{
    uint64_t hash = size_bytes;
    for (size_t at = 0; at < size_bytes; at += sizeof(uint64_t)) {
        uint64_t word = 0;
        memcpy(&word, bytes + at, MIN(sizeof(word), size_bytes - at));
        hash = (hash ^ word) * 0x9e3779b97f4a7c15;
        hash ^= hash >> 32;
    }
    return hash;
}

uint32_t inspect_announce_code(const void *cubin, size_t size_bytes)
{
    if (!cubin || !size_bytes)
        return 0;
    if (size_bytes > INSPECTION_MAX_CODE_BYTES) {
        inspect_notice("a module of %zu MB has no SASS or source lines: the limit is %d MB",
                       size_bytes >> 20, INSPECTION_MAX_CODE_BYTES >> 20);
        return 0;
    }
    KEEP_ERRNO;
    uint64_t hash = hash_of(cubin, size_bytes);
    pthread_mutex_lock(&mutex);
    struct known *known = known_insert(&cubins, hash, "");
    if (known && !known->value) {
        known->value = ++code_count;
        for (size_t at = 0; at < size_bytes; at += INSPECTION_MAX_RECORD_BYTES)
            host->inspection(INSPECTION_CODE, code_count, (const char *)cubin + at,
                             MIN(size_bytes - at, INSPECTION_MAX_RECORD_BYTES));
    }
    pthread_mutex_unlock(&mutex);
    return known ? (uint32_t)known->value : 0;
}

uint32_t inspect_announce_function(uint32_t code, const char *name)
{
    KEEP_ERRNO;
    name = name ? name : "";
    pthread_mutex_lock(&mutex);
    struct known *known = known_insert(&functions, code, name);
    if (known && !known->value) {
        known->value = ++function_count;
        host->inspection(INSPECTION_FUNCTION, code, name,
                         strnlen(name, INSPECTION_MAX_RECORD_BYTES));
    }
    pthread_mutex_unlock(&mutex);
    return known ? (uint32_t)known->value : 0;
}

uint32_t inspect_announce_launch(const struct inspect_launch *launch)
{
    KEEP_ERRNO;
    struct sent_launch sent = { .number = launch->number,
                                .function = launch->function,
                                .device = launch->device,
                                .is_from_graph = launch->is_from_graph,
                                .tid = (uint32_t)syscall(SYS_gettid) };
    memcpy(sent.grid, launch->grid, sizeof(sent.grid));
    memcpy(sent.block, launch->block, sizeof(sent.block));
    pthread_mutex_lock(&mutex);
    uint32_t id = ++launch_count;
    host->inspection_with_stack(INSPECTION_LAUNCH, id, &sent, sizeof(sent));
    pthread_mutex_unlock(&mutex);
    return id;
}

bool inspect_emit(enum inspection_kind kind, uint32_t launch, const void *bytes, size_t size_bytes)
{
    if (size_bytes > INSPECTION_MAX_RECORD_BYTES) {
        host->lost(1);
        return false;
    }
    host->inspection(kind, launch, bytes, size_bytes);
    return host->recording();
}

void inspect_save(void)
{
    host->save();
}
