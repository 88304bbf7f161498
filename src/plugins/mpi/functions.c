#include "plugins/mpi/functions.h"

#include "plugins/mpi/communicator_calls.h"
#include "plugins/mpi/communicators.h"
#include "plugins/mpi/lock.h"
#include "plugins/mpi/tracers.h"

#include <stdio.h>
#include <string.h>

#define ONE(name, tracer, roles) EACH(name, tracer, roles, false)
#define TWO(name, tracer, roles) ONE(name, tracer, roles) EACH(name##_c, tracer, roles, true)

enum {
#define EACH(name, tracer, roles, is_large) NUMBER_OF_##name,
#include "plugins/mpi/function_list.h"
#undef EACH
    FUNCTION_COUNT
};

static struct function functions[FUNCTION_COUNT];

static __attribute__((noinline)) int trace(struct call *call)
{
    struct function *function = call->function;
    if (!host->recording())
        return call_real(call);
    call->name = __atomic_load_n(&function->known_name, __ATOMIC_ACQUIRE);
    if (!call->name) {
        call->name = name_of(function->name)->name;
        __atomic_store_n(&function->known_name, call->name, __ATOMIC_RELEASE);
    }
    if (!has_met_world)
        meet_world();
    call->held = NULL;
    call->message_count = 0;
    call->words[ABSENT] = 0;
    int error = function->tracer(call);
    host->messages_end(error, &call->messages, call->message_count);
    if (call->held) {
        lock();
        communicator_release(call->held);
        unlock();
    }
    return error;
}

// A stand-in reads only the parameters that its function has.
#define TAKE(roles, i) (call.words[i] = (i) + 1 < sizeof(roles) ? w##i : 0)
#define EACH(name, tracer, roles, is_large)                                                        \
    static int ticktrail_MPI_##name(word w0, word w1, word w2, word w3, word w4, word w5, word w6, \
                                    word w7, word w8, word w9, word w10, word w11)                 \
    {                                                                                              \
        struct call call;                                                                          \
        call.function = &functions[NUMBER_OF_##name];                                              \
        TAKE(roles, 0);                                                                            \
        TAKE(roles, 1);                                                                            \
        TAKE(roles, 2);                                                                            \
        TAKE(roles, 3);                                                                            \
        TAKE(roles, 4);                                                                            \
        TAKE(roles, 5);                                                                            \
        TAKE(roles, 6);                                                                            \
        TAKE(roles, 7);                                                                            \
        TAKE(roles, 8);                                                                            \
        TAKE(roles, 9);                                                                            \
        TAKE(roles, 10);                                                                           \
        TAKE(roles, 11);                                                                           \
        return trace(&call);                                                                       \
    }
#include "plugins/mpi/function_list.h"
#undef EACH

static struct function functions[FUNCTION_COUNT] = {
#define EACH(function, its_tracer, its_roles, is_large)                                            \
    { .name = "MPI_" #function,                                                                    \
      .roles = (its_roles),                                                                        \
      .tracer = (its_tracer),                                                                      \
      .stand_in = ticktrail_MPI_##function,                                                        \
      .has_large_counts = (is_large) },
#include "plugins/mpi/function_list.h"
#undef EACH
};

void functions_bind(const struct module *library)
{
    has_met_world = false;
    for (struct function *function = functions; function < functions + FUNCTION_COUNT; function++) {
        char name[64];
        snprintf(name, sizeof(name), "P%s", function->name);
        function->real = module_symbol(library, name);
        memset(function->positions, ABSENT, sizeof(function->positions));
        for (uint8_t i = 0; function->roles[i]; i++)
            if (function->roles[i] != '.')
                function->positions[function->roles[i] - FIRST_ROLE] = i;
    }
}

const struct function *function_named(const char *name)
{
    for (const struct function *function = functions; function < functions + FUNCTION_COUNT;
         function++)
        if (!strcmp(function->name, name))
            return function;
    return NULL;
}
