#include "timeline/message_match.h"

#include "base/memory.h"

uint64_t message_id(const struct timeline_catalog *catalog, const struct timeline_message *message)
{
    uint64_t rank = rank_of_thread(catalog, message->thread), peer = message->peer;
    uint64_t fields[] = { message->communicator, message->sequence, UINT64_MAX, 0 };
    if (rank == TIMELINE_NONE)
        return 0;
    if (message->kind != MESSAGE_COLLECTIVE) {
        if (peer == TIMELINE_NONE)
            return 0;
        fields[2] = message->kind == MESSAGE_SEND ? rank << 32 | peer : peer << 32 | rank;
        fields[3] = (uint32_t)message->tag;
    }
    return map_key_of(fields, sizeof(fields), 0);
}

bool messages_can_match(const struct timeline_catalog *catalog)
{
    cleanup(map_deinit) struct map sources = { 0 }; // by rank; both plus 1
    for (size_t i = 0; i < catalog->process_count; i++) {
        const struct timeline_process *process = &catalog->processes[i];
        if (!process->has_rank)
            continue;
        struct map_entry *known = map_insert(&sources, (uint64_t)process->rank + 1);
        if (known->value && known->value != (uint64_t)process->source + 1)
            return false;
        known->value = (uint64_t)process->source + 1;
    }
    return sources.count > 0;
}
