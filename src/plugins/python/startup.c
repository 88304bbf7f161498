// Gets into the interpreter. The plugin is preloaded and adds an audit hook before Python starts,
// so no option turns it off, and it needs no module or path of its own.
#include "plugins/names.h"
#include "plugins/python/calls.h"
#include "plugins/python/monitoring.h"
#include "plugins/python/thread_hooks.h"

#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    OLDEST_MINOR_VERSION = 10,
    NEWEST_MINOR_VERSION = 14,
};

static enum {
    WAITING,
    IDLE,
    TRACING
} state;

// Python allocates our hook's entry before `-X dev` or PYTHONMALLOC changes its allocator, and at
// exit the new one would abort on it. So we note the entry, and keep it from that allocator.
static void *hook_entry;
static struct py_allocator allocator;

static void *allocate_entry(void *context, size_t size)
{
    return hook_entry = allocator.malloc(context, size);
}

static void free_unless_entry(void *context, void *memory)
{
    if (memory == hook_entry)
        PyMem_SetAllocator(PY_RAW_DOMAIN, &allocator);
    else
        allocator.free(context, memory);
}

static void keep_entry(void)
{
    PyMem_GetAllocator(PY_RAW_DOMAIN, &allocator);
    struct py_allocator keeping = allocator;
    keeping.free = free_unless_entry;
    PyMem_SetAllocator(PY_RAW_DOMAIN, &keeping);
}

static void start(void)
{
    PY_SHIELD();
    state = IDLE; // what follows is audited too
    host->found_python();
    objects_init();
    if (!calls_init() || (py_has_monitoring() && !monitoring_start())) {
        host->notice("--python cannot trace a process in which another tool has taken its place");
        return;
    }
    if (!py_has_monitoring())
        thread_hooks_start();
    state = TRACING;
}

static void end(void)
{
    thread_hooks_stop();
    keep_entry();
}

static bool installs_a_tool(const char *event)
{
    return !strcmp(event, "sys.setprofile") || !strcmp(event, "sys.settrace") ||
           !strcmp(event, "sys.monitoring.register_callback");
}

static void notice_once(bool *has_said, const char *text)
{
    if (!*has_said)
        host->notice(text);
    *has_said = true;
}

static void take_event(const char *event)
{
    static bool has_given_way;
    static bool has_shared;
    if (!py_has_monitoring() && thread_hooks_give_way(event))
        notice_once(&has_given_way, "the program uses a Python profiler or debugger itself. While "
                                    "that is on, its thread's calls are missing from the trail");
    else if (installs_a_tool(event))
        notice_once(&has_shared, "the program uses a Python profiler or debugger itself. That "
                                 "tool's own calls are missing, and times include its cost");
}

static int on_audit(const char *event, py_object *args, void *context)
{
    (void)args;
    (void)context;
    if (!strcmp(event, "cpython._PySys_ClearAuditHooks"))
        end();
    else if (state == TRACING)
        take_event(event);
    else if (state == WAITING && Py_IsInitialized() && py_in_main_interpreter())
        start();
    return 0;
}

static void add_audit_hook(void)
{
    PyMem_GetAllocator(PY_RAW_DOMAIN, &allocator);
    struct py_allocator noting = allocator;
    noting.malloc = allocate_entry;
    PyMem_SetAllocator(PY_RAW_DOMAIN, &noting);
    PySys_AddAuditHook(on_audit, NULL);
    PyMem_SetAllocator(PY_RAW_DOMAIN, &allocator);
}

static void refuse(const char *version)
{
    char text[128];
    snprintf(text, sizeof(text), "--python needs Python 3.%d to 3.%d, so it leaves out %.*s",
             OLDEST_MINOR_VERSION, NEWEST_MINOR_VERSION, (int)strcspn(version, " "), version);
    host->found_python();
    host->notice(text);
}

__attribute__((constructor)) static void look_for_python(void)
{
    if (!Py_GetVersion || !names_init())
        return;
    int saved_errno = errno;
    const char *version = Py_GetVersion();
    py_minor_version = strncmp(version, "3.", 2) ? 0 : (int)strtol(version + 2, NULL, 10);
    if (py_minor_version >= OLDEST_MINOR_VERSION && py_minor_version <= NEWEST_MINOR_VERSION)
        add_audit_hook();
    else
        refuse(version);
    errno = saved_errno;
}
