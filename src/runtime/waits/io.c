// Calls that may block on a descriptor, a child or a signal, and sleeps. None takes more than six
// words or returns more than one, so all are passed on as words, whatever their types.

#include "runtime/waits/stand_ins.h"

#include <errno.h>
#include <stdio.h>
#include <sys/file.h>
#include <sys/socket.h>
#include <sys/wait.h>

typedef long any_call(long a, long b, long c, long d, long e, long f);

static bool is_refusal(long result)
{
    return (int)result == -1 && (errno == EAGAIN || errno == EINPROGRESS || errno == EBADF);
}

// For a timespec or a timeval. Only the kernel may find that the pointer is bad.
static bool may_be_long(long timeout)
{
    const long *words = (const long *)timeout;
    return !words || !sys_can_read(words) || !sys_can_read(words + 1) || words[0] || words[1];
}

static int descriptor_of(long stream)
{
    return ((const FILE *)stream)->_fileno;
}

// The C library's own reads and writes cannot be stood in for, so these foresee them.
static size_t buffered_bytes(long stream)
{
    const FILE *file = (const FILE *)stream;
    return (size_t)(file->_IO_read_end - file->_IO_read_ptr);
}

static bool will_read(long stream, size_t wanted_bytes)
{
    // A read of nothing does not look at its stream.
    return stream && descriptor_of(stream) >= 0 && buffered_bytes(stream) < wanted_bytes;
}

static bool will_write(long stream)
{
    const FILE *file = (const FILE *)stream;
    return file && file->_fileno >= 0 && file->_IO_write_ptr > file->_IO_write_base;
}

#define VARIANT(symbol, name, descriptor, may_block, has_waited)                                   \
    DEFINE_NEXT(symbol);                                                                           \
    EXPORT any_call stand_in_##symbol __asm__(#symbol);                                            \
    long stand_in_##symbol(long a, long b, long c, long d, long e, long f)                         \
    {                                                                                              \
        any_call *next = next_of(&next_##symbol);                                                  \
        if (!is_watching(WIRE_WAITS_IO) || !(may_block))                                           \
            return next(a, b, c, d, e, f);                                                         \
        RETURN_WAIT(name, (int)(descriptor) < 0 ? 0 : (int)(descriptor), next(a, b, c, d, e, f),   \
                    has_waited);                                                                   \
    }

#define ON_FIRST(symbol, name, may_block) VARIANT(symbol, name, a, may_block, !is_refusal(result))
#define ON_NONE(symbol, name, may_block) VARIANT(symbol, name, 0, may_block, true)
#define ON_STREAM(symbol, name, stream, may_block)                                                 \
    VARIANT(symbol, name, descriptor_of(stream), may_block, true)

// The symbol, the name that it goes by, and when it may block.
// clang-format off
ON_FIRST(read, read, true)
ON_FIRST(__read_chk, read, true)
ON_FIRST(readv, readv, true)
ON_FIRST(pread, pread, true)
ON_FIRST(pread64, pread, true)
ON_FIRST(__pread_chk, pread, true)
ON_FIRST(__pread64_chk, pread, true)
ON_FIRST(preadv, preadv, true)
ON_FIRST(preadv64, preadv, true)
ON_FIRST(preadv2, preadv2, true)
ON_FIRST(preadv64v2, preadv2, true)
ON_FIRST(write, write, true)
ON_FIRST(writev, writev, true)
ON_FIRST(pwrite, pwrite, true)
ON_FIRST(pwrite64, pwrite, true)
ON_FIRST(pwritev, pwritev, true)
ON_FIRST(pwritev64, pwritev, true)
ON_FIRST(pwritev2, pwritev2, true)
ON_FIRST(pwritev64v2, pwritev2, true)
ON_FIRST(sendfile, sendfile, true)
ON_FIRST(sendfile64, sendfile, true)
ON_FIRST(splice, splice, true)
ON_FIRST(copy_file_range, copy_file_range, true)
ON_FIRST(fsync, fsync, true)
ON_FIRST(fdatasync, fdatasync, true)
ON_NONE(msync, msync, true)
ON_FIRST(flock, flock, !(b & (LOCK_NB | LOCK_UN)))

ON_FIRST(accept, accept, true)
ON_FIRST(accept4, accept4, true)
ON_FIRST(connect, connect, true)
ON_FIRST(recv, recv, !(d & MSG_DONTWAIT))
ON_FIRST(__recv_chk, recv, !(e & MSG_DONTWAIT))
ON_FIRST(recvfrom, recvfrom, !(d & MSG_DONTWAIT))
ON_FIRST(recvmsg, recvmsg, !(c & MSG_DONTWAIT))
ON_FIRST(recvmmsg, recvmmsg, !(d & MSG_DONTWAIT))
ON_FIRST(send, send, !(d & MSG_DONTWAIT))
ON_FIRST(sendto, sendto, !(d & MSG_DONTWAIT))
ON_FIRST(sendmsg, sendmsg, !(c & MSG_DONTWAIT))
ON_FIRST(sendmmsg, sendmmsg, !(d & MSG_DONTWAIT))

ON_NONE(poll, poll, (int)c != 0)
ON_NONE(__poll_chk, poll, (int)c != 0)
ON_NONE(ppoll, ppoll, may_be_long(c))
ON_NONE(__ppoll_chk, ppoll, may_be_long(c))
ON_NONE(select, select, may_be_long(e))
ON_NONE(pselect, pselect, may_be_long(e))
ON_FIRST(epoll_wait, epoll_wait, (int)d != 0)
ON_FIRST(epoll_pwait, epoll_pwait, (int)d != 0)

ON_STREAM(fgets, fgets, c, will_read(c, 1))
ON_STREAM(__fgets_chk, fgets, d, will_read(d, 1))
ON_STREAM(fread, fread, d, will_read(d, (size_t)b * (size_t)c))
ON_STREAM(__fread_chk, fread, e, will_read(e, (size_t)c * (size_t)d))
ON_STREAM(getline, getline, c, will_read(c, 1))
ON_STREAM(getdelim, getdelim, d, will_read(d, 1))
ON_STREAM(__getdelim, getline, d, will_read(d, 1)) // what an optimized getline() calls
ON_STREAM(fflush, fflush, a, will_write(a))

ON_NONE(sleep, sleep, true)
ON_NONE(usleep, usleep, true)
ON_NONE(nanosleep, nanosleep, true)
ON_NONE(clock_nanosleep, clock_nanosleep, true)
ON_NONE(thrd_sleep, thrd_sleep, true)
ON_NONE(pause, pause, true)
ON_NONE(sigsuspend, sigsuspend, true)
ON_NONE(sigwait, sigwait, true)
ON_NONE(sigwaitinfo, sigwaitinfo, true)
ON_NONE(sigtimedwait, sigtimedwait, may_be_long(c))
ON_NONE(wait, wait, true)
ON_NONE(waitpid, waitpid, !(c & WNOHANG))
ON_NONE(waitid, waitid, !(d & WNOHANG))
ON_NONE(wait3, wait3, !(b & WNOHANG))
ON_NONE(wait4, wait4, !(c & WNOHANG))
// clang-format on

// The one call with a seventh word.
DEFINE_NEXT(__recvfrom_chk);
EXPORT long __recvfrom_chk(long a, long b, long c, long d, long flags, long f, long g)
{
    if (!is_watching(WIRE_WAITS_IO) || (flags & MSG_DONTWAIT))
        return NEXT(__recvfrom_chk)(a, b, c, d, flags, f, g);
    RETURN_WAIT(recvfrom, (unsigned)a, NEXT(__recvfrom_chk)(a, b, c, d, flags, f, g),
                !is_refusal(result));
}
