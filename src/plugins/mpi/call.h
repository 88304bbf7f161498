// One call of an MPI function, on its way through the plugin.
#pragma once

#include "plugins/mpi/library.h"
#include "plugins/names.h"

enum role {
    BUFFER = 'b', // that may be MPI_IN_PLACE
    // The rank's own data.
    COUNT = 'n',
    COUNTS = 'v',
    TYPE = 't',
    TYPES = 'w',
    // What describes it when the buffer is MPI_IN_PLACE.
    OTHER_COUNT = 'N',
    OTHER_COUNTS = 'V',
    OTHER_TYPE = 'T',
    OTHER_TYPES = 'W',

    DESTINATION = 'd',
    TAG = 'g',
    SOURCE = 's',
    RECEIVE_TAG = 'G',
    ROOT = 'r',
    COMMUNICATOR = 'c',
    REQUEST_COUNT = 'k',
    // These are pointers.
    COMMUNICATOR_PLACE = 'C',
    REQUESTS = 'q',
    MATCHED_MESSAGE = 'm',
    STATUS = 'x',
    STATUSES = 'X',
    FLAG = 'f',
    INDEXES = 'i',
    DONE_COUNT = 'o',

    FIRST_ROLE = 'A',
    LAST_ROLE = 'z',
};

enum {
    MAX_PARAMETERS = 12,
    ABSENT = MAX_PARAMETERS, // the position of a role that a function lacks, which reads as 0
};

struct call;
struct communicator;

struct function {
    const char *name, *roles;
    // Calls call_begin(), then the real function, and adds the messages that it completed.
    int (*tracer)(struct call *call);
    void *stand_in;
    int (*real)(word, word, word, word, word, word, word, word, word, word, word, word);
    plugin_name known_name; // 0 until its first call
    bool has_large_counts;
    uint8_t positions[LAST_ROLE - FIRST_ROLE + 1];
};

struct call {
    struct function *function;
    word words[MAX_PARAMETERS + 1];
    plugin_name name;
    struct communicator *held; // a reference that ends with the call, or NULL
    uint64_t start_ticks;
    size_t message_count;
    struct plugin_messages messages;
};

static inline bool call_has(const struct call *call, enum role role)
{
    return call->function->positions[role - FIRST_ROLE] != ABSENT;
}

static inline word call_word(const struct call *call, enum role role)
{
    return call->words[call->function->positions[role - FIRST_ROLE]];
}

static inline int call_int(const struct call *call, enum role role)
{
    return (int)call_word(call, role);
}

static inline int64_t call_count(const struct call *call, enum role role)
{
    return call->function->has_large_counts ? (int64_t)call_word(call, role) : call_int(call, role);
}

static inline word call_handle(const struct call *call, enum role role)
{
    return handle_of(call_word(call, role));
}

static inline void *call_pointer(const struct call *call, enum role role)
{
    return (void *)call_word(call, role);
}

// Returns where the status will be: in `spare` if the program ignores it.
static inline const void *call_want_status(struct call *call, enum role role, void *spare)
{
    word *status = &call->words[call->function->positions[role - FIRST_ROLE]];
    if (*status == abi.status_ignore)
        *status = (word)spare;
    return (const void *)*status;
}

// Room for a message that it was asked for, or after call_begin() for one that it has completed.
// Only of the latter may there be more than PLUGIN_MAX_MESSAGES.
static inline struct plugin_message *call_add(struct call *call)
{
    if (call->message_count == PLUGIN_MAX_MESSAGES) {
        host->messages_done(&call->messages, call->message_count);
        call->message_count = 0;
    }
    return &call->messages.items[call->message_count++];
}

// The messages that it was asked for stay in place until others are added.
static inline void call_begin(struct call *call, uint32_t request_count)
{
    call->start_ticks =
        host->messages_begin(call->name, request_count, &call->messages, call->message_count);
    call->message_count = 0;
}

static inline int call_real(const struct call *call)
{
    const word *w = call->words;
    return call->function->real(w[0], w[1], w[2], w[3], w[4], w[5], w[6], w[7], w[8], w[9], w[10],
                                w[11]);
}

static inline int trace_plain(struct call *call)
{
    call_begin(call, 0);
    return call_real(call);
}
