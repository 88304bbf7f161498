// What recording and naming a program's own code needs.
#include "base/memory.h"
#include "record/doctor/checks.h"
#include "record/host_clock.h"
#include "record/sampling/perf_events.h"
#include "record/sensors/kernel_files.h"
#include "wire/session.h"

#include <dlfcn.h>
#include <errno.h>
#include <signal.h>
#include <stdio.h>
#include <string.h>
#include <sys/prctl.h>
#include <time.h>
#include <unistd.h>

#define REINSTALL "Build or install ticktrail again"

enum {
    OLDEST_PYTHON_MINOR = 10,
    NEWEST_PYTHON_MINOR = 14,
};

void check_runtime(const char *guests, struct finding *finding)
{
    autofree char *path = xasprintf("%s/" WIRE_RUNTIME_FILE, guests);
    if (access(path, R_OK) < 0)
        find(finding, FINDING_MISSING, REINSTALL, "%s: %s", path, strerror(errno));
    else
        find(finding, FINDING_OK, NULL, "calls need a build with $(ticktrail flags)");
}

void check_clock(const char *guests, struct finding *finding)
{
    (void)guests;
    bool uses_tsc = host_clock_init(true);
    double cost_ns = (double)host_clock_event_cost_ps() / 1000;
    if (uses_tsc)
        find(finding, FINDING_OK, NULL, "the TSC, at %.0f ns an event", cost_ns);
    else
        find(finding, FINDING_LIMITED,
             "Hooks are cheaper where /sys/devices/system/clocksource/clocksource0/"
             "current_clocksource is tsc",
             "clock_gettime, at %.0f ns an event", cost_ns);
}

void check_rseq(const char *guests, struct finding *finding)
{
    (void)guests;
    const unsigned *size = dlsym(RTLD_DEFAULT, "__rseq_size");
    if (size && *size)
        find(finding, FINDING_OK, NULL, "hooks take their fast path");
    else
        find(finding, FINDING_LIMITED,
             "It needs glibc 2.35 and Linux 4.18, and no glibc.pthread.rseq=0 in GLIBC_TUNABLES",
             "hooks take a slower path");
}

static const char *advice_for_perf(int cause)
{
    if (cause == EPERM && prctl(PR_GET_SECCOMP) > 0)
        return "Start the container with --cap-add PERFMON, or with a seccomp profile that allows "
               "perf_event_open";
    if (cause == EACCES)
        return "Run sudo sysctl kernel.perf_event_paranoid=2, on the host if this is a container";
    return "Perf events need a kernel with CONFIG_PERF_EVENTS, and no sandbox or security policy "
           "that hides them";
}

void check_sampling(const char *guests, struct finding *finding)
{
    (void)guests;
    bool samples_kernel;
    struct error *error = perf_events_probe(&samples_kernel);
    timer_t timer;
    if (!error)
        find(finding, FINDING_OK, NULL, "perf events%s",
             samples_kernel ? ", also in the kernel" : "");
    else if (timer_create(CLOCK_THREAD_CPUTIME_ID, &(struct sigevent){ .sigev_notify = SIGEV_NONE },
                          &timer) == 0)
        find(finding, FINDING_LIMITED, advice_for_perf(error->errno_value),
             "CPU-time timers, because %s", error->message);
    else
        find(finding, FINDING_MISSING, advice_for_perf(error->errno_value),
             "there are no CPU-time timers, and %s", error->message);
    error_destroy(error);
}

void check_debug_files(const char *guests, struct finding *finding)
{
    (void)guests;
    cleanup(globfree) glob_t files = system_glob("/usr/lib/debug/.build-id/*/*.debug");
    if (files.gl_pathc)
        find(finding, FINDING_OK, NULL, "%zu in /usr/lib/debug", files.gl_pathc);
    else
        find(finding, FINDING_MISSING,
             "To name the functions of stripped libraries, install their debug packages, such as "
             "libc6-dbg",
             "none in /usr/lib/debug");
}

// It contacts no server. Nor does it show their addresses, which may hold passwords.
void check_debuginfod(const char *guests, struct finding *finding)
{
    (void)guests;
    const char *servers = getenv("DEBUGINFOD_URLS");
    bool has_servers = servers && servers[strspn(servers, " ")];
    if (!dlopen("libdebuginfod.so.1", RTLD_LAZY))
        find(finding, FINDING_MISSING,
             has_servers ? "Install libdebuginfod1"
                         : "Install libdebuginfod1, and set DEBUGINFOD_URLS to your distribution's "
                           "server",
             "libdebuginfod.so.1 was not found");
    else if (!has_servers)
        find(finding, FINDING_MISSING, "Set it to your distribution's server",
             "DEBUGINFOD_URLS is not set");
    else
        find(finding, FINDING_OK, NULL, "DEBUGINFOD_URLS is set; no server was contacted");
}

void check_python(const char *guests, struct finding *finding)
{
    autofree char *plugin = xasprintf("%s/libticktrail-python.so", guests);
    if (access(plugin, R_OK) < 0) {
        find(finding, FINDING_MISSING, REINSTALL, "%s: %s", plugin, strerror(errno));
        return;
    }
    // NOLINTNEXTLINE(cert-env33-c): the command is fixed
    FILE *python = popen("python3 -V 2>/dev/null", "re");
    char version[64] = "";
    if (python) {
        if (fgets(version, sizeof(version), python))
            version[strcspn(version, "\n")] = 0;
        pclose(python);
    }
    uint64_t minor = number_after(version, "Python 3.");
    if (minor >= OLDEST_PYTHON_MINOR && minor <= NEWEST_PYTHON_MINOR)
        find(finding, FINDING_OK, NULL, "python3 is %s", version);
    else
        find(finding, FINDING_MISSING, "record --python works with CPython 3.10 to 3.14",
             "python3 is %s", *version ? version : "not on the PATH");
}
