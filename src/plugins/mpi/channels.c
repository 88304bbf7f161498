#include "plugins/mpi/channels.h"

struct channel {
    uint64_t sent_count, received_count;
    struct turn *first, *last; // in the order of posting
};

static struct channel *channel_of(struct communicator *communicator,
                                  const struct plugin_message *message)
{
    uint64_t key = ((uint64_t)message->peer + 1) << 32 | (uint32_t)message->tag;
    struct channel *channel = table_find(&communicator->channels, key);
    void **place = channel ? NULL : table_insert(&communicator->channels, key);
    if (place)
        channel = *place = allocate(1, sizeof(*channel));
    return channel;
}

void channel_number_send(struct communicator *communicator, struct plugin_message *message)
{
    struct channel *channel = channel_of(communicator, message);
    message->sequence = channel ? channel->sent_count++ : 0;
}

void channel_cancel_send(struct communicator *communicator, const struct plugin_message *message)
{
    struct channel *channel = channel_of(communicator, message);
    if (channel)
        channel->sent_count--;
}

void turn_resolve(struct turn *turn, struct communicator *communicator,
                  const struct plugin_message *message)
{
    struct channel *channel =
        turn->channel || turn->has_sequence ? NULL : channel_of(communicator, message);
    if (!channel)
        return;
    turn->channel = channel;
    turn->later = NULL;
    for (turn->earlier = channel->last; turn->earlier && turn->earlier->order > turn->order;
         turn->earlier = turn->earlier->earlier)
        turn->later = turn->earlier;
    *(turn->earlier ? &turn->earlier->later : &channel->first) = turn;
    *(turn->later ? &turn->later->earlier : &channel->last) = turn;
}

void turn_post(struct turn *turn, struct communicator *communicator,
               const struct plugin_message *message)
{
    static uint64_t posted_count;
    turn_withdraw(turn);
    *turn = (struct turn){ .order = ++posted_count };
    if (message->peer >= 0 && message->tag >= 0)
        turn_resolve(turn, communicator, message);
}

void turn_withdraw(struct turn *turn)
{
    if (!turn->channel)
        return;
    *(turn->earlier ? &turn->earlier->later : &turn->channel->first) = turn->later;
    *(turn->later ? &turn->later->earlier : &turn->channel->last) = turn->earlier;
    turn->channel = NULL;
}

void turn_finish(struct turn *turn, struct communicator *communicator,
                 struct plugin_message *message)
{
    if (turn && turn->has_sequence) {
        message->sequence = turn->sequence;
        return;
    }
    struct channel *channel =
        turn && turn->channel ? turn->channel : channel_of(communicator, message);
    if (!channel)
        return;
    // Those that were posted before it would have taken its message, unless they had one already.
    for (struct turn *first; (first = channel->first) && (!turn || first->order < turn->order);) {
        first->has_sequence = true;
        first->sequence = channel->received_count++;
        turn_withdraw(first);
    }
    if (turn)
        turn_withdraw(turn);
    message->sequence = channel->received_count++;
}
