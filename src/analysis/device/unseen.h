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
#include "model/device_gaps.h"

// Appends the parts of the stated stretches that are selected and not busy.
void unseen_find(const struct trace *trace, uint32_t device, unseen_list *out);
