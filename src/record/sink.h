// Where chunks and catalog entries go: the trail, or the flight recorder's memory.
#pragma once

#include "record/record.h"
#include "trail/catalog.h"
#include "trail/format.h"

struct sink;

// Checks that the trail can be written, but leaves any file at its path alone until
// sink_begin(). `run` is the ENTRY_RUN, and its texts must outlive the sink.
struct error *sink_create(const struct record_options *options, const struct entry *run,
                          struct sink **ret);
void sink_begin(struct sink *sink);
void sink_destroy(struct sink *sink);

// Nothing before this time is shown.
void sink_keep_from(struct sink *sink, uint64_t ticks);

// The entry is written before the next chunk.
void sink_entry(struct sink *sink, const struct entry *entry);

// Work or a span that lasts until this time refers to the thread, which may have ended long ago.
void sink_use_thread(struct sink *sink, uint32_t thread, uint64_t ticks);

// For a thread with no chunk of its own to say so.
void sink_end_thread(struct sink *sink, uint32_t thread, uint64_t ticks);

// Stores one line for reports to show. False if it is a repeat, or one too many.
bool sink_note(struct sink *sink, const char *text);

// The same, and prints it.
__attribute__((format(printf, 2, 3))) void sink_notice(struct sink *sink, const char *format, ...);

// How large a chunk's columns should grow.
size_t sink_chunk_bytes(const struct sink *sink);

// True when much of a size limit has gone since the last flush. Quiet threads must then be written
// too, or the limit would cut off far more of them than of busy ones.
bool sink_wants_flush(const struct sink *sink);

// The flight recorder has forgotten what came before this time.
uint64_t sink_kept_from_ticks(const struct sink *sink);

// False if the chunk was not kept.
bool sink_chunk(struct sink *sink, struct chunk_header header,
                const byte_buffer columns[static CHUNK_MAX_COLUMNS]);

// Every event before `ticks` has been given to sink_chunk(). The flight recorder's window reaches
// back from `last_moment_ticks`.
void sink_flushed(struct sink *sink, uint64_t ticks, uint64_t last_moment_ticks);

// Whether the disk is full or the size limit is reached. sink_finish() tells the user.
bool sink_has_stopped(const struct sink *sink);

// Writes what the flight recorder holds to a new, numbered file.
void sink_save(struct sink *sink, const char *reason);

// `wait_status` is -1 if the command still runs. Returns the trail's size.
uint64_t sink_finish(struct sink *sink, enum trail_ending ending, int wait_status);
