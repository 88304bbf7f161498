#include "plugins/python/monitoring.h"

#include "plugins/python/calls.h"
#include "plugins/python/setprofile.h"
#include "plugins/python/torch.h"

// Of the two that are set aside for no kind of tool. Programs that look for a free one count up.
enum {
    TOOL_ID = 4
};

// Kept, since the program may replace sys.monitoring.
static py_object *monitoring;
static unsigned long code_events;

static bool set_events(unsigned long events)
{
    py_owned py_object *result =
        PyObject_CallMethod(monitoring, "set_events", "ik", TOOL_ID, events);
    return result;
}

static __attribute__((noinline)) void stop(void)
{
    PY_SHIELD();
    set_events(0);
}

static void leave_out_builtins(void)
{
    set_events(code_events);
}

// Each returns None, which is immortal in these versions.
#define CALLBACK(name)                                                                             \
    static py_object *name(__attribute__((unused)) py_object *self, py_object *const *args,        \
                           __attribute__((unused)) size_t count,                                   \
                           __attribute__((unused)) py_object *keywords)

CALLBACK(on_enter)
{
    if (!calls_enter_code(args[0]))
        stop();
    return &_Py_NoneStruct;
}

CALLBACK(on_exit_code)
{
    calls_exit_code(args[0]);
    return &_Py_NoneStruct;
}

CALLBACK(on_call)
{
    if (!calls_enter_builtin(args[2]))
        stop();
    return &_Py_NoneStruct;
}

CALLBACK(on_exit_builtin)
{
    calls_exit_builtin(args[2]);
    return &_Py_NoneStruct;
}

static const struct {
    const char *event;
    py_vectorcall *function;
} callbacks[] = {
    { "PY_START", on_enter },      { "PY_RESUME", on_enter },       { "PY_THROW", on_enter },
    { "PY_RETURN", on_exit_code }, { "PY_YIELD", on_exit_code },    { "PY_UNWIND", on_exit_code },
    { "CALL", on_call },           { "C_RETURN", on_exit_builtin }, { "C_RAISE", on_exit_builtin },
};

// The interpreter calls it directly. A built-in function's usual wrapper costs time, and would
// raise RecursionError in a program that is just within its limit.
static py_object *make_callable(py_vectorcall *function)
{
    static const struct py_method_def def = { "ticktrail", NULL, PY_METHOD_FASTCALL, NULL };
    py_object *callable = PyCFunction_NewEx(&def, NULL, NULL);
    if (callable)
        ((struct py_builtin *)py_body(callable))->vectorcall = function;
    return callable;
}

bool monitoring_start(void)
{
    if (!(monitoring = PySys_GetObject("monitoring")))
        return false;
    Py_IncRef(monitoring);
    py_owned py_object *events = py_attribute(monitoring, "events");
    py_owned py_object *claimed =
        PyObject_CallMethod(monitoring, "use_tool_id", "is", TOOL_ID, "ticktrail");
    if (!claimed)
        return false;
    unsigned long all = 0;
    for (size_t i = 0; i < sizeof(callbacks) / sizeof(*callbacks); i++) {
        unsigned long event = py_number_attribute(events, callbacks[i].event);
        py_owned py_object *old =
            PyObject_CallMethod(monitoring, "register_callback", "ikN", TOOL_ID, event,
                                make_callable(callbacks[i].function));
        if (!old)
            return false;
        all |= event;
        if (callbacks[i].function == on_enter || callbacks[i].function == on_exit_code)
            code_events |= event;
    }
    torch_needs_no_builtins = leave_out_builtins;
    setprofile_wrap(NULL);
    return set_events(all);
}
