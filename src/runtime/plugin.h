// All that a plugin knows of the runtime. Plugins and the runtime ship together, so this interface
// is private and may change.
//
// Every function may be called from any thread, keeps errno, and does nothing once recording has
// ended. Only the runtime can lose an event, and it counts each.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// From plugin_host.name(). Valid in the process and in its forks; 0 is no name.
typedef uint32_t plugin_name;

enum plugin_arg_type {
    PLUGIN_INT,
    PLUGIN_UINT,
    PLUGIN_DOUBLE,
    PLUGIN_TEXT,
    PLUGIN_POINTER,
    PLUGIN_LABEL, // a name, such as that of an enum's value
    PLUGIN_DIM3,
    PLUGIN_HANDLE,
};

struct plugin_arg {
    plugin_name name;
    enum plugin_arg_type type;
    union {
        int64_t as_int;
        uint64_t as_uint; // pointers and handles too
        double as_double;
        const char *as_text;
        plugin_name as_label;
        uint32_t as_dim3[3];
    };
};

enum {
    PLUGIN_MAX_ARGS = 64,
    PLUGIN_MAX_PACKED_BYTES = 120,
};

// Where work runs. Contexts and streams are numbered by the plugin, for each process.
struct plugin_queue {
    uint32_t device, context, stream;
};

#define PLUGIN_ANY_STREAM UINT32_MAX

// So that two plugins in one process never clash, each adds its base to the numbers of its devices
// and contexts, and to the high half of its links. CUDA's is 0. Users do not see it.
enum plugin_base {
    PLUGIN_OPENCL = 1 << 24,
    PLUGIN_ROCM = 2 << 24,
};

enum plugin_work_kind {
    PLUGIN_KERNEL,
    PLUGIN_COPY, // memsets too
};

// What an API call turned out to do. All zeros is a call that neither enqueued nor waited.
struct plugin_call_end {
    // The call enqueued exactly this one operation. If its record never comes, as when the program
    // is killed or the kernel hangs, the trail shows it as unfinished on `queue`.
    plugin_name promised;
    enum plugin_work_kind promised_kind;
    // The call's own operations had finished when it returned.
    bool blocking;
    // If not 0: everything enqueued on `queue` by calls that had returned by this tick had
    // finished when this call returned. The stream may be PLUGIN_ANY_STREAM.
    uint64_t waited_for_ticks;
    struct plugin_queue queue;
    const struct plugin_arg *args;
    size_t arg_count;
    plugin_name result; // if not 0, the label of one more argument, "result"
};

// One kernel, copy or memset, with its times exactly as the vendor gave them.
struct plugin_work {
    enum plugin_work_kind kind;
    plugin_name name; // mangled C++ names are demangled later
    struct plugin_queue queue;
    uint64_t link; // of the call that enqueued it, or 0
    uint64_t node; // of a graph, as graph_node() was told, or 0
    // In host ticks, unless device_clock() was called for the device. 0 is unknown. A start with no
    // end is work that was still running.
    uint64_t start_ticks, end_ticks;
    bool unfinished;     // it has no times because it was still queued or running
    uint64_t size_bytes; // of a copy
    const struct plugin_arg *args;
    size_t arg_count;
};

enum plugin_message_kind {
    PLUGIN_SEND,
    PLUGIN_RECEIVE,
    PLUGIN_COLLECTIVE,
    PLUGIN_COLLECTIVE_OF_ALL, // no rank can leave it before each has entered it
};

enum {
    PLUGIN_ANY = -1,     // peer or tag
    PLUGIN_NO_PEER = -2, // a collective has no root, or a send or receive does nothing
    PLUGIN_WORLD = 1,    // the communicator of the whole job
    PLUGIN_MAX_MESSAGES = 16,
};

// See timeline_message in timeline/timeline.h.
struct plugin_message {
    uint64_t communicator, sequence, size_bytes;
    uint64_t start_ticks; // of the call that began it, or 0 for the one that completes it
    int32_t peer, tag;
    plugin_name name;
    uint32_t member_count : 30, kind : 2;
};

// It goes into the ring as it lies.
struct plugin_messages {
    uint64_t for_host[2];
    struct plugin_message items[PLUGIN_MAX_MESSAGES];
};

struct plugin_host {
    // The trail's clock: the TSC, or nanoseconds where the kernel does not trust it.
    uint64_t (*ticks)(void);
    // False once recording has ended, so that the plugin can stop costing time.
    bool (*recording)(void);
    // The user asked for every API call, and not only those that enqueue, allocate or wait.
    bool (*wants_all_calls)(void);
    // Takes two system calls and gives a new number each time, so keep the result.
    plugin_name (*name)(const char *text);
    // The same, for `text` and then the function and line of the call that returns to this address.
    plugin_name (*name_of_code)(const char *text, const void *return_address);
    // One line for the user, such as why a track is missing. The recorder prints and stores it.
    void (*notice)(const char *text);
    // Events that the vendor's library dropped.
    void (*lost)(uint64_t count);
    // For the whole process, as ticktrail_pause() and ticktrail_resume() do.
    void (*set_paused)(bool is_paused);

    // Markers. Ranges from push() nest within their thread and domain; 0 is the default domain.
    // push() and pop() return the range's 0-based level, and pop() -1 if none is open, counting the
    // default domain only. start() returns a nonzero id, which any thread may pass to stop().
    int (*push)(plugin_name domain, const char *name, const struct plugin_arg *args, size_t count);
    int (*pop)(plugin_name domain);
    uint64_t (*start)(const char *name, const struct plugin_arg *args, size_t count);
    void (*stop)(uint64_t id);
    void (*mark)(const char *name, const struct plugin_arg *args, size_t count);
    void (*name_thread)(uint32_t tid, const char *name);

    // API calls nest within their thread. `link` is nonzero, and unique in the process, for a call
    // that may enqueue work.
    void (*call_begin)(plugin_name name, uint64_t link);
    void (*call_begin_with)(plugin_name name, uint64_t link, const struct plugin_arg *args,
                            size_t count);
    // The cheapest way to pass arguments: a struct of whole words, as it lies. The name's text is
    // the call's, and then for each argument "\x1f" and "NAME TYPE OFFSET SIZE". The types are
    // plugin_arg_types, other than a double, a text or a label.
    void (*call_begin_packed)(plugin_name name, uint64_t link, const void *parameters,
                              size_t size_bytes);
    void (*call_end)(const struct plugin_call_end *end);
    // A plain end, which may be dated back as far as the thread's last event. UINT64_MAX is now.
    void (*call_end_at)(uint64_t ticks);

    // Call it before the device's first work. `time_source` is the API that gives its times.
    void (*device)(uint32_t device, const char *name, const char *time_source);
    // What one of the vendor's handles stands for, so that the program can name it: a stream, or
    // with PLUGIN_ANY_STREAM a device.
    void (*bind_handle)(uint64_t handle, struct plugin_queue queue);
    // The device's clock read `device_ticks` at `host_ticks`. Report two pairs or more over the
    // run.
    void (*device_clock)(uint32_t device, uint64_t device_ticks, uint64_t host_ticks);
    // A node was added to a graph. Its work belongs to the ranges that this thread has pushed, or
    // to those of the node that it is a copy of, unless that is 0.
    void (*graph_node)(uint64_t node, uint64_t original);
    // From now on, the user hears of it if the program is refused CUPTI.
    void (*took_cupti)(void);
    // The time of this call is the work's delivery, its last upper bound.
    void (*work)(const struct plugin_work *work);

    // Interpreted functions nest with the thread's other calls. The text of such a name is the
    // function, its line and its file, with "\x1f" between them. function_enter() returns false if
    // the call was not recorded. function_exit(0) ends every open one.
    bool (*function_enter)(plugin_name name);
    void (*function_exit)(plugin_name name);
    void (*found_python)(void);

    // An API call that passes messages, and gets its arguments from them. It begins with those that
    // it was asked to pass or wait for, and ends with those that it completed, of which
    // messages_done() takes any excess beforehand. messages_begin() returns the call's start.
    uint64_t (*messages_begin)(plugin_name name, uint32_t request_count,
                               struct plugin_messages *messages, size_t count);
    void (*messages_done)(struct plugin_messages *messages, size_t count);
    void (*messages_end)(int error, struct plugin_messages *messages, size_t count);

    // Records for `ticktrail inspect`, in one order for the process. None is ever dropped. The
    // second adds the calling thread's stack, and must not be called by two threads at once.
    void (*inspection)(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes);
    void (*inspection_with_stack)(uint8_t kind, uint32_t id, const void *bytes, size_t size_bytes);
    // Waits until those are in the trail's file.
    void (*save)(void);
};

// Weak, since a plugin can be loaded into a process that has no runtime: use plugin_host().
__attribute__((weak, visibility("default"))) const struct plugin_host *ticktrail_plugin_host(void);

// NULL if this process is not being recorded.
static inline const struct plugin_host *plugin_host(void)
{
    return ticktrail_plugin_host ? ticktrail_plugin_host() : NULL;
}
