#include "core/connection.h"

#include "core/host.h"

#include <fcntl.h>
#include <stddef.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

// How often a process with a backlog wakes the recorder, and so learns whether it is still there.
enum { BLOCKS_PER_CALL = 64, DROPS_PER_CALL = 1 << 16 };

bool connection_uses_ticks;

static struct {
    struct sockaddr_un address;
    struct channel_greeting greeting;
    unsigned uid;
    bool is_known;
} recorder;

static pthread_once_t opening = PTHREAD_ONCE_INIT;
static struct channel *own_channel;

// One more than `freed_blocks` when a search last found none free.
static _Atomic uint64_t full_at;

static bool find_recorder(void)
{
    const char *text = secure_getenv(CHANNEL_VARIABLE);
    if (!text || strlen(text) < 2 * (CHANNEL_WORD_LENGTH + 1))
        return false;
    recorder.address.sun_family = AF_UNIX;
    memcpy(recorder.address.sun_path + 1, text, CHANNEL_WORD_LENGTH);
    text += CHANNEL_WORD_LENGTH + 1;
    memcpy(recorder.greeting.secret, text, CHANNEL_WORD_LENGTH);
    char *rest;
    recorder.uid = (unsigned)strtoul(text + CHANNEL_WORD_LENGTH, &rest, 10);
    connection_uses_ticks = strtoul(rest, NULL, 10);
    return true;
}

// Returns a socket, or -1 with `errno` set. Never waits.
static int call_recorder(void)
{
    int line = socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0);
    if (line < 0)
        return -1;
    socklen_t length = offsetof(struct sockaddr_un, sun_path) + 1 + CHANNEL_WORD_LENGTH;
    struct ucred peer;
    socklen_t peer_size = sizeof peer;
    int code = ECONNREFUSED; // Another user may have taken the name after the recorder's end.
    if (connect(line, (struct sockaddr *)&recorder.address, length) ||
        getsockopt(line, SOL_SOCKET, SO_PEERCRED, &peer, &peer_size))
        code = errno;
    else if (peer.uid == recorder.uid || peer.uid == geteuid())
        return line;
    close(line);
    errno = code;
    return -1;
}

// `memory` is -1 if there is no channel, which the recorder then tells the user.
static bool greet(int line, int memory)
{
    recorder.greeting.pid = getpid();
    alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof memory)] = {0};
    struct iovec body = {&recorder.greeting, sizeof recorder.greeting};
    struct msghdr message = {.msg_iov = &body, .msg_iovlen = 1};
    if (memory >= 0) {
        message.msg_control = control;
        message.msg_controllen = sizeof control;
        struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        *rights = (struct cmsghdr){CMSG_LEN(sizeof memory), SOL_SOCKET, SCM_RIGHTS};
        memcpy(CMSG_DATA(rights), &memory, sizeof memory);
    }
    return sendmsg(line, &message, MSG_NOSIGNAL) > 0;
}

static struct channel *map_channel(int memory)
{
    // To exceed the limit on file sizes would raise a signal.
    struct rlimit limit;
    if (memory < 0 || getrlimit(RLIMIT_FSIZE, &limit) || limit.rlim_cur < sizeof(struct channel) ||
        ftruncate(memory, sizeof(struct channel)) ||
        fcntl(memory, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_GROW | F_SEAL_SEAL))
        return NULL;
    struct channel *channel =
        mmap(NULL, sizeof *channel, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    if (channel == MAP_FAILED)
        return NULL;
    madvise(channel, sizeof *channel, MADV_DONTDUMP);
    channel->magic = CHANNEL_MAGIC;
    return channel;
}

static void open_channel(void)
{
    PRESERVE_HOST_STATE();
    recorder.is_known = recorder.is_known || find_recorder();
    int line = recorder.is_known ? call_recorder() : -1;
    if (line < 0)
        return;
    int memory = memfd_create("lanewise", MFD_CLOEXEC | MFD_ALLOW_SEALING);
    struct channel *channel = map_channel(memory);
    if (greet(line, channel ? memory : -1))
        own_channel = channel;
    else if (channel)
        munmap(channel, sizeof *channel);
    if (memory >= 0)
        close(memory);
    close(line);
}

struct channel *connection_open(void)
{
    pthread_once(&opening, open_channel);
    return own_channel;
}

void connection_forget(void)
{
    if (own_channel)
        munmap(own_channel, sizeof *own_channel);
    own_channel = NULL;
    full_at = 0;
    opening = (pthread_once_t)PTHREAD_ONCE_INIT;
}

static void wake_recorder(struct channel *channel)
{
    PRESERVE_HOST_STATE();
    int line = call_recorder();
    if (line >= 0)
        close(line);
    else if (errno == ECONNREFUSED)
        channel->state = CHANNEL_STOPPED;
}

// The first free block is taken, so that the same few pages are used again and again.
struct channel_block *connection_take_block(struct channel *channel)
{
    uint64_t freed = channel->freed_blocks;
    if (full_at == freed + 1)
        return NULL;
    uint64_t ticket = ++channel->last_ticket;
    for (size_t i = 0; i < CHANNEL_BLOCK_COUNT; i++) {
        uint64_t holder = atomic_load_explicit(&channel->tickets[i], memory_order_relaxed);
        if (holder || !atomic_compare_exchange_strong(&channel->tickets[i], &holder, ticket))
            continue;
        if (i >= BLOCKS_PER_CALL && ticket % BLOCKS_PER_CALL == 0)
            wake_recorder(channel);
        return &channel->blocks[i];
    }
    full_at = freed + 1;
    return NULL;
}

void connection_count_drop(struct channel *channel)
{
    if (channel->dropped_messages++ % DROPS_PER_CALL == 0)
        wake_recorder(channel);
}
