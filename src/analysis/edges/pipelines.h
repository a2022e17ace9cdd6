// pipelines.h: which processes are the stages of a shell's pipeline. No file says so.
//
// A stage that is blocked in reading waits for the one before it, and one that is blocked in
// writing for the one after it. So all waits lead to the stage that sets the pace:
//
//     make        [run][ write........ ][run][ write.... ]
//     transform   [ sleep.............. ][ sleep.............. ]
//     take        [ read................ ][run][ read.......... ][run]
//
// A shell starts the stages together, from left to right, so their pids are in order. Two such
// siblings are taken to be joined if they run different commands, and the reader sees its input end
// when the writer exits: it neither exits long before that, nor waits for more long after it. A
// process's parent is the one that waits for a child meanwhile, and it inherits that one's pipes.
#pragma once
#include "analysis/edges/thread_lives.h"

// The main threads of a process's neighbours. Each is one more than a row; 0 for none.
struct stage {
    uint32_t writer, reader;
};

struct birth {
    int64_t time_ns;
    uint32_t parent, child; // Main threads.
};

struct pipelines {
    const struct trace *trace;
    const struct thread_life *lives;
    struct stage *stages;        // By thread.
    VECTOR(struct birth) births; // By parent, then time.
};

void pipelines_init(struct pipelines *pipelines, const struct trace *trace,
                    const struct thread_life *lives);
void pipelines_deinit(struct pipelines *pipelines);

// The thread at the other end of the pipe on which `wait` is blocked, or NO_ROW.
uint32_t pipelines_find_other_end(const struct pipelines *pipelines, const struct activity *wait);
