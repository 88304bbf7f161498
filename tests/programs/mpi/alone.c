// Usage: alone SCENE
// What one rank can show by itself.
#include <mpi.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/wait.h>
#include <ticktrail.h>
#include <time.h>
#include <unistd.h>

#define WORLD MPI_COMM_WORLD

static char out[256], in[256];

static void exchange(int size_bytes)
{
    MPI_Sendrecv(out, size_bytes, MPI_BYTE, 0, 1, in, 256, MPI_BYTE, 0, 1, WORLD,
                 MPI_STATUS_IGNORE);
}

// MPI spins while it waits, so this comes during the next call that does.
static void die_soon(void)
{
    timer_t timer;
    struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
    timer_create(CLOCK_THREAD_CPUTIME_ID, &event, &timer);
    timer_settime(timer, 0, &(struct itimerspec){ .it_value.tv_nsec = 200000000 }, NULL);
}

static void stuck_in_receive(void)
{
    die_soon();
    MPI_Recv(in, 1, MPI_BYTE, MPI_ANY_SOURCE, 5, WORLD, MPI_STATUS_IGNORE);
}

static void stuck_in_wait(void)
{
    MPI_Request requests[2];
    MPI_Status statuses[2];
    MPI_Issend(out, 3, MPI_BYTE, 0, 6, WORLD, &requests[0]);
    MPI_Irecv(in, 1, MPI_BYTE, 0, 7, WORLD, &requests[1]);
    die_soon();
    MPI_Waitall(2, requests, statuses);
}

static void pauses(void)
{
    exchange(0);
    ticktrail_pause();
    exchange(1);
    exchange(2);
    ticktrail_resume();
    exchange(3);
}

static void floods(void)
{
    for (int i = 0; i < 80 * 256; i++)
        exchange(i % 256);
}

// Fills its ring while the recorder is stopped, and goes on.
static void outruns(void)
{
    kill(getppid(), SIGSTOP);
    floods();
    floods();
    kill(getppid(), SIGCONT);
    for (int i = 0; i < 256; i++) {
        usleep(500);
        exchange(i);
    }
}

static int on_delete(MPI_Comm communicator, int key, void *value, void *state)
{
    (void)key, (void)value, (void)state;
    return MPI_Barrier(communicator) ? MPI_ERR_OTHER : MPI_SUCCESS;
}

static void calls_back(void)
{
    MPI_Comm copy;
    int key;
    MPI_Comm_dup(WORLD, &copy);
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_delete, &key, NULL);
    MPI_Comm_set_attr(copy, key, NULL);
    MPI_Comm_free(&copy);
}

static void forks(void)
{
    exchange(0);
    if (!fork()) {
        execlp("true", "true", NULL);
        _exit(1);
    }
    wait(NULL);
    exchange(1);
}

static void truncates(void)
{
    MPI_Request request;
    MPI_Comm_set_errhandler(WORLD, MPI_ERRORS_RETURN);
    MPI_Isend(out, 9, MPI_BYTE, 0, 1, WORLD, &request);
    printf("%d\n", MPI_Recv(in, 2, MPI_BYTE, 0, 1, WORLD, MPI_STATUS_IGNORE) != MPI_SUCCESS);
    MPI_Wait(&request, MPI_STATUS_IGNORE);
    exchange(1);
}

int main(int argc, char **argv)
{
#define SCENE(name)                                                                                \
    {                                                                                              \
#name, name                                                                                \
    }
    static const struct {
        const char *name;
        void (*play)(void);
    } scenes[] = { SCENE(stuck_in_receive), SCENE(stuck_in_wait), SCENE(pauses), SCENE(floods),
                   SCENE(outruns),          SCENE(calls_back),    SCENE(forks),  SCENE(truncates) };
    MPI_Init(&argc, &argv);
    for (size_t i = 0; i < sizeof(scenes) / sizeof(*scenes); i++)
        if (!strcmp(argv[1], scenes[i].name))
            scenes[i].play();
    return MPI_Finalize();
}
