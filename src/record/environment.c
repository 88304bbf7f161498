#include "record/environment.h"

#include "base/memory.h"
#include "inspection/settings.h"
#include "record/rocm_sdk.h"
#include "wire/session.h"

#include <errno.h>
#include <string.h>
#include <unistd.h>

// Each vendor's library loads the plugin that its variable names.
struct plugin {
    const char *variable, *file;
    bool is_list;
};

static const struct plugin nvtx = { "NVTX_INJECTION64_PATH", "libticktrail-nvtx.so", false };
static const struct plugin cuda = { "CUDA_INJECTION64_PATH", "libticktrail-cuda.so", false };
static const struct plugin opencl = { "OPENCL_LAYERS", "libticktrail-opencl.so", true };
// It is a list, but the SDK before 1.0 drops the last of several items.
static const struct plugin rocm = { "ROCP_TOOL_LIBRARIES", "libticktrail-rocm.so", false };
// A list too, but only the first tool in it runs.
static const struct plugin openmp = { "OMP_TOOL_LIBRARIES", "libticktrail-openmp.so", false };
// The runtime loads these when the program first needs them.
static const struct plugin kokkos = { "TICKTRAIL_KOKKOS_PLUGIN", "libticktrail-kokkos.so", false };
static const struct plugin nccl = { "TICKTRAIL_NCCL_PLUGIN", "libticktrail-nccl.so", false };

static void set(const char *variable, const char *value)
{
    if (setenv(variable, value, 1) < 0)
        out_of_memory();
}

// After the user's own items, which keep their precedence.
static void append(const char *variable, const char *item)
{
    const char *old = getenv(variable);
    autofree char *list = old && *old ? xasprintf("%s:%s", old, item) : xstrdup(item);
    set(variable, list);
}

static struct error *preload(const char *guest_directory, const char *what, const char *file)
{
    autofree char *path = xasprintf("%s/%s", guest_directory, file);
    if (access(path, R_OK) < 0)
        return error_from_errno(errno, "ticktrail's %s is missing: %s", what, path);
    append("LD_PRELOAD", strchr(path, ' ') ? file : path);
    return NULL;
}

// A build may lack the plugin.
static void offer(const char *guest_directory, const struct plugin *plugin)
{
    autofree char *path = xasprintf("%s/%s", guest_directory, plugin->file);
    if (access(path, R_OK) < 0)
        return;
    const char *old = getenv(plugin->variable);
    bool is_ours = old && strstr(old, plugin->file);
    if (plugin->is_list && !is_ours)
        append(plugin->variable, path);
    else if (old && *old && !is_ours)
        say("%s already names another tool, which gets those events", plugin->variable);
    else if (!plugin->is_list)
        set(plugin->variable, path);
}

static void offer_gpu_plugins(const char *guest_directory)
{
    offer(guest_directory, &cuda);
    offer(guest_directory, &opencl);
    offer(guest_directory, &nccl);
    error_destroy(preload(guest_directory, "HIP plugin", "libticktrail-hip-stubs.so"));
    // AMD's runtime ends a program that names a tool, if it cannot then load the SDK.
    autofree char *sdk = rocm_find_sdk();
    if (sdk) {
        set(ROCM_SDK_VARIABLE, sdk);
        offer(guest_directory, &rocm);
    }
}

static void offer_inspection(const char *guest_directory,
                             const struct inspection_options *inspection)
{
    set(INSPECTION_VARIABLE, inspection->settings);
    if (inspection->plugin)
        offer(guest_directory, &(struct plugin){ cuda.variable, inspection->plugin, false });
}

struct error *environment_prepare(const struct record_options *options, const char *session)
{
    const char *guest_directory = options->guest_directory;
    if (strpbrk(guest_directory, ":;$"))
        return error_create("the loader cannot preload from %s. Move ticktrail to a path with no "
                            "':', ';' or '$'",
                            guest_directory);
    // LD_PRELOAD splits at spaces, and the search path does not.
    if (strchr(guest_directory, ' '))
        append("LD_LIBRARY_PATH", guest_directory);
    struct error *error = preload(guest_directory, "runtime", WIRE_RUNTIME_FILE);
    if (!error && options->traces_python)
        error = preload(guest_directory, "Python plugin", "libticktrail-python.so");
    if (!error && (options->watches_locks || options->watches_io))
        error = preload(guest_directory, "library for --waits", "libticktrail-waits.so");
    if (error)
        return error;
    set(WIRE_VARIABLE, session);
    // The runtime sets this default too, but a program may have its own __asan_default_options().
    append("ASAN_OPTIONS", "verify_asan_link_order=0");

    if (options->inspection.settings) {
        offer_inspection(guest_directory, &options->inspection);
        return NULL;
    }
    offer(guest_directory, &nvtx);
    offer(guest_directory, &openmp);
    offer(guest_directory, &kokkos);
    if (!options->leaves_gpus_alone)
        offer_gpu_plugins(guest_directory);
    return NULL;
}
