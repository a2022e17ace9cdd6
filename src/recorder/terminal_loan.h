// terminal_loan.h: lends the terminal to a launched program that has made a process group of its
// own.
//
// At a shell's prompt a command leads its group already, so `timeout` and its like lose nothing by
// asking for one. Under lanewise they would move to the background, where they cannot read. So
// whenever the shell gives us the terminal we give it to them, and when they are suspended so are
// we.
//
// The calling thread must have SIGTTOU blocked.
#pragma once
#include <sys/types.h>

// Call it several times a second, once the program has left our group. Returns the group that has
// the loan, to be passed as `borrower` next time; 0 at first.
pid_t terminal_loan_follow(pid_t program, pid_t borrower);
void terminal_loan_end(pid_t borrower);
