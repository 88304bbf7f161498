#include "timeline/message_replay.h"

#include "trail/message_chunk.h"

_Static_assert((int)STORED_SEND == MESSAGE_SEND && (int)STORED_RECEIVE == MESSAGE_RECEIVE &&
                   (int)STORED_COLLECTIVE == MESSAGE_COLLECTIVE,
               "kinds are shown as they are stored");

static struct timeline_message message_of(struct source *source,
                                          const struct stored_message *stored)
{
    unsigned kind = stored->kind % STORED_AWAITED;
    return (struct timeline_message){
        .kind = kind == STORED_COLLECTIVE_OF_ALL ? MESSAGE_COLLECTIVE : (enum message_kind)kind,
        .name = source_name(source, stored->name, 1U << NAME_API_CALL),
        .communicator = stored->communicator,
        .member_count = (uint32_t)stored->member_count,
        .peer = (uint32_t)(stored->peer_plus_1 - 1),
        .tag = (int32_t)(stored->tag_plus_1 - 1),
        .sequence = stored->sequence,
        .size_bytes = stored->size_bytes,
        .needs_all = kind == STORED_COLLECTIVE_OF_ALL,
        .start_ns = clock_map_convert(&source->clock, stored->start_ticks),
        .wait_start_ns = clock_map_convert(&source->clock, stored->wait_start_ticks),
        .end_ns = clock_map_convert(&source->clock, stored->end_ticks),
    };
}

bool message_replay_chunk(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS])
{
    const struct timeline_visitor *visitor = pass->visitor;
    struct message_history history = { 0 };
    bool is_sound = true;
    for (struct stored_message stored; message_chunk_get(columns, &history, &stored);) {
        struct timeline_message message = message_of(pass->source, &stored);
        // The window first: a flight recorder has dropped the threads of what precedes its own.
        if (message.start_ns >= pass->to_ns || message.end_ns < pass->from_ns)
            continue;
        const struct source_thread *thread = source_thread(pass->source, (uint32_t)stored.thread);
        is_sound &= thread != NULL;
        __auto_type visit = stored.kind & STORED_AWAITED ? visitor->awaited : visitor->message;
        if (visit && thread && pass_wants_thread(pass, thread->index)) {
            message.thread = thread->index;
            visit(visitor->context, &message);
        }
    }
    for (int i = 0; i < CHUNK_MAX_COLUMNS; i++)
        is_sound &= !columns[i].failed && !cursor_left(&columns[i]);
    return is_sound;
}
