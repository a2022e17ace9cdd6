// closer.h: closes descriptors in the background. Taking a uprobe away waits tens of milliseconds
// for every processor, and the recorder cannot. Zeroed is empty.
#pragma once
#include "source/probe/bpf_probes.h"

#include <pthread.h>

struct closer {
    VECTOR(pthread_t) threads;
};

// Takes over the list, and leaves it empty. Those that close together share their waits.
void closer_add(struct closer *closer, descriptor_list *descriptors);

// Returns once all are closed, and leaves the closer empty.
void closer_finish(struct closer *closer);
