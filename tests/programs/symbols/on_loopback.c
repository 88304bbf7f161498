// Preloaded into debuginfod, which has no option to listen on 127.0.0.1 alone.
#undef _GNU_SOURCE // or bind() takes a union
#include <arpa/inet.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
int bind(int fd, const struct sockaddr *address, socklen_t size)
{
    union {
        struct sockaddr_storage any;
        struct sockaddr_in v4;
        struct sockaddr_in6 v6;
    } local = { 0 };
    memcpy(&local, address, size < sizeof(local) ? size : sizeof(local));
    if (address->sa_family == AF_INET)
        inet_pton(AF_INET, "127.0.0.1", &local.v4.sin_addr);
    else if (address->sa_family == AF_INET6)
        inet_pton(AF_INET6, "::ffff:127.0.0.1", &local.v6.sin6_addr);
    return (int)syscall(SYS_bind, fd, &local, size);
}
