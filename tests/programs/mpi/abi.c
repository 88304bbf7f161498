// Checks what the plugin declares of an ABI against the header and library that it is built with.
#include "plugins/mpi/abi.h"
#include "account.h"

#ifdef OPEN_MPI
static const struct abi *const abi = &open_mpi_abi;
#else
static const struct abi *const abi = &mpich_abi;
#endif

static void check_handles(void)
{
    size_t handle_bytes = abi->is_mpich ? sizeof(int) : sizeof(void *);
    size_t sizes[] = { sizeof(MPI_Comm), sizeof(MPI_Datatype), sizeof(MPI_Request),
                       sizeof(MPI_Message), sizeof(MPI_Group) };
    for (size_t i = 0; i < sizeof(sizes) / sizeof(*sizes); i++)
        CHECK(sizes[i] == handle_bytes);
    CHECK(sizeof(MPI_Count) == sizeof(int64_t));
#ifdef OPEN_MPI
    CHECK(MPI_COMM_WORLD == (void *)&ompi_mpi_comm_world &&
          MPI_COMM_SELF == (void *)&ompi_mpi_comm_self);
    CHECK(MPI_COMM_NULL == (void *)&ompi_mpi_comm_null &&
          MPI_DATATYPE_NULL == (void *)&ompi_mpi_datatype_null);
#else
    CHECK(MPI_COMM_WORLD == abi->world && MPI_COMM_SELF == abi->self);
    CHECK(MPI_COMM_NULL == abi->null_communicator && !mpich_is_type(MPI_DATATYPE_NULL));
    MPI_Datatype types[] = { MPI_BYTE,       MPI_INT, MPI_LONG_DOUBLE, MPI_DOUBLE_COMPLEX, MPI_2INT,
                             MPI_DOUBLE_INT, 0 };
    MPI_Type_contiguous(1000, MPI_INT, &types[6]);
    for (int i = 0; i < 7; i++) {
        int size_bytes;
        MPI_Type_size(types[i], &size_bytes);
        CHECK(mpich_is_type(types[i]) &&
              (int)mpich_type_bytes(types[i]) == (i < 5 ? size_bytes : 0));
    }
#endif
}

static void check_status(int is_cancelled)
{
    MPI_Status status = { .MPI_SOURCE = 1, .MPI_TAG = 2, .MPI_ERROR = 3 };
    MPI_Status_set_elements_x(&status, MPI_BYTE, 0x587654321);
    MPI_Status_set_cancelled(&status, is_cancelled);
    struct outcome outcome = abi_read_status(abi, &status);
    CHECK(outcome.source == 1 && outcome.tag == 2 && outcome.error == 3);
    CHECK(outcome.size_bytes == 0x587654321 && outcome.is_cancelled == is_cancelled);
    CHECK(sizeof(status) == abi->status_bytes && sizeof(status) <= sizeof(union abi_status));
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    CHECK(MPI_ANY_TAG == ABI_ANY_TAG && (int)MPI_THREAD_MULTIPLE == ABI_THREAD_MULTIPLE);
    CHECK(MPI_UNDEFINED < 0 && MPI_SUCCESS == 0);
    CHECK(MPI_ANY_SOURCE == abi->any_source && MPI_PROC_NULL < 0 && MPI_ROOT == abi->root);
    CHECK(MPI_ERR_TRUNCATE == abi->truncate_error && MPI_ERR_IN_STATUS == abi->error_in_status);
    CHECK(MPI_ERR_ARG == abi->last_parameter_error && MPI_ERR_UNKNOWN == MPI_ERR_ARG + 1);
    CHECK((uintptr_t)MPI_STATUS_IGNORE == abi->status_ignore);
    CHECK((uintptr_t)MPI_STATUSES_IGNORE == abi->status_ignore);
    CHECK((uintptr_t)MPI_IN_PLACE == abi->in_place);
    check_handles();
    check_status(0);
    check_status(1);
    puts("as declared");
    return end();
}
