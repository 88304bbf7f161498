// What a program needs in order to play the CUDA driver to the patching plugin.
#pragma once

#include <sanitizer.h>

// Calls the subscriber, if it has enabled this callback.
void double_call(Sanitizer_CallbackDomain domain, Sanitizer_CallbackId id, const void *data);

// What the patches of the latest launch are given.
const void *double_argument(void);

// Does what was queued on this stream. The NULL stream does everything at once.
void double_run_stream(Sanitizer_StreamHandle stream);

// Where the double says that a function lies.
uint64_t double_pc(const char *name);

// From now on nothing can be read from the device.
void double_fault(void);
