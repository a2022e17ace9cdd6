// screen.h: the terminal's alternate screen, with keys read as they are pressed.
//
// A helper process stands by to put the terminal right if lanewise is killed or crashes.
#pragma once
#include "base/buffer.h"
#include "target/helper_process.h"

#include <termios.h>

struct screen {
    int descriptor; // Our own copy of standard output.
    bool is_open, is_entered;
    struct termios usual, raw;
    struct helper_process guard;
};

struct screen_size {
    size_t width, height;
};

// Whether standard output is a terminal that can be drawn on, and we are not in its background.
bool screen_is_available(void);

// Forks, so it must come before any thread is started. It changes nothing yet.
MUST_CHECK struct error *screen_init(struct screen *screen);
void screen_deinit(struct screen *screen);

// Ctrl-C works as ever. Ctrl-Z and Ctrl-S do nothing, since a stopped recorder may be holding a
// thread of the program.
void screen_enter(struct screen *screen);
void screen_leave(struct screen *screen);

struct screen_size screen_measure(const struct screen *screen);

// Appends what makes the screen show these lines, and nothing else.
void screen_append_drawing(struct buffer *out, const char *lines);
