// One or more trails as a single stream of calls, markers and device work, in nanoseconds of
// one host's CLOCK_BOOTTIME. Not thread-safe.
#pragma once

#include "base/error.h"
#include "base/map.h"
#include "base/rank_set.h"
#include "trail/model.h"

#define TIMELINE_NONE UINT32_MAX

// One program image: exec() starts another with the same pid.
struct timeline_process {
    uint32_t pid, parent_pid;
    const char *name;    // "python"
    const char *command; // "python train.py", quoted for a shell
    uint64_t start_ns, end_ns;
    uint32_t source;
    bool has_rank; // in a parallel job
    uint32_t rank;
    bool untraced; // it was started, but the runtime could not enter it
};

struct timeline_thread {
    uint32_t process; // an index, as all references here are
    uint32_t tid;
    const char *name;
};

struct timeline_device {
    uint32_t process;
    uint32_t number;         // as the process counts its devices
    const char *name;        // any that the program gave it, then the vendor's
    const char *time_source; // the API that gave its times
};

// One file.
struct timeline_source {
    const char *path, *command, *host;
    uint64_t size_bytes;
    uint32_t format_version;
    int64_t start_unix_ns;
    uint64_t start_ns, end_ns;
    uint64_t skipped_ns;     // of the run before start_ns, through --delay or --keep-last
    uint64_t whole_until_ns; // a cut trail has every thread's events up to here, and some after
    bool uses_tsc;
    bool has_inspection; // it is from ticktrail inspect
    enum trail_ending ending;
    int wait_status;         // of the command, or -1 if the trail ends before it did
    uint64_t event_cost_ps;  // of a hook or marker, as the recorder measured it on that machine
    uint64_t damaged_chunks; // found so far: timeline_read() checks more than timeline_open()
    // What the launcher of its recorder said. Its processes have this rank, unless `has_workers`.
    const char *launcher; // NULL if there was none
    uint32_t rank, launched_count;
    bool has_workers; // its command gave out ranks, as torchrun does
    // Its own lie together in the catalog.
    uint32_t first_process, process_count, first_thread, thread_count, first_device, device_count;
    struct source *inner; // for timeline/ alone
};

// What is known without reading events. It lives as long as the timeline.
struct timeline_catalog {
    const struct timeline_source *sources;
    const struct name *names; // equal names in different files have one index
    const struct timeline_process *processes;
    const struct timeline_thread *threads;
    const struct timeline_device *devices;
    const char *const *notices; // what the recorder told the user
    size_t source_count, name_count, process_count, thread_count, device_count, notice_count;
    uint64_t start_ns, end_ns;
    uint64_t lost[LOSS_CAUSE_COUNT]; // a call counts as one event
    struct map given_names;          // for timeline_stream_name()
    const uint8_t *timings;          // see timeline_timing()
    size_t timing_count;
    uint32_t job_size;             // above every rank, or 0 if no process has one
    struct rank_set ranks;         // of its processes
    struct rank_set missing_ranks; // whose trails a job's folder should have, and lacks
    const char *const *unreadable; // why each file that was skipped does not open
    size_t unreadable_count;
    const struct job_clock *clock; // see job_clock.h
};

// NULL unless the program named it.
const char *timeline_stream_name(const struct timeline_catalog *catalog, uint32_t device,
                                 uint32_t stream);

static inline enum timing timeline_timing(const struct timeline_catalog *catalog, uint32_t name)
{
    return name < catalog->timing_count ? catalog->timings[name] : TIMING_WHOLE;
}

// What people see after its name.
static inline const char *timeline_timing_mark(const struct timeline_catalog *catalog,
                                               uint32_t name)
{
    enum timing timing = timeline_timing(catalog, name);
    return timing == TIMING_OFF ? " [hooks off]" : timing == TIMING_WHOLE ? "" : " [counted]";
}

enum frame_flags {
    // Its call is not counted: it began in the parent of a fork, or was already counted before a
    // pause or a damaged chunk. Its time does count.
    FRAME_INHERITED = 1,
    FRAME_STAND_IN = 32, // inherited too: an untimed function, around a timed call that it made
    // The rest are known only to leave().
    FRAME_UNWOUND = 2,    // skipped by longjmp() or an exception
    FRAME_UNFINISHED = 4, // open when its thread or the trail ended, or its exit was lost
    FRAME_CLIPPED = 8,    // open at the end of the window or at a pause
    FRAME_AT_END = 16,    // unfinished, and its thread lived until its process or the trail ended
};

// An open function call, API call, stall or pushed range.
struct timeline_frame {
    uint64_t start_ns;
    uint64_t children_ns; // spent in the frames directly above it that have ended
    uint32_t name;
    uint32_t flags;
    uint64_t user; // the visitor's
};

// Frames on one stack nest strictly. Its address is stable until stack_end().
struct timeline_stack {
    uint32_t thread;
    enum stack_kind kind;
    uint32_t number;               // unique in its thread
    uint32_t domain;               // of STACK_RANGES: a name, or TIMELINE_NONE for the default
    struct timeline_frame *frames; // outermost first
    size_t depth;
    void *user; // the visitor's; NULL at first
};

struct timeline_details {
    // Not 0 on an API call that may have enqueued work, which has the same link. Unique in the
    // timeline.
    uint64_t link;
    struct args args;
};

// A range made by start and stop. These may overlap in any way, and end on another thread.
struct timeline_span {
    uint32_t thread; // that started it
    uint32_t name;
    uint64_t start_ns, end_ns;
    bool unfinished;
    struct args args;
};

enum repair_kind {
    REPAIR_SWAPPED,      // it started after its end
    REPAIR_SLID_BACK,    // it, or later work on its stream, ended past its upper bound
    REPAIR_SLID_FORWARD, // it started before its launch, or before earlier work on its stream
    REPAIR_CLAMPED,      // it was longer than its bounds allow
    REPAIR_UNKNOWN,      // it has no times, and stands at its launch with no length
    REPAIR_KIND_COUNT
};

// A kernel, copy or memset. Work on one stream may overlap, as graph branches do.
struct timeline_work {
    uint32_t device, stream; // the stream is a number, not an index
    uint32_t name;
    uint64_t start_ns, end_ns;
    uint64_t size_bytes;
    uint64_t link;          // 0 if its launch is unknown; a graph's operations share one
    uint32_t launch_thread; // or TIMELINE_NONE
    uint64_t launch_ns;     // the start of the call that enqueued it
    bool unfinished;        // it was running or queued when last seen, and lasts until then
    uint32_t repairs;       // 1 << repair_kind for each
    uint64_t repair_ns;     // the furthest that either of its times moved
    struct args args;
};

// A running sample is one moment. The other kinds are stretches, and a window takes its share.
struct timeline_sample {
    enum sample_kind kind;
    uint32_t flags;
    uint32_t thread;
    uint64_t start_ns, end_ns;
    uint64_t count;      // of samples or waits that it stands for
    uint64_t running_ns; // the CPU time that it stands for
    uint64_t queued_ns;  // of SAMPLE_THREAD_TIME: ready, but with no CPU. The rest was blocked
    uint64_t object;     // of SAMPLE_WAITING: the lock's address or the descriptor
    const struct sample_frame *frames; // outermost first
    size_t depth;
};

static inline uint64_t sample_blocked_ns(const struct timeline_sample *stretch)
{
    return stretch->end_ns - stretch->start_ns - stretch->running_ns - stretch->queued_ns;
}

// Calls that were counted and not timed, in a stretch of about 0.1 s.
struct timeline_count {
    uint32_t thread;
    uint32_t caller, callee; // names; the caller may be TIMELINE_NONE
    uint64_t start_ns, end_ns;
    uint64_t calls;
    bool is_estimate; // the window cuts the stretch, and takes its share
};

enum message_kind {
    MESSAGE_SEND,
    MESSAGE_RECEIVE,
    MESSAGE_COLLECTIVE,
};

// One rank's part in a message or a collective. A send and its receive agree in communicator,
// ranks, tag and sequence; the parts of a collective in communicator and sequence.
struct timeline_message {
    enum message_kind kind;
    uint32_t thread;       // whose call completed it
    uint32_t name;         // of the call that began it
    uint64_t communicator; // the same number in each of its ranks; 1 is the whole job
    uint32_t member_count; // of the communicator
    uint32_t peer;         // a rank of the job: the other end or the root; or TIMELINE_NONE
    int32_t tag;
    uint64_t sequence;
    uint64_t size_bytes;
    bool needs_all;    // a collective that no rank can leave before each has entered it
    uint64_t start_ns; // of the call that began it
    // Of the call that completed it, which is the same call unless the first did not block.
    uint64_t wait_start_ns, end_ns;
};

// Every callback is optional, and its arguments last only for the call. Each thread's events come
// in time order. Threads, spans and work interleave loosely, and work may come before its launch.
struct timeline_visitor {
    void *context;
    // In both, the frame is stack->frames[stack->depth - 1], and `details` is usually NULL. Every
    // enter() gets its leave().
    void (*enter)(void *context, struct timeline_stack *stack,
                  const struct timeline_details *details);
    void (*leave)(void *context, struct timeline_stack *stack, uint64_t end_ns,
                  const struct timeline_details *details);
    // A short cut for the commonest case: a frame directly above the stack's top, with no flags,
    // details or children. If it returns false, enter() and leave() are called as usual.
    bool (*leaf)(void *context, struct timeline_stack *stack, uint32_t name, uint64_t length_ns);
    // The stack is empty and will not be seen again. Also called for stacks that had no enter().
    void (*stack_end)(void *context, struct timeline_stack *stack);
    void (*mark)(void *context, uint32_t thread, uint32_t name, uint64_t time_ns, struct args args);
    void (*counter)(void *context, uint32_t thread, uint32_t name, uint64_t time_ns, double value);
    // Events are missing from the thread before this time. The count is 0 for a damaged chunk.
    void (*gap)(void *context, uint32_t thread, uint64_t time_ns, uint64_t lost);
    // Its recording is paused from here, until its next event at the latest.
    void (*pause)(void *context, uint32_t thread, uint64_t time_ns);
    void (*span)(void *context, const struct timeline_span *span);
    void (*work)(void *context, const struct timeline_work *work);
    // A thread's samples of one kind come in time order, and loosely among its other events.
    void (*sample)(void *context, const struct timeline_sample *sample);
    void (*count)(void *context, const struct timeline_count *count);
    // In the order in which a thread's calls completed them. A window gets each that overlaps it,
    // with its times whole. Neither of these two needs the calls to be read.
    void (*message)(void *context, const struct timeline_message *message);
    // What a call that never returned was waiting for. A receive's peer may be TIMELINE_NONE and
    // its tag -1, for any. Only a collective has a sequence.
    void (*awaited)(void *context, const struct timeline_message *message);
    // Between chunks, and only with skips_calls. It alone may call timeline_read() itself.
    void (*rest)(void *context, size_t source);
};

enum device_times {
    TIMES_REPAIRED,
    TIMES_RAW,    // as given, so an end may precede its start; unknown times are still marked
    TIMES_STRICT, // the first violation is an error
};

// All zeros selects everything.
struct timeline_selection {
    // Whatever overlaps [from_ns, to_ns) is clipped to it. A to_ns of 0 is the end.
    uint64_t from_ns, to_ns;
    // NULL, or one flag for each thread. Work goes with the thread that launched it.
    const bool *threads;
    const bool *sources; // NULL, or one flag for each file. The others are not touched
    const struct timeline_source
        *source;      // NULL, or the only one to read, at no cost for the others
    bool skips_calls; // and all else in threads' own chunks: frames, marks, counters and gaps
    enum device_times times;
    const char *activity; // for the progress line, or NULL for none
};

struct timeline;

// A trail that was cut short or damaged, or is still being written, opens too.
struct error *timeline_open(const char *const *paths, size_t path_count, struct timeline **ret);

// A path may also be a folder of trails, or of jobs, of which it takes the latest. Unless `ranks`
// is NULL, it leaves out the trails that have none of them.
struct error *timeline_open_job(const char *const *paths, size_t path_count,
                                const struct rank_set *ranks, struct timeline **ret);
void timeline_close(struct timeline *timeline);

// For the first file, if it was made from the one that the user named.
void timeline_set_shown_path(struct timeline *timeline, const char *path);

const struct timeline_catalog *timeline_catalog(const struct timeline *timeline);

// May be called many times, and costs in proportion to the selection. After an error the visitor
// has still had every leave() and stack_end().
struct error *timeline_read(struct timeline *timeline, const struct timeline_selection *selection,
                            const struct timeline_visitor *visitor);

// An upper bound on the frames, marks, counter values, spans and work in the selection, from chunk
// headers alone. It is exact for a whole, undamaged trail, except for inherited frames.
uint64_t timeline_count_slices(struct timeline *timeline,
                               const struct timeline_selection *selection);

// False if any file is cut or damaged, as far as it has been read.
bool timeline_is_complete(const struct timeline *timeline);
