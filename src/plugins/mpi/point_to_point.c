// The calls that begin sends and receives.
#include "plugins/mpi/lock.h"
#include "plugins/mpi/operations.h"
#include "plugins/mpi/tracers.h"

// Receives that MPI_Mprobe() has matched, by the handles of their messages.
static struct table matched;

static struct plugin_message *ask_to_send(struct call *call,
                                          const struct communicator *communicator)
{
    int32_t peer = communicator_peer(communicator, call_int(call, DESTINATION));
    return communicator_ask(communicator, call, PLUGIN_SEND, peer < 0 ? PLUGIN_NO_PEER : peer,
                            call_int(call, TAG),
                            library_bytes(call_count(call, COUNT), call_handle(call, TYPE)));
}

static struct plugin_message *ask_to_receive(struct call *call,
                                             const struct communicator *communicator)
{
    _Static_assert((int)ABI_ANY_TAG == PLUGIN_ANY, "tags are passed as they are");
    return communicator_ask(communicator, call, PLUGIN_RECEIVE,
                            communicator_peer(communicator, call_int(call, SOURCE)),
                            call_int(call, RECEIVE_TAG), 0);
}

// Both take the message from where it was asked for.
static void add_send(struct call *call, struct communicator *communicator)
{
    if (call->messages.items[0].peer >= 0)
        channel_number_send(communicator, call_add(call));
}

static void add_receive(struct call *call, struct communicator *communicator,
                        const struct plugin_message *asked, const void *status)
{
    struct plugin_message *message = call_add(call);
    if (message != asked)
        *message = *asked;
    struct outcome outcome = abi_read_status(&abi, status);
    if (asked->peer != PLUGIN_NO_PEER && receive_fill(communicator, &outcome, message))
        turn_finish(NULL, communicator, message);
    else
        call->message_count--;
}

int trace_send(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    if (!communicator)
        return trace_stranger(call);
    const struct plugin_message *asked = ask_to_send(call, communicator);
    int error = trace_plain(call);
    if (error)
        return error;
    lock();
    if (call_has(call, REQUESTS))
        operation_post(call, operation_create(communicator, asked));
    else
        add_send(call, communicator);
    unlock();
    return error;
}

int trace_receive(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    if (!communicator)
        return trace_stranger(call);
    const struct plugin_message *asked = ask_to_receive(call, communicator);
    union abi_status spare;
    const void *status = call_has(call, STATUS) ? call_want_status(call, STATUS, &spare) : NULL;
    int error = trace_plain(call);
    if (!library_took_place(error))
        return error;
    lock();
    if (status)
        add_receive(call, communicator, asked, status);
    else if (!error)
        operation_post(call, operation_create(communicator, asked));
    unlock();
    return error;
}

// MPICH 4.0 leaves the status of such a request unset, so the buffer's size stands for the
// message's.
static void post_without_status(struct call *call, struct communicator *communicator,
                                const struct plugin_message *receive)
{
    struct operation *operation = operation_create(communicator, receive);
    if (operation)
        operation->lacks_status = true;
    operation_post(call, operation);
}

// With a request, the send counts as done at once, and the request stands for the receive.
int trace_send_and_receive(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    if (!communicator)
        return trace_stranger(call);
    const struct plugin_message *send = ask_to_send(call, communicator);
    struct plugin_message *receive = ask_to_receive(call, communicator);
    if (call_has(call, REQUESTS))
        receive->size_bytes =
            call_has(call, OTHER_COUNT)
                ? library_bytes(call_count(call, OTHER_COUNT), call_handle(call, OTHER_TYPE))
                : send->size_bytes;
    union abi_status spare;
    const void *status = call_has(call, STATUS) ? call_want_status(call, STATUS, &spare) : NULL;
    int error = trace_plain(call);
    if (!library_took_place(error))
        return error;
    lock();
    add_send(call, communicator);
    if (status)
        add_receive(call, communicator, receive, status);
    else if (!error)
        post_without_status(call, communicator, receive);
    unlock();
    return error;
}

int trace_persistent(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    if (!communicator)
        return trace_stranger(call);
    const struct plugin_message *asked = call_has(call, SOURCE) ? ask_to_receive(call, communicator)
                                                                : ask_to_send(call, communicator);
    int error = trace_plain(call);
    if (error || asked->peer == PLUGIN_NO_PEER)
        return error;
    lock();
    struct operation *operation = operation_create(communicator, asked);
    if (operation)
        operation->is_persistent = true;
    operation_attach(call, operation, handle_at(call_pointer(call, REQUESTS), 0));
    unlock();
    return error;
}

static void keep_match(const struct call *call, struct communicator *communicator,
                       struct plugin_message *message, const void *status)
{
    struct outcome outcome = abi_read_status(&abi, status);
    if (message->peer == PLUGIN_NO_PEER || !receive_fill(communicator, &outcome, message))
        return;
    turn_finish(NULL, communicator, message);
    void **place = table_insert(&matched, handle_at(call_pointer(call, MATCHED_MESSAGE), 0));
    if (place && *place)
        operation_destroy(*place);
    if (place)
        *place = operation_create(communicator, message);
}

int trace_probe(struct call *call)
{
    struct communicator *communicator = communicator_of(call);
    if (!communicator)
        return trace_stranger(call);
    struct plugin_message *asked = ask_to_receive(call, communicator);
    if (!call_has(call, MATCHED_MESSAGE))
        return trace_plain(call);
    union abi_status spare;
    const void *status = call_want_status(call, STATUS, &spare);
    const int *flag = call_pointer(call, FLAG);
    int error = trace_plain(call);
    if (error || (flag && !*flag))
        return error;
    lock();
    keep_match(call, communicator, asked, status);
    unlock();
    return error;
}

int trace_matched_receive(struct call *call)
{
    const void *place = call_pointer(call, MATCHED_MESSAGE);
    word handle = place ? handle_at(place, 0) : 0;
    lock();
    struct operation *operation = table_find(&matched, handle);
    table_remove(&matched, handle);
    unlock();
    if (!operation)
        return trace_plain(call);
    operation->is_matched = true;
    *call_add(call) = operation->message;
    int error = trace_plain(call);
    lock();
    if (!error && call_has(call, REQUESTS)) {
        operation_post(call, operation);
    } else {
        if (library_took_place(error))
            call_add(call)->name = call->name;
        operation_destroy(operation);
    }
    unlock();
    return error;
}
