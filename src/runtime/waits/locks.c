// Locks, condition variables, semaphores, joins and barriers. Where an attempt that cannot block
// does just what the call would, it comes first, so that an uncontended call records nothing.

#include "runtime/waits/stand_ins.h"

#include <errno.h>
#include <linux/futex.h>
#include <pthread.h>
#include <semaphore.h>
#include <threads.h>

enum {
    // In glibc's `__kind`: robust, priority-inheriting and priority-protecting.
    SPECIAL_MUTEX_KINDS = 16 | 32 | 64,
    ROBUST_OR_INHERITING = 16 | 32,
};

extern EXPORT __attribute__((weak)) void __tsan_init(void);

DEFINE_NEXT(pthread_mutex_trylock);
DEFINE_NEXT(pthread_rwlock_tryrdlock);
DEFINE_NEXT(pthread_rwlock_trywrlock);
DEFINE_NEXT(sem_trywait);
DEFINE_NEXT(mtx_trylock);

enum attempt {
    DONE,      // and the result is 0
    WILL_WAIT, // or fail
    WILL_NOT_WAIT,
};

// A bad deadline is an error even if there is no need to wait.
static bool is_valid(clockid_t clock, const struct timespec *deadline)
{
    return (clock == CLOCK_REALTIME || clock == CLOCK_MONOTONIC) &&
           (!deadline || (unsigned long)deadline->tv_nsec < 1000000000);
}

// ThreadSanitizer checks the order of locks, but not of those that were only tried.
static bool may_try(void)
{
    return !__tsan_init;
}

static inline enum attempt try_mutex(pthread_mutex_t *mutex)
{
    // Trying an unrecoverable mutex can leave it locked.
    int kind = __atomic_load_n(&mutex->__data.__kind, __ATOMIC_RELAXED);
    if (__builtin_expect(!(kind & SPECIAL_MUTEX_KINDS) && may_try(), 1))
        return NEXT(pthread_mutex_trylock)(mutex) == 0 ? DONE : WILL_WAIT;
    unsigned word = (unsigned)__atomic_load_n(&mutex->__data.__lock, __ATOMIC_RELAXED);
    if (!(word & (kind & ROBUST_OR_INHERITING ? FUTEX_TID_MASK : 3)))
        return WILL_NOT_WAIT;
    // It may be recursive.
    return __atomic_load_n(&mutex->__data.__owner, __ATOMIC_RELAXED) == sys(gettid, 0)
               ? WILL_NOT_WAIT
               : WILL_WAIT;
}

static enum attempt try_rwlock(pthread_rwlock_t *lock, bool writes)
{
    if (may_try())
        return (writes ? NEXT(pthread_rwlock_trywrlock) : NEXT(pthread_rwlock_tryrdlock))(lock) == 0
                   ? DONE
                   : WILL_WAIT;
    // Bit 1 is a writer, and readers count from bit 3.
    unsigned word = __atomic_load_n(&lock->__data.__readers, __ATOMIC_RELAXED);
    return word & (writes ? ~5U : 2U) ? WILL_WAIT : WILL_NOT_WAIT;
}

static enum attempt try_semaphore(sem_t *semaphore, bool is_cancellation_point)
{
    if (is_cancellation_point)
        pthread_testcancel();
    int saved_errno = errno;
    enum attempt attempt = NEXT(sem_trywait)(semaphore) == 0 ? DONE : WILL_WAIT;
    errno = saved_errno;
    return attempt;
}

static enum attempt try_mtx(mtx_t *mutex)
{
    return NEXT(mtx_trylock)(mutex) == thrd_success ? DONE : WILL_WAIT;
}

static bool took_time(int error)
{
    return error == 0 || error == ETIMEDOUT || error == EOWNERDEAD;
}

// NOLINTBEGIN(bugprone-macro-parentheses): they come in parentheses
#define STAND_IN(name, parameters, arguments, object, first_attempt, has_waited)                   \
    DEFINE_NEXT(name);                                                                             \
    EXPORT int name parameters                                                                     \
    {                                                                                              \
        enum attempt attempt = is_watching(WIRE_WAITS_LOCKS) ? (first_attempt) : WILL_NOT_WAIT;    \
        if (attempt == DONE)                                                                       \
            return 0;                                                                              \
        if (attempt == WILL_NOT_WAIT)                                                              \
            return NEXT(name) arguments;                                                           \
        RETURN_WAIT(name, object, NEXT(name) arguments, has_waited);                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

// A call, its form with a deadline, and that with a clock too.
#define STAND_INS(plain, timed, clocked, type, first_attempt, has_waited)                          \
    STAND_IN(plain, (type object), (object), object, first_attempt, has_waited)                    \
    STAND_IN(timed, (type object, const struct timespec *deadline), (object, deadline), object,    \
             is_valid(CLOCK_REALTIME, deadline) ? (first_attempt) : WILL_NOT_WAIT, has_waited)     \
    STAND_IN(clocked, (type object, clockid_t clock, const struct timespec *deadline),             \
             (object, clock, deadline), object,                                                    \
             is_valid(clock, deadline) ? (first_attempt) : WILL_NOT_WAIT, has_waited)

// clang-format off
STAND_INS(pthread_mutex_lock, pthread_mutex_timedlock, pthread_mutex_clocklock,
          pthread_mutex_t *, try_mutex(object), took_time(result))
STAND_INS(pthread_rwlock_rdlock, pthread_rwlock_timedrdlock, pthread_rwlock_clockrdlock,
          pthread_rwlock_t *, try_rwlock(object, false), took_time(result))
STAND_INS(pthread_rwlock_wrlock, pthread_rwlock_timedwrlock, pthread_rwlock_clockwrlock,
          pthread_rwlock_t *, try_rwlock(object, true), took_time(result))

STAND_IN(sem_wait, (sem_t *semaphore), (semaphore), semaphore, try_semaphore(semaphore, true), true)
STAND_IN(sem_timedwait, (sem_t *semaphore, const struct timespec *deadline), (semaphore, deadline),
         semaphore,
         is_valid(CLOCK_REALTIME, deadline) ? try_semaphore(semaphore, true) : WILL_NOT_WAIT, true)
STAND_IN(sem_clockwait, (sem_t *semaphore, clockid_t clock, const struct timespec *deadline),
         (semaphore, clock, deadline), semaphore,
         is_valid(clock, deadline) ? try_semaphore(semaphore, false) : WILL_NOT_WAIT, true)

STAND_IN(pthread_cond_wait, (pthread_cond_t *condition, pthread_mutex_t *mutex), (condition, mutex),
         condition, WILL_WAIT, took_time(result))
STAND_IN(pthread_cond_timedwait,
         (pthread_cond_t *condition, pthread_mutex_t *mutex, const struct timespec *deadline),
         (condition, mutex, deadline), condition, WILL_WAIT, took_time(result))
STAND_IN(pthread_cond_clockwait,
         (pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
          const struct timespec *deadline),
         (condition, mutex, clock, deadline), condition, WILL_WAIT, took_time(result))

STAND_IN(pthread_join, (pthread_t thread, void **value), (thread, value), thread, WILL_WAIT,
         took_time(result))
STAND_IN(pthread_timedjoin_np, (pthread_t thread, void **value, const struct timespec *deadline),
         (thread, value, deadline), thread, WILL_WAIT, took_time(result))
STAND_IN(pthread_clockjoin_np,
         (pthread_t thread, void **value, clockid_t clock, const struct timespec *deadline),
         (thread, value, clock, deadline), thread, WILL_WAIT, took_time(result))
// glibc singles out the last to arrive, which does not wait.
STAND_IN(pthread_barrier_wait, (pthread_barrier_t *barrier), (barrier), barrier, WILL_WAIT,
         result == 0)

STAND_IN(mtx_lock, (mtx_t *mutex), (mutex), mutex, try_mtx(mutex), result != thrd_error)
STAND_IN(mtx_timedlock, (mtx_t *mutex, const struct timespec *deadline), (mutex, deadline), mutex,
         try_mtx(mutex), result != thrd_error)
STAND_IN(cnd_wait, (cnd_t *condition, mtx_t *mutex), (condition, mutex), condition, WILL_WAIT,
         result != thrd_error)
STAND_IN(cnd_timedwait, (cnd_t *condition, mtx_t *mutex, const struct timespec *deadline),
         (condition, mutex, deadline), condition, WILL_WAIT, result != thrd_error)
STAND_IN(thrd_join, (thrd_t thread, int *value), (thread, value), thread, WILL_WAIT,
         result != thrd_error)
// clang-format on
