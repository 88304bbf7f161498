#include "plugins/python/setprofile.h"

#include "plugins/python/objects.h"

// A thread's state has these side by side, within its first words.
struct hooks {
    py_hook *profiler, *debugger;
    py_object *profilers_object;
};

enum {
    SEARCHED_WORDS = 16
};

static py_object *setter, *getter;
static py_vectorcall *real_setter;
static void (*after_setting)(void);
static __thread struct hooks *hooks;
static __thread py_hook *programs_hook;

static int take_first_event(py_object *context, py_object *frame, int event, py_object *arg)
{
    hooks->profiler = programs_hook;
    if (event == PY_EVENT_C_RETURN && arg == setter)
        return 0;
    return programs_hook(context, frame, event, arg);
}

static void intercept_first_event(const py_object *object)
{
    void **words = (void **)PyThreadState_Get();
    for (size_t i = 0; i < SEARCHED_WORDS; i++) {
        hooks = (struct hooks *)(words + i);
        if (hooks->profilers_object == object) {
            programs_hook = hooks->profiler;
            hooks->profiler = take_first_event;
            return;
        }
    }
}

static py_object *setprofile(py_object *self, py_object *const *args, size_t count,
                             py_object *keywords)
{
    py_owned py_object *old = PyObject_CallNoArgs(getter);
    py_object *result = old ? real_setter(self, args, count, keywords) : NULL;
    // One that replaces another hears of the call anyway.
    if (result && old == &_Py_NoneStruct && args[0] != &_Py_NoneStruct)
        intercept_first_event(args[0]);
    if (after_setting)
        after_setting();
    return result;
}

void setprofile_wrap(void (*after)(void))
{
    setter = PySys_GetObject("setprofile");
    getter = PySys_GetObject("getprofile");
    if (!setter || !getter || py_type_of(setter) != &PyCFunction_Type)
        return;
    Py_IncRef(setter);
    Py_IncRef(getter);
    after_setting = after;
    struct py_builtin *builtin = py_body(setter);
    real_setter = builtin->vectorcall;
    builtin->vectorcall = setprofile;
}
