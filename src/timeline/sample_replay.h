#pragma once

#include "timeline/source.h"

// Shows a CHUNK_SAMPLES to the pass's visitor. False if it is malformed.
bool sample_replay_chunk(const struct pass *pass, struct cursor columns[static CHUNK_MAX_COLUMNS]);
