#include "record/doctor/checks.h"

#include "base/memory.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    PATIENCE_S = 20
};

const struct check checks[] = {
    { "runtime", "Calls and markers", check_runtime },
    { "clock", "Clock", check_clock },
    { "rseq", "rseq", check_rseq },
    { "sampling", "Sampling", check_sampling },
    { "debug_files", "Debug files", check_debug_files },
    { "debuginfod", "debuginfod", check_debuginfod },
    { "python", "Python", check_python },
    { "process_sensors", "Process sensors", check_process_sensors },
    { "cpu_frequency", "CPU frequency", check_cpu_frequency },
    { "software_counters", "Software counters", check_software_counters },
    { "hardware_counters", "Hardware counters", check_hardware_counters },
    { "cuda_plugin", "CUDA plugin", check_cuda_plugin },
    { "cuda_driver", "CUDA driver", check_cuda_driver },
    { "cupti", "CUPTI", check_cupti },
    { "gpu_counters", "GPU counters", check_gpu_counters },
    { "sanitizer_api", "Sanitizer API", check_sanitizer_api },
    { "nvdisasm", "nvdisasm", check_nvdisasm },
    { "hip", "HIP calls", check_hip },
    { "rocprofiler_sdk", "AMD kernels", check_rocm_sdk },
    { "opencl", "OpenCL", check_opencl },
    { "mpi", "MPI", check_mpi },
    { "openmp", "OpenMP", check_openmp },
    { "kokkos", "Kokkos", check_kokkos },
    { "nccl", "NCCL and RCCL", check_nccl },
    { "nvml", "NVIDIA sensors", check_nvml },
    { "amdgpu", "AMD sensors", check_amdgpu },
};

const size_t check_count = COUNT_OF(checks);

void find(struct finding *finding, enum finding_status status, const char *advice,
          const char *format, ...)
{
    finding->status = status;
    snprintf(finding->advice, sizeof(finding->advice), "%s", advice ? advice : "");
    va_list args;
    va_start(args, format);
    vsnprintf(finding->detail, sizeof(finding->detail), format, args);
    va_end(args);
}

static pid_t start_check(const struct check *check, const char *guests, struct finding *finding)
{
    pid_t pid = fork();
    if (pid < 0)
        find(finding, FINDING_MISSING, NULL, "cannot start the check: %s", strerror(errno));
    if (pid != 0)
        return pid;
    // What a vendor's library prints must not end up in our JSON.
    dup2(STDERR_FILENO, STDOUT_FILENO);
    alarm(PATIENCE_S);
    check->run(guests, finding);
    _exit(0);
}

static void await_check(pid_t pid, struct finding *finding)
{
    int status = 0;
    if (pid < 0 || waitpid(pid, &status, 0) < 0)
        return;
    if (WIFSIGNALED(status) && WTERMSIG(status) == SIGALRM)
        find(finding, FINDING_MISSING, NULL, "the check did not end within %d s", PATIENCE_S);
    else if (WIFSIGNALED(status))
        find(finding, FINDING_MISSING, NULL, "the check was killed: %s",
             strsignal(WTERMSIG(status)));
    else if (!*finding->detail)
        find(finding, FINDING_MISSING, NULL, "the check exited with status %d",
             WEXITSTATUS(status));
}

struct finding *run_checks(const char *guests)
{
    size_t size = COUNT_OF(checks) * sizeof(struct finding);
    struct finding *shared =
        mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
    if (shared == MAP_FAILED)
        out_of_memory();
    signal(SIGCHLD, SIG_DFL);
    pid_t pids[COUNT_OF(checks)];
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        pids[i] = start_check(&checks[i], guests, &shared[i]);
    for (size_t i = 0; i < COUNT_OF(checks); i++)
        await_check(pids[i], &shared[i]);
    struct finding *findings = memcpy(xcalloc(1, size), shared, size);
    munmap(shared, size);
    return findings;
}

bool try_plugin(const char *guests, const char *file, const char *advice, struct finding *finding)
{
    autofree char *path = xasprintf("%s/%s", guests, file);
    bool is_built = access(path, F_OK) == 0;
    if (is_built && dlopen(path, RTLD_LAZY))
        return true;
    find(finding, FINDING_MISSING, advice, "%s",
         is_built ? dlerror() : "ticktrail was built without it");
    return false;
}
