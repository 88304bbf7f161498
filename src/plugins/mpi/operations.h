// The sends, receives and collectives that requests stand for. Everything here needs the lock.
#pragma once

#include "plugins/mpi/channels.h"

struct operation {
    struct plugin_message message; // as it was asked for
    struct communicator *communicator;
    struct turn turn; // of a receive
    word request;     // 0 unless that finds it
    bool is_persistent, is_active;
    bool is_claimed;    // by a call that is under way, and which alone may destroy it
    bool is_cancelling; // its status tells whether it took place
    bool is_matched;    // a receive whose message is known in full, with its number
    bool lacks_status;  // a receive of which only what was asked for is known
    struct operation *next_spare;
};

// NULL if memory ran out. The functions that take a new one accept that.
struct operation *operation_create(struct communicator *communicator,
                                   const struct plugin_message *message);
void operation_destroy(struct operation *operation);

// From now on the request finds it.
void operation_attach(struct call *call, struct operation *operation, word request);
void operation_start(const struct call *call, struct operation *operation);
// Both, for a call that has just returned a request.
void operation_post(struct call *call, struct operation *operation);

// NULL if the request is unknown, or another call has claimed it.
struct operation *operation_claim(word request);
// Destroys it if nothing more can become of it.
void operation_unclaim(struct call *call, struct operation *operation);

// The program asks MPI to cancel it.
void operation_cancel(word request);

static inline bool operation_needs_status(const struct operation *operation)
{
    return operation->is_cancelling ||
           (operation->message.kind == PLUGIN_RECEIVE && !operation->is_matched);
}

// Of operations that one call has completed, give each to the first before any to the second, which
// adds its message to the call. `outcome` is NULL if it is not known.
void operation_resolve(struct operation *operation, const struct outcome *outcome);
void operation_complete(struct call *call, struct operation *operation,
                        const struct outcome *outcome);

// Fills in what a receive got. False if that was no message.
static inline bool receive_fill(const struct communicator *communicator,
                                const struct outcome *outcome, struct plugin_message *message)
{
    message->peer = communicator_peer(communicator, outcome->source);
    message->tag = outcome->tag;
    message->size_bytes = outcome->size_bytes;
    return message->peer >= 0 && message->tag >= 0;
}
