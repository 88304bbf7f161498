// Calls of NCCL and RCCL that came through runtime/preload/nccl.c, with all of their arguments.
#include "plugins/nccl/calls.h"

#include "plugins/names.h"

#include <string.h>

#define COUNT_OF(array) (sizeof(array) / sizeof(*(array)))

typedef uint64_t word;
typedef int nccl_function(word, word, word, word, word, word, word, word, word);

// A letter for each parameter: count, type, operation, root, peer, communicator (m) and stream.
static const struct function {
    const char *name, *parameters;
} functions[] = {
    { "ncclAllReduce", "--ctoms" },   { "ncclGroupStart", "" },
    { "ncclGroupEnd", "" },           { "ncclSend", "-ctpms" },
    { "ncclRecv", "-ctpms" },         { "ncclAllGather", "--ctms" },
    { "ncclBroadcast", "--ctrms" },   { "ncclReduceScatter", "--ctoms" },
    { "ncclReduce", "--ctorms" },     { "ncclBcast", "-ctrms" },
    { "ncclGather", "--ctrms" },      { "ncclScatter", "--ctrms" },
    { "ncclAlltoAll", "--ctms" },     { "ncclAllToAll", "--ctms" },
    { "ncclAllToAllv", "------tms" },
};

static const struct type {
    const char *name;
    uint64_t size_bytes;
} types[] = {
    { "ncclInt8", 1 },    { "ncclUint8", 1 },    { "ncclInt32", 4 },      { "ncclUint32", 4 },
    { "ncclInt64", 8 },   { "ncclUint64", 8 },   { "ncclFloat16", 2 },    { "ncclFloat32", 4 },
    { "ncclFloat64", 8 }, { "ncclBfloat16", 2 }, { "ncclFloat8e4m3", 1 }, { "ncclFloat8e5m2", 1 },
};

static const char *const operations[] = { "ncclSum", "ncclProd", "ncclMax", "ncclMin", "ncclAvg" };

static const char *const results[] = {
    "ncclSuccess",       "ncclUnhandledCudaError", "ncclSystemError",
    "ncclInternalError", "ncclInvalidArgument",    "ncclInvalidUsage",
    "ncclRemoteError",   "ncclInProgress",         "ncclTimeout",
};

__thread struct linked_call linked_call;

static struct plugin_arg number_arg(const char *name, enum plugin_arg_type type, uint64_t value)
{
    return (struct plugin_arg){ name_of(name)->name, type, .as_uint = value };
}

// The label may be NULL.
static struct plugin_arg enum_arg(const char *name, int32_t value, const char *label)
{
    if (!label)
        return (struct plugin_arg){ name_of(name)->name, PLUGIN_INT, .as_int = value };
    return (struct plugin_arg){ name_of(name)->name, PLUGIN_LABEL,
                                .as_label = name_of(label)->name };
}

struct plugin_arg operation_arg(int32_t operation)
{
    return enum_arg("op", operation,
                    (uint32_t)operation < COUNT_OF(operations) ? operations[operation] : NULL);
}

static size_t describe(const char *parameters, const word *words, struct plugin_arg *args)
{
    struct plugin_arg *arg = args;
    for (size_t i = 0; parameters[i]; i++) {
        int32_t value = (int32_t)words[i];
        const struct type *type = (uint32_t)value < COUNT_OF(types) ? &types[value] : NULL;
        switch (parameters[i]) {
        case 'c':
            *arg++ = number_arg("count", PLUGIN_UINT, words[i]);
            break;
        case 't':
            *arg++ = enum_arg("type", value, type ? type->name : NULL);
            if (type && i && parameters[i - 1] == 'c')
                *arg++ = number_arg("bytes", PLUGIN_UINT, words[i - 1] * type->size_bytes);
            break;
        case 'o':
            *arg++ = operation_arg(value);
            break;
        case 'r':
        case 'p':
            *arg++ = enum_arg(parameters[i] == 'r' ? "root" : "peer", value, NULL);
            break;
        case 'm':
            *arg++ = number_arg("comm", PLUGIN_POINTER, words[i]);
            break;
        case 's':
            *arg++ = number_arg("stream", PLUGIN_POINTER, words[i]);
            break;
        default:
            break;
        }
    }
    return (size_t)(arg - args);
}

static void begin(const char *name, const word *words)
{
    struct plugin_arg args[PLUGIN_MAX_ARGS];
    const struct function *function = functions;
    while (function < functions + COUNT_OF(functions) && strcmp(function->name, name) != 0)
        function++;
    bool is_known = function < functions + COUNT_OF(functions);
    host->call_begin_with(name_of(name)->name, 0, args,
                          is_known ? describe(function->parameters, words, args) : 0);
    linked_call = (struct linked_call){ .is_open = true };
}

static void end(int result)
{
    struct plugin_arg args[] = {
        enum_arg("result", result, (unsigned)result < COUNT_OF(results) ? results[result] : NULL),
        number_arg("comm_id", PLUGIN_POINTER, linked_call.communicator_id),
    };
    host->call_end(&(struct plugin_call_end){ .args = args,
                                              .arg_count = 1 + linked_call.has_communicator_id });
    linked_call.is_open = false;
}

__attribute__((visibility("default"))) int
ticktrail_nccl_call(const char *name, nccl_function *real, const word *words)
{
    // Some of these functions are made of others.
    bool is_recorded = !linked_call.is_open && names_init() && host->recording();
    if (is_recorded)
        begin(name, words);
    int result = real(words[0], words[1], words[2], words[3], words[4], words[5], words[6],
                      words[7], words[8]);
    if (is_recorded)
        end(result);
    return result;
}
