// Plays one thread's chunks to a visitor, through the pass's window and across missing chunks.
#pragma once

#include "timeline/source.h"

struct replay;

struct replay *replay_create(const struct pass *pass, const struct source_thread *thread);

// Chunks come in the thread's order. Returns false if this one is malformed.
bool replay_chunk(struct replay *replay, const struct chunk_header *header,
                  struct cursor columns[static CHUNK_MAX_COLUMNS]);

// For a chunk that begins past the window.
void replay_skip_chunk(struct replay *replay, const struct chunk_header *header);

// The thread has ended, or left the window.
bool replay_is_done(const struct replay *replay);

// Closes the frames that are still open.
void replay_destroy(struct replay *replay);
