#include "view/peer.h"

#include <errno.h>
#include <linux/inet_diag.h>
#include <linux/netlink.h>
#include <linux/sock_diag.h>
#include <netinet/in.h>
#include <netinet/tcp.h>
#include <sys/socket.h>
#include <unistd.h>

struct answer {
    struct nlmsghdr header;
    union {
        struct inet_diag_msg socket;
        struct nlmsgerr failure;
    };
};

// Returns 0 or an errno value.
static int look_up_peer(int connection, struct answer *ret)
{
    struct sockaddr_in ours = { 0 }, theirs = { 0 };
    socklen_t size = sizeof(ours);
    if (getsockname(connection, (struct sockaddr *)&ours, &size) != 0 ||
        getpeername(connection, (struct sockaddr *)&theirs, &size) != 0)
        return errno;
    struct {
        struct nlmsghdr header;
        struct inet_diag_req_v2 body;
    } question = {
        .header = { .nlmsg_len = sizeof(question),
                    .nlmsg_type = SOCK_DIAG_BY_FAMILY,
                    .nlmsg_flags = NLM_F_REQUEST },
        .body = { .sdiag_family = AF_INET,
                  .sdiag_protocol = IPPROTO_TCP,
                  .id = { .idiag_sport = theirs.sin_port,
                          .idiag_dport = ours.sin_port,
                          .idiag_src = { theirs.sin_addr.s_addr },
                          .idiag_dst = { ours.sin_addr.s_addr },
                          .idiag_cookie = { INET_DIAG_NOCOOKIE, INET_DIAG_NOCOOKIE } } },
    };
    int kernel = socket(AF_NETLINK, SOCK_DGRAM | SOCK_CLOEXEC, NETLINK_SOCK_DIAG);
    if (kernel < 0)
        return errno;
    int failure = 0;
    if (send(kernel, &question, sizeof(question), 0) < 0 || recv(kernel, ret, sizeof(*ret), 0) < 0)
        failure = errno;
    else if (ret->header.nlmsg_type != SOCK_DIAG_BY_FAMILY)
        failure = ret->failure.error < 0 ? -ret->failure.error : EPROTO;
    close(kernel);
    return failure;
}

struct error *peer_user(int connection, uid_t *ret)
{
    struct answer answer = { 0 };
    int failure = look_up_peer(connection, &answer);
    // The kernel gives a closed socket to root, and falls back on a listener at the same port.
    if (!failure && (!answer.socket.idiag_inode || answer.socket.idiag_state == TCP_LISTEN))
        failure = ENOTCONN;
    if (failure)
        return error_from_errno(failure, "cannot tell which user has connected");
    *ret = answer.socket.idiag_uid;
    return NULL;
}
