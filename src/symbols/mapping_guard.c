#include "symbols/mapping_guard.h"

#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdint.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    MAX_MAPPINGS = 1024
};

static struct {
    _Atomic uintptr_t start, size;
} guarded[MAX_MAPPINGS];
static struct sigaction earlier_action;
static size_t page_bytes;

static void on_bus_error(int number, siginfo_t *info, void *context)
{
    (void)context;
    uintptr_t address = (uintptr_t)info->si_addr;
    for (size_t i = 0; info->si_code == BUS_ADRERR && i < MAX_MAPPINGS; i++)
        if (address - guarded[i].start < guarded[i].size &&
            mmap((char *)info->si_addr - address % page_bytes, page_bytes, PROT_READ | PROT_WRITE,
                 MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1, 0) != MAP_FAILED)
            return;
    sigaction(number, &earlier_action, NULL);
    raise(number);
}

static void install_handler(void)
{
    page_bytes = (size_t)getpagesize();
    sigaction(SIGBUS, &(struct sigaction){ .sa_sigaction = on_bus_error, .sa_flags = SA_SIGINFO },
              &earlier_action);
}

void mapping_guard_add(const void *start, size_t size)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, install_handler);
    for (size_t i = 0; start && i < MAX_MAPPINGS; i++) {
        uintptr_t unused = 0;
        if (atomic_compare_exchange_strong(&guarded[i].start, &unused, (uintptr_t)start)) {
            guarded[i].size = size;
            return;
        }
    }
}

void mapping_guard_remove(const void *start)
{
    for (size_t i = 0; start && i < MAX_MAPPINGS; i++) {
        if (guarded[i].start == (uintptr_t)start) {
            guarded[i].size = 0;
            guarded[i].start = 0;
        }
    }
}
