/* Markers for ticktrail: ranges, marks and counters, for C and C++.
 *
 * There is no library to link. Outside `ticktrail record` a marker costs a load and a branch, and
 * with TICKTRAIL_DISABLE defined it costs nothing. Every function is thread-safe and signal-safe,
 * keeps errno, and copies its strings.
 *
 *     ticktrail_push("load");
 *     TICKTRAIL_MARK("opened", ticktrail_text("path", path), ticktrail_int("fd", fd));
 *     ticktrail_counter("queue depth", depth);
 *     ticktrail_pop();
 */
#ifndef TICKTRAIL_H
#define TICKTRAIL_H

#include <stddef.h>
#include <stdint.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Markers must not show up as calls in a program built with tracing hooks. */
#define TICKTRAIL_INLINE_                                                                          \
    static __inline__ __attribute__((always_inline, no_instrument_function, unused))

enum ticktrail_type {
    TICKTRAIL_INT,
    TICKTRAIL_UINT,
    TICKTRAIL_DOUBLE,
    TICKTRAIL_TEXT,
    TICKTRAIL_POINTER
};

/* Make one with ticktrail_int() and its like. A marker keeps its first 64. */
struct ticktrail_arg {
    const char *name;
    enum ticktrail_type type;
    union {
        int64_t as_int;
        uint64_t as_uint;
        double as_double;
        const char *as_text;
        const void *as_pointer;
    } value;
};

/* Names that end in an underscore are not for programs to use, but compiled programs depend on
 * them, so they never change. */
enum ticktrail_action_ {
    TICKTRAIL_PUSH_,
    TICKTRAIL_POP_,
    TICKTRAIL_START_,
    TICKTRAIL_STOP_,
    TICKTRAIL_MARK_,
    TICKTRAIL_COUNTER_,
    TICKTRAIL_PAUSE_,
    TICKTRAIL_RESUME_
};

typedef uint64_t ticktrail_entry_(enum ticktrail_action_ action, const char *name, uint64_t value,
                                  const struct ticktrail_arg *args, size_t count);

TICKTRAIL_INLINE_ uint64_t ticktrail_call_(enum ticktrail_action_ action, const char *name,
                                           uint64_t value, const struct ticktrail_arg *args,
                                           size_t count)
{
    ticktrail_entry_ *entry = NULL;
#if !defined(TICKTRAIL_DISABLE) && defined(__linux__) && defined(__x86_64__)
    /* Through the GOT, because code built without -fPIC would bind a weak symbol at link time. */
    __asm__(".weak ticktrail_marker_v1\n\t"
            "{movq ticktrail_marker_v1@GOTPCREL(%%rip), %0"
            "|mov %0, QWORD PTR [rip + ticktrail_marker_v1@GOTPCREL]}"
            : "=r"(entry));
#endif
    return __builtin_expect(entry != NULL, 0) ? entry(action, name, value, args, count) : 0;
}

#define TICKTRAIL_ARG_MAKER_(function, c_type, tag, member)                                        \
    TICKTRAIL_INLINE_ struct ticktrail_arg function(const char *name, c_type value)                \
    {                                                                                              \
        struct ticktrail_arg arg;                                                                  \
        arg.name = name;                                                                           \
        arg.type = tag;                                                                            \
        arg.value.member = value;                                                                  \
        return arg;                                                                                \
    }

/* Each takes the argument's name and its value. */
TICKTRAIL_ARG_MAKER_(ticktrail_int, int64_t, TICKTRAIL_INT, as_int)
TICKTRAIL_ARG_MAKER_(ticktrail_uint, uint64_t, TICKTRAIL_UINT, as_uint)
TICKTRAIL_ARG_MAKER_(ticktrail_double, double, TICKTRAIL_DOUBLE, as_double)
TICKTRAIL_ARG_MAKER_(ticktrail_text, const char *, TICKTRAIL_TEXT, as_text)
TICKTRAIL_ARG_MAKER_(ticktrail_pointer, const void *, TICKTRAIL_POINTER, as_pointer)

/* Opens a range that nests within this thread's other pushed ranges. */
TICKTRAIL_INLINE_ void ticktrail_push_args(const char *name, const struct ticktrail_arg *args,
                                           size_t count)
{
    ticktrail_call_(TICKTRAIL_PUSH_, name, 0, args, count);
}

TICKTRAIL_INLINE_ void ticktrail_push(const char *name)
{
    ticktrail_push_args(name, NULL, 0);
}

/* Closes this thread's innermost pushed range, if it has one. */
TICKTRAIL_INLINE_ void ticktrail_pop(void)
{
    ticktrail_call_(TICKTRAIL_POP_, NULL, 0, NULL, 0);
}

/* Opens a range that may overlap others. Any thread may pass the result to ticktrail_stop(). */
TICKTRAIL_INLINE_ uint64_t ticktrail_start_args(const char *name, const struct ticktrail_arg *args,
                                                size_t count)
{
    return ticktrail_call_(TICKTRAIL_START_, name, 0, args, count);
}

TICKTRAIL_INLINE_ uint64_t ticktrail_start(const char *name)
{
    return ticktrail_start_args(name, NULL, 0);
}

TICKTRAIL_INLINE_ void ticktrail_stop(uint64_t range)
{
    ticktrail_call_(TICKTRAIL_STOP_, NULL, range, NULL, 0);
}

/* Notes an instant. */
TICKTRAIL_INLINE_ void ticktrail_mark_args(const char *name, const struct ticktrail_arg *args,
                                           size_t count)
{
    ticktrail_call_(TICKTRAIL_MARK_, name, 0, args, count);
}

TICKTRAIL_INLINE_ void ticktrail_mark(const char *name)
{
    ticktrail_mark_args(name, NULL, 0);
}

/* Sets a value that the timeline plots. Each process has one counter of each name. */
TICKTRAIL_INLINE_ void ticktrail_counter(const char *name, double value)
{
    uint64_t bits;
    __builtin_memcpy(&bits, &value, sizeof(bits));
    ticktrail_call_(TICKTRAIL_COUNTER_, name, bits, NULL, 0);
}

/* Nothing that this process does between a pause and a resume is kept. They do not nest. */
TICKTRAIL_INLINE_ void ticktrail_pause(void)
{
    ticktrail_call_(TICKTRAIL_PAUSE_, NULL, 0, NULL, 0);
}

TICKTRAIL_INLINE_ void ticktrail_resume(void)
{
    ticktrail_call_(TICKTRAIL_RESUME_, NULL, 0, NULL, 0);
}

/* The *_args() functions with the arguments in line: TICKTRAIL_PUSH("step", ticktrail_int("i", i))
 */
#define TICKTRAIL_PUSH(name, ...) TICKTRAIL_WITH_ARGS_(ticktrail_push_args, name, __VA_ARGS__)
#define TICKTRAIL_START(name, ...) TICKTRAIL_WITH_ARGS_(ticktrail_start_args, name, __VA_ARGS__)
#define TICKTRAIL_MARK(name, ...) TICKTRAIL_WITH_ARGS_(ticktrail_mark_args, name, __VA_ARGS__)

#define TICKTRAIL_WITH_ARGS_(function, name, ...)                                                  \
    __extension__({                                                                                \
        const struct ticktrail_arg ticktrail_args_[] = { __VA_ARGS__ };                            \
        function(name, ticktrail_args_, sizeof(ticktrail_args_) / sizeof(ticktrail_args_[0]));     \
    })

/* A pushed range that ends with the enclosing block. */
#define TICKTRAIL_SCOPE(name) TICKTRAIL_SCOPE_AT_(name, __COUNTER__)
#define TICKTRAIL_SCOPE_AT_(name, number) TICKTRAIL_SCOPE_NAMED_(name, number)
#define TICKTRAIL_SCOPE_NAMED_(name, number)                                                       \
    __attribute__((__cleanup__(ticktrail_end_scope_), unused))                                     \
    const int ticktrail_scope_##number = (ticktrail_push(name), 0)

TICKTRAIL_INLINE_ void ticktrail_end_scope_(const int *scope)
{
    (void)scope;
    ticktrail_pop();
}

#ifdef __cplusplus
}
#endif

#endif
