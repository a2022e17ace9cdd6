#include "recorder/signal_relay.h"

#include "base/clock.h"
#include "recorder/terminal_loan.h"
#include "target/process.h"

#include <errno.h>
#include <poll.h>
#include <sys/eventfd.h>
#include <sys/param.h>
#include <sys/signalfd.h>
#include <sys/socket.h>
#include <unistd.h>

// How far apart a scheduler's signals to the processes of one job may be.
static const int64_t WITNESS_PATIENCE_NS = 250 * MILLISECOND_NS;

// `timeout` signals its child and then its group. Alone, the program would get the two as one.
static const int64_t MERGING_NS = 10 * MILLISECOND_NS;

static const int64_t FOLLOWING_NS = 100 * MILLISECOND_NS;

// The others are about this very process: its faults, children and pipes, and job control.
void signal_relay_add_signals(sigset_t *set)
{
    static const int numbers[] = {SIGHUP,  SIGINT,  SIGQUIT,   SIGABRT, SIGUSR1,  SIGUSR2, SIGALRM,
                                  SIGTERM, SIGXCPU, SIGVTALRM, SIGPROF, SIGWINCH, SIGIO,   SIGPWR};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(set, numbers[i]);
    for (int number = SIGRTMIN; number <= SIGRTMAX; number++)
        sigaddset(set, number);
}

static int open_arrivals(void)
{
    sigset_t relayed;
    sigemptyset(&relayed);
    signal_relay_add_signals(&relayed);
    return signalfd(-1, &relayed, SFD_CLOEXEC | SFD_NONBLOCK);
}

static void run_witness(void *context, int socket)
{
    (void)context;
    struct pollfd watched[] = {{.fd = open_arrivals(), .events = POLLIN},
                               {.fd = socket, .events = POLLIN}};
    while (poll(watched, COUNT_OF(watched), -1) < 0 || !watched[1].revents) {
        struct signalfd_siginfo arrival;
        if (read(watched[0].fd, &arrival, sizeof arrival) == sizeof arrival)
            send(socket, &(uint8_t){(uint8_t)arrival.ssi_signo}, 1, MSG_NOSIGNAL);
    }
}

// A program that has left our group no longer gets what is sent to it, so nor must the witness.
// Returns whether the witness was where it should have been.
static bool follow_program(struct signal_relay *relay)
{
    if (relay->is_witness_apart || getpgid(relay->program) == getpgrp())
        return true;
    relay->is_witness_apart = !setpgid(relay->witness.pid, relay->witness.pid);
    return false;
}

static bool is_repeat(int64_t last_ns[NSIG], int number, int64_t now_ns)
{
    if (number < SIGRTMIN && now_ns - last_ns[number] < MERGING_NS)
        return true;
    last_ns[number] = now_ns;
    return false;
}

static void note_witnessed(struct signal_relay *relay, int number, int64_t now_ns)
{
    if (is_repeat(relay->reported_ns, number, now_ns))
        return;
    for (size_t i = relay->held.count; i--;) {
        struct held_signal *held = &relay->held.items[i];
        if (held->number == number) {
            memmove(held, held + 1, (--relay->held.count - i) * sizeof *held);
            return;
        }
    }
    relay->witnessed_ns[number] = now_ns;
}

// A SIGXCPU from the kernel is about our own use of the processor.
static void note_arrival(struct signal_relay *relay, const struct signalfd_siginfo *arrival,
                         int64_t now_ns)
{
    int number = (int)arrival->ssi_signo;
    if ((number == SIGXCPU && arrival->ssi_code == SI_KERNEL) ||
        is_repeat(relay->arrived_ns, number, now_ns))
        return;
    if (now_ns - relay->witnessed_ns[number] < WITNESS_PATIENCE_NS)
        relay->witnessed_ns[number] = 0;
    else
        VECTOR_PUSH(&relay->held, (struct held_signal){.number = number,
                                                       .is_from_program = (pid_t)arrival->ssi_pid ==
                                                                          relay->program,
                                                       .value.sival_ptr = (void *)arrival->ssi_ptr,
                                                       .due_ns = now_ns + WITNESS_PATIENCE_NS});
}

// A server may signal its parent that it is ready. That is meant for ours, if ours expects it.
static pid_t choose_receiver(const struct signal_relay *relay, const struct held_signal *held)
{
    pid_t parent = getppid();
    if (!held->is_from_program || !parent)
        return relay->program;
    uint64_t expected =
        process_read_signal_set(parent, "\nSigCgt:") | process_read_signal_set(parent, "\nSigBlk:");
    return expected != UINT64_MAX && expected >> (held->number - 1) & 1 ? parent : relay->program;
}

static void pass_on_due(struct signal_relay *relay, int64_t now_ns)
{
    struct held_signal *first = relay->held.items;
    while (relay->held.count && first->due_ns <= now_ns) {
        if (first->value.sival_ptr)
            sigqueue(choose_receiver(relay, first), first->number, first->value);
        else
            kill(choose_receiver(relay, first), first->number);
        memmove(first, first + 1, --relay->held.count * sizeof *first);
    }
}

// Returns false once the witness has ended.
static bool take_news(struct signal_relay *relay)
{
    int64_t now_ns = clock_now_ns();
    bool is_witness_right = follow_program(relay);
    for (struct signalfd_siginfo arrival; read(relay->arrivals, &arrival, sizeof arrival) > 0;)
        note_arrival(relay, &arrival, now_ns);
    uint8_t number;
    ssize_t size;
    while ((size = recv(relay->witness.socket, &number, 1, MSG_DONTWAIT)) > 0)
        if (is_witness_right && number < NSIG)
            note_witnessed(relay, number, now_ns);
    pass_on_due(relay, now_ns);
    return size < 0 && errno == EAGAIN;
}

static void *run_relay(void *context)
{
    struct signal_relay *relay = context;
    sigset_t all;
    sigfillset(&all);
    pthread_sigmask(SIG_SETMASK, &all, NULL);
    struct pollfd watched[] = {{.fd = relay->arrivals, .events = POLLIN},
                               {.fd = relay->witness.socket, .events = POLLIN},
                               {.fd = relay->bell, .events = POLLIN}};
    for (;;) {
        int64_t wait_ns =
            relay->held.count ? MAX(relay->held.items->due_ns - clock_now_ns(), 0) : FOLLOWING_NS;
        struct timespec wait = clock_timespec(wait_ns);
        if (ppoll(watched, COUNT_OF(watched), &wait, NULL) > 0 && watched[2].revents)
            break;
        if (!take_news(relay))
            watched[1].fd = -1;
        if (relay->is_witness_apart)
            relay->borrower = terminal_loan_follow(relay->program, relay->borrower);
    }
    terminal_loan_end(relay->borrower);
    return NULL;
}

struct error *signal_relay_init(struct signal_relay *relay, pid_t program, char *const *command)
{
    *relay = (struct signal_relay){
        .program = program, .arrivals = open_arrivals(), .bell = eventfd(0, EFD_CLOEXEC)};
    if (relay->arrivals < 0 || relay->bell < 0)
        return error_system("cannot watch for signals");
    TRY(helper_process_start_beside(&relay->witness, "lw-witness", command, run_witness));
    errno = pthread_create(&relay->thread, NULL, run_relay, relay);
    relay->has_thread = !errno;
    return errno ? error_system("cannot watch for signals") : NULL;
}

// The witness is killed, since it may have been suspended.
void signal_relay_deinit(struct signal_relay *relay)
{
    if (!relay->program)
        return;
    if (relay->has_thread) {
        eventfd_write(relay->bell, 1);
        pthread_join(relay->thread, NULL);
    }
    if (relay->witness.pid) {
        kill(relay->witness.pid, SIGKILL);
        helper_process_reap(&relay->witness);
        close(relay->witness.socket);
    }
    descriptor_close(&relay->arrivals);
    descriptor_close(&relay->bell);
    VECTOR_FREE(&relay->held);
    relay->program = 0;
}
