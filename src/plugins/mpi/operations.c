#include "plugins/mpi/operations.h"

static struct table by_request;
static struct operation *spares;

struct operation *operation_create(struct communicator *communicator,
                                   const struct plugin_message *message)
{
    struct operation *operation = spares ? spares : allocate(1, sizeof(*operation));
    if (!operation)
        return NULL;
    spares = operation->next_spare;
    operation->message = *message;
    operation->communicator = communicator;
    operation->is_persistent = operation->is_active = operation->is_claimed = false;
    operation->is_cancelling = operation->is_matched = operation->lacks_status = false;
    communicator->reference_count++;
    return operation;
}

static void detach(struct operation *operation)
{
    if (operation->request)
        table_remove(&by_request, operation->request);
    operation->request = 0;
}

void operation_destroy(struct operation *operation)
{
    detach(operation);
    turn_withdraw(&operation->turn);
    communicator_release(operation->communicator);
    operation->next_spare = spares;
    spares = operation;
}

// No request will tell when it ends.
static void abandon(struct call *call, struct operation *operation)
{
    if (operation->is_active)
        operation_complete(call, operation, NULL);
    operation_destroy(operation);
}

void operation_attach(struct call *call, struct operation *operation, word request)
{
    if (!operation)
        return;
    detach(operation);
    void **place = table_insert(&by_request, request);
    struct operation *old = place ? *place : operation;
    if (place) {
        *place = operation;
        operation->request = request;
    }
    // MPI gives one request to all the sends that it finishes at once. It may also give out a
    // request that it has just freed in another thread's wait.
    if (old)
        old->request = 0;
    if (old && !old->is_claimed)
        abandon(call, old);
}

void operation_start(const struct call *call, struct operation *operation)
{
    struct plugin_message *message = &operation->message;
    operation->is_active = message->peer != PLUGIN_NO_PEER || message->kind >= PLUGIN_COLLECTIVE;
    operation->is_cancelling = false;
    if (!operation->is_active)
        return;
    message->name = call->name;
    message->start_ticks = call->start_ticks;
    if (message->kind == PLUGIN_SEND)
        channel_number_send(operation->communicator, message);
    else if (message->kind == PLUGIN_RECEIVE && !operation->is_matched)
        turn_post(&operation->turn, operation->communicator, message);
}

void operation_post(struct call *call, struct operation *operation)
{
    if (!operation)
        return;
    operation_start(call, operation);
    if (operation->is_active)
        operation_attach(call, operation, handle_at(call_pointer(call, REQUESTS), 0));
    else
        operation_destroy(operation);
}

struct operation *operation_claim(word request)
{
    struct operation *operation = table_find(&by_request, request);
    if (!operation || operation->is_claimed)
        return NULL;
    operation->is_claimed = true;
    return operation;
}

void operation_unclaim(struct call *call, struct operation *operation)
{
    operation->is_claimed = false;
    if (!operation->request || (!operation->is_active && !operation->is_persistent))
        abandon(call, operation);
}

void operation_resolve(struct operation *operation, const struct outcome *outcome)
{
    if (operation->turn.channel || !operation->is_active ||
        operation->message.kind != PLUGIN_RECEIVE || operation->is_matched ||
        operation->lacks_status)
        return;
    struct plugin_message message;
    if (!outcome->is_cancelled && receive_fill(operation->communicator, outcome, &message))
        turn_resolve(&operation->turn, operation->communicator, &message);
}

static bool finish_receive(struct operation *operation, const struct outcome *outcome,
                           struct plugin_message *message)
{
    if (outcome && !operation->lacks_status)
        receive_fill(operation->communicator, outcome, message);
    if (message->peer < 0 || message->tag < 0)
        return false;
    // One whose request was freed still takes a message, of unknown size.
    turn_finish(&operation->turn, operation->communicator, message);
    return outcome;
}

void operation_complete(struct call *call, struct operation *operation,
                        const struct outcome *outcome)
{
    if (!operation->is_active)
        return;
    operation->is_active = false;
    unsigned kind = operation->message.kind;
    // With no status to tell, go by what is usual: MPI cancels receives, and not sends.
    if (operation->is_cancelling && (outcome ? outcome->is_cancelled : kind == PLUGIN_RECEIVE)) {
        if (kind == PLUGIN_SEND)
            channel_cancel_send(operation->communicator, &operation->message);
        return;
    }
    struct plugin_message *message = call_add(call);
    *message = operation->message;
    if (kind == PLUGIN_RECEIVE && !operation->is_matched &&
        !finish_receive(operation, outcome, message))
        call->message_count--;
}

void operation_cancel(word request)
{
    struct operation *operation = table_find(&by_request, request);
    if (!operation || !operation->is_active)
        return;
    operation->is_cancelling = true;
    turn_withdraw(&operation->turn);
}
