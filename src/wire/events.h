// What rings hold: 16-byte slots. A hook writes one or two. Everything else is a record: one slot,
// then a payload that is padded to whole slots. Nothing crosses the end of a block.
#pragma once

// The low three bits of a slot's stack pointer.
//
// `stack` is where the function's return address is, and `address` is the hook's return address.
#define WIRE_ENTER 1
#define WIRE_EXIT 2
// From hooks that run inside the frame. `stack` is where the hook's own return address is. A second
// slot has the frame pointer in `stack` and the function in `address`; its kind is 1 if the
// function ended by jumping to the hook.
#define WIRE_ENTER_INSIDE 3
#define WIRE_EXIT_INSIDE 4
#define WIRE_RECORD 5
#define WIRE_ENTER_ONLY 0 // in WIRE_CALLED: no exit will follow, and there is no `stack`
// From a plugin, for an interpreted function. `stack` is the plugin's own, and `address` is a
// <name>, plus WIRE_NAMED_EXIT at its end. The end of name 0 is that of all such calls.
#define WIRE_NAMED 7
#define WIRE_NAMED_EXIT (1ULL << 32)

#define WIRE_SLOT_BYTES 16

#ifndef __ASSEMBLER__

#include <stdint.h>
#include <sys/stat.h>

// Bits 0-31 are the low half of the time, 32-79 `stack` with the kind, and 80-127 `address`. A
// record has its type and size in place of `stack`, and a value in place of `address`.
struct wire_slot {
    uint64_t low, high;
};

enum {
    WIRE_MAX_PAYLOAD_BYTES = 1008,   // a longer one is sent in parts
    WIRE_MAX_TEXT_BYTES = 256 << 10, // a longer text is cut
    WIRE_MAX_ARGS = 64,
};

// Payloads hold LEB128 numbers and NUL-terminated texts. A <name> is a number from WIRE_NAME.
// <args> is a count, then for each a <name> (or 0 and a text), a wire_arg_type and its value.
enum wire_record_type {
    // In any ring.
    WIRE_PAD,   // the rest of the block is unused
    WIRE_EPOCH, // value: the high half of the time from here on
    WIRE_PART,  // the start of the next record's payload

    // In a thread's ring.
    WIRE_GAP,        // value: the ring's `lost` so far
    WIRE_STALL,      // value: the ticks that the thread has just waited
    WIRE_THREAD_END, // name
    WIRE_UNWIND,     // value: the stack pointer that longjmp() or a catch restores
    WIRE_STACK,      // value: its lowest address. size, is for signals, the thread's stack pointer
    WIRE_CALLED,     // value: the function's return address. The slots of an entry hook
    WIRE_THREAD_PAUSE,      // value: 1 to pause this thread alone, 0 to resume
    WIRE_PUSH,              // value: the domain's <name>. text, <args>
    WIRE_POP,               // value: the domain's <name>
    WIRE_START,             // value: id. text, <args>
    WIRE_STOP,              // value: id
    WIRE_MARK,              // text, <args>
    WIRE_COUNTER,           // text, the bits of a double
    WIRE_CALL_BEGIN,        // value: <name>. link, as a plain 64-bit word
    WIRE_CALL_BEGIN_WITH,   // value: <name>. link, <args>
    WIRE_CALL_BEGIN_PACKED, // value: a <name> with a layout. link, as a plain word, then a struct
    // value: the result's <name>, or 0.
    WIRE_CALL_END,    // promised <name>, is a copy, blocking, waited-for ticks, <queue>, <args>
    WIRE_CALL_END_AT, // the ticks at which it ended, as a plain 64-bit word
    // The short end of a call that only promised. value: <name>. Four plain 32-bit words:
    WIRE_CALL_PROMISE, // is a copy | the result's <name> << 1, <queue>
    // value: <name>.
    WIRE_WORK,       // is a copy, unfinished, <queue>, link, node, start, end, bytes, <args>
    WIRE_GRAPH_NODE, // Two plain words: the node, and its original or 0
    // The CPU time that it stands for, that by the kernel's ticks, the user's part of that,
    WIRE_TICK,      // <snapshot>
    WIRE_WAIT_SITE, // value: its number. <snapshot>
    // Their value is the caller's stack pointer, and they hold two plain words:
    WIRE_WAIT_BEGIN, // object | wire_wait_call << 48, return address | site << 48
    WIRE_WAIT_END,   // whether it did wait, site
    // An API call that passes messages. Each holds plain wire_messages:
    WIRE_MESSAGES_BEGIN, // value: <name> | its number of requests << 24. What it was asked to do
    WIRE_MESSAGES_DONE,  // what it has completed, if that is more than its end can hold
    WIRE_MESSAGES_END,   // value: its error code. What it has completed
    WIRE_INSPECTED,      // value: the id of the launch that it has just sent in a WIRE_INSPECTION

    // In both: the process's ring first, then that of the thread if it has one.
    WIRE_FORK, // value: fork_id

    // In a process's ring.
    WIRE_PROCESS,      // value: the serial of the process it was forked from, or 0. ppid, <words>
    WIRE_MODULE,       // low, high, bias, wire_file_identity(), path
    WIRE_NAME,         // value: its number. text
    WIRE_CODE_NAME,    // value: its number. return address, text
    WIRE_NOTICE,       // text
    WIRE_THREAD_NAME,  // value: tid. text
    WIRE_DEVICE,       // value: device. name, time source
    WIRE_DEVICE_CLOCK, // value: device. device ticks, host ticks
    WIRE_OBJECT_NAME,  // value: wire_object. its number or handle, text
    WIRE_BIND,         // handle, <queue>
    WIRE_PAUSE,        // value: 1 to pause, 0 to resume
    WIRE_EXEC,         // value: pid, or 0 if unknown. the ticks before it began, <words>
    WIRE_EXEC_FAILED,  // value: pid
    WIRE_INSPECTION,   // value: inspection_kind | id << 8. plain bytes; for a launch, a <snapshot>
    WIRE_SAVE,         // value: a serial, for the ring's saved_serial
};
// <queue> is device, context, stream. <words> is texts up to the end of the payload.
// <snapshot> is a plain snapshot_registers, then the stack up to the end of the payload.

enum wire_object {
    WIRE_OBJECT_DEVICE,
    WIRE_OBJECT_HANDLE, // what a WIRE_BIND says it is
};

enum wire_arg_type {
    WIRE_ARG_INT,
    WIRE_ARG_UINT,
    WIRE_ARG_DOUBLE,
    WIRE_ARG_TEXT,
    WIRE_ARG_POINTER,
    WIRE_ARG_LABEL, // a <name>
    WIRE_ARG_DIM3,  // three numbers
    WIRE_ARG_HANDLE,
};

#define WIRE_ANY_STREAM UINT32_MAX
#define WIRE_SHOWN_DEVICE_BITS 0xffffff // the rest tells plugins apart
#define WIRE_48_BITS 0xffffffffffff

static inline struct wire_slot wire_slot_of(unsigned kind, uint64_t stack, uint64_t address)
{
    return (struct wire_slot){ .low = ((stack & ~7ULL) | kind) << 32,
                               .high = (uint16_t)(stack >> 32) | address << 16 };
}

static inline struct wire_slot wire_record_of(enum wire_record_type type, uint32_t payload_bytes,
                                              uint64_t value)
{
    return wire_slot_of(WIRE_RECORD, (uint64_t)payload_bytes << 16 | (uint64_t)type << 8, value);
}

static inline void wire_stamp(struct wire_slot *slot, uint64_t ticks)
{
    slot->low = slot->low >> 32 << 32 | (uint32_t)ticks;
}

static inline unsigned wire_kind(struct wire_slot slot)
{
    return slot.low >> 32 & 7;
}

static inline uint64_t wire_stack(struct wire_slot slot)
{
    return (slot.low >> 32 & ~7ULL) | (uint64_t)(uint16_t)slot.high << 32;
}

// Also a record's value.
static inline uint64_t wire_address(struct wire_slot slot)
{
    return slot.high >> 16;
}

static inline uint32_t wire_low_ticks(struct wire_slot slot)
{
    return (uint32_t)slot.low;
}

static inline enum wire_record_type wire_type(struct wire_slot slot)
{
    return (enum wire_record_type)(uint8_t)(slot.low >> 40);
}

static inline uint32_t wire_payload_bytes(struct wire_slot slot)
{
    return (uint32_t)(slot.low >> 48);
}

static inline uint32_t wire_record_slots(uint32_t payload_bytes)
{
    return 1 + (payload_bytes + WIRE_SLOT_BYTES - 1) / WIRE_SLOT_BYTES;
}

// Tells the file that a process loaded from one that has since taken its path.
static inline uint64_t wire_file_identity(const struct stat *file)
{
    uint64_t modified_ns = (uint64_t)file->st_mtim.tv_sec * 1000000000 + file->st_mtim.tv_nsec;
    return (file->st_ino * 0x9e3779b97f4a7c15 + modified_ns) * 31 + (uint64_t)file->st_size;
}

#endif
