// Reads a trail chunk by chunk, as it was when it was opened. Not thread-safe.
#pragma once

#include "base/bytes.h"
#include "base/error.h"
#include "trail/format.h"

struct trail_reader;

struct error *trail_reader_open(const char *path, struct trail_reader **ret);
void trail_reader_close(struct trail_reader *reader);

// Frees the memory that unpacking took, since a job may have thousands of trails open.
void trail_reader_rest(struct trail_reader *reader);

// From now on, resting closes the file too, and reading opens it again. If it has gone or been
// replaced by then, it reads as empty, and trail_reader_was_lost() is true.
void trail_reader_spare_descriptor(struct trail_reader *reader, const char *lasting_path);
bool trail_reader_was_lost(const struct trail_reader *reader);

uint64_t trail_reader_size(const struct trail_reader *reader);
uint32_t trail_reader_version(const struct trail_reader *reader);

// A place in the file. All zeros is before the first chunk.
struct chunk {
    struct chunk_header header;
    uint64_t offset;
    uint32_t skipped; // damaged or missing chunks just before this one
};

// Moves to the next chunk whose header is sound and whose payload is all there, without reading the
// payload. At the end of the file, returns false and leaves `chunk` alone.
bool trail_reader_next(struct trail_reader *reader, struct chunk *chunk);

// The columns last until the next call, and missing ones are empty. False if the chunk is damaged.
bool trail_reader_unpack(struct trail_reader *reader, const struct chunk *chunk,
                         struct cursor ret[static CHUNK_MAX_COLUMNS]);
