// The calls that start, complete, cancel and free requests. Each claims their operations first,
// since MPI may free a request during the call and give it to another thread.
#include "plugins/mpi/lock.h"
#include "plugins/mpi/operations.h"
#include "plugins/mpi/tracers.h"

#include <stdlib.h>

enum {
    USUAL_COUNT = 64, // for more, memory is allocated
};

struct claims {
    size_t count;
    struct operation **items; // by request; NULL where there is none
    void *spare_statuses;
    bool needs_statuses;
    struct operation *usual_items[USUAL_COUNT];
    union abi_status usual_statuses[USUAL_COUNT];
};

static inline void claim(const struct call *call, struct claims *claims)
{
    const void *requests = call_pointer(call, REQUESTS);
    int count = call_has(call, REQUEST_COUNT) ? call_int(call, REQUEST_COUNT) : 1;
    claims->count = requests && count > 0 ? (size_t)count : 0;
    claims->items = claims->usual_items;
    claims->spare_statuses = claims->usual_statuses;
    claims->needs_statuses = false;
    if (claims->count > USUAL_COUNT) {
        size_t status_bytes = call_has(call, STATUSES) ? abi.status_bytes : 0;
        claims->items = allocate(claims->count, sizeof(void *) + status_bytes);
        if (!claims->items)
            claims->count = 0;
        else if (status_bytes)
            claims->spare_statuses = claims->items + claims->count;
    }
    lock();
    for (size_t i = 0; i < claims->count; i++) {
        struct operation *operation = claims->items[i] = operation_claim(handle_at(requests, i));
        claims->needs_statuses |= operation && operation_needs_status(operation);
    }
    unlock();
}

// Takes the lock from its caller.
static inline void unclaim(struct call *call, struct claims *claims)
{
    for (size_t i = 0; i < claims->count; i++)
        if (claims->items[i])
            operation_unclaim(call, claims->items[i]);
    unlock();
    if (claims->items != claims->usual_items)
        free(claims->items);
}

// Sends come last, since they are the least likely to be what holds the call up.
static inline void ask_for_active(struct call *call, const struct claims *claims)
{
    for (int wants_sends = 0; wants_sends < 2; wants_sends++) {
        for (size_t i = 0; i < claims->count && call->message_count < PLUGIN_MAX_MESSAGES; i++) {
            const struct operation *operation = claims->items[i];
            if (operation && operation->is_active &&
                (operation->message.kind == PLUGIN_SEND) == wants_sends)
                *call_add(call) = operation->message;
        }
    }
}

// What a wait or a test says that it has completed.
struct completions {
    size_t count;
    const int *indexes;      // NULL if they are the first requests
    const uint8_t *statuses; // NULL if none is needed
    bool has_errors;         // the statuses say which have failed, or are still pending
};

static inline struct completions completions_of(const struct call *call, size_t request_count,
                                                int error, const void *statuses)
{
    struct completions done = { .indexes = call_pointer(call, INDEXES), .statuses = statuses };
    done.has_errors = error && statuses && call_has(call, STATUSES) &&
                      library_error_class(error) == abi.error_in_status;
    const int *flag = call_pointer(call, FLAG);
    const int *count = call_pointer(call, DONE_COUNT);
    if (!request_count || (!done.has_errors && (!library_took_place(error) || (flag && !*flag))))
        return done;
    if (count)
        done.count = *count > 0 ? (size_t)*count : 0;
    else
        done.count = done.indexes ? 1 : request_count;
    return done;
}

// NULL unless the completion is that of a known operation.
static inline struct operation *read_completion(const struct claims *claims,
                                                const struct completions *done, size_t position,
                                                struct outcome *ret)
{
    size_t index = done->indexes ? (size_t)done->indexes[position] : position;
    if (index >= claims->count || !claims->items[index])
        return NULL;
    if (done->statuses)
        *ret = abi_read_status(&abi, done->statuses + position * abi.status_bytes);
    return !done->has_errors || library_took_place(ret->error) ? claims->items[index] : NULL;
}

// Open MPI's MPI_Waitall() reports a persistent request's error only if statuses are ignored. The
// program did ignore them, so it gets the error that it would have had.
static inline int raise_hidden_error(const struct call *call, const struct claims *claims)
{
    const struct open_mpi_status *statuses = claims->spare_statuses;
    for (size_t i = 0; i < claims->count; i++)
        if (statuses[i].error &&
            ask.raise_for_requests((int)claims->count, call_pointer(call, REQUESTS), "MPI_Waitall"))
            return abi.error_in_status;
    return 0;
}

static int complete(struct call *call, bool blocks)
{
    struct claims claims;
    claim(call, &claims);
    if (blocks)
        ask_for_active(call, &claims);
    enum role role = call_has(call, STATUSES) ? STATUSES : STATUS;
    const void *statuses =
        claims.needs_statuses ? call_want_status(call, role, claims.spare_statuses) : NULL;
    call_begin(call, (uint32_t)claims.count);
    int error = call_real(call);
    bool is_waitall = blocks && role == STATUSES && !call_has(call, INDEXES);
    if (!error && is_waitall && statuses == claims.spare_statuses && ask.raise_for_requests)
        error = raise_hidden_error(call, &claims);

    struct completions done = completions_of(call, claims.count, error, statuses);
    struct outcome outcome = { 0 };
    lock();
    for (size_t i = 0; statuses && done.count > 1 && i < done.count; i++) {
        struct operation *operation = read_completion(&claims, &done, i, &outcome);
        if (operation)
            operation_resolve(operation, &outcome);
    }
    for (size_t i = 0; i < done.count; i++) {
        struct operation *operation = read_completion(&claims, &done, i, &outcome);
        if (operation)
            operation_complete(call, operation, statuses ? &outcome : NULL);
    }
    unclaim(call, &claims);
    return error;
}

int trace_wait(struct call *call)
{
    return complete(call, true);
}

int trace_test(struct call *call)
{
    return complete(call, false);
}

int trace_start(struct call *call)
{
    struct claims claims;
    claim(call, &claims);
    if (claims.count == 1 && claims.items[0]) {
        struct plugin_message *asked = call_add(call);
        *asked = claims.items[0]->message;
        asked->start_ticks = 0;
    }
    call_begin(call, (uint32_t)claims.count);
    int error = call_real(call);
    lock();
    for (size_t i = 0; !error && i < claims.count; i++) {
        struct operation *operation = claims.items[i];
        if (!operation)
            continue;
        operation_start(call, operation);
        // Open MPI replaces a request whose last buffered send is still on its way.
        word request = handle_at(call_pointer(call, REQUESTS), i);
        if (request != operation->request)
            operation_attach(call, operation, request);
    }
    unclaim(call, &claims);
    return error;
}

// Another thread may be waiting for the request, so this claims nothing.
int trace_cancel(struct call *call)
{
    const void *request = call_pointer(call, REQUESTS);
    lock();
    if (request)
        operation_cancel(handle_at(request, 0));
    unlock();
    return trace_plain(call);
}

int trace_request_free(struct call *call)
{
    struct claims claims;
    claim(call, &claims);
    int error = trace_plain(call);
    lock();
    if (!error && claims.count && claims.items[0]) {
        operation_complete(call, claims.items[0], NULL);
        claims.items[0]->is_persistent = false;
    }
    unclaim(call, &claims);
    return error;
}
