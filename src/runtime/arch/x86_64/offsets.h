// What the assembly knows of the runtime's structs. thread.c checks each.
#pragma once

#define THREAD_RSEQ_DISTANCE 8
#define THREAD_FAST_KEY 16
#define THREAD_GENERATION 24
#define THREAD_COUNTERS 32
#define THREAD_RING 40
#define THREAD_BLOCK_START 48
#define THREAD_BLOCK 56

#define PROCESS_GENERATION 0
#define PROCESS_KEY 8
#define PROCESS_SALT 16

#define COUNTER_FROM 8
#define COUNTER_COUNT 16

#define WIRE_BLOCK_SIZE 65536

// The one that glibc registers.
#define RSEQ_SIGNATURE 0x53053053
