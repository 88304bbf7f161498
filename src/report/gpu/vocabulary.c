#include "report/gpu/vocabulary.h"

#include "base/memory.h"

#include <fnmatch.h>
#include <string.h>

// The first match counts.
static const struct {
    enum name_kind kind;
    enum role role;
    const char *pattern;
} by_text[] = {
    // The rest of these two is the program's own words.
    { NAME_API_CALL, ROLE_SURROUNDS, "omp *" },
    { NAME_API_CALL, ROLE_NONE, "Kokkos *" },
    { NAME_API_CALL, ROLE_SYNCHRONIZES, "*Synchronize" },
    { NAME_API_CALL, ROLE_SYNCHRONIZES, "cl@(Finish|WaitForEvents)" },
    // These draw on a pool and wait for nothing, which is the cure for the others.
    { NAME_API_CALL, ROLE_NONE, "*Async" },
    { NAME_API_CALL, ROLE_ALLOCATES, "*@(Malloc|Alloc|HostRegister|MemCreate)*" },
    { NAME_API_CALL, ROLE_ALLOCATES, "clCreate@(Buffer|Image)*" },
    { NAME_API_CALL, ROLE_FREES, "*@(Free|HostUnregister|MemRelease)*" },
    { NAME_API_CALL, ROLE_FREES, "clReleaseMemObject" },
    // CUDA's runtime and the compiler's stubs, which nvcc links into the program itself. C++
    // functions are the program's.
    { NAME_FUNCTION, ROLE_DRIVER, "@(libcudart_static_|__cudart|__device_stub__)*" },
    { NAME_FUNCTION, ROLE_DRIVER, "cuda@(Launch|GraphLaunch|Mem|Malloc|Free|HostAlloc)*([!(])" },
    { NAME_FUNCTION, ROLE_DRIVER, "cuda@(Device|Stream|Event)Synchronize*([!(])" },
    { NAME_LABEL, ROLE_CAPTURED, CAPTURED_RANGE_PREFIX "*" },
    { NAME_COPY, ROLE_DOWNLOADS, "@(*toH|Map)" },
    { NAME_KERNEL, ROLE_COMMUNICATES, "?(void )@(nccl|rccl|msccl)*" },
};

static const struct {
    enum role role;
    const char *pattern;
} by_module[] = {
    { ROLE_DRIVER, "lib@(cuda|cudart|cupti|OpenCL|amdhip64|hsa-runtime64).so*" },
    { ROLE_DRIVER, "lib@(nvidia-|pocl|rocprofiler|ticktrail)*" },
    { ROLE_SYSTEM, "lib@(c|m|pthread|stdc++|gcc_s).so*" },
    { ROLE_SYSTEM, "@(ld-linux*|\\[*\\])" },
};

// PyTorch's ways into its autograd engine, and the threads that the engine launches from.
static const char *const delegating[] = { "backward", "_engine_run_backward" };
static const char helper_prefix[] = "pt_autograd_";

static enum role role_of_function(const struct name *name)
{
    const char *dot = strrchr(name->text, '.');
    for (size_t i = 0; i < COUNT_OF(delegating); i++)
        if (!strcmp(dot ? dot + 1 : name->text, delegating[i]))
            return ROLE_DELEGATES;
    const char *module = *name->text == '[' && !*name->module ? name->text : basename(name->module);
    for (size_t i = 0; i < COUNT_OF(by_module); i++)
        if (!fnmatch(by_module[i].pattern, module, FNM_EXTMATCH))
            return by_module[i].role;
    return ROLE_NONE;
}

static enum role role_of(const struct name *name)
{
    for (size_t i = 0; i < COUNT_OF(by_text); i++)
        if (by_text[i].kind == name->kind && !fnmatch(by_text[i].pattern, name->text, FNM_EXTMATCH))
            return by_text[i].role;
    return name->kind == NAME_FUNCTION ? role_of_function(name) : ROLE_NONE;
}

enum role *roles_of(const struct timeline_catalog *catalog)
{
    enum role *roles = xcalloc(catalog->name_count, sizeof(*roles));
    for (size_t i = 0; i < catalog->name_count; i++)
        roles[i] = role_of(&catalog->names[i]);
    return roles;
}

bool is_helper_thread(const struct timeline_thread *thread)
{
    return !strncmp(thread->name, helper_prefix, strlen(helper_prefix));
}

const struct arg *find_arg(const struct timeline_catalog *catalog, struct args args,
                           const char *name, enum arg_type type)
{
    for (size_t i = 0; i < args.count; i++)
        if (args.items[i].type == type && !strcmp(catalog->names[args.items[i].name].text, name))
            return &args.items[i];
    return NULL;
}
