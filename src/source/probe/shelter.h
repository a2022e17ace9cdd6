// shelter.h: keeps stray SIGKILLs from the tracer, whose death can end a program that has traps.
#pragma once

// Adds to what every helper process has: a session, a name and a command line of its own.
void shelter_from_kills(void);
