// The vendor's library that loaded the plugin.
#pragma once

// Keeps the library that has this code loaded for good, since the flusher calls into it. Returns a
// handle for dlsym(), which finds its functions even if it was loaded privately. Keeps errno.
void *library_hold(const void *code);
