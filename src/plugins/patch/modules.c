#include "plugins/patch/modules.h"

#include "plugins/patch/cubin.h"

struct callee {
    struct callee *next, *next_in_module;
    uint64_t pc, size_bytes;
    char name[];
};

struct module {
    struct module *next;
    struct modules *owner;
    struct callee *callees;
    CUmodule handle;
    struct kernel *kernels;
    size_t cubin_bytes;
    uint32_t code;
    char cubin[];
};

struct kernel {
    struct patch_kernel public;
    struct kernel *next, *next_in_module;
    CUfunction handle;
    uint32_t code;
    struct callee *callees; // all that it could call
};

static void note_if_selected(void *has_selected, const char *name, bool is_kernel)
{
    if (is_kernel && !*(bool *)has_selected)
        *(bool *)has_selected = inspect_wants_kernel(name);
}

static bool is_wanted(const Sanitizer_ResourceModuleData *data)
{
    bool has_selected = false;
    return !cubin_visit_functions(data->pCubin, data->cubinSize, note_if_selected, &has_selected) ||
           has_selected;
}

static bool add_patches(const struct patch_mode *mode, CUcontext context)
{
    SanitizerResult result = sanitizer.AddPatches(mode->fatbin, context);
    return sanitizer_check(result, "this GPU may be one that ticktrail was not built for, as "
                                   "sanitizerAddPatches");
}

static bool patch_module(const struct patch_mode *mode, CUmodule module)
{
    for (const struct patch *patch = mode->patches; patch->function; patch++) {
        if (patch->kinds && !(patch->kinds & inspect_settings.instructions.kinds))
            continue;
        SanitizerResult result =
            sanitizer.PatchInstructions(patch->instruction, module, patch->function);
        if (result && patch->instruction > SANITIZER_INSTRUCTION_BARRIER_RELEASE &&
            patch->instruction > mode->newest_needed)
            inspect_notice("bulk copies or some barriers are not seen: libsanitizer-public.so is "
                           "older than that of CUDA 13.0");
        else if (!sanitizer_check(result, "sanitizerPatchInstructions"))
            return false;
    }
    return sanitizer_check(sanitizer.PatchModule(module), "sanitizerPatchModule");
}

// Asking for a function loads it, which would deadlock inside a launch.
static void add_callee(void *context, const char *name, bool is_kernel)
{
    struct module *module = context;
    struct modules *modules = module->owner;
    uint64_t pc, size_bytes;
    if (is_kernel || sanitizer.GetFunctionPcAndSize(module->handle, name, &pc, &size_bytes))
        return;
    size_t name_size = strlen(name) + 1;
    struct callee *callee = malloc(sizeof(*callee) + name_size);
    if (!callee)
        return;
    *callee = (struct callee){ modules->callees, module->callees, pc, size_bytes };
    memcpy(callee->name, name, name_size);
    modules->callees = module->callees = callee;
}

struct module *modules_patch(struct modules *modules, const struct patch_mode *mode,
                             const Sanitizer_ResourceModuleData *data)
{
    if (!is_wanted(data))
        return NULL;
    if (!modules->has_patches && !(modules->has_patches = add_patches(mode, data->context)))
        return NULL;
    size_t cubin_bytes = data->pCubin ? data->cubinSize : 0;
    struct module *module = malloc(sizeof(*module) + cubin_bytes);
    if (!module)
        inspect_notice("kernels run uninspected: out of memory");
    if (!module || !patch_module(mode, data->module)) {
        free(module);
        return NULL;
    }
    *module =
        (struct module){ .owner = modules, .handle = data->module, .cubin_bytes = cubin_bytes };
    if (cubin_bytes)
        memcpy(module->cubin, data->pCubin, cubin_bytes);
    cubin_visit_functions(module->cubin, cubin_bytes, add_callee, module);
    return module;
}

void modules_add(struct modules *modules, struct module *module)
{
    module->next = modules->loaded;
    modules->loaded = module;
}

void modules_unload(struct modules *modules, CUmodule handle)
{
    struct module **link = &modules->loaded;
    while (*link && (*link)->handle != handle)
        link = &(*link)->next;
    struct module *module = *link;
    if (module)
        *link = module->next;
    free(module);
}

void modules_deinit(struct modules *modules)
{
    while (modules->loaded)
        modules_unload(modules, modules->loaded->handle);
    for (struct kernel *kernel; (kernel = modules->kernels); free(kernel))
        modules->kernels = kernel->next;
    for (struct callee *callee; (callee = modules->callees); free(callee))
        modules->callees = callee->next;
}

struct module *modules_find(const struct modules *modules, CUmodule handle)
{
    struct module *module = modules->loaded;
    while (module && module->handle != handle)
        module = module->next;
    return module;
}

struct patch_kernel *modules_kernel(struct modules *modules, struct module *module,
                                    struct patch_context *context,
                                    const Sanitizer_LaunchData *launch)
{
    for (struct kernel *kernel = module->kernels; kernel; kernel = kernel->next_in_module)
        if (kernel->handle == launch->function)
            return &kernel->public;

    uint64_t pc, size_bytes;
    if (!sanitizer_check(
            sanitizer.GetFunctionPcAndSize(module->handle, launch->functionName, &pc, &size_bytes),
            "sanitizerGetFunctionPcAndSize"))
        return NULL;
    struct kernel *kernel = malloc(sizeof(*kernel));
    if (!kernel) {
        inspect_notice("kernels run uninspected: out of memory");
        return NULL;
    }
    if (!module->code && module->cubin_bytes)
        module->code = inspect_announce_code(module->cubin, module->cubin_bytes);
    *kernel = (struct kernel){
        .public = { .context = context,
                    .name = name_of(launch->functionName)->text,
                    .function = inspect_announce_function(module->code, launch->functionName),
                    .pc = pc,
                    .size_bytes = size_bytes },
        .next = modules->kernels,
        .next_in_module = module->kernels,
        .handle = launch->function,
        .code = module->code,
        .callees = module->callees,
    };
    modules->kernels = module->kernels = kernel;
    return &kernel->public;
}

void patch_locate(const struct patch_kernel *public, uint64_t pc, uint32_t *ret_function,
                  uint32_t *ret_offset)
{
    const struct kernel *kernel = (const struct kernel *)public;
    *ret_function = public->function;
    if ((*ret_offset = (uint32_t)(pc - public->pc)) < public->size_bytes)
        return;
    for (const struct callee *callee = kernel->callees; callee; callee = callee->next_in_module) {
        if ((*ret_offset = (uint32_t)(pc - callee->pc)) < callee->size_bytes) {
            *ret_function = inspect_announce_function(kernel->code, callee->name);
            return;
        }
    }
    *ret_offset = UINT32_MAX;
}
