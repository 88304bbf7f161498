// The entry point of a plugin that the CUDA driver loads, as $CUDA_INJECTION64_PATH tells it to.
#pragma once

// The plugin defines it. It runs once, with signals blocked, and may change errno.
void injection_start(void);
