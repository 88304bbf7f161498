// The recorder's part in `ticktrail inspect`. Every function takes a NULL inspector too.
#pragma once

#include "record/process.h"

// NULL unless the options ask for an inspection.
struct inspector *inspector_create(struct recorder *recorder, const struct record_options *options);
void inspector_destroy(struct inspector *inspector);

// A WIRE_INSPECTION or WIRE_SAVE. False if it makes no sense.
bool inspector_take(struct inspector *inspector, struct process *process, struct ring_event *event);

// The traced calls that were open at a launch, which with --python say more than its native stack.
void inspector_take_callers(struct inspector *inspector, const struct process *process,
                            uint32_t launch, const struct call_stack *stack);

// If no kernel is seen after a plugin's notice, that is taken to have said why.
void inspector_hear_notice(struct inspector *inspector);

void inspector_end_process(struct inspector *inspector, struct process *process);

// Call it after each drain. It flushes the recorder for a process that waits to be saved.
void inspector_poll(struct inspector *inspector);

// Whether nvdisasm is at work, which looks like a child of the command's.
bool inspector_is_busy(const struct inspector *inspector);
void inspector_abandon_listings(struct inspector *inspector);

void inspector_flush(struct inspector *inspector);

// Waits for the listings, and tells the user if nothing was inspected.
void inspector_finish(struct inspector *inspector);

uint64_t inspector_launch_count(const struct inspector *inspector);
