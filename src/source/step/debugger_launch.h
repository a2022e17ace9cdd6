// debugger_launch.h: starts a debugger so that its program gets the arguments, environment and
// standard streams that it would have had without one.
#pragma once
#include "source/step/stepper.h"

// The debugger speaks the machine interface over `socket`.
MUST_CHECK struct error *debugger_launch(const struct stepper *stepper, const char *name,
                                         int socket, pid_t *pid);
