// Guards communicators, channels and operations, if the program may call MPI from two threads at
// once. It is never held during a call that can wait.
#pragma once

#include <pthread.h>
#include <stdbool.h>

extern pthread_mutex_t state_mutex;
extern bool needs_lock;

static inline void lock(void)
{
    if (needs_lock)
        pthread_mutex_lock(&state_mutex);
}

static inline void unlock(void)
{
    if (needs_lock)
        pthread_mutex_unlock(&state_mutex);
}
