// unseen.h: the time in which a device's work may be missing from the trace.
//
// Importers state it as device spans of the kind DEVICE_SPAN_UNSEEN, each named for its cause. They
// may overlap each other and operations. A moment is busy if an operation covers it, else unseen if
// such a span does, and only else idle:
//
//     operations   [ A ]       [ B ]           [ C ]
//     stated               [..............]
//     counted      busy idle un busy unseen idle busy
#pragma once
#include "model/trace.h"

struct unseen_stretch {
    int64_t start_ns, end_ns;
    string_id cause; // The earliest, where several overlap.
};

typedef VECTOR(struct unseen_stretch) unseen_list;

// Appends a device's stated stretches, sorted and disjoint, whatever ran in them.
void unseen_stated(const struct trace *trace, uint32_t device, unseen_list *out);

// Appends the parts of those that are selected and not busy.
void unseen_find(const struct trace *trace, uint32_t device, unseen_list *out);
