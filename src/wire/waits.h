// What `record --waits` watches.
#pragma once

enum wire_wait_kinds {
    WIRE_WAITS_LOCKS = 1,
    WIRE_WAITS_IO = 2,
};

// Variants such as __read_chk and pread64 go by the plain call's name.
// clang-format off
#define WIRE_WAIT_CALLS(X)                                                                         \
    X(pthread_mutex_lock) X(pthread_mutex_timedlock) X(pthread_mutex_clocklock)                    \
    X(pthread_rwlock_rdlock) X(pthread_rwlock_timedrdlock) X(pthread_rwlock_clockrdlock)           \
    X(pthread_rwlock_wrlock) X(pthread_rwlock_timedwrlock) X(pthread_rwlock_clockwrlock)           \
    X(pthread_cond_wait) X(pthread_cond_timedwait) X(pthread_cond_clockwait)                       \
    X(pthread_join) X(pthread_timedjoin_np) X(pthread_clockjoin_np) X(pthread_barrier_wait)        \
    X(sem_wait) X(sem_timedwait) X(sem_clockwait)                                                  \
    X(mtx_lock) X(mtx_timedlock) X(cnd_wait) X(cnd_timedwait) X(thrd_join)                         \
    X(read) X(readv) X(pread) X(preadv) X(preadv2)                                                 \
    X(write) X(writev) X(pwrite) X(pwritev) X(pwritev2)                                            \
    X(sendfile) X(splice) X(copy_file_range) X(fsync) X(fdatasync) X(msync) X(flock)               \
    X(accept) X(accept4) X(connect)                                                                \
    X(recv) X(recvfrom) X(recvmsg) X(recvmmsg) X(send) X(sendto) X(sendmsg) X(sendmmsg)            \
    X(poll) X(ppoll) X(select) X(pselect) X(epoll_wait) X(epoll_pwait)                             \
    X(fgets) X(fread) X(getline) X(getdelim) X(fflush)                                             \
    X(sleep) X(usleep) X(nanosleep) X(clock_nanosleep) X(thrd_sleep)                               \
    X(pause) X(sigsuspend) X(sigwait) X(sigwaitinfo) X(sigtimedwait)                               \
    X(wait) X(waitpid) X(waitid) X(wait3) X(wait4)
// clang-format on

#define WIRE_WAIT_ENUMERATOR(name) WAIT_##name,
enum wire_wait_call {
    WIRE_WAIT_CALLS(WIRE_WAIT_ENUMERATOR) WAIT_CALL_COUNT
};

// A site is a stack that a thread has sent, and that its later waits refer to by a number from 1
// up to this. 0 says that only the caller is known.
enum {
    WIRE_WAIT_SITES = 256
};
