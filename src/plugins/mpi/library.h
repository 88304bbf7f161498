// The process's MPI library, and what the plugin asks of it. No question sends a message.
#pragma once

#include "plugins/mpi/abi.h"
#include "plugins/mpi/arch/x86_64/arch.h"
#include "plugins/mpi/modules.h"

extern struct abi abi;

// A place for a handle is a word that starts as 0.
extern struct queries {
    int (*Comm_group)(word communicator, word *ret);
    int (*Comm_remote_group)(word communicator, word *ret);
    int (*Comm_rank)(word communicator, int *ret);
    int (*Comm_size)(word communicator, int *ret);
    int (*Comm_test_inter)(word communicator, int *ret);
    int (*Group_size)(word group, int *ret);
    int (*Group_translate_ranks)(word group, int count, const int *ranks, word other, int *ret);
    int (*Group_free)(word *group);
    int (*Cartdim_get)(word communicator, int *ret);
    int (*Graph_neighbors_count)(word communicator, int rank, int *ret);
    int (*Dist_graph_neighbors_count)(word communicator, int *ret_in, int *ret_out,
                                      int *ret_weighted);
    int (*Type_size_x)(word type, int64_t *ret);
    int (*Error_class)(int error, int *ret);
    int (*Query_thread)(int *ret);
    int (*Initialized)(int *ret);
    int (*Finalized)(int *ret);
    // Open MPI's own way to raise the error of the first failed request. NULL in MPICH.
    int (*raise_for_requests)(int count, void *requests, const char *function);
} ask;

// False if its ABI is unknown.
bool library_open(const struct module_list *modules, const struct module *library);

static inline word handle_of(word parameter)
{
    return abi.is_mpich ? (uint32_t)parameter : parameter;
}

static inline word handle_at(const void *handles, size_t index)
{
    return abi.is_mpich ? ((const uint32_t *)handles)[index] : ((const word *)handles)[index];
}

// 0 for what is no type: asking about that would raise an error that the program had not caused.
static inline uint64_t library_bytes(int64_t count, word type)
{
    if (count <= 0 || (abi.is_mpich ? !mpich_is_type(type) : !type || type == abi.null_type))
        return 0;
    int64_t type_bytes = abi.is_mpich ? mpich_type_bytes(type) : 0;
    if (!type_bytes)
        ask.Type_size_x(type, &type_bytes);
    return type_bytes > 0 ? (uint64_t)count * (uint64_t)type_bytes : 0;
}

int library_error_class(int error);

// Whether an operation with this result took place. A message that was too long is still received.
static inline bool library_took_place(int error)
{
    return !error || library_error_class(error) == abi.truncate_error;
}

// Whether a call with this error was refused for its parameters, before it did anything.
static inline bool library_has_refused(int error)
{
    return error > 0 && library_error_class(error) <= abi.last_parameter_error;
}
