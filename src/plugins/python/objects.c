#include "plugins/python/objects.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

int py_minor_version;
size_t py_head_bytes;

// An object's type is the last word of its head.
void objects_init(void)
{
    py_object *const *words = (py_object *const *)&PyBaseObject_Type;
    size_t count = 1;
    while (words[count - 1] != &PyType_Type)
        count++;
    py_head_bytes = count * sizeof(void *);
}

void py_free_text(char **text)
{
    free(*text);
}

struct py_shield py_shield_raise(void)
{
    struct py_shield shield = { .errno_value = errno };
    PyErr_Fetch(&shield.type, &shield.value, &shield.traceback);
    return shield;
}

void py_shield_lower(struct py_shield *shield)
{
    PyErr_Restore(shield->type, shield->value, shield->traceback);
    errno = shield->errno_value;
}

py_object *py_attribute(py_object *object, const char *name)
{
    py_owned py_object *key = object ? PyUnicode_InternFromString(name) : NULL;
    py_object *value = key ? PyObject_GenericGetAttr(object, key) : NULL;
    PyErr_Clear();
    return value;
}

unsigned long py_number_attribute(py_object *object, const char *name)
{
    py_owned py_object *value = py_attribute(object, name);
    unsigned long number = value ? PyLong_AsUnsignedLongMask(value) : 0;
    PyErr_Clear();
    return number == (unsigned long)-1 ? 0 : number;
}

char *py_text(py_object *string)
{
    // A file's name gets back the bytes that were not UTF-8.
    py_owned py_object *bytes =
        string ? PyUnicode_AsEncodedString(string, "utf-8", "surrogateescape") : NULL;
    PyErr_Clear();
    return bytes ? strdup(PyBytes_AsString(bytes)) : NULL;
}

char *py_text_attribute(py_object *object, const char *name)
{
    py_owned py_object *value = py_attribute(object, name);
    return py_text(value);
}
