#pragma once

#include "base/error.h"

#include <sys/types.h>

// The user who holds the other end of a TCP connection over IPv4's loopback.
struct error *peer_user(int connection, uid_t *ret);
