// PyTorch's own NVTX ranges come from an observer like this one. But they need a CUDA build, cover
// one thread, format an id into each name, and take the place that torch.profiler needs.
#include "plugins/python/torch.h"

#include "plugins/names.h"
#include "plugins/python/objects.h"

#include <dlfcn.h>
#include <limits.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

// As 100 * major + minor. Before raising the newest, compare ATen/record_function.h with this file.
enum {
    OLDEST_VERSION = 200,
    FIRST_TOLERANT_VERSION = 210,
    NEWEST_VERSION = 213,
};

// at::RecordScope. Those of record_function() and of TorchScript's functions are left out: they may
// end in another thread.
enum {
    SCOPE_OPERATOR,
    SCOPE_BACKWARD,
};

// at::RecordFunctionCallback of PyTorch 2, which is passed on the stack.
struct observer {
    // It returns a std::unique_ptr, for which the caller passes room.
    void **(*start)(void **ret_context, const void *call);
    void (*end)(const void *call, void *context);
    double probability;
    bool flags[40]; // one for each scope, then requests for inputs and the like, and room to spare
};

void (*torch_needs_no_builtins)(void);

static plugin_name domain;
static const char *(*name_of_call)(const void *call);
static void (*disable_observer)(uint64_t handle);
static _Atomic uint64_t handle;

static void **on_start(void **ret_context, const void *call)
{
    host->push(domain, name_of_call(call), NULL, 0);
    *ret_context = NULL;
    return ret_context;
}

static void on_end(const void *call, void *context)
{
    (void)call;
    (void)context;
    host->pop(domain);
}

static bool add_observer(void)
{
    // The handle is kept, as our pointers into the library are.
    void *library = dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    // This is libstdc++'s std::cout. Another C++ library may return a unique_ptr in a register.
    if (!library || !dlsym(library, "_ZSt4cout"))
        return false;
    uint64_t (*add)(struct observer) =
        dlsym(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    disable_observer = dlsym(library, "_ZN2at15disableCallbackEm");
    name_of_call = dlsym(library, "_ZNK2at14RecordFunction4nameEv");
    if (!add || !disable_observer || !name_of_call)
        return false;
    domain = name_of("PyTorch")->name;
    handle = add((struct observer){
        .start = on_start,
        .end = on_end,
        .probability = 1,
        .flags = { [SCOPE_OPERATOR] = true, [SCOPE_BACKWARD] = true },
    });
    return true;
}

// 0 if the text is no version.
static int number_of(const char *version)
{
    char *rest;
    unsigned long major = strtoul(version, &rest, 10);
    unsigned long minor = *rest == '.' ? strtoul(rest + 1, NULL, 10) : ULONG_MAX;
    return major < 100 && minor < 100 ? (int)(100 * major + minor) : 0;
}

// Such as 2.10.0a0+b558c98 or 2.10.0.dev20250901, which may be little more than the release before.
static bool is_prerelease(const char *version)
{
    const char *suffix = version + strspn(version, "0123456789.");
    return *suffix == 'a' || *suffix == 'd';
}

void torch_watch(void)
{
    static atomic_bool has_looked;
    // Other packages have a torch/__init__.py too.
    py_owned py_object *torch = PyMapping_GetItemString(PyImport_GetModuleDict(), "torch");
    py_owned_text char *version = py_text_attribute(torch, "__version__");
    if (!version || atomic_exchange(&has_looked, true))
        return;
    int number = number_of(version);
    if (number - is_prerelease(version) < FIRST_TOLERANT_VERSION)
        torch_needs_no_builtins();
    if (number >= OLDEST_VERSION && number <= NEWEST_VERSION && add_observer())
        return;
    char text[192];
    snprintf(text, sizeof(text),
             "--python leaves out the operators of this PyTorch %.64s: it knows only the usual "
             "builds of 2.%d to 2.%d",
             version, OLDEST_VERSION % 100, NEWEST_VERSION % 100);
    host->notice(text);
}

void torch_unwatch(void)
{
    uint64_t old = atomic_exchange(&handle, 0);
    if (old)
        disable_observer(old);
}
