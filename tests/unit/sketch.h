// sketch.h: small traces, written out by hand in a test.
//
//     SCOPED(trace) trace = sketch_new();
//     uint32_t thread = sketch_thread(&trace, 1);
//     sketch_call(&trace, thread, "cudaLaunchKernel", 10, 15, 1);
//     sketch_kernel(&trace, sketch_stream(&trace, 0, 7), "gemm", 20, 90, 1);
//     trace_finish(&trace);
//
// A pointer to a row is valid until another row is added to its table.
#pragma once
#include "analysis/table.h"
#include "check.h"
#include "model/builder.h"
#include "passes/passes.h"

// Empty, with a timeline and durations.
struct trace sketch_new(void);

// Of the process whose pid is 1, so that tid 1 is the main thread.
uint32_t sketch_thread(struct trace *trace, int64_t tid);
uint32_t sketch_stream(struct trace *trace, int64_t device, int64_t stream);

// From "main;work;leaf", as native frames.
stack_id sketch_stack(const struct trace *trace, const char *functions);

struct span *sketch_span(struct trace *trace, uint32_t thread, enum span_kind kind,
                         const char *name, int64_t start_ns, int64_t end_ns);
struct span *sketch_call(struct trace *trace, uint32_t thread, const char *name, int64_t start_ns,
                         int64_t end_ns, uint64_t correlation);
struct operation *sketch_kernel(struct trace *trace, uint32_t stream, const char *name,
                                int64_t start_ns, int64_t end_ns, uint64_t correlation);

// Blocked in `syscall`, or running if that is NULL.
struct activity *sketch_activity(struct trace *trace, uint32_t thread, const char *functions,
                                 const char *syscall, int64_t start_ns, int64_t end_ns);

// The reverse of `sketch_stack`. The text belongs to the trace.
const char *sketch_stack_text(const struct trace *trace, stack_id stack);

// The count of the warning whose message contains this, or -1 if there is none.
int64_t sketch_warning_count(const struct trace *trace, const char *part_of_message);

struct cell sketch_cell(const struct table *table, size_t row, const char *column_name);

// Runs a view by name, and fails the test if the view does.
void sketch_view(const struct trace *trace, const char *view_name, struct table *table);
