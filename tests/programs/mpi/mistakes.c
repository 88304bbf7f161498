// Makes calls that fail, and prints what each returned and how often the error handler ran.
#include <mpi.h>
#include <stdio.h>

#define WORLD MPI_COMM_WORLD
#define TRY(call) say(#call, call)

enum {
    FORM_COUNT = 9,
    UNKNOWN_ERROR = 12345,
};

static char out[16], in[16];
static int handled_count;
// A constant would make gcc warn of an array that is too small.
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

static void handle(MPI_Comm *communicator, int *error, ...) // NOLINT: MPI gives the types
{
    (void)communicator, (void)error;
    handled_count++;
}

static void say(const char *call, int error)
{
    printf("%s: %d, handled %d\n", call, error % 128, handled_count); // MPICH adds a serial number
    handled_count = 0;
}

static void wrong_parameters(void)
{
    MPI_Request request;
    MPI_Comm world = WORLD;
    TRY(MPI_Send(out, 1, MPI_BYTE, 0, 1, MPI_COMM_NULL));
    TRY(MPI_Send(out, 1, MPI_DATATYPE_NULL, 0, 1, WORLD));
    TRY(MPI_Send(out, 1, MPI_BYTE, 0, -7, WORLD));
    TRY(MPI_Isend(out, -1, MPI_BYTE, 0, 1, WORLD, &request));
    TRY(MPI_Irecv(in, 1, MPI_BYTE, 0, 1, WORLD, NULL));
    TRY(MPI_Wait(NULL, MPI_STATUS_IGNORE));
    TRY(MPI_Waitall(-1, &request, no_statuses));
    TRY(MPI_Cancel(NULL));
    TRY(MPI_Comm_dup(WORLD, NULL));
    TRY(MPI_Comm_free(&world));
    TRY(MPI_Bcast(out, 1, MPI_BYTE, 9, WORLD));
    TRY(MPI_Allreduce(out, in, 1, MPI_INT, MPI_OP_NULL, WORLD));
}

// Of two receives, the first is too short. Both messages have come before it waits.
static void too_long(int is_persistent, int form)
{
    MPI_Request sends[2];
    MPI_Request requests[2];
    for (int i = 0; i < 2; i++) {
        MPI_Isend(out, 4, MPI_BYTE, 0, 2, WORLD, &sends[i]);
        (is_persistent ? MPI_Recv_init : MPI_Irecv)(in, 2 + 2 * i, MPI_BYTE, 0, 2, WORLD,
                                                    &requests[i]);
    }
    if (is_persistent)
        MPI_Startall(2, requests);
    MPI_Waitall(2, sends, no_statuses);
    int count;
    int indexes[2];
    MPI_Status statuses[2];
    switch (form) {
    case 0:
        TRY(MPI_Waitall(2, requests, no_statuses));
        break;
    case 1:
        TRY(MPI_Waitall(2, requests, statuses));
        break;
    case 2:
        TRY(MPI_Waitsome(2, requests, &count, indexes, no_statuses));
        break;
    case 3:
        TRY(MPI_Waitany(2, requests, indexes, MPI_STATUS_IGNORE));
        break;
    case 4:
        TRY(MPI_Testall(2, requests, &count, no_statuses));
        break;
    case 5:
        TRY(MPI_Testsome(2, requests, &count, indexes, no_statuses));
        break;
    case 6:
        TRY(MPI_Testany(2, requests, indexes, &count, MPI_STATUS_IGNORE));
        break;
    case 7:
        TRY(MPI_Test(requests, &count, MPI_STATUS_IGNORE));
        break;
    default:
        break;
    }
    for (int i = 0; i < 2; i++) {
        printf("freed: %d\n", requests[i] == MPI_REQUEST_NULL);
        TRY(MPI_Wait(&requests[i], MPI_STATUS_IGNORE));
    }
}

static int fail_query(void *state, MPI_Status *status)
{
    (void)state;
    status->MPI_ERROR = UNKNOWN_ERROR;
    return UNKNOWN_ERROR;
}

static int release(void *state)
{
    (void)state;
    return MPI_SUCCESS;
}

static int cancel(void *state, int is_complete)
{
    (void)state, (void)is_complete;
    return MPI_SUCCESS;
}

static void unknown_error(void)
{
    MPI_Request request;
    MPI_Grequest_start(fail_query, release, cancel, NULL, &request);
    MPI_Grequest_complete(request);
    TRY(MPI_Wait(&request, MPI_STATUS_IGNORE));
}

int main(void)
{
    MPI_Errhandler handler;
    MPI_Init(NULL, NULL);
    MPI_Comm_create_errhandler(handle, &handler);
    MPI_Comm_set_errhandler(WORLD, handler);
    MPI_Comm_set_errhandler(MPI_COMM_SELF, handler);
    wrong_parameters();
    for (int form = 0; form < 2 * FORM_COUNT; form++)
        too_long(form / FORM_COUNT, form % FORM_COUNT);
    unknown_error();
    TRY(MPI_Barrier(WORLD));
    return MPI_Finalize();
}
