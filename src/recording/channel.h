// channel.h: how an agent, inside a program, hands messages to the recorder.
//
// Each process makes one sealed memfd, a `struct channel`, and sends it over the recorder's socket.
// It then keeps no descriptor. A thread takes a free block by putting a ticket in `tickets`, and
// appends messages to it with no lock and no system call. The recorder reads the blocks in order of
// their tickets, and frees those that are closed. With no free block, messages are dropped and
// counted: the program never waits. Neither side takes an address or a size on trust from here.
//
// Nothing here reaches a file, so any of it may change along with CHANNEL_MAGIC.
#pragma once
#include "base/clock.h"
#include "base/machine_ticks.h"
#include "recording/device_records.h"

#include <stdalign.h>
#include <stdatomic.h>

// Holds "SOCKET SECRET UID USES_TICKS". The socket's name is abstract, so that nothing is left
// behind; the secret, which only the recorded programs have, makes it private.
#define CHANNEL_VARIABLE "LANEWISE_AGENT"
#define CHANNEL_MAGIC UINT64_C(0x6c616e6577697301)

enum {
    CHANNEL_WORD_LENGTH = 32, // Of the socket's name, and of the secret.
    CHANNEL_BLOCK_BYTES = 32 << 10,
    CHANNEL_BLOCK_COUNT = 4096, // Only those that a backlog reaches ever take memory.
    CHANNEL_MAX_DEFINITION_BYTES = 16 << 10,
    CHANNEL_DEFINITION_LIMIT = 1 << 15,
};

// Comes with the memfd. A connection that says nothing only asks the recorder to read.
struct channel_greeting {
    char secret[CHANNEL_WORD_LENGTH];
    int64_t pid; // In the program's own namespace.
};

enum channel_state { CHANNEL_RECORDING, CHANNEL_DELAYED, CHANNEL_STOPPED };

// In `filled`: its thread has moved on.
#define CHANNEL_BLOCK_IS_CLOSED UINT32_C(0x80000000)

struct channel_block {
    _Atomic uint32_t filled; // Bytes of whole messages.
    uint32_t lane;           // Which thread writes it; the number is never used again.
    uint64_t words[CHANNEL_BLOCK_BYTES / sizeof(uint64_t) - 1];
};

struct channel {
    _Atomic uint64_t magic;
    _Atomic uint32_t state;
    alignas(64) _Atomic uint64_t last_ticket;
    _Atomic uint64_t freed_blocks, dropped_messages;
    _Atomic uint64_t tickets[CHANNEL_BLOCK_COUNT]; // 0 for a free block.
    alignas(PAGE_BYTES) struct channel_block blocks[CHANNEL_BLOCK_COUNT];
};

static inline int64_t channel_read_time(bool uses_ticks)
{
    return uses_ticks ? machine_read_ticks() : clock_now_ns();
}

// Each is a scope of its own.
enum agent_interface { INTERFACE_OPENCL, INTERFACE_CUDA, INTERFACE_NVTX, INTERFACE_COUNT };

// A type below RECORD_TYPE_LIMIT carries that record, with these differences: strings, stacks and
// shapes are the thread's definitions; a thread is a tid, or 0 for the sender; the scope is left 0;
// and the host's times are `channel_read_time`, with the end in place of the duration.
enum message_type {
    MESSAGE_THREAD_BEGINS = RECORD_TYPE_LIMIT, // `value` is its tid; its name follows.
    MESSAGE_THREAD_ENDS,
    MESSAGE_LOADED, // The agent for `interface` is in place.
    MESSAGE_PUSH,
    MESSAGE_POP,
    // A call that may never return has begun: a record_call, which the thread's next one replaces.
    // With no body, it has returned and will have no record.
    MESSAGE_OPEN_CALL,
    MESSAGE_MAPPING, // From here on they only serve later messages.
    // Each defines the number `value` for later messages of the same thread.
    MESSAGE_DEFINE_TEXT,
    MESSAGE_DEFINE_SYMBOL, // A text to be demangled.
    MESSAGE_DEFINE_SHAPE,  // A struct recorded_shape.
    MESSAGE_DEFINE_FRAME,  // A struct named_frame.
    MESSAGE_DEFINE_STACK,  // Words, outermost first: addresses, or STACK_NAMED_FRAME | a frame.
};

#define STACK_NAMED_FRAME (UINT64_C(1) << 63)
#define STACK_CUT UINT64_C(0) // A word that stands for the outer frames of too deep a stack.

// Its body follows, padded to whole words.
struct message {
    uint8_t type, interface;
    uint16_t size; // Of the body.
    uint32_t value;
};

static inline size_t message_words(size_t size)
{
    return 1 + (size + sizeof(uint64_t) - 1) / sizeof(uint64_t);
}

// Code that the thread's next stacks run through. Its path follows.
struct mapping_message {
    uint64_t start, end, file_offset, inode;
};

struct named_frame {
    int64_t kind; // enum location_kind
    int64_t function, file, line;
};

// The `value` of a push or a pop is its domain's number, shifted by this, and its depth there.
enum { RANGE_DEPTH_BITS = 24 };

// A struct annotation_details may follow. A pop has only the time.
struct push_message {
    int64_t time;
    uint32_t name, domain;
};
