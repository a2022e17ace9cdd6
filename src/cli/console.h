// console.h: the user's terminal: its size, its colours, and messages on standard error.
#pragma once
#include <stdbool.h>
#include <stdio.h>

// $COLUMNS, else the terminal's width, else `fallback`.
size_t console_width(FILE *stream, size_t fallback);

// True on a terminal, unless NO_COLOR is set.
bool console_has_color(FILE *stream);

// One line on standard error, after "lanewise: ". Nothing in it can act in the terminal.
__attribute__((format(printf, 1, 2))) void console_say(const char *format, ...);
