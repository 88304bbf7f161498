#pragma once

#include "timeline/source.h"

// False if the chunk is malformed.
bool message_replay_chunk(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS]);
