// Which CUDA calls are traced, and what each does. Every runtime call does its work through a
// driver call, so only those have their streams and sizes located.
#pragma once

#include <stdbool.h>
#include <stddef.h>

enum call_role {
    CALL_OPTIONAL, // it is shown only with --api all, as are the next three
    CALL_DESTROYS_EVENT,
    CALL_PAUSES,
    CALL_RESUMES,
    CALL_PLAIN,     // it is shown, and that is all
    CALL_ALLOCATES, // these three suit api_memory()
    CALL_ALLOCATES_MANAGED,
    CALL_FREES,
    CALL_ENQUEUES, // any number of operations; the next four enqueue exactly one
    CALL_LAUNCHES,
    CALL_LAUNCHES_BY_CONFIG,
    CALL_COPIES,
    CALL_COPIES_AND_WAITS,
    CALL_WAITS_FOR_CONTEXT,
    CALL_WAITS_FOR_GIVEN_CONTEXT,
    CALL_WAITS_FOR_STREAM,
    CALL_WAITS_FOR_EVENT,
    CALL_RECORDS_EVENT,
    CALL_BEGINS_CAPTURE,
    CALL_ENDS_CAPTURE,
};

enum {
    NO_PARAMETER = -1
};

struct call_kind {
    const char *pattern; // for fnmatch()
    enum call_role role;
    // Offsets into CUPTI's struct of parameters. With no stream, the call uses the default one.
    int stream_at, size_at;
    const char *copy_name;
};

struct call_name {
    char text[64];   // as the program's source has it: "cudaMemcpy"
    bool per_thread; // its default stream is the thread's own
};

// `callback_name` is CUPTI's: "cudaMemcpy_ptds_v7000". Returns NULL if the call is not traced.
const struct call_kind *call_table_find(const char *callback_name, struct call_name *ret_name);
