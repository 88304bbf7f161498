#include "plugins/api/peek.h"

#include <errno.h>
#include <pthread.h>
#include <stdint.h>
#include <string.h>
#include <sys/param.h>
#include <sys/uio.h>
#include <unistd.h>

enum {
    PAGE_BYTES = 4096
};

// Most arguments point into the caller's frame, and those need no system call.
static bool is_on_own_stack(uintptr_t start, size_t size)
{
    static __thread struct {
        bool is_known;
        void *low;
        size_t size;
    } stack;
    pthread_attr_t attributes;
    if (!stack.is_known && pthread_getattr_np(pthread_self(), &attributes) == 0) {
        pthread_attr_getstack(&attributes, &stack.low, &stack.size);
        pthread_attr_destroy(&attributes);
    }
    stack.is_known = true;
    uintptr_t here = (uintptr_t)__builtin_frame_address(0);
    uintptr_t high = (uintptr_t)stack.low + stack.size;
    return (uintptr_t)stack.low <= here && here <= start && start < high && size <= high - start;
}

bool peek(void *to, const void *from, size_t size)
{
    int saved_errno = errno;
    bool is_read = from && is_on_own_stack((uintptr_t)from, size);
    if (is_read)
        // Not memcpy(), which AddressSanitizer would check against the program's variables.
        for (size_t i = 0; i < size; i++)
            ((char *)to)[i] = ((const volatile char *)from)[i];
    else if (from)
        is_read = process_vm_readv(getpid(), &(struct iovec){ to, size }, 1,
                                   &(struct iovec){ (void *)from, size }, 1, 0) == (ssize_t)size;
    errno = saved_errno;
    return is_read;
}

bool peek_text(char *to, const char *from, size_t capacity)
{
    // A page at a time, since the next one may not exist.
    for (size_t done = 0, size; done < capacity; done += size) {
        size = MIN(capacity - done, PAGE_BYTES - ((uintptr_t)from + done) % PAGE_BYTES);
        if (!peek(to + done, (const char *)((uintptr_t)from + done), size))
            return false;
        if (memchr(to + done, 0, size))
            return true;
    }
    memcpy(to + capacity - sizeof("..."), "...", sizeof("..."));
    return true;
}
