// What both inspecting plugins share: the user's settings, which launches to inspect, and the way
// to the trail. Every function is thread-safe and keeps errno. Ids count from 1 in each process.
//
// A plugin's launch callback goes:
//
//     uint64_t number = inspect_count_launch(name);
//     if (!number)
//         return;
//     uint32_t code = inspect_announce_code(cubin, size);  // once for each module: keep the id
//     uint32_t launch = inspect_announce_launch(&(struct inspect_launch){
//         .function = inspect_announce_function(code, name), .number = number, ... });
//     inspect_emit(INSPECTION_MEMORY, launch, bytes, size); // then or later, from any thread
#pragma once

#include "inspection/records.h"
#include "inspection/settings.h"
#include "plugins/names.h"

// Fixed after inspect_init().
extern struct inspect_settings {
    const char *text; // for settings_number() and settings_find()
    unsigned modes;   // inspect_mode
    struct instruction_selection instructions;
} inspect_settings;

// Sets `host` too. False unless this process is being recorded by `ticktrail inspect`.
bool inspect_init(void);

// A copy of an option's text, for the caller to free; or NULL if it was not given.
char *inspect_setting_text(const char *name);

// One line for the user. The same line is given only once.
__attribute__((format(printf, 1, 2))) void inspect_notice(const char *format, ...);

// Whether --kernel selects it. Names are mangled, as the driver has them.
bool inspect_wants_kernel(const char *name);

// Call it exactly once for each launch of any kernel, a graph's nodes included. It returns the
// launch's number among that kernel's, from 1, if --kernel and --launch select it. Otherwise, and
// once recording has ended, it returns 0.
uint64_t inspect_count_launch(const char *name);

// Sends a cubin (an ELF image, not a fatbin) to the recorder, unless the same bytes were sent
// before. It returns 0 for NULL, or one over INSPECTION_MAX_CODE_BYTES.
uint32_t inspect_announce_code(const void *cubin, size_t size_bytes);

// Has the recorder store the SASS and source lines of a kernel or device function. An instruction
// is then named by this id and its offset from the function's start. The same arguments give the
// same id, quickly. With a `code` of 0, views have only the name and offsets.
uint32_t inspect_announce_function(uint32_t code, const char *name);

struct inspect_launch {
    uint32_t function;
    uint64_t number;
    uint32_t grid[3], block[3];
    uint32_t device;
    bool is_from_graph;
};

// Call it in the thread that launches: the launch keeps that thread's stack. Returns its id.
uint32_t inspect_announce_launch(const struct inspect_launch *launch);

// Views get a process's records in the order of these calls. `launch` is 0 for a record that is
// about none. It waits while the recorder is behind. False if recording has ended, as it does at
// --max-size, or if the record is over INSPECTION_MAX_RECORD_BYTES, which counts as a loss.
bool inspect_emit(enum inspection_kind kind, uint32_t launch, const void *bytes, size_t size_bytes);

// Waits until all that this process has emitted is in the trail's file, with the listings.
void inspect_save(void);
