#include "plugins/python/thread_hooks.h"

#include "plugins/names.h"
#include "plugins/python/calls.h"
#include "plugins/python/setprofile.h"
#include "plugins/python/torch.h"

#include <string.h>

enum {
    FRAME_CHUNK_BYTES = 16 << 10,
};

enum slot {
    PROFILER,
    DEBUGGER,
};

static const char *const setters[] = { [PROFILER] = "sys.setprofile", [DEBUGGER] = "sys.settrace" };

// PyEval_SetProfile() would run the program's audit hooks, and cannot tell if a hook is free. The
// layouts of these two versions are final.
struct thread_hooks {
    uint8_t *uses_tracing; // the first field of the running evaluation's C frame
    py_hook *slots[2];
};

static const struct layout {
    size_t in_hook_offset, hooks_offset;
    uint8_t tracing_on;
} layouts[] = { { 44, 48, 1 }, { 44, 56, 255 } };

// The interpreter's lock guards all of these.
static struct layout layout;
static enum slot our_slot;
static bool has_stopped, has_given_way, is_return_pending;
static struct py_arena_allocator arenas;

static struct thread_hooks *hooks_of(py_thread *thread)
{
    return (struct thread_hooks *)((char *)thread + layout.hooks_offset);
}

static int on_event(py_object *context, py_object *frame, int event, py_object *arg)
{
    (void)context;
    bool goes_on = true;
    if (event == PY_EVENT_CALL || event == PY_EVENT_RETURN) {
        py_owned py_object *code = PyFrame_GetCode(frame);
        if (event == PY_EVENT_CALL)
            goes_on = calls_enter_code(code);
        else
            calls_exit_code(code);
    } else if (event == PY_EVENT_C_CALL) {
        goes_on = calls_enter_builtin(arg);
    } else if (event == PY_EVENT_C_RETURN || event == PY_EVENT_C_EXCEPTION) {
        calls_exit_builtin(arg);
    }
    if (!goes_on) {
        has_stopped = true;
        for (enum slot slot = PROFILER; slot <= DEBUGGER; slot++)
            if (hooks_of(PyThreadState_Get())->slots[slot] == on_event)
                hooks_of(PyThreadState_Get())->slots[slot] = NULL;
    }
    return 0;
}

static void adopt(py_thread *thread)
{
    struct thread_hooks *hooks = hooks_of(thread);
    // A thread that C code is starting is listed, with no lock of ours, before it is filled in.
    if (hooks->slots[our_slot] || has_stopped || !hooks->uses_tracing ||
        PyThreadState_GetInterpreter(thread) != PyInterpreterState_Main())
        return;
    if (hooks->slots[PROFILER] == on_event)
        hooks->slots[PROFILER] = NULL;
    hooks->slots[our_slot] = on_event;
    // Inside a hook, the interpreter does this on the way out.
    if (!*(const int *)((char *)thread + layout.in_hook_offset))
        *hooks->uses_tracing = layout.tracing_on;
}

static void adopt_caller(void)
{
    adopt(PyThreadState_Get());
}

static int adopt_all(void *unused)
{
    (void)unused;
    is_return_pending = false;
    py_thread *thread = PyInterpreterState_ThreadHead(PyInterpreterState_Main());
    for (; thread; thread = PyThreadState_Next(thread))
        adopt(thread);
    return 0;
}

// Nothing announces a new thread, least of all one that a C library started. But 3.10 passes every
// frame through here.
static py_object *evaluate(py_thread *thread, py_object *frame, int is_throw)
{
    adopt(thread);
    return _PyEval_EvalFrameDefault(thread, frame, is_throw);
}

// An evaluator would make 3.11 recurse on the C stack, and so crash a deep program. There, a thread
// gets memory for its frames from here just before it runs the first.
static void *allocate_arena(void *context, size_t size)
{
    if (size == FRAME_CHUNK_BYTES)
        adopt_caller();
    return arenas.alloc(context, size);
}

// A debugger's hook does not hear of them.
static void leave_out_builtins(void)
{
    our_slot = DEBUGGER;
    adopt_all(NULL);
}

void thread_hooks_start(void)
{
    torch_needs_no_builtins = leave_out_builtins;
    layout = layouts[py_minor_version - 10];
    if (py_minor_version == 10) {
        _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluate);
    } else {
        PyObject_GetArenaAllocator(&arenas);
        PyObject_SetArenaAllocator(
            &(struct py_arena_allocator){ arenas.context, allocate_arena, arenas.free });
    }
    setprofile_wrap(adopt_caller);
    adopt_all(NULL);
}

void thread_hooks_stop(void)
{
    has_stopped = true;
}

bool thread_hooks_give_way(const char *event)
{
    if (strcmp(event, setters[our_slot]) != 0) {
        // Only the main thread runs pending calls, so the others take any chance to come back.
        if (has_given_way)
            adopt_caller();
        return false;
    }
    // We will not hear of the open calls' ends.
    if (hooks_of(PyThreadState_Get())->slots[our_slot] == on_event)
        host->function_exit(0);
    if (!is_return_pending)
        is_return_pending = Py_AddPendingCall(adopt_all, NULL) == 0;
    return has_given_way = true;
}
