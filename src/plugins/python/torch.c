// PyTorch's own NVTX ranges come from an observer like this one. But they need a CUDA build, cover
// one thread, format an id into each name, and take the place that torch.profiler needs.
#include "plugins/python/torch.h"

#include "plugins/names.h"
#include "plugins/python/objects.h"

#include <dlfcn.h>
#include <stdatomic.h>
#include <stdlib.h>

enum {
    FIRST_TOLERANT_MINOR_VERSION = 10
};

// at::RecordScope. Those of record_function() are left out: they need not nest.
enum {
    SCOPE_OPERATOR,
    SCOPE_BACKWARD,
    SCOPE_TORCHSCRIPT,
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

void torch_watch(void)
{
    // The handle is kept, as our pointers into the library are.
    void *library = domain ? NULL : dlopen("libtorch_cpu.so", RTLD_LAZY | RTLD_NOLOAD);
    if (!library)
        return;
    domain = name_of("PyTorch")->name;
    uint64_t (*add_observer)(struct observer) =
        dlsym(library, "_ZN2at17addGlobalCallbackENS_22RecordFunctionCallbackE");
    disable_observer = dlsym(library, "_ZN2at15disableCallbackEm");
    name_of_call = dlsym(library, "_ZNK2at14RecordFunction4nameEv");

    py_owned py_object *torch = PyMapping_GetItemString(PyImport_GetModuleDict(), "torch");
    py_owned_text char *version = py_text_attribute(torch, "__version__");
    char *rest = NULL;
    long major = version ? strtol(version, &rest, 10) : 0;
    if (major < 2 ||
        (major == 2 && strtol(rest + (*rest == '.'), NULL, 10) < FIRST_TOLERANT_MINOR_VERSION))
        torch_needs_no_builtins();
    if (major != 2 || !add_observer || !disable_observer || !name_of_call) {
        host->notice("--python shows the operators of PyTorch 2 only, and the program has another");
        return;
    }
    handle = add_observer((struct observer){
        .start = on_start,
        .end = on_end,
        .probability = 1,
        .flags = { [SCOPE_OPERATOR] = true, [SCOPE_BACKWARD] = true, [SCOPE_TORCHSCRIPT] = true },
    });
}

void torch_unwatch(void)
{
    uint64_t old = atomic_exchange(&handle, 0);
    if (old)
        disable_observer(old);
}
