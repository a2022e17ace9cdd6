// listener.h: the sockets on which agents hand over their channels. Only a process that holds the
// secret is heard.
#pragma once
#include "recording/channel.h"
#include "source/source.h"

enum { LISTENER_MAX_CALLERS = 64 };

struct peer {
    pid_t pid;
    pid_t inner_pid; // In its own namespace, by its own word.
    uid_t uid;
    gid_t gid;
};

struct listener {
    struct session *session;
    // `memory` is lent for the call, and is -1 if the process could not make a channel.
    void (*greeted)(void *context, struct peer peer, int memory);
    void *context;

    int sockets[2];  // One with an abstract name, and one whose file is deleted, or -1.
    int socket_file; // That file, by which other network namespaces reach us; or -1.
    char name[CHANNEL_WORD_LENGTH + 1], secret[CHANNEL_WORD_LENGTH + 1];
    VECTOR(int) callers; // Connected, but yet to speak; oldest first.
};

// Set the fields above the gap first. `listener_deinit` is needed even after an error.
MUST_CHECK struct error *listener_init(struct listener *listener);
void listener_deinit(struct listener *listener);

// Hears all that is waiting. The session calls it too.
void listener_poll(struct listener *listener);
