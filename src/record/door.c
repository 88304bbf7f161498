#include "record/door.h"

#include "record/workers.h"

#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <stdio.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

enum {
    MAX_EXECUTABLES = 256
};

struct executable {
    int fd;
    uint64_t identity;
};

struct door {
    const struct arena *arena;
    struct workers *workers;
    int listener;
    VECTOR(int) guests; // connected, but not heard from; oldest first
    char variable[WIRE_SOCKET_NAME_CHARS + WIRE_TOKEN_CHARS + 1];

    pthread_mutex_t lock; // of the rest
    VECTOR(struct executable) executables;
    size_t old_count;
};

static struct error *open_socket(struct door *door)
{
    uint8_t secret[sizeof(door->variable) / 2];
    if (getrandom(secret, sizeof(secret), 0) != sizeof(secret))
        return error_from_errno(errno, "cannot get random bytes");
    for (size_t i = 0; i < sizeof(secret); i++)
        snprintf(&door->variable[2 * i], 3, "%02x", secret[i]);

    struct sockaddr_un address = { .sun_family = AF_UNIX };
    memcpy(address.sun_path + 1, door->variable, WIRE_SOCKET_NAME_CHARS);
    socklen_t size = offsetof(struct sockaddr_un, sun_path) + 1 + WIRE_SOCKET_NAME_CHARS;
    door->listener = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (door->listener < 0 || bind(door->listener, (struct sockaddr *)&address, size) < 0 ||
        listen(door->listener, SOMAXCONN) < 0)
        return error_from_errno(errno, "cannot create the socket for traced processes");
    return NULL;
}

struct error *door_create(const struct arena *arena, struct workers *workers, struct door **ret)
{
    struct door *door = xcalloc(1, sizeof(*door));
    *door = (struct door){
        .arena = arena, .workers = workers, .listener = -1, .lock = PTHREAD_MUTEX_INITIALIZER
    };
    struct error *error = open_socket(door);
    if (error)
        door_destroy(door);
    else
        *ret = door;
    return error;
}

static void close_executables(struct door *door, size_t count)
{
    for (size_t i = 0; i < count; i++)
        close(door->executables.items[i].fd);
    vector_remove_front(&door->executables, count);
    door->old_count -= count < door->old_count ? count : door->old_count;
}

void door_destroy(struct door *door)
{
    if (!door)
        return;
    if (door->listener >= 0)
        close(door->listener);
    vector_for_each (guest, &door->guests)
        close(*guest);
    close_executables(door, door->executables.count);
    vector_deinit(&door->guests);
    vector_deinit(&door->executables);
    free(door);
}

const char *door_variable(const struct door *door)
{
    return door->variable;
}

size_t door_polls(const struct door *door, struct pollfd ret[static DOOR_MAX_POLLS])
{
    size_t count = 0;
    ret[count++] = (struct pollfd){ .fd = door->listener, .events = POLLIN };
    vector_for_each (guest, &door->guests)
        ret[count++] = (struct pollfd){ .fd = *guest, .events = POLLIN };
    return count;
}

static uint32_t pid_of(int guest)
{
    struct ucred peer;
    socklen_t size = sizeof(peer);
    return getsockopt(guest, SOL_SOCKET, SO_PEERCRED, &peer, &size) < 0 ? 0 : (uint32_t)peer.pid;
}

static void hold_executable(struct door *door, uint32_t pid)
{
    autofree char *path = xasprintf("/proc/%u/exe", pid);
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    if (fd < 0)
        return;
    struct stat file = { 0 };
    fstat(fd, &file);
    pthread_mutex_lock(&door->lock);
    if (door->executables.count == MAX_EXECUTABLES)
        close_executables(door, 1);
    *vector_push(&door->executables) = (struct executable){ fd, wire_file_identity(&file) };
    pthread_mutex_unlock(&door->lock);
}

static bool has_token(const struct door *door, const struct wire_hello *hello)
{
    // In constant time, since anyone on the machine can connect.
    int difference = 0;
    for (size_t i = 0; i < WIRE_TOKEN_CHARS; i++)
        difference |= hello->token[i] ^ door->variable[WIRE_SOCKET_NAME_CHARS + i];
    return !difference;
}

static void send_memory(const struct arena *arena, int guest)
{
    union {
        struct cmsghdr header;
        char bytes[CMSG_SPACE(sizeof(int))];
    } control = { 0 };
    control.header = (struct cmsghdr){ CMSG_LEN(sizeof(int)), SOL_SOCKET, SCM_RIGHTS };
    memcpy(CMSG_DATA(&control.header), &arena->fd, sizeof(int));
    struct iovec body = { (void *)&arena->layout, sizeof(arena->layout) };
    struct msghdr message = { .msg_iov = &body,
                              .msg_iovlen = 1,
                              .msg_control = &control,
                              .msg_controllen = sizeof(control) };
    // A process that gets no answer runs untraced, and is listed so.
    sendmsg(guest, &message, MSG_NOSIGNAL);
}

// Returns false if the guest has yet to speak, and otherwise closes it.
static bool answer(struct door *door, int guest)
{
    struct wire_hello hello;
    ssize_t size = recv(guest, &hello, sizeof(hello), 0);
    if (size < 0 && errno == EAGAIN)
        return false;
    uint32_t pid = pid_of(guest);
    if (size == sizeof(hello) && hello.version == WIRE_VERSION && has_token(door, &hello) &&
        workers_admit(door->workers, pid)) {
        hold_executable(door, pid);
        send_memory(door->arena, guest);
    }
    close(guest);
    return true;
}

void door_serve(struct door *door)
{
    size_t waiting = 0;
    vector_for_each (guest, &door->guests)
        if (!answer(door, *guest))
            door->guests.items[waiting++] = *guest;
    door->guests.count = waiting;

    int guest = accept4(door->listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK);
    if (guest < 0 || answer(door, guest))
        return;
    if (door->guests.count == DOOR_MAX_GUESTS) {
        close(door->guests.items[0]);
        vector_remove_front(&door->guests, 1);
    }
    *vector_push(&door->guests) = guest;
}

int door_open_executable(struct door *door, uint64_t identity)
{
    int fd = -1;
    pthread_mutex_lock(&door->lock);
    vector_for_each (executable, &door->executables)
        if (fd < 0 && executable->identity == identity)
            fd = fcntl(executable->fd, F_DUPFD_CLOEXEC, 0);
    pthread_mutex_unlock(&door->lock);
    return fd;
}

void door_close_old_executables(struct door *door)
{
    pthread_mutex_lock(&door->lock);
    close_executables(door, door->old_count);
    door->old_count = door->executables.count;
    pthread_mutex_unlock(&door->lock);
}
