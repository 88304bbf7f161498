// What a mode gives the patching plugin: its device code, and what to do around each launch. A
// process has one mode, from the table in injection.c.
//
// The plugin never waits for a kernel, since that may be waiting for the host or another stream. A
// thread of its own, the collector, watches for launches to end.
#pragma once

#include "plugins/inspect/inspect.h"
#include "plugins/patch/sanitizer.h"

struct patch {
    Sanitizer_InstructionId instruction; // skipped, with a notice, if the library is too old for it
    const char *function;                // extern "C" in the fatbin
    unsigned kinds;                      // applied if --kind has one of these; always, if 0
};

// Its memory on the device and pinned memory go with it. Freeing any sooner would wait for kernels.
struct patch_context {
    CUcontext handle;
    void *state; // the mode's
};

// It lasts as long as its context.
struct patch_kernel {
    struct patch_context *context;
    const char *name;  // mangled
    uint32_t function; // from inspect_announce_function()
    uint64_t pc, size_bytes;
    void *state; // the mode's; NULL at first
};

enum {
    PATCH_MAX_LAUNCHES = 1 << 15 // that have begun and not finished, in a context
};

// It lasts until finish() returns.
struct patch_launch {
    struct patch_kernel *kernel;
    uint32_t id;     // for inspect_emit()
    uint32_t slot;   // below PATCH_MAX_LAUNCHES; no other unfinished launch of the context has it
    uint64_t number; // among the kernel's, from 1
    uint32_t grid[3], block[3];
    Sanitizer_StreamHandle stream; // what begin() puts on it runs before the kernel
    void *state;                   // the mode's
};

// Any function but begin() may be NULL.
struct patch_mode {
    const unsigned char *fatbin;
    // Ends with one that has no function.
    const struct patch *patches;
    Sanitizer_InstructionId newest_needed; // if it would conclude wrongly without it

    // Called once, before any other. False, after a notice, leaves the program alone.
    bool (*start)(void);

    // These two run in the program's threads, in a callback, so they may use `sanitizer` but not
    // `driver`. Nothing runs in a context yet when it is opened, so open() may wait for the NULL
    // stream. False, after a notice, leaves the context alone.
    bool (*open)(struct patch_context *context);
    // For each selected launch, one at a time. Returns the patches' argument, whose top bit must be
    // clear and whose low half must not be 0. Or NULL, after a notice; finish() still comes.
    void *(*begin)(struct patch_launch *launch);

    // The rest run in the collector, while begin() may be running in another thread.
    //
    // About every millisecond while the context has unfinished launches. True asks for no pause.
    // It is urgent when the program has waited for the device, and may be about to crash.
    bool (*poll)(struct patch_context *context, bool is_urgent);
    // The kernel has ended, or else the process or the context is about to.
    void (*finish)(struct patch_launch *launch, bool has_ended);
    // After the last finish(), while the context's memory is still there. At exit too.
    void (*close)(struct patch_context *context);
};

extern const struct patch_mode memory_mode, stream_mode, hang_mode, shake_mode;

// Names the instruction at `pc`, of which only the low 32 bits count, in the kernel or a function
// that it calls. An unknown one is the kernel's, at offset UINT32_MAX. For any thread, at any time.
void patch_locate(const struct patch_kernel *kernel, uint64_t pc, uint32_t *ret_function,
                  uint32_t *ret_offset);

// Copies from the device while kernels run, into memory from sanitizer.AllocHost(). For one thread
// at a time. It waits while another thread holds the driver's lock, as cudaFree() may until every
// kernel has ended, so nothing that a kernel waits for may depend on it.
bool patch_read(struct patch_context *context, void *pinned, void *device, size_t size_bytes);
