#include "plugins/python/calls.h"

#include "plugins/names.h"
#include "plugins/python/qualified_names.h"
#include "plugins/python/torch.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum {
    BUCKET_BITS = 12
};

// What the end of a function tells us.
enum news {
    NO_NEWS,
    THREAD_WAS_NAMED,
    TORCH_WAS_IMPORTED,
};

// Kept in the code object itself, so it goes when that does.
union code_note {
    void *extra;
    struct {
        plugin_name name;
        enum news news;
    };
};

static ssize_t note_index;
static int (*get_extra)(py_object *code, ssize_t index, void **ret);
static int (*set_extra)(py_object *code, ssize_t index, void *extra);

// Entries never change, so threads read them with no lock.
static struct builtin {
    struct builtin *next;
    const struct py_method_def *def;
    plugin_name name;
    char def_name[]; // pybind11 frees its definitions, and another may get the address
} * _Atomic builtins[1 << BUCKET_BITS];

bool calls_init(void)
{
    bool is_new = py_minor_version >= 12;
    get_extra = is_new ? PyUnstable_Code_GetExtra : _PyCode_GetExtra;
    set_extra = is_new ? PyUnstable_Code_SetExtra : _PyCode_SetExtra;
    note_index =
        (is_new ? PyUnstable_Eval_RequestCodeExtraIndex : _PyEval_RequestCodeExtraIndex)(NULL);
    return note_index >= 0 && qualified_names_init();
}

static plugin_name name_function(const char *owner, const char *name, const char *file,
                                 unsigned long line)
{
    char *text;
    if (asprintf(&text, "%s%s%s\x1f%lu\x1f%s", owner ? owner : "", owner ? "." : "",
                 name ? name : "(unnamed)", line, file ? file : "") < 0)
        return 0;
    plugin_name number = name_of(text)->name;
    free(text);
    return number;
}

static bool ends_with(const char *text, const char *end)
{
    return strlen(text) >= strlen(end) && !strcmp(text + strlen(text) - strlen(end), end);
}

static enum news news_of(py_object *code, const char *name, const char *file)
{
    static const struct {
        const char *name, *file;
        unsigned long arg_count;
        enum news news;
    } bearers[] = {
        { "Thread._set_native_id", "/threading.py", 1, THREAD_WAS_NAMED },
        { "Thread.name", "/threading.py", 2, THREAD_WAS_NAMED },
        { "<module>", "/torch/__init__.py", 0, TORCH_WAS_IMPORTED },
    };
    for (size_t i = 0; name && file && i < sizeof(bearers) / sizeof(*bearers); i++)
        if (!strcmp(name, bearers[i].name) && ends_with(file, bearers[i].file) &&
            py_number_attribute(code, "co_argcount") == bearers[i].arg_count)
            return bearers[i].news;
    return NO_NEWS;
}

static __attribute__((noinline)) union code_note add_note(py_object *code)
{
    PY_SHIELD();
    py_owned_text char *name = qualified_name_of(code);
    py_owned_text char *file = py_text_attribute(code, "co_filename");
    union code_note note = {
        .name = name_function(NULL, name, file, py_number_attribute(code, "co_firstlineno")),
        .news = news_of(code, name, file),
    };
    set_extra(code, note_index, note.extra);
    return note;
}

static inline union code_note note_of(py_object *code)
{
    union code_note note;
    get_extra(code, note_index, &note.extra);
    return note.extra ? note : add_note(code);
}

static bool enter(plugin_name name)
{
    if (!name)
        host->lost(1);
    if (!name || host->function_enter(name) || host->recording())
        return true;
    torch_unwatch();
    return false;
}

bool calls_enter_code(py_object *code)
{
    return enter(note_of(code).name);
}

// The running function is a method of threading.Thread.
static void name_thread(void)
{
    py_object *locals = PyEval_GetLocals();
    py_owned py_object *thread = locals ? PyMapping_GetItemString(locals, "self") : NULL;
    py_owned_text char *name = py_text_attribute(thread, "_name");
    // After a fork, the object may still have the parent's id.
    unsigned long tid = py_number_attribute(thread, "_ident") == pthread_self()
                            ? (unsigned long)syscall(SYS_gettid)
                            : py_number_attribute(thread, "_native_id");
    // A thread that C code started has a better name of its own.
    if (name && tid && strncmp(name, "Dummy-", strlen("Dummy-")) != 0)
        host->name_thread((uint32_t)tid, name);
}

static __attribute__((noinline)) void take_news(enum news news)
{
    PY_SHIELD();
    if (news == THREAD_WAS_NAMED)
        name_thread();
    else
        torch_watch();
}

void calls_exit_code(py_object *code)
{
    union code_note note = note_of(code);
    if (note.name)
        host->function_exit(note.name);
    if (note.news)
        take_news(note.news);
}

// The name of the type, or of the base of it, that has the method.
static const char *definer_of(py_object *type, const struct py_method_def *def)
{
    py_owned py_object *bases = py_attribute(type, "__mro__");
    for (ssize_t i = 0; bases && i < PyTuple_Size(bases); i++) {
        py_object *base = PyTuple_GetItem(bases, i);
        const struct py_method_def *method = PyType_GetSlot(base, PY_SLOT_METHODS);
        for (; method && method->name; method++)
            if (method == def)
                return ((const struct py_type *)py_body(base))->name;
    }
    return NULL;
}

// One definition gets one name, whichever object it is first called on.
static char *owner_of(py_object *callable)
{
    if (py_type_of(callable) == &PyMethodDescr_Type) {
        const struct py_method_descriptor *method = py_body(callable);
        return strdup(((const struct py_type *)py_body(method->type))->name);
    }
    const struct py_builtin *builtin = py_body(callable);
    char *module = py_text(builtin->module);
    if (module || !builtin->self)
        return module;
    const char *definer = definer_of(py_type_of(builtin->self), builtin->def);
    if (!definer && PyType_IsSubtype(py_type_of(builtin->self), &PyType_Type))
        definer = definer_of(builtin->self, builtin->def);
    return definer ? strdup(definer) : NULL;
}

static __attribute__((noinline)) plugin_name
add_builtin(struct builtin *_Atomic *bucket, py_object *callable, const struct py_method_def *def)
{
    PY_SHIELD();
    size_t size = strlen(def->name) + 1;
    struct builtin *builtin = malloc(sizeof(*builtin) + size);
    if (!builtin)
        return 0;
    char *owner = owner_of(callable);
    *builtin = (struct builtin){ *bucket, def, name_function(owner, def->name, "<built-in>", 0) };
    free(owner);
    memcpy(builtin->def_name, def->name, size);
    while (!atomic_compare_exchange_weak(bucket, &builtin->next, builtin))
        continue;
    return builtin->name;
}

static inline const struct py_method_def *def_of(py_object *callable)
{
    const py_object *type = py_type_of(callable);
    if (type == &PyCFunction_Type || type == &PyCMethod_Type)
        return ((const struct py_builtin *)py_body(callable))->def;
    if (type == &PyMethodDescr_Type)
        return ((const struct py_method_descriptor *)py_body(callable))->def;
    return NULL;
}

static inline plugin_name name_of_builtin(py_object *callable, const struct py_method_def *def)
{
    struct builtin *_Atomic *bucket =
        &builtins[((uint64_t)(uintptr_t)def * 0x9e3779b97f4a7c15) >> (64 - BUCKET_BITS)];
    for (const struct builtin *builtin = *bucket; builtin; builtin = builtin->next)
        if (builtin->def == def && !strcmp(builtin->def_name, def->name))
            return builtin->name;
    return add_builtin(bucket, callable, def);
}

bool calls_enter_builtin(py_object *callable)
{
    const struct py_method_def *def = def_of(callable);
    return !def || enter(name_of_builtin(callable, def));
}

void calls_exit_builtin(py_object *callable)
{
    const struct py_method_def *def = def_of(callable);
    plugin_name name = def ? name_of_builtin(callable, def) : 0;
    if (name)
        host->function_exit(name);
}
