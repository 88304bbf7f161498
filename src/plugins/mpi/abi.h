// The little that the plugin knows of each MPI's binary interface, so that building it needs
// neither. tests/programs/mpi/abi.c checks it against the real headers.
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum {
    ABI_ANY_TAG = -1,
    ABI_THREAD_MULTIPLE = 3,
};

struct open_mpi_status {
    int source, tag, error, is_cancelled;
    uint64_t size_bytes;
};

struct mpich_status {
    uint32_t low_bytes;
    uint32_t high_bytes; // doubled, plus 1 if it was cancelled
    int source, tag, error;
};

union abi_status {
    struct open_mpi_status open_mpi;
    struct mpich_status mpich;
};

struct abi {
    bool is_mpich; // its handles are ints, and Open MPI's are pointers
    size_t status_bytes;
    int any_source, root;
    int last_parameter_error, truncate_error, error_in_status;
    uintptr_t status_ignore, in_place;
    // Open MPI's are the addresses of its variables.
    uint64_t world, self, null_communicator, null_type;
};

static const struct abi open_mpi_abi = {
    .status_bytes = sizeof(struct open_mpi_status),
    .any_source = -1,
    .root = -4,
    .last_parameter_error = 13,
    .truncate_error = 15,
    .error_in_status = 18,
    .status_ignore = 0,
    .in_place = 1,
};

static const struct abi mpich_abi = {
    .is_mpich = true,
    .status_bytes = sizeof(struct mpich_status),
    .any_source = -2,
    .root = -3,
    .last_parameter_error = 12,
    .truncate_error = 14,
    .error_in_status = 17,
    .status_ignore = 1,
    .in_place = UINTPTR_MAX,
    .world = 0x44000000,
    .self = 0x44000001,
    .null_communicator = 0x04000000,
};

// A handle's top two bits say where its object is kept, and the next four what it is.
static inline bool mpich_is_type(uint32_t handle)
{
    return handle >> 30 && (handle >> 26 & 15) == 3;
}

// 0 unless the handle itself holds it.
static inline uint32_t mpich_type_bytes(uint32_t handle)
{
    return handle >> 30 == 1 ? handle >> 8 & 255 : 0;
}

struct outcome {
    int source, tag, error;
    bool is_cancelled;
    uint64_t size_bytes;
};

static inline struct outcome abi_read_status(const struct abi *abi, const void *status)
{
    if (abi->is_mpich) {
        const struct mpich_status *own = status;
        return (struct outcome){ own->source, own->tag, own->error, own->high_bytes & 1,
                                 (uint64_t)(own->high_bytes >> 1) << 32 | own->low_bytes };
    }
    const struct open_mpi_status *own = status;
    return (struct outcome){ own->source, own->tag, own->error, own->is_cancelled,
                             own->size_bytes };
}
