// The part of CPython's binary interface that the plugin uses, so that one build needs no headers
// and serves every version. All of it is weak, since most processes have no interpreter.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>
#include <sys/types.h>

typedef struct py_object py_object;
typedef struct py_thread py_thread;
typedef struct py_interpreter py_interpreter;

struct py_method_def {
    const char *name;
    void *function;
    int flags;
    const char *doc;
};

typedef py_object *py_vectorcall(py_object *callable, py_object *const *args, size_t count,
                                 py_object *keywords);
typedef py_object *py_evaluator(py_thread *thread, py_object *frame, int is_throw);
typedef int py_hook(py_object *context, py_object *frame, int event, py_object *arg);

// These follow an object's head: see py_body().
struct py_builtin {
    const struct py_method_def *def;
    py_object *self, *module, *weak_references;
    py_vectorcall *vectorcall;
};

struct py_method_descriptor {
    py_object *type, *name, *qualified_name;
    const struct py_method_def *def;
};

struct py_type {
    ssize_t size;
    const char *name;
};

struct py_allocator {
    void *context;
    void *(*malloc)(void *context, size_t size);
    void *(*calloc)(void *context, size_t count, size_t size);
    void *(*realloc)(void *context, void *old, size_t size);
    void (*free)(void *context, void *memory);
};

struct py_arena_allocator {
    void *context;
    void *(*alloc)(void *context, size_t size);
    void (*free)(void *context, void *memory, size_t size);
};

// What a py_hook hears of.
enum {
    PY_EVENT_CALL = 0,
    PY_EVENT_RETURN = 3,
    PY_EVENT_C_CALL,
    PY_EVENT_C_EXCEPTION,
    PY_EVENT_C_RETURN,
};

enum {
    PY_RAW_DOMAIN = 0,
    PY_METHOD_FASTCALL = 0x80,
    PY_SLOT_METHODS = 64,
};

// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp): CPython chose these names
#define PY_API extern __attribute__((weak, visibility("default")))

PY_API py_object _Py_NoneStruct, PyBaseObject_Type, PyType_Type, PyCode_Type, PyFunction_Type,
    PyCFunction_Type, PyCMethod_Type, PyMethodDescr_Type, PyModule_Type, PyClassMethod_Type,
    PyStaticMethod_Type;

PY_API const char *Py_GetVersion(void);
PY_API int Py_IsInitialized(void);
PY_API int Py_AddPendingCall(int (*function)(void *), void *context);
PY_API void Py_IncRef(py_object *object);
PY_API void Py_DecRef(py_object *object);
PY_API int PySys_AddAuditHook(int (*hook)(const char *, py_object *, void *), void *context);
PY_API py_object *PySys_GetObject(const char *name);
PY_API void PyMem_GetAllocator(int domain, struct py_allocator *ret);
PY_API void PyMem_SetAllocator(int domain, const struct py_allocator *allocator);
PY_API void PyObject_GetArenaAllocator(struct py_arena_allocator *ret);
PY_API void PyObject_SetArenaAllocator(const struct py_arena_allocator *allocator);

PY_API void PyErr_Clear(void);
PY_API void PyErr_Fetch(py_object **ret_type, py_object **ret_value, py_object **ret_traceback);
PY_API void PyErr_Restore(py_object *type, py_object *value, py_object *traceback);

PY_API py_object *PyObject_GenericGetAttr(py_object *object, py_object *name);
PY_API py_object *PyObject_GenericGetDict(py_object *object, void *context);
PY_API py_object *PyObject_CallNoArgs(py_object *callable);
PY_API py_object *PyObject_CallMethod(py_object *object, const char *name, const char *format, ...);
PY_API py_object *PyMapping_GetItemString(py_object *mapping, const char *key);
PY_API py_object *PyUnicode_InternFromString(const char *text);
PY_API py_object *PyUnicode_AsEncodedString(py_object *text, const char *encoding,
                                            const char *errors);
PY_API char *PyBytes_AsString(py_object *bytes);
PY_API ssize_t PyBytes_Size(py_object *bytes);
PY_API unsigned long PyLong_AsUnsignedLongMask(py_object *number);
PY_API ssize_t PyTuple_Size(py_object *tuple);
PY_API py_object *PyTuple_GetItem(py_object *tuple, ssize_t index);
PY_API int PyDict_Next(py_object *dict, ssize_t *position, py_object **ret_key,
                       py_object **ret_value);
PY_API py_object *PyImport_GetModuleDict(void);
PY_API int PyType_IsSubtype(py_object *type, py_object *base);
PY_API void *PyType_GetSlot(py_object *type, int slot);
PY_API py_object *PyCFunction_NewEx(const struct py_method_def *def, py_object *self,
                                    py_object *module);
PY_API py_object *PyEval_GetLocals(void);
PY_API py_object *PyFrame_GetCode(py_object *frame);

PY_API py_thread *PyThreadState_Get(void);
PY_API py_thread *PyThreadState_Next(py_thread *thread);
PY_API py_interpreter *PyThreadState_GetInterpreter(py_thread *thread);
PY_API py_interpreter *PyInterpreterState_Main(void);
PY_API py_thread *PyInterpreterState_ThreadHead(py_interpreter *interpreter);

// Up to 3.11.
PY_API py_evaluator _PyEval_EvalFrameDefault;
PY_API void _PyInterpreterState_SetEvalFrameFunc(py_interpreter *interpreter,
                                                 py_evaluator *evaluator);
PY_API ssize_t _PyEval_RequestCodeExtraIndex(void (*free_extra)(void *));
PY_API int _PyCode_GetExtra(py_object *code, ssize_t index, void **ret);
PY_API int _PyCode_SetExtra(py_object *code, ssize_t index, void *extra);

// From 3.12.
PY_API ssize_t PyUnstable_Eval_RequestCodeExtraIndex(void (*free_extra)(void *));
PY_API int PyUnstable_Code_GetExtra(py_object *code, ssize_t index, void **ret);
PY_API int PyUnstable_Code_SetExtra(py_object *code, ssize_t index, void *extra);
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
