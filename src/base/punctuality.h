// punctuality.h: asks the scheduler to run the calling thread on time, without privilege.
#pragma once

// A tick that is late is not late at random: it waits until the program's turn ends, and so sees
// some of its code more than the rest. Call it after launching, so that the program is unaffected.
void punctuality_request(void);
