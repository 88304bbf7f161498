// Numbers messages so that a send and its receive get the same number. Between two ranks, with one
// communicator and tag, MPI gives the nth send to the nth receive that was posted, in whatever
// order the program then waits for them. Everything here needs the lock.
#pragma once

#include "plugins/mpi/communicators.h"

// A receive's place in that order. All zeros is one that has not been posted.
struct turn {
    uint64_t order;
    struct channel *channel; // in whose queue it waits for a number, or NULL
    struct turn *earlier, *later;
    bool has_sequence;
    uint64_t sequence;
};

// All are for a message whose peer and tag are known, except that turn_post() takes wildcards.
void channel_number_send(struct communicator *communicator, struct plugin_message *message);
void channel_cancel_send(struct communicator *communicator, const struct plugin_message *message);

void turn_post(struct turn *turn, struct communicator *communicator,
               const struct plugin_message *message);
// A receive with wildcards has got this message.
void turn_resolve(struct turn *turn, struct communicator *communicator,
                  const struct plugin_message *message);
// The receive has got this message, which gets its number. `turn` is NULL for one that blocked.
void turn_finish(struct turn *turn, struct communicator *communicator,
                 struct plugin_message *message);
// It may never get a message.
void turn_withdraw(struct turn *turn);
