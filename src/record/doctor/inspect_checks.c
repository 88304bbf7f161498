// What `ticktrail inspect` needs beyond CUDA tracing.
#include "base/memory.h"
#include "record/doctor/checks.h"
#include "record/inspect/listings.h"

#include <dlfcn.h>
#include <linux/capability.h>
#include <stdio.h>
#include <sys/syscall.h>
#include <unistd.h>

static const char rebuild_advice[] =
    "Install a whole CUDA toolkit of version 12 or 13, and build ticktrail again";

static bool may_monitor(void)
{
    enum {
        PERFMON = 38 // which older headers lack
    };
    struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
    struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };
    syscall(SYS_capget, &header, sets);
    return (sets[0].effective & CAP_TO_MASK(CAP_SYS_ADMIN)) ||
           (sets[1].effective & CAP_TO_MASK(PERFMON));
}

static bool counters_are_for_administrators(void)
{
    FILE *parameters = fopen("/proc/driver/nvidia/params", "re");
    bool is_restricted = false;
    for (char line[256]; parameters && fgets(line, sizeof(line), parameters);)
        is_restricted |= !strcmp(line, "RmProfilingAdminOnly: 1\n");
    if (parameters)
        fclose(parameters);
    return is_restricted;
}

void check_gpu_counters(const char *guests, struct finding *finding)
{
    if (!try_plugin(guests, "libticktrail-counters.so", rebuild_advice, finding))
        return;
    if (counters_are_for_administrators() && !may_monitor())
        find(finding, FINDING_LIMITED,
             "Run as root, or load the driver with NVreg_RestrictProfilingToAdminUsers=0",
             "the driver may refuse inspect --instructions and --stalls to this user");
    else
        find(finding, FINDING_OK, NULL, "the plugin of inspect --instructions and --stalls loads");
}

static bool try_sanitizer(const char *root, const char *folder, struct finding *finding)
{
    autofree char *path = root ? xasprintf("%s%slibsanitizer-public.so", root, folder) : NULL;
    // It needs the driver's library to load, which has a row of its own.
    bool is_found = path && (dlopen(path, RTLD_LAZY) || (*root && access(path, R_OK) == 0));
    if (is_found)
        find(finding, FINDING_OK, NULL, "%s", path);
    return is_found;
}

void check_sanitizer_api(const char *guests, struct finding *finding)
{
    if (!try_plugin(guests, "libticktrail-patch.so", rebuild_advice, finding))
        return;
    const char *roots[] = { getenv("CUDA_HOME"), BUILD_CUDA_ROOT, "/usr/local/cuda" };
    for (size_t i = 0; i < COUNT_OF(roots); i++)
        if (try_sanitizer(roots[i], "/compute-sanitizer/", finding) ||
            try_sanitizer(roots[i], "/extras/Sanitizer/", finding))
            return;
    if (!try_sanitizer("", "", finding))
        find(finding, FINDING_MISSING, "Set CUDA_HOME to a toolkit that has compute-sanitizer",
             "libsanitizer-public.so was not found, which most modes of inspect need");
}

void check_nvdisasm(const char *guests, struct finding *finding)
{
    (void)guests;
    autofree char *path = find_nvdisasm();
    if (path)
        find(finding, FINDING_OK, NULL, "%s", path);
    else
        find(finding, FINDING_MISSING, "Add the CUDA toolkit's bin to PATH, or set CUDA_HOME",
             "it was not found, so inspect shows offsets and no SASS or source lines");
}
