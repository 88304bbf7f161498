#include "plugins/names.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

enum {
    RECENT_BITS = 12
};

const struct plugin_host *host;

static const struct known_name nameless = { "", 0 };
static const struct known_name *_Atomic recent[1 << RECENT_BITS];
static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *tree;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

static void find_host(void)
{
    host = plugin_host();
    pthread_atfork(lock, unlock, unlock);
}

bool names_init(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, find_host);
    return host;
}

static int compare_texts(const void *a, const void *b)
{
    return strcmp(((const struct known_name *)a)->text, ((const struct known_name *)b)->text);
}

static const struct known_name *find_or_add(const char *text)
{
    struct known_name **found = tfind(&(struct known_name){ .text = text }, &tree, compare_texts);
    if (found)
        return *found;
    size_t size = strlen(text) + 1;
    struct known_name *known = malloc(sizeof(*known) + size);
    if (!known)
        return &nameless;
    *known = (struct known_name){ memcpy(known + 1, text, size), host->name(text) };
    tsearch(known, &tree, compare_texts);
    return known;
}

const struct known_name *name_of(const char *text)
{
    if (!text)
        return &nameless;
    // The address only picks the slot: an unloaded module leaves it to another text.
    size_t slot = ((uint64_t)(uintptr_t)text * 0x9e3779b97f4a7c15) >> (64 - RECENT_BITS);
    const struct known_name *known = atomic_load_explicit(&recent[slot], memory_order_acquire);
    if (known && !strcmp(known->text, text))
        return known;

    int saved_errno = errno;
    lock();
    known = find_or_add(text);
    unlock();
    errno = saved_errno;
    atomic_store_explicit(&recent[slot], known, memory_order_release);
    return known;
}
