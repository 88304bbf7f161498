// The connection to the recorder. All of it survives fork().
#pragma once

#include "runtime/sys.h"
#include "wire/session.h"

extern HIDDEN struct wire_session *session;
extern HIDDEN struct wire_layout session_layout;

// True from a successful start until the recorder stops or dies.
extern HIDDEN _Atomic bool runtime_is_on;

// The value of WIRE_VARIABLE in an environment, or NULL.
const char *session_variable(char *const *environment);

// Keeps no descriptor. Block signals first.
bool session_connect(const char *variable);

// Turns the runtime off if the recorder has gone.
bool session_is_live(void);

void session_wake_recorder(void);

// Takes a ring that belongs to the calling thread until it dies, or returns NULL. Block signals
// first. Fill in the rest of the header, then publish it.
struct wire_ring *session_claim_ring(uint32_t *ret_index);
void session_publish_ring(uint32_t index);
