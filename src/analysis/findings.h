// findings.h: the verdict on a trace, as data. The `summary` view and its text are made from it.
#pragma once
#include "model/trace.h"

// Strings belong to the trace, and hold the file's names as they are.
struct finding {
    const char *kind;   // A stable word.
    string_id sentence; // Stands alone, with whole names.
    int64_t time_ns;    // At stake; a count of samples in a trace with no durations.
    double share;       // Of what its section's heading names; NaN if that makes no sense.
    // In a list under a heading, these stand for the sentence. Advice has none.
    string_id names[4]; // What it is about, and then the callers that tell it from others.
    string_id place;    // "train.c:41"
    string_id detail;   // "blocked in read"
    // The evidence: a view, and where they are known, what to look for in it and when.
    const char *view;
    string_id subject;
    struct interval when; // Empty if no one moment stands out.
};

struct finding_section {
    string_id heading;
    VECTOR(struct finding) findings; // Costliest first.
};

// Zeroed is empty.
struct findings {
    string_id overview;                      // "4.10 s: 1 process, 4 threads, 1 device"
    VECTOR(struct finding_section) sections; // The one with the largest cost first.
    string_id quality;                       // "No events lost; 99.9% of stacks complete."
};

void findings_collect(const struct trace *trace, struct findings *findings);
void findings_deinit(struct findings *findings);
