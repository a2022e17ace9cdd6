#include "recorder/signals.h"

#include "base/machine.h"
#include "base/memory.h"
#include "recorder/signal_relay.h"

#include <sys/mman.h>
#include <sys/signalfd.h>
#include <unistd.h>

static bool is_ignored(int number)
{
    struct sigaction action;
    return !sigaction(number, NULL, &action) && action.sa_handler == SIG_IGN;
}

// Programs' files are mapped, and anyone may cut one short. What is gone then reads as zeros.
static void replace_lost_page(int number, siginfo_t *details, void *context)
{
    (void)context;
    void *page = (void *)((uintptr_t)details->si_addr & ~(uintptr_t)(PAGE_BYTES - 1));
    if (details->si_code == BUS_ADRERR &&
        mmap(page, PAGE_BYTES, PROT_READ | PROT_WRITE, MAP_FIXED | MAP_PRIVATE | MAP_ANONYMOUS, -1,
             0) == page)
        return;
    signal(number, SIG_DFL);
    raise(number);
}

struct error *signals_init(struct signals *signals)
{
    static const int numbers[] = {SIGINT,  SIGTERM, SIGQUIT, SIGUSR1,
                                  SIGUSR2, SIGCHLD, SIGPIPE, SIGXFSZ};
    sigset_t taken;
    sigemptyset(&taken);
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&taken, numbers[i]);
    if (!is_ignored(SIGHUP)) // As under nohup.
        sigaddset(&taken, SIGHUP);
    *signals = (struct signals){signalfd(-1, &taken, SFD_CLOEXEC | SFD_NONBLOCK)};
    if (signals->descriptor < 0)
        return error_system("cannot watch for signals");
    // While SIGCHLD is ignored, the kernel discards a child's exit status.
    signals->ignored_children = is_ignored(SIGCHLD);
    if (signals->ignored_children)
        signal(SIGCHLD, SIG_DFL);
    sigprocmask(SIG_BLOCK, &taken, &signals->original_mask);
    sigaction(SIGBUS,
              &(struct sigaction){.sa_sigaction = replace_lost_page, .sa_flags = SA_SIGINFO}, NULL);
    signals->is_active = true;
    return NULL;
}

void signals_deinit(struct signals *signals)
{
    if (!signals->is_active)
        return;
    signals_take(signals);
    descriptor_close(&signals->descriptor);
    sigprocmask(SIG_SETMASK, &signals->original_mask, NULL);
    signals->is_active = false;
}

void signals_leave_to_relay(struct signals *signals)
{
    sigset_t relayed, kept;
    sigemptyset(&relayed);
    signal_relay_add_signals(&relayed);
    sigprocmask(SIG_BLOCK, &relayed, NULL);
    sigemptyset(&kept);
    sigaddset(&kept, SIGCHLD);
    sigaddset(&kept, SIGPIPE);
    sigaddset(&kept, SIGXFSZ);
    signalfd(signals->descriptor, &kept, 0);
}

void signals_prepare_child(const struct signals *signals)
{
    if (signals->ignored_children)
        signal(SIGCHLD, SIG_IGN);
}

struct signal_news signals_take(struct signals *signals)
{
    struct signal_news news = {0};
    struct signalfd_siginfo arrived[16]; // Each may be pending for the thread and for the process.
    ssize_t size = read(signals->descriptor, arrived, sizeof arrived);
    for (ssize_t i = 0; i < size / (ssize_t)sizeof *arrived; i++) {
        int number = (int)arrived[i].ssi_signo;
        news.has_child_changed |= number == SIGCHLD;
        if (number == SIGCHLD || number == SIGPIPE || number == SIGXFSZ)
            continue;
        news.stop_signal = number;
        news.is_from_terminal = arrived[i].ssi_code == SI_KERNEL && number != SIGHUP;
    }
    return news;
}
