// Looks at the interpreter's objects without running any of the program's code. The caller must be
// a thread that may run Python.
#pragma once

#include "plugins/python/abi.h"

extern int py_minor_version;
// A free-threaded build has a longer one.
extern size_t py_head_bytes;

void objects_init(void);

static inline bool py_has_monitoring(void)
{
    return py_minor_version >= 12;
}

static inline void *py_body(py_object *object)
{
    return (char *)object + py_head_bytes;
}

static inline py_object *py_type_of(py_object *object)
{
    return ((py_object **)py_body(object))[-1];
}

static inline bool py_in_main_interpreter(void)
{
    return PyThreadState_GetInterpreter(PyThreadState_Get()) == PyInterpreterState_Main();
}

static inline void py_release(py_object **object)
{
    Py_DecRef(*object);
}

// Both give up what the variable holds when it goes out of scope.
#define py_owned __attribute__((cleanup(py_release)))
#define py_owned_text __attribute__((cleanup(py_free_text)))
void py_free_text(char **text);

// The program's errno and exception, which a variable of PY_SHIELD() keeps from our own errors.
struct py_shield {
    int errno_value;
    py_object *type, *value, *traceback;
};

struct py_shield py_shield_raise(void);
void py_shield_lower(struct py_shield *shield);
#define PY_SHIELD()                                                                                \
    __attribute__((cleanup(py_shield_lower), unused)) struct py_shield shield = py_shield_raise()

// These need a shield. They take NULL for an object, and give NULL or 0 on failure.
py_object *py_attribute(py_object *object, const char *name);
unsigned long py_number_attribute(py_object *object, const char *name);
// The caller frees the result.
char *py_text(py_object *string);
char *py_text_attribute(py_object *object, const char *name);
