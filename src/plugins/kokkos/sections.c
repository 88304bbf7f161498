// Kokkos's sections are ranges that need not nest, and that it knows by a number.
#include "plugins/names.h"

#include <errno.h>
#include <pthread.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

#define CALLBACK __attribute__((visibility("default"))) void

struct section {
    uint32_t number;
    uint64_t range; // or 0 while it is stopped
    char label[];
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *sections;

static void lock(void)
{
    pthread_mutex_lock(&mutex);
}

static void unlock(void)
{
    pthread_mutex_unlock(&mutex);
}

__attribute__((constructor)) static void survive_forks(void)
{
    pthread_atfork(lock, unlock, unlock);
}

static int compare(const void *a, const void *b)
{
    uint32_t left = *(const uint32_t *)a, right = *(const uint32_t *)b;
    return (left > right) - (left < right);
}

// Call it with the lock held.
static struct section *stop(uint32_t number)
{
    struct section **found = tfind(&number, &sections, compare);
    if (!found)
        return NULL;
    host->stop((*found)->range);
    (*found)->range = 0;
    return *found;
}

CALLBACK kokkosp_create_profile_section(const char *label, uint32_t *ret_number)
{
    static _Atomic uint32_t last_number;
    *ret_number = ++last_number;
    int saved_errno = errno;
    size_t size = strlen(label) + 1;
    struct section *section = host ? malloc(sizeof(*section) + size) : NULL;
    if (section) {
        *section = (struct section){ .number = *ret_number };
        memcpy(section->label, label, size);
        lock();
        if (!tsearch(section, &sections, compare))
            free(section);
        unlock();
    }
    errno = saved_errno;
}

CALLBACK kokkosp_start_profile_section(uint32_t number)
{
    lock();
    struct section *section = stop(number);
    if (section)
        section->range = host->start(section->label, NULL, 0);
    unlock();
}

CALLBACK kokkosp_stop_profile_section(uint32_t number)
{
    lock();
    stop(number);
    unlock();
}

CALLBACK kokkosp_destroy_profile_section(uint32_t number)
{
    lock();
    struct section *section = stop(number);
    tdelete(&number, &sections, compare);
    unlock();
    free(section);
}
