#include "plugins/python/profile_hook.h"

#include "plugins/names.h"
#include "plugins/python/calls.h"

enum {
    EVENT_CALL = 0,
    EVENT_RETURN = 3,
    EVENT_C_CALL,
    EVENT_C_EXCEPTION,
    EVENT_C_RETURN,
    FRAME_CHUNK_BYTES = 16 << 10,
};

// PyEval_SetProfile() would run the program's audit hooks, and cannot tell if the hook is free. The
// layouts of these two versions are final.
struct thread_hooks {
    uint8_t *uses_tracing; // the first field of the running evaluation's C frame
    py_profiler *profiler;
};

static const struct layout {
    size_t in_hook_offset, hooks_offset;
    uint8_t tracing_on;
} layouts[] = { { 44, 48, 1 }, { 44, 56, 255 } };

static struct layout layout;
static bool has_stopped;
static struct py_arena_allocator arenas;

static struct thread_hooks *hooks_of(py_thread *thread)
{
    return (struct thread_hooks *)((char *)thread + layout.hooks_offset);
}

static int on_event(py_object *context, py_object *frame, int event, py_object *arg)
{
    (void)context;
    bool goes_on = true;
    if (event == EVENT_CALL || event == EVENT_RETURN) {
        py_owned py_object *code = PyFrame_GetCode(frame);
        if (event == EVENT_CALL)
            goes_on = calls_enter_code(code);
        else
            calls_exit_code(code);
    } else if (event == EVENT_C_CALL) {
        goes_on = calls_enter_builtin(arg);
    } else {
        calls_exit_builtin(arg);
    }
    if (!goes_on) {
        has_stopped = true;
        hooks_of(PyThreadState_Get())->profiler = NULL;
    }
    return 0;
}

static void adopt(py_thread *thread)
{
    struct thread_hooks *hooks = hooks_of(thread);
    if (hooks->profiler || has_stopped ||
        PyThreadState_GetInterpreter(thread) != PyInterpreterState_Main())
        return;
    hooks->profiler = on_event;
    // Inside a debugger's hook, the interpreter does this on the way out.
    if (!*(const int *)((char *)thread + layout.in_hook_offset))
        *hooks->uses_tracing = layout.tracing_on;
}

static int adopt_all(void *unused)
{
    (void)unused;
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
        adopt(PyThreadState_Get());
    return arenas.alloc(context, size);
}

void profile_hook_start(void)
{
    layout = layouts[py_minor_version - 10];
    if (py_minor_version == 10) {
        _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Main(), evaluate);
    } else {
        PyObject_GetArenaAllocator(&arenas);
        PyObject_SetArenaAllocator(
            &(struct py_arena_allocator){ arenas.context, allocate_arena, arenas.free });
    }
    adopt_all(NULL);
}

void profile_hook_give_way(void)
{
    // We will not hear of the open calls' ends.
    if (hooks_of(PyThreadState_Get())->profiler == on_event)
        host->function_exit(0);
    Py_AddPendingCall(adopt_all, NULL);
}

void profile_hook_resume(void)
{
    adopt(PyThreadState_Get());
}
