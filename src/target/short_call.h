// short_call.h: what is left to do of a system call that a stop has cut short.
//
// A stop counts as a pending signal. A call that has moved some of its bytes then returns that
// count, where alone it would have gone on to the end. For example, a write of 1 MB to a pipe that
// returned 64 kB leaves one piece: write(the same descriptor, buffer + 64 kB, 960 kB).
//
// Only calls that go on until they are done are listed. More of a `read` from a pipe, or of a
// datagram, would be a change of its own.
#pragma once
#include "base/vector.h"

#include <stdbool.h>
#include <stdint.h>
#include <sys/types.h>
#include <sys/uio.h>
#include <sys/user.h>

struct short_call {
    struct user_regs_struct template; // The call that does a piece, but for the piece itself.
    const struct call_form *form;
    VECTOR(struct iovec) pieces;
    size_t next;   // The first piece that is not done.
    uint64_t done; // Bytes in all.
};

// `saved` are the registers of a stopped thread. Leaves no pieces unless it has such a call.
void short_call_init(struct short_call *call, pid_t tid, const struct user_regs_struct *saved);
void short_call_deinit(struct short_call *call);

static inline bool short_call_is_done(const struct short_call *call)
{
    return call->next == call->pieces.count;
}

// The registers with which the thread does the next piece.
struct user_regs_struct short_call_resume(const struct short_call *call);
void short_call_advance(struct short_call *call, uint64_t bytes);
