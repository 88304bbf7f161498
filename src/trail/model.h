// The vocabulary that a trail's writers and readers share. These numbers are stored in trails:
// add to the end of each list only.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

// How the notice begins that every trail has where perf events are refused.
#define TIMER_NOTICE "sampling with CPU-time timers, since perf events are refused: "

enum name_kind {
    NAME_LABEL, // an argument's name, an enum's value or a marker domain
    NAME_FUNCTION,
    NAME_RANGE,
    NAME_API_CALL,
    NAME_KERNEL,
    NAME_COPY, // memsets too
    NAME_MARK,
    NAME_COUNTER,
    NAME_STALL, // the thread waited for the recorder
    NAME_KIND_COUNT
};

// No field is NULL: an unknown one is "" or 0. The text is the program's own, so it may hold any
// byte: see base/text.h.
struct name {
    enum name_kind kind;
    const char *text;
    const char *module; // path of the executable or library
    const char *build_id;
    const char *file;
    uint32_t line;
};

// How much of a function's calls a trail has. Each has lost more than the one before.
enum timing {
    TIMING_WHOLE,
    TIMING_NONE,    // from plain -pg: all were counted, and none timed
    TIMING_COUNTED, // all were counted, but only the first timed
    TIMING_OFF,     // only the first were counted and timed
    TIMING_KIND_COUNT
};

enum arg_type {
    ARG_INT,
    ARG_UINT,
    ARG_DOUBLE,
    ARG_TEXT,
    ARG_POINTER,
    ARG_LABEL,
    ARG_DIM3,
    ARG_HANDLE,
    ARG_TYPE_COUNT
};

struct arg {
    uint32_t name;
    enum arg_type type;
    union {
        int64_t as_int;
        uint64_t as_uint; // pointers and handles too
        double as_double;
        const char *as_text;
        uint32_t as_label; // a name
        uint32_t as_dim3[3];
    };
};

enum {
    MAX_ARGS = 64,
    MAX_CAPTURED_RANGES = 16,
};

// A graph's work has an argument for each range that was open at its capture: "captured_in[0]" is
// the outermost. Each is a label, which names the range itself.
#define CAPTURED_RANGE_PREFIX "captured_in["

struct args {
    const struct arg *items;
    size_t count;
};

enum stack_kind {
    STACK_THREAD, // the thread's own
    STACK_COROUTINE,
    STACK_SIGNAL, // from sigaltstack()
    STACK_RANGES, // pushed ranges, which need not nest with calls; one for each domain
    STACK_KIND_COUNT
};

enum sample_kind {
    SAMPLE_RUNNING,     // where a thread was at one moment of its CPU time
    SAMPLE_WAITING,     // where it was blocked; the innermost frame is the call that blocked
    SAMPLE_THREAD_TIME, // how much of a stretch it ran for; it has no frames
    SAMPLE_KIND_COUNT
};

enum sample_flags {
    SAMPLE_CUT = 1,        // its outermost frames are missing
    SAMPLE_IN_KERNEL = 2,  // its innermost frame is "[kernel]"
    SAMPLE_UNFINISHED = 4, // a wait that had not ended when its thread or the trail did
};

struct sample_frame {
    uint32_t name;   // a function
    uint32_t file;   // a label, which is "" if unknown
    uint32_t line;   // that it was running or calling from, or 0
    bool is_inlined; // into the frame before it
};

enum {
    SAMPLE_MAX_DEPTH = 4096
};

enum loss_cause {
    LOSS_RING_FULL, // with --on-full drop
    LOSS_NO_RING,   // too many live threads, or no memory to map a ring
    LOSS_CORRUPT,   // the program overwrote its ring
    LOSS_VENDOR,    // the GPU vendor's library dropped records
    LOSS_TOO_DEEP,  // more open calls than a stack may hold
    LOSS_SAMPLES,   // taken faster than the recorder could unwind them
    LOSS_CAUSE_COUNT
};

// Why the trail ends where it does.
enum trail_ending {
    ENDING_NONE, // it was cut, or is still being written
    ENDING_COMMAND_ENDED,
    ENDING_DURATION,
    ENDING_MAX_SIZE,
    ENDING_SAVED,       // by the flight recorder, while the command ran on
    ENDING_INTERRUPTED, // by a signal to `record --pid`
    ENDING_COUNT
};
