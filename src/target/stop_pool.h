// stop_pool.h: threads of ours that each stop one thread of the program, copy its stack, and let it
// go.
//
// They wait for nothing but that thread, so the program never waits for the recorder's other work,
// or for its output. There are as many as there are stops under way, since a thread may be long in
// getting a processor, or in finishing a system call.
#pragma once
#include "base/error.h"
#include "base/machine.h"
#include "base/vector.h"

#include <sys/types.h>

struct stop_result {
    pid_t tid;   // As it was asked for.
    int failure; // An error's number; then the rest is empty.
    int64_t time_ns;
    struct registers registers;
    bool has_begun_to_wait; // It ran on into a sleep, so this is not where it was running.
    bool is_copy_short;     // Memory that cannot be read ended the copy.
    uint8_t *stack;         // From the stack pointer up. The caller frees it.
    size_t stack_bytes;
};

typedef VECTOR(struct stop_result) stop_result_list;

struct stop_pool;

MUST_CHECK struct error *stop_pool_new(struct stop_pool **pool);

// Gives calls that are being finished a moment, and then lets every thread go. Accepts NULL.
void stop_pool_free(struct stop_pool *pool);

// Readable while there are results.
int stop_pool_descriptor(const struct stop_pool *pool);

// Returns false, and gives no result, if that thread is still held, or too many are.
bool stop_pool_request(struct stop_pool *pool, pid_t tid);

// Appends the results so far.
void stop_pool_collect(struct stop_pool *pool, stop_result_list *results);
