// Every way to send, receive and wait, around a ring. Messages with one tag differ in size, so a
// send that is paired with the wrong receive shows.
#include "account.h"

#include <stdbool.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

enum {
    MANY = 100, // more than the plugin has room for without allocating
    ROOM = 1 << 17,
};

static char out[ROOM], in[MANY][ROOM];
static MPI_Request requests[2 * MANY];
static MPI_Status statuses[2 * MANY];
// Through a variable, or gcc warns that MPICH's value points at no array.
static MPI_Status *volatile no_statuses = MPI_STATUSES_IGNORE;

static void expect_both(int tag, long size_bytes)
{
    expect("send", next, tag, size_bytes);
    expect("receive", previous, tag, size_bytes);
}

static void barrier(void)
{
    CALL(Barrier, WORLD);
    expect("collective", -1, 0, 0);
}

static void post(int index, int source, int tag)
{
    CALL(Irecv, in[index], ROOM, MPI_BYTE, source, tag, WORLD, &requests[index]);
}

static void send(int tag, int size_bytes)
{
    CALL(Send, out, size_bytes, MPI_BYTE, next, tag, WORLD);
    expect_both(tag, size_bytes);
}

static void send_modes(void)
{
    static char buffer[ROOM];
    MPI_Buffer_attach(buffer, ROOM);
    for (int i = 0; i < 8; i++)
        post(i, previous, 1);
    barrier();
    CALL(Send, out, 1, MPI_INT, next, 1, WORLD);
    CALL(Bsend, out, 2, MPI_INT, next, 1, WORLD);
    CALL(Rsend, out, 3, MPI_INT, next, 1, WORLD);
    CALL(Ssend, out, 4, MPI_INT, next, 1, WORLD);
    CALL(Isend, out, 5, MPI_INT, next, 1, WORLD, &requests[8]);
    CALL(Ibsend, out, 6, MPI_INT, next, 1, WORLD, &requests[9]);
    CALL(Irsend, out, 7, MPI_INT, next, 1, WORLD, &requests[10]);
    CALL(Issend, out, 8, MPI_INT, next, 1, WORLD, &requests[11]);
    for (int i = 1; i <= 8; i++)
        expect_both(1, 4L * i);
    for (int i = 12; i--;) // against the order of posting
        CALL(Wait, &requests[i], MPI_STATUS_IGNORE);
}

// Returns how many requests it has completed.
static int complete_some(int form, int count, bool ignores)
{
    MPI_Status *one = ignores ? MPI_STATUS_IGNORE : statuses;
    MPI_Status *all = ignores ? no_statuses : statuses;
    int indexes[2 * MANY];
    int done = 0;
    switch (form) {
    case 0:
        CALL(Waitall, count, requests, all);
        return count;
    case 1:
        CALL(Waitany, count, requests, indexes, one);
        return 1;
    case 2:
        CALL(Waitsome, count, requests, &done, indexes, all);
        return done;
    case 3:
        CALL(Testall, count, requests, &done, all);
        return done ? count : 0;
    case 4:
        CALL(Testany, count, requests, indexes, &done, one);
        return done;
    case 5:
        CALL(Testsome, count, requests, &done, indexes, all);
        return done;
    default:
        while (requests[--count] == MPI_REQUEST_NULL)
            continue;
        CALL(Test, &requests[count], &done, one);
        return done;
    }
}

static void waits(int form, int count, bool ignores)
{
    for (int i = 0; i < count; i++)
        post(i, previous, 2);
    for (int i = 0; i < count; i++) {
        int size_bytes = i == 1 ? ROOM - form : 7 * i + form; // one waits for its receiver
        CALL(Isend, out, size_bytes, MPI_BYTE, next, 2, WORLD, &requests[count + i]);
        expect_both(2, size_bytes);
    }
    for (int left = 2 * count; left;) {
        int done = complete_some(form, 2 * count, ignores);
        left -= done;
        if (!done)
            usleep(200);
    }
    // Nothing is left, and they say so.
    if (form < 6)
        complete_some(form, 2 * count, ignores);
}

static void wildcards(void)
{
    barrier();
    post(3, MPI_ANY_SOURCE, 3);
    post(2, previous, 3);
    post(1, previous, MPI_ANY_TAG);
    post(0, MPI_ANY_SOURCE, MPI_ANY_TAG);
    for (int i = 0; i < 4; i++)
        send(3, 10 + i);
    CALL(Waitall, 4, requests, no_statuses);

    // The later receive is waited for first.
    post(0, MPI_ANY_SOURCE, 11);
    post(1, previous, 11);
    send(11, 20);
    send(11, 21);
    CALL(Wait, &requests[1], MPI_STATUS_IGNORE);
    CALL(Wait, &requests[0], MPI_STATUS_IGNORE);

    CALL(Isend, out, 30, MPI_BYTE, next, 4, WORLD, requests);
    expect_both(4, 30);
    CALL(Recv, in, ROOM, MPI_BYTE, MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, statuses);
    CHECK(statuses[0].MPI_SOURCE == previous && statuses[0].MPI_TAG == 4);
    CALL(Wait, requests, MPI_STATUS_IGNORE);
    barrier();
}

static void exchanges(void)
{
    MPI_Datatype strided;
    MPI_Type_vector(3, 2, 5, MPI_DOUBLE, &strided);
    MPI_Type_commit(&strided);
    CALL(Sendrecv, out, 2, strided, next, 5, in, 100, MPI_DOUBLE, previous, 5, WORLD,
         MPI_STATUS_IGNORE);
    expect_both(5, 96);
    MPI_Type_free(&strided);
    CALL(Sendrecv_replace, in, 3, MPI_SHORT, next, 5, MPI_ANY_SOURCE, 5, WORLD, statuses);
    expect_both(5, 6);
#if MPI_VERSION >= 4
    CALL(Irecv_c, in, ROOM, MPI_BYTE, previous, 5, WORLD, requests);
    CALL(Send_c, out, 9, MPI_BYTE, next, 5, WORLD);
    CALL(Wait, requests, MPI_STATUS_IGNORE);
    expect_both(5, 9);
    CALL(Isendrecv, out, 11, MPI_BYTE, next, 5, in, 11, MPI_BYTE, previous, 5, WORLD, requests);
    CALL(Wait, requests, MPI_STATUS_IGNORE);
    expect_both(5, 11);
#endif
}

static void persistent(void)
{
    CALL(Recv_init, in[0], ROOM, MPI_BYTE, previous, 6, WORLD, &requests[0]);
    CALL(Recv_init, in[1], ROOM, MPI_BYTE, MPI_ANY_SOURCE, 6, WORLD, &requests[1]);
    CALL(Send_init, out, 40, MPI_BYTE, next, 6, WORLD, &requests[2]);
    CALL(Bsend_init, out, 9000, MPI_BYTE, next, 6, WORLD, &requests[3]);
    CALL(Waitall, 4, requests, no_statuses); // none is active
    for (int lap = 0; lap < 3; lap++) {
        CALL(Start, &requests[0]);
        CALL(Start, &requests[1]);
        CALL(Startall, 2, &requests[2]);
        CALL(Waitall, 4, requests, no_statuses);
        expect_both(6, 40);
        expect_both(6, 9000);
    }
    for (int i = 0; i < 4; i++)
        CALL(Request_free, &requests[i]);
}

static void cancels_and_frees(void)
{
    post(0, previous, 7);
    post(1, previous, 7);
    CALL(Cancel, &requests[0]);
    barrier();
    CALL(Issend, out, 50, MPI_BYTE, next, 7, WORLD, &requests[2]);
    CALL(Request_free, &requests[2]);
    expect_both(7, 50);
    CALL(Wait, &requests[1], MPI_STATUS_IGNORE);
    CALL(Wait, &requests[0], MPI_STATUS_IGNORE);
}

static void probes(void)
{
    for (int i = 0; i < 3; i++) {
        CALL(Isend, out, 60 + i, MPI_BYTE, next, 8, WORLD, &requests[i]);
        expect_both(8, 60 + i);
    }
    MPI_Message first;
    MPI_Message second;
    int found;
    CALL(Mprobe, MPI_ANY_SOURCE, 8, WORLD, &first, MPI_STATUS_IGNORE);
    CALL(Probe, previous, 8, WORLD, MPI_STATUS_IGNORE);
    CALL(Iprobe, previous, 8, WORLD, &found, MPI_STATUS_IGNORE);
    CALL(Improbe, previous, 99, WORLD, &found, &second, MPI_STATUS_IGNORE);
    CALL(Improbe, previous, 8, WORLD, &found, &second, statuses);
    CHECK(found);
    CALL(Recv, in[0], ROOM, MPI_BYTE, previous, 8, WORLD, MPI_STATUS_IGNORE);
    CALL(Imrecv, in[1], ROOM, MPI_BYTE, &second, &requests[3]);
    CALL(Mrecv, in[2], ROOM, MPI_BYTE, &first, MPI_STATUS_IGNORE);
    CALL(Waitall, 4, requests, no_statuses);
}

static void nobody(void)
{
    CALL(Send, out, 1, MPI_INT, MPI_PROC_NULL, 9, WORLD);
    CALL(Recv, in, 1, MPI_INT, MPI_PROC_NULL, 9, WORLD, MPI_STATUS_IGNORE);
    CALL(Isend, out, 1, MPI_INT, MPI_PROC_NULL, 9, WORLD, &requests[0]);
    post(1, MPI_PROC_NULL, 9);
    CALL(Waitall, 2, requests, no_statuses);
    // A chain, whose ends have no neighbor.
    CALL(Sendrecv, out, 1, MPI_INT, next ? next : MPI_PROC_NULL, 9, in, 1, MPI_INT,
         rank ? previous : MPI_PROC_NULL, 9, WORLD, MPI_STATUS_IGNORE);
    if (next)
        expect("send", next, 9, 4);
    if (rank)
        expect("receive", previous, 9, 4);
}

// Only the copy returns errors, so any that the plugin caused elsewhere would end the job.
static void errors(void)
{
    MPI_Comm lenient;
    CALL(Comm_dup, WORLD, &lenient);
    expect("collective", -1, 0, 0);
    MPI_Comm_set_errhandler(lenient, MPI_ERRORS_RETURN);
    CHECK(CALL(Send, out, 1, MPI_DATATYPE_NULL, next, 10, lenient));
    CHECK(CALL(Send, out, 1, MPI_INT, size, 10, lenient));
    CHECK(CALL(Recv, in, -1, MPI_INT, previous, 10, lenient, MPI_STATUS_IGNORE));
    CALL(Irecv, in, 1, MPI_INT, previous, 10, lenient, requests);
    CALL(Send, out, 1, MPI_INT, next, 10, lenient);
    CALL(Comm_free, &lenient);
    CALL(Wait, requests, MPI_STATUS_IGNORE);
    expect_both(10, 4);
}

int main(void)
{
    begin(MPI_THREAD_SINGLE);
    send_modes();
    for (int form = 0; form < 7; form++) {
        waits(form, 3, false);
        waits(form, form % 2 ? 3 : MANY, true);
    }
    wildcards();
    exchanges();
    persistent();
    cancels_and_frees();
    probes();
    nobody();
    errors();
    return end();
}
