#include "plugins/python/qualified_names.h"

#include <stdlib.h>
#include <string.h>

// Of 3.10, where an instruction is an opcode and a byte of its argument.
enum {
    LOAD_CONST = 100,
    MAKE_FUNCTION = 132,
    EXTENDED_ARG = 144,
};

static ssize_t name_index;

static void remember(py_object *code, py_object *name)
{
    if (!code || py_type_of(code) != &PyCode_Type)
        return;
    char *text = py_text(name);
    if (text && _PyCode_SetExtra(code, name_index, text) < 0)
        free(text);
}

// A function is made from two constants: its code, then its qualified name.
static void remember_inner_functions(py_object *code)
{
    py_owned py_object *bytes = py_attribute(code, "co_code");
    py_owned py_object *constants = py_attribute(code, "co_consts");
    if (!bytes || !constants)
        return;
    const uint8_t *at = (const uint8_t *)PyBytes_AsString(bytes);
    uint32_t arg = 0;
    uint32_t loaded[2] = { 0 };
    for (const uint8_t *end = at + PyBytes_Size(bytes); at + 1 < end; at += 2) {
        arg = arg << 8 | at[1];
        if (*at == LOAD_CONST) {
            loaded[0] = loaded[1];
            loaded[1] = arg;
        } else if (*at == MAKE_FUNCTION) {
            remember(PyTuple_GetItem(constants, loaded[0]), PyTuple_GetItem(constants, loaded[1]));
        }
        if (*at != EXTENDED_ARG)
            arg = 0;
    }
}

static void remember_function(py_object *object)
{
    const py_object *type = py_type_of(object);
    bool is_wrapped = type == &PyClassMethod_Type || type == &PyStaticMethod_Type;
    py_owned py_object *wrapped = is_wrapped ? py_attribute(object, "__func__") : NULL;
    py_object *function = wrapped ? wrapped : object;
    if (py_type_of(function) != &PyFunction_Type)
        return;
    py_owned py_object *code = py_attribute(function, "__code__");
    py_owned py_object *name = py_attribute(function, "__qualname__");
    py_owned py_object *function_name = py_attribute(function, "__name__");
    py_owned py_object *code_name = py_attribute(code, "co_name");
    // A decorator's wrapper has taken the names of what it wraps.
    if (function_name == code_name)
        remember(code, name);
}

// The functions of a module and of its classes, or those of a class.
static void remember_members(py_object *owner, bool is_module) // NOLINT(misc-no-recursion): once
{
    py_owned py_object *members = PyObject_GenericGetDict(owner, NULL);
    py_object *member;
    for (ssize_t position = 0; members && PyDict_Next(members, &position, NULL, &member);) {
        remember_function(member);
        if (is_module && PyType_IsSubtype(py_type_of(member), &PyType_Type))
            remember_members(member, false);
    }
}

bool qualified_names_init(void)
{
    if (py_minor_version > 10)
        return true;
    if ((name_index = _PyEval_RequestCodeExtraIndex(free)) < 0)
        return false;
    // These ran before tracing began.
    py_object *module;
    for (ssize_t position = 0; PyDict_Next(PyImport_GetModuleDict(), &position, NULL, &module);)
        if (py_type_of(module) == &PyModule_Type)
            remember_members(module, true);
    return true;
}

char *qualified_name_of(py_object *code)
{
    if (py_minor_version > 10)
        return py_text_attribute(code, "co_qualname");
    remember_inner_functions(code);
    void *name;
    _PyCode_GetExtra(code, name_index, &name);
    return name ? strdup(name) : py_text_attribute(code, "co_name");
}
