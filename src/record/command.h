// Starts the command, and stands in for it: signals sent to us reach it once, and we stop when it
// stops. A thread of its own does that and serves the door, so that neither waits for the disk.
#pragma once

#include "record/door.h"
#include "record/witness.h"

#include <signal.h>
#include <sys/resource.h>

struct group_signal {
    pid_t sender;
    uint64_t ns;
};

// The kernel's own struct sigaction, which is only handed back to it.
struct raw_action {
    uint64_t words[4];
};

struct command {
    pid_t pid;
    // The arena is woken whenever one of these changes.
    _Atomic bool has_ended;
    _Atomic bool has_no_descendants;
    _Atomic bool is_told_to_end; // by a signal after the command ended, or while attached
    _Atomic bool is_told_to_save;
    int wait_status; // once it has ended

    bool saves_on_signal;
    struct arena *arena;
    struct door *door;
    struct sensors *sensors; // the caller's, or NULL
    struct witness witness;
    sigset_t original_mask;
    struct raw_action original_actions[NSIG];
    struct rlimit original_file_limit;
    struct group_signal group_signals[NSIG]; // the latest of each
    int signals, quit, terminal;
    pthread_t thread;
    bool has_thread;
};

// Call it before opening anything. It blocks every signal for good.
struct error *command_init(struct command *command);

// If the error has an errno_value, exec() failed. Afterwards we hold none of the command's
// descriptors but stderr.
struct error *command_start(struct command *command, char **argv, struct arena *arena,
                            struct door *door, bool saves_on_signal);

// Instead, watches a running process, which gets none of our signals. It ends with a wait status of
// 0.
struct error *command_attach(struct command *command, pid_t pid, struct arena *arena,
                             bool saves_on_signal);

void command_deinit(struct command *command);
