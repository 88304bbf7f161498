#include "record/message_args.h"

enum label {
    REQUESTS,
    DESTINATION,
    SOURCE,
    ROOT,
    TAG,
    RECEIVE_TAG,
    COMMUNICATOR,
    BYTES,
    ERROR,
    RECEIVED_BYTES,
    RECEIVED_FROM,
    RECEIVED_TAG,
    ANY,
    NONE,
    WORLD,
    LABEL_COUNT
};

_Static_assert((int)LABEL_COUNT <= MESSAGE_LABEL_COUNT, "each has an id");

void message_labels_init(struct message_labels *labels, struct names *names)
{
    static const char *const texts[LABEL_COUNT] = {
        [REQUESTS] = "requests",
        [DESTINATION] = "destination",
        [SOURCE] = "source",
        [ROOT] = "root",
        [TAG] = "tag",
        [RECEIVE_TAG] = "receive_tag",
        [COMMUNICATOR] = "communicator",
        [BYTES] = "bytes",
        [ERROR] = "error",
        [RECEIVED_BYTES] = "received_bytes",
        [RECEIVED_FROM] = "received_from",
        [RECEIVED_TAG] = "received_tag",
        [ANY] = "any",
        [NONE] = "none",
        [WORLD] = "world",
    };
    for (int label = 0; label < LABEL_COUNT; label++)
        labels->ids[label] = names_id_of_text(names, NAME_LABEL, texts[label]);
}

struct list {
    const uint32_t *ids;
    uint8_t *at;
    uint8_t count;
};

static inline void add(struct list *list, enum label label, enum arg_type type, uint64_t value)
{
    uint8_t *at = varint_write(list->at, list->ids[label]);
    *at++ = (uint8_t)type;
    list->at = varint_write(at, value);
    list->count++;
}

static inline void add_peer_or_tag(struct list *list, enum label label, int32_t value)
{
    if (value >= 0)
        add(list, label, ARG_UINT, (uint64_t)value);
    else
        add(list, label, ARG_LABEL, list->ids[value == WIRE_ANY ? ANY : NONE]);
}

uint8_t *message_args_write(uint8_t *at, const struct message_labels *labels,
                            uint32_t request_count, const struct wire_message *asked, size_t count)
{
    struct list list = { labels->ids, at + 1, 0 };
    if (request_count)
        add(&list, REQUESTS, ARG_UINT, request_count);
    if (count) {
        if (asked->kind < WIRE_COLLECTIVE) {
            add_peer_or_tag(&list, asked->kind == WIRE_SEND ? DESTINATION : SOURCE, asked->peer);
            add_peer_or_tag(&list, TAG, asked->tag);
        } else if (asked->peer >= 0) {
            add_peer_or_tag(&list, ROOT, asked->peer);
        }
        if (count > 1 && !request_count) { // it sends and receives
            add_peer_or_tag(&list, SOURCE, asked[1].peer);
            add_peer_or_tag(&list, RECEIVE_TAG, asked[1].tag);
        }
        if (asked->communicator == WIRE_WORLD)
            add(&list, COMMUNICATOR, ARG_LABEL, list.ids[WORLD]);
        else
            add(&list, COMMUNICATOR, ARG_UINT, asked->communicator);
        if (asked->kind != WIRE_RECEIVE)
            add(&list, BYTES, ARG_UINT, asked->size_bytes);
    }
    *at = list.count;
    return list.at;
}

uint8_t *message_results_write(uint8_t *at, const struct message_labels *labels,
                               const struct message_results *results)
{
    struct list list = { labels->ids, at + 1, 0 };
    if (results->error)
        add(&list, ERROR, ARG_INT, (uint64_t)(int64_t)results->error);
    if (results->has_received)
        add(&list, RECEIVED_BYTES, ARG_UINT, results->size_bytes);
    if (results->has_received && results->shows_envelope) {
        add_peer_or_tag(&list, RECEIVED_FROM, results->peer);
        add_peer_or_tag(&list, RECEIVED_TAG, results->tag);
    }
    *at = list.count;
    return list.at;
}
