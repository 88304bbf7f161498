#include "base/memory.h"
#include "record/doctor/checks.h"

#include <dlfcn.h>
#include <string.h>

static const char rebuild[] = "Build and install ticktrail again";

// Whether the variable leaves ticktrail's plugin out. If so, the finding says it.
static bool names_another_tool(const char *variable, struct finding *finding)
{
    const char *value = getenv(variable);
    if (!value || !*value || strstr(value, "libticktrail-"))
        return false;
    find(finding, FINDING_MISSING, "Unset it", "%s names another tool, which gets the events",
         variable);
    return true;
}

void check_mpi(const char *guests, struct finding *finding)
{
    if (try_plugin(guests, "libticktrail-mpi.so", rebuild, finding))
        find(finding, FINDING_OK, NULL, "the plugin loads. It serves Open MPI and MPICH");
}

void check_openmp(const char *guests, struct finding *finding)
{
    if (!try_plugin(guests, "libticktrail-openmp.so", rebuild, finding) ||
        names_another_tool("OMP_TOOL_LIBRARIES", finding))
        return;
    void *runtime = dlopen("libomp.so.5", RTLD_LAZY) ?: dlopen("libomp.so", RTLD_LAZY);
    Dl_info found;
    if (runtime && dladdr(dlsym(runtime, "ompt_start_tool"), &found))
        find(finding, FINDING_OK, NULL,
             "LLVM's runtime has OMPT. For a program from gcc, set LD_PRELOAD=%s", found.dli_fname);
    else
        find(finding, FINDING_LIMITED, "Install LLVM's libomp, and preload it",
             "only for programs that bring a runtime with OMPT, which GCC's libgomp lacks");
}

void check_kokkos(const char *guests, struct finding *finding)
{
    if (try_plugin(guests, "libticktrail-kokkos.so", rebuild, finding) &&
        !names_another_tool("KOKKOS_TOOLS_LIBS", finding) &&
        !names_another_tool("KOKKOS_PROFILE_LIBRARY", finding))
        find(finding, FINDING_OK, NULL, "the plugin loads");
}

void check_nccl(const char *guests, struct finding *finding)
{
    if (try_plugin(guests, "libticktrail-nccl.so", rebuild, finding))
        find(finding, FINDING_LIMITED, NULL,
             "the plugin loads. This part was tested with a stand-in, and never ran on a GPU");
}
