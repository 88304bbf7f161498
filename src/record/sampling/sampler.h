// Samples every thread of the command, and keeps count of its running and off-CPU time. Where perf
// events are refused, the threads sample themselves, and only their times are read here.
//
// All but sampler_create() accept NULL, which is a sampler that is off.
#pragma once

#include "record/arena.h"
#include "record/record.h"

struct sampler;
struct recorder;
struct process;
struct thread;

// Call it on the thread that will start the command, before it does. It may choose timers in the
// arena's layout. The recorder is not used before sampler_start().
struct error *sampler_create(const struct record_options *options, struct arena *arena,
                             struct sampler **ret);
void sampler_start(struct sampler *sampler, struct recorder *recorder);
void sampler_destroy(struct sampler *sampler);

// Ends the delay.
void sampler_begin(struct sampler *sampler, uint64_t ticks);

// A round is these, in this order. Gather after new rings have been found, meet their processes and
// threads, which gives each its id, and drain after the processes' own rings.
void sampler_gather(struct sampler *sampler);
void sampler_meet_process(struct sampler *sampler, struct process *process);
void sampler_meet_thread(struct sampler *sampler, struct thread *thread);
void sampler_drain(struct sampler *sampler);

// The thread has been given this name through its ring, which polling may never see.
void sampler_rename_thread(struct sampler *sampler, const struct thread *thread);

// Passes on every thread's time up to the last round.
void sampler_flush(struct sampler *sampler);

// Stops sampling, and ends every thread.
void sampler_finish(struct sampler *sampler);
