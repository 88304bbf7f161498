// Stands in for the driver and for CUPTI's counters. The program says what each call does.
#pragma once

#include <cupti.h>
#include <stdbool.h>

enum {
    DOUBLE_KERNELS = 2
};

extern struct double_kernel {
    const char *name;
    uint32_t measured_blocks;
    uint32_t module;
} double_kernels[DOUBLE_KERNELS];

struct double_node {
    struct double_kernel *kernel;
    unsigned blocks;
    struct double_graph *child; // in place of those
    bool is_disabled;
};

struct double_graph {
    size_t count;
    struct double_node nodes[4];
};

extern struct double_state {
    // The program sets these.
    CUcontext context;
    _Atomic CUstream capturing;
    bool has_graph;
    CUresult fault;

    bool is_counting;
    bool is_capture_spoilt;   // by the rewriting of a kernel
    bool is_broken;           // by a call that would have spoilt a capture or a graph
    unsigned rewritten_count; // of launches
    unsigned period_power;
} double_state;

// Does what cuInit() does under a profiler.
void double_inject(void);

// `result` is NULL at the entry.
void double_call(CUpti_CallbackId id, const void *parameters, const char *symbol,
                 const CUresult *result);
void double_resource(CUpti_CallbackId id, void *descriptor);
void double_run(struct double_kernel *kernel, unsigned blocks);
