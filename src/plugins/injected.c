#include "plugins/injected.h"

#include <errno.h>
#include <pthread.h>
#include <signal.h>

// The driver calls this from the first cuInit(). Failure is ours to report, not the program's.
__attribute__((visibility("default"))) int InitializeInjection(void)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    int saved_errno = errno;
    // Threads that start here, CUPTI's too, inherit the mask and so never take a signal.
    sigset_t all, saved;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, &saved);
    pthread_once(&once, injection_start);
    pthread_sigmask(SIG_SETMASK, &saved, NULL);
    errno = saved_errno;
    return 1;
}
