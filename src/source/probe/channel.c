#include "source/probe/channel.h"

#include <errno.h>
#include <sys/socket.h>

enum { RECEIVE_BYTES = 256 << 10 };

void channel_deinit(struct channel *channel)
{
    descriptor_close(&channel->socket);
    buffer_deinit(&channel->incoming);
    buffer_deinit(&channel->outgoing);
}

static void drop_start(struct buffer *buffer, size_t size)
{
    buffer->size -= size;
    if (size)
        memmove(buffer->bytes, buffer->bytes + size, buffer->size);
}

void channel_send(struct channel *channel, struct message message, const void *body)
{
    buffer_append(&channel->outgoing, &message, sizeof message);
    if (message.size)
        buffer_append(&channel->outgoing, body, message.size);
}

void channel_flush(struct channel *channel)
{
    struct buffer *queue = &channel->outgoing;
    if (!queue->size)
        return;
    ssize_t size = send(channel->socket, queue->bytes, queue->size, MSG_DONTWAIT | MSG_NOSIGNAL);
    if (size >= 0 || (errno != EAGAIN && errno != EINTR))
        drop_start(queue, size < 0 ? queue->size : (size_t)size);
}

void channel_receive(struct channel *channel)
{
    drop_start(&channel->incoming, channel->taken_bytes);
    channel->taken_bytes = 0;
    uint8_t *room = buffer_reserve(&channel->incoming, RECEIVE_BYTES);
    ssize_t size = recv(channel->socket, room, RECEIVE_BYTES, MSG_DONTWAIT);
    if (size > 0)
        channel->incoming.size += (size_t)size;
    else if (!size || (errno != EAGAIN && errno != EINTR))
        channel->has_ended = true;
}

bool channel_next(struct channel *channel, struct message *message, struct cursor *body)
{
    struct cursor rest = cursor_over(channel->incoming.bytes, channel->incoming.size);
    cursor_take(&rest, channel->taken_bytes);
    if (rest.left < sizeof *message)
        return false;
    channel_take(&rest, message, sizeof *message);
    *body = cursor_split(&rest, message->size);
    if (!rest.failed)
        channel->taken_bytes += sizeof *message + message->size;
    return !rest.failed;
}

void channel_take(struct cursor *body, void *out, size_t size)
{
    const uint8_t *bytes = cursor_take(body, size);
    if (bytes)
        memcpy(out, bytes, size);
}
