#include "plugins/opencl/memory.h"

#include "plugins/api/call.h"

#include <pthread.h>
#include <search.h>
#include <stdlib.h>

// An object that the program holds more than once.
struct retained {
    uintptr_t object;
    size_t extra_count;
};

static pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
static void *by_object;

size_t memory_created(cl_mem object, struct plugin_arg ret[static 2])
{
    cl_mem parent = NULL;
    size_t size_bytes = 0;
    driver.clGetMemObjectInfo(object, CL_MEM_ASSOCIATED_MEMOBJECT, sizeof(void *), &parent, NULL);
    driver.clGetMemObjectInfo(object, CL_MEM_SIZE, sizeof(size_bytes), &size_bytes, NULL);
    return parent ? 0 : api_allocated(PLUGIN_HANDLE, (uintptr_t)object, size_bytes, ret);
}

static int compare_objects(const void *a, const void *b)
{
    uintptr_t first = ((const struct retained *)a)->object;
    uintptr_t second = ((const struct retained *)b)->object;
    return (first > second) - (first < second);
}

void memory_retained(cl_mem object)
{
    struct retained *fresh = malloc(sizeof(*fresh));
    if (!fresh)
        return;
    *fresh = (struct retained){ (uintptr_t)object, 0 };
    pthread_mutex_lock(&mutex);
    struct retained **found = tsearch(fresh, &by_object, compare_objects);
    if (found)
        (*found)->extra_count++;
    if (!found || *found != fresh)
        free(fresh);
    pthread_mutex_unlock(&mutex);
}

size_t memory_released(cl_mem object, struct plugin_arg ret[static 1])
{
    pthread_mutex_lock(&mutex);
    struct retained **found =
        tfind(&(struct retained){ (uintptr_t)object, 0 }, &by_object, compare_objects);
    struct retained *retained = found ? *found : NULL;
    if (retained && !--retained->extra_count) {
        tdelete(retained, &by_object, compare_objects);
        free(retained);
    }
    pthread_mutex_unlock(&mutex);
    return found ? 0 : api_freed(PLUGIN_HANDLE, (uintptr_t)object, ret);
}
