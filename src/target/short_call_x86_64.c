#include "target/short_call.h"

#include "base/file.h"
#include "target/process.h"

#include <fcntl.h>
#include <inttypes.h>
#include <linux/major.h>
#include <stdio.h>
#include <sys/param.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/sysmacros.h>

enum { NATIVE_CODE_SEGMENT = 0x33, SYSCALL_BYTES = 2, MOST_BYTES = 0x7ffff000, NONE = -1 };

enum layout { ONE_PIECE, VECTORS, MESSAGE };

struct call_form {
    long number, piece_number; // The program's call, and the one that does a piece of it.
    enum layout layout;
    int address, length, flags; // Which arguments of the latter these are.
    bool (*goes_to_end)(pid_t tid, const struct user_regs_struct *piece);
};

static unsigned long long *argument(struct user_regs_struct *saved, int index)
{
    unsigned long long *all[] = {&saved->rdi, &saved->rsi, &saved->rdx,
                                 &saved->r10, &saved->r8,  &saved->r9};
    return all[index];
}

static struct stat inspect(pid_t tid, unsigned long long descriptor)
{
    struct stat status = {0};
    AUTO_FREE char *path = memory_format("/proc/%d/fd/%d", tid, (int)descriptor);
    stat(path, &status);
    return status;
}

static bool is_blocking(pid_t tid, unsigned long long descriptor)
{
    SCOPED(buffer) details = {0};
    AUTO_FREE char *path = memory_format("/proc/%d/fdinfo/%d", tid, (int)descriptor);
    error_free(file_read(path, &details));
    const char *flags = strstr(buffer_text(&details), "flags:");
    return flags && !(strtoul(flags + strlen("flags:"), NULL, 8) & O_NONBLOCK);
}

// Only the kernel's lists of sockets tell their types from outside.
static bool is_stream_socket(pid_t tid, unsigned long long descriptor)
{
    static const struct {
        const char *name, *format;
    } lists[] = {{"unix", "%*s %*s %*s %*s 0001 %*s %" SCNu64},
                 {"tcp", "%*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64},
                 {"tcp6", "%*s %*s %*s %*s %*s %*s %*s %*s %*s %" SCNu64}};
    uint64_t wanted = inspect(tid, descriptor).st_ino, inode;
    for (size_t i = 0; wanted && i < COUNT_OF(lists); i++) {
        SCOPED(buffer) text = {0};
        AUTO_FREE char *path = memory_format("/proc/%d/net/%s", tid, lists[i].name);
        error_free(file_read(path, &text));
        for (char *rest = buffer_text(&text), *line; (line = strsep(&rest, "\n"));)
            if (sscanf(line, lists[i].format, &inode) == 1 && inode == wanted)
                return true;
    }
    return false;
}

static bool writes_to_stream(pid_t tid, const struct user_regs_struct *piece)
{
    return !S_ISREG(inspect(tid, piece->rdi).st_mode) && is_blocking(tid, piece->rdi);
}

// With no offset and no flags, pwritev2 is writev.
static bool writes_plainly(pid_t tid, const struct user_regs_struct *piece)
{
    return (long)piece->r10 == NONE && !(int)piece->r9 && writes_to_stream(tid, piece);
}

static bool sends_plainly(pid_t tid, const struct user_regs_struct *piece)
{
    return !(piece->r10 & ~(unsigned)(MSG_NOSIGNAL | MSG_MORE)) && is_blocking(tid, piece->rdi);
}

static bool waits_for_all(pid_t tid, const struct user_regs_struct *piece)
{
    return (piece->r10 & ~(unsigned)(MSG_NOSIGNAL | MSG_CMSG_CLOEXEC)) == MSG_WAITALL &&
           is_blocking(tid, piece->rdi) && is_stream_socket(tid, piece->rdi);
}

// /dev/zero, /dev/full, /dev/random and /dev/urandom.
static bool reads_endless_device(pid_t tid, const struct user_regs_struct *piece)
{
    struct stat file = inspect(tid, piece->rdi);
    return S_ISCHR(file.st_mode) && major(file.st_rdev) == MEM_MAJOR && minor(file.st_rdev) >= 5 &&
           minor(file.st_rdev) <= 9;
}

// Into a pipe, it returns when the pipe is full.
static bool sends_whole_file(pid_t tid, const struct user_regs_struct *piece)
{
    return !S_ISFIFO(inspect(tid, piece->rdi).st_mode) && is_blocking(tid, piece->rdi);
}

static const struct call_form forms[] = {
    {SYS_write, SYS_write, ONE_PIECE, 1, 2, NONE, writes_to_stream},
    {SYS_writev, SYS_write, VECTORS, 1, 2, NONE, writes_to_stream},
    {SYS_pwritev2, SYS_write, VECTORS, 1, 2, NONE, writes_plainly},
    {SYS_read, SYS_read, ONE_PIECE, 1, 2, NONE, reads_endless_device},
    {SYS_readv, SYS_read, VECTORS, 1, 2, NONE, reads_endless_device},
    {SYS_sendto, SYS_sendto, ONE_PIECE, 1, 2, 3, sends_plainly},
    {SYS_sendmsg, SYS_sendto, MESSAGE, 1, 2, 3, sends_plainly},
    {SYS_recvfrom, SYS_recvfrom, ONE_PIECE, 1, 2, 3, waits_for_all},
    {SYS_recvmsg, SYS_recvfrom, MESSAGE, 1, 2, 3, waits_for_all},
    {SYS_getrandom, SYS_getrandom, ONE_PIECE, 0, 1, NONE, NULL},
    {SYS_sendfile, SYS_sendfile, ONE_PIECE, NONE, 3, NONE, sends_whole_file},
    {SYS_copy_file_range, SYS_copy_file_range, ONE_PIECE, NONE, 4, NONE, NULL},
};

static void read_vectors(struct short_call *call, pid_t tid, uint64_t address, uint64_t count)
{
    VECTOR_EXTEND(&call->pieces, MIN(count, IOV_MAX));
    size_t size = call->pieces.count * sizeof(struct iovec);
    if (process_read_memory(tid, address, call->pieces.items, size) != size)
        call->pieces.count = 0;
}

// Room for descriptors means that a message which carries some ends the call by itself.
static void read_message(struct short_call *call, pid_t tid)
{
    struct user_regs_struct *piece = &call->template;
    struct msghdr message = {0};
    process_read_memory(tid, piece->rsi, &message, sizeof message);
    if (call->form->number == SYS_sendmsg || !message.msg_control)
        read_vectors(call, tid, (uint64_t)message.msg_iov, message.msg_iovlen);
    *argument(piece, call->form->flags) = piece->rdx;
    piece->r8 = piece->r9 = 0;
}

static void list_pieces(struct short_call *call, pid_t tid)
{
    const struct call_form *form = call->form;
    uint64_t address = form->address == NONE ? 0 : *argument(&call->template, form->address);
    uint64_t length = *argument(&call->template, form->length);
    if (form->layout == MESSAGE)
        read_message(call, tid);
    else if (form->layout == VECTORS)
        read_vectors(call, tid, address, length);
    else
        VECTOR_PUSH(&call->pieces, (struct iovec){(void *)address, MIN(length, MOST_BYTES)});
}

void short_call_init(struct short_call *call, pid_t tid, const struct user_regs_struct *saved)
{
    *call = (struct short_call){.template = *saved};
    for (size_t i = 0; i < COUNT_OF(forms); i++)
        if ((long)saved->orig_rax == forms[i].number)
            call->form = &forms[i];
    if (!call->form || (long)saved->rax <= 0 || saved->cs != NATIVE_CODE_SEGMENT)
        return;
    list_pieces(call, tid);
    short_call_advance(call, saved->rax);
    if (!short_call_is_done(call) && call->form->goes_to_end &&
        !call->form->goes_to_end(tid, &call->template))
        call->next = call->pieces.count;
}

void short_call_deinit(struct short_call *call)
{
    VECTOR_FREE(&call->pieces);
}

struct user_regs_struct short_call_resume(const struct short_call *call)
{
    struct user_regs_struct saved = call->template;
    const struct iovec *piece = &call->pieces.items[call->next];
    if (call->form->address != NONE)
        *argument(&saved, call->form->address) = (uint64_t)piece->iov_base;
    *argument(&saved, call->form->length) = piece->iov_len;
    saved.rip -= SYSCALL_BYTES;
    saved.rax = (uint64_t)call->form->piece_number;
    saved.orig_rax = (uint64_t)NONE;
    return saved;
}

void short_call_advance(struct short_call *call, uint64_t bytes)
{
    call->done += bytes;
    for (; !short_call_is_done(call); call->next++) {
        struct iovec *piece = &call->pieces.items[call->next];
        uint64_t taken = MIN(bytes, piece->iov_len);
        *piece =
            (struct iovec){(void *)((uintptr_t)piece->iov_base + taken), piece->iov_len - taken};
        bytes -= taken;
        if (piece->iov_len)
            return;
    }
}
