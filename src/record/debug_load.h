// Reads a large debug file, or fetches one from debuginfod, on a thread of its own: traced threads
// wait, and samples are lost, whenever the recorder's does.
#pragma once

#include "record/sink.h"
#include "symbols/debug_search.h"

#include <time.h>

struct debug_load;

// Neither begins before debug_load_start(). The first takes the file. The second only fetches it.
struct debug_load *debug_load_of_file(struct debug_file *file);
struct debug_load *debug_load_from_servers(const char *build_id, const char *path);

// The file of a local load that has not begun, or else NULL.
const struct debug_file *debug_load_waiting_file(const struct debug_load *load);

// It may be called again.
void debug_load_start(struct debug_load *load);

// Whether it has ended. With `is_patient`, it waits for one that has begun to read a local file. It
// waits for a server only until the deadline, on CLOCK_REALTIME, and not at all if that is NULL.
bool debug_load_wait(struct debug_load *load, bool is_patient, const struct timespec *deadline);

// Destroys the load, whether or not it has begun or ended, and tells the sink what went wrong, if
// that is not NULL. Returns the file that it has read or fetched, or NULL.
struct debug_file *debug_load_end(struct debug_load *load, struct sink *sink);

// Prints and destroys them.
void debug_search_tell_refusals(struct debug_search *search, struct sink *sink);
