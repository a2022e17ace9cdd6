// timer_launch.h: has the program that we launch load the timer library.
#pragma once
#include "source/source.h"

// Whether timers can count time in the kernel here, and leave system calls as they are.
bool timer_sees_kernel_time(void);

// Call it before the launch. It fails if the library cannot be used at all, and not for a program
// that merely cannot take it.
MUST_CHECK struct error *timer_prepare_launch(struct session *session);
