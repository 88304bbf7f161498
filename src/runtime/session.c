#include "runtime/session.h"

#include "runtime/clock.h"

#include <errno.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/un.h>

enum {
    ADMISSION_TIMEOUT_S = 5,
    // So that the recorder frees the rings of dead threads before many more are taken.
    RINGS_BETWEEN_WAKES = 16,
};

struct wire_session *session;
struct wire_layout session_layout;
_Atomic bool runtime_is_on;

// A ring stays mapped, because the kernel writes to it when its thread dies. The next thread to
// claim it reuses the mapping.
static struct wire_ring *mapped_rings[WIRE_MAX_RINGS];

const char *session_variable(char *const *environment)
{
    for (; environment && *environment; environment++) {
        const char *value = after_prefix(*environment, WIRE_VARIABLE "=");
        if (value)
            return value;
    }
    return NULL;
}

// Returns the rest of `from`, or NULL if it is too short.
static const char *take_chars(char *to, const char *from, size_t count)
{
    for (size_t i = 0; from && i < count; i++)
        from = (to[i] = *from) ? from + 1 : NULL;
    return from;
}

// Returns the memfd, or -1.
static int ask_for_memory(long connection, const char *variable)
{
    static struct sockaddr_un address = { .sun_family = AF_UNIX };
    static struct wire_hello hello = { .version = WIRE_VERSION };
    const char *token = take_chars(address.sun_path + 1, variable, WIRE_SOCKET_NAME_CHARS);
    if (!take_chars(hello.token, token, WIRE_TOKEN_CHARS))
        return -1;

    struct timeval timeout = { .tv_sec = ADMISSION_TIMEOUT_S };
    sys(setsockopt, connection, SOL_SOCKET, SO_RCVTIMEO, &timeout, sizeof(timeout));
    sys(setsockopt, connection, SOL_SOCKET, SO_SNDTIMEO, &timeout, sizeof(timeout));
    size_t address_size = offsetof(struct sockaddr_un, sun_path) + 1 + WIRE_SOCKET_NAME_CHARS;
    if (sys(connect, connection, &address, address_size) < 0 ||
        sys(sendto, connection, &hello, sizeof(hello), MSG_NOSIGNAL) < 0)
        return -1;

    static union {
        struct cmsghdr header;
        int words[CMSG_SPACE(sizeof(int)) / sizeof(int)];
    } control;
    static struct iovec body = { &session_layout, sizeof(session_layout) };
    static struct msghdr message = { .msg_iov = &body,
                                     .msg_iovlen = 1,
                                     .msg_control = &control,
                                     .msg_controllen = sizeof(control) };
    long size;
    // With a timeout set, even being stopped and continued interrupts the call.
    do
        size = sys(recvmsg, connection, &message, MSG_CMSG_CLOEXEC);
    while (size == -EINTR);
    return size == sizeof(session_layout) && control.header.cmsg_type == SCM_RIGHTS
               ? control.words[CMSG_LEN(0) / sizeof(int)]
               : -1;
}

bool session_connect(const char *variable)
{
    long connection = sys(socket, AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0);
    if (connection < 0)
        return false;
    int memory = ask_for_memory(connection, variable);
    sys(close, connection);
    if (memory < 0)
        return false;
    session = sys_pointer(
        sys(mmap, NULL, WIRE_SESSION_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, memory));
    sys(close, memory);
    if (!session)
        return false;
    // Rings inherit this. A core dump would otherwise fill in every one.
    sys(madvise, session, WIRE_SESSION_BYTES, MADV_DONTDUMP);
    return true;
}

bool session_is_live(void)
{
    if (runtime_is_on && (session->stopped || wire_holder_died(&session->recorder)))
        runtime_is_on = false;
    return runtime_is_on;
}

void session_wake_recorder(void)
{
    session->doorbell++;
    if (atomic_exchange(&session->recorder_sleeps, 0))
        sys(futex, &session->doorbell, FUTEX_WAKE, 1);
}

// Needs no descriptor, so it works after closefrom() and setuid(): an old size of 0 makes mremap()
// map the same file again.
static struct wire_ring *map_ring(uint32_t index)
{
    // After mlockall(), the new mapping would be locked and filled in whole.
    sys(munlock, session, WIRE_SESSION_BYTES);
    uint64_t offset = wire_ring_offset(&session_layout, index);
    char *start = sys_pointer(
        sys(mremap, session, 0, offset + wire_ring_bytes(&session_layout), MREMAP_MAYMOVE));
    if (!start)
        return NULL;
    sys(munmap, start, offset);
    return (struct wire_ring *)(start + offset);
}

// Links the futex into the thread's robust list as pthread_mutex_lock() would. Calling that instead
// would show ThreadSanitizer a lock that is ordered against every other.
static void hold_lifeline(wire_lifeline *lifeline, uint32_t tid)
{
    static __thread struct {
        void *previous;
        struct robust_list_head head;
    } own_list;
    struct robust_list_head *head = NULL;
    size_t size;
    sys(get_robust_list, 0, &head, &size);
    if (!head) { // the child of a raw clone()
        head = &own_list.head;
        head->list.next = &head->list;
        head->futex_offset =
            (char *)&lifeline->__data.__lock - (char *)&lifeline->__data.__list.__next;
        sys(set_robust_list, head, sizeof(*head));
    }
    // Links point at a node's `__next`, which follows its `__prev`. Their low bit is a flag.
    char *first = (char *)head->list.next;
    void *node = &lifeline->__data.__list.__next;
    lifeline->__data.__lock = (int)tid;
    lifeline->__data.__list.__next = (void *)first;
    lifeline->__data.__list.__prev = (void *)head;
    ((void **)(first - ((uintptr_t)first & 1)))[-1] = node;
    atomic_signal_fence(memory_order_seq_cst);
    head->list.next = node;
}

struct wire_ring *session_claim_ring(uint32_t *ret_index)
{
    for (uint32_t index = 0; index < session_layout.ring_count; index++) {
        _Atomic uint8_t *state = &session->ring_states[index];
        uint8_t expected = WIRE_RING_FREE;
        if (*state != expected ||
            !atomic_compare_exchange_strong(state, &expected, WIRE_RING_CLAIMED))
            continue;
        if (!mapped_rings[index])
            mapped_rings[index] = map_ring(index);
        struct wire_ring *ring = mapped_rings[index];
        if (!ring) {
            *state = WIRE_RING_FREE;
            return NULL;
        }
        ring->serial = ++session->last_serial;
        ring->start_ticks = clock_ticks();
        ring->pid = (uint32_t)sys(getpid, 0);
        ring->tid = (uint32_t)sys(gettid, 0);
        sys(prctl, PR_GET_NAME, ring->name);
        hold_lifeline(&ring->writer, ring->tid);
        *ret_index = index;
        return ring;
    }
    return NULL;
}

void session_publish_ring(uint32_t index)
{
    session->ring_states[index] = WIRE_RING_READY;
    if (index % RINGS_BETWEEN_WAKES == RINGS_BETWEEN_WAKES - 1)
        session_wake_recorder();
}
