// Names for generated code, from each process's /tmp/perf-PID.map. All zeros is an empty one.
#pragma once

#include "record/names.h"

struct jit_code {
    struct map by_pid;
};

// Reads what the process has added to its file.
void jit_code_update(struct jit_code *jit, struct sink *sink, uint32_t pid);

// False unless the file, as last read, names the address.
bool jit_code_name_id(struct jit_code *jit, struct names *names, uint32_t pid, uint64_t address,
                      uint32_t *ret);

void jit_code_deinit(struct jit_code *jit);
