// Patches the modules of a context that have a selected kernel. The caller serialises calls of
// modules_patch(), those of modules_kernel(), and the rest, as three groups.
#pragma once

#include "plugins/patch/mode.h"

// All zeros is empty.
struct modules {
    struct module *loaded;
    // Those of unloaded modules too, since their launches may be unfinished.
    struct kernel *kernels;
    struct callee *callees;
    bool has_patches;
};

// Patching at the first launch would be too late for a graph, which keeps the code that it was
// instantiated with. The driver loads a module when the program first uses it.
// Returns it for modules_add(), or NULL if it is not patched.
struct module *modules_patch(struct modules *modules, const struct patch_mode *mode,
                             const Sanitizer_ResourceModuleData *data);
void modules_add(struct modules *modules, struct module *module);
void modules_unload(struct modules *modules, CUmodule handle);
void modules_deinit(struct modules *modules);

// NULL if it was not patched.
struct module *modules_find(const struct modules *modules, CUmodule handle);

// Announces the kernel the first time. NULL, after a notice, if it cannot be inspected.
struct patch_kernel *modules_kernel(struct modules *modules, struct module *module,
                                    struct patch_context *context,
                                    const Sanitizer_LaunchData *launch);
