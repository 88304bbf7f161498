// Reports the calling thread's calls of code objects and built-in functions.
#pragma once

#include "plugins/python/objects.h"

// False if the interpreter has no room for our data in its code objects.
bool calls_init(void);

// The two that enter return false once recording has ended.
bool calls_enter_code(py_object *code);
void calls_exit_code(py_object *code);

// They ignore a callable that is not built in.
bool calls_enter_builtin(py_object *callable);
void calls_exit_builtin(py_object *callable);
