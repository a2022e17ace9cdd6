#include "recorder/terminal_loan.h"

#include "target/thread_state.h"

#include <signal.h>
#include <unistd.h>

static bool lend(pid_t group)
{
    return tcgetpgrp(STDIN_FILENO) == getpid() && !tcsetpgrp(STDIN_FILENO, group);
}

// SIGCONT also wakes those of the group that tried to read before they could.
pid_t terminal_loan_follow(pid_t program, pid_t borrower)
{
    pid_t group = getpgid(program);
    bool is_suspended = borrower && thread_read_state_letter(program, program) == 'T' &&
                        tcgetpgrp(STDIN_FILENO) == group;
    if (is_suspended) {
        terminal_loan_end(group);
        raise(SIGSTOP);
    }
    if (group <= 0 || !(lend(group) || is_suspended))
        return borrower;
    kill(-group, SIGCONT);
    return group;
}

void terminal_loan_end(pid_t borrower)
{
    if (borrower && tcgetpgrp(STDIN_FILENO) == borrower)
        tcsetpgrp(STDIN_FILENO, getpgrp());
}
