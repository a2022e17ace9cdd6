#include "cli/top/screen.h"

#include "base/file.h"
#include "base/memory.h"

#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

enum { USUAL_WIDTH = 80, USUAL_HEIGHT = 24 };

// The alternate screen, the cursor, and the wrapping of long lines.
static const char ENTER[] = "\033[?1049h\033[?25l\033[?7l";
static const char LEAVE[] = "\033[0m\033[?7h\033[?25h\033[?1049l";

bool screen_is_available(void)
{
    const char *terminal = getenv("TERM");
    pid_t foreground = tcgetpgrp(STDOUT_FILENO);
    return isatty(STDOUT_FILENO) && !(terminal && !strcmp(terminal, "dumb")) &&
           (foreground <= 0 || foreground == getpgrp());
}

// A shell that has seen us die may already have set modes of its own, which are left alone.
static void restore(const struct screen *screen, int terminal)
{
    struct termios now;
    file_write_all(terminal, LEAVE, strlen(LEAVE));
    if (!tcgetattr(terminal, &now) && now.c_cc[VSUSP] == screen->raw.c_cc[VSUSP])
        tcsetattr(terminal, TCSAFLUSH, &screen->usual);
}

struct guard_task {
    const struct screen *screen;
    char path[64];
};

// Each byte says whether the screen is in use. The socket closes when lanewise ends.
static void stand_guard(void *context, int socket)
{
    const struct guard_task *task = context;
    bool is_entered = false;
    while (read(socket, &is_entered, 1) > 0)
        continue;
    AUTO_CLOSE int terminal = is_entered ? open(task->path, O_WRONLY | O_NOCTTY) : -1;
    if (terminal >= 0)
        restore(task->screen, terminal);
}

struct error *screen_init(struct screen *screen)
{
    *screen = (struct screen){fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, STDERR_FILENO + 1), true,
                              .guard.socket = -1};
    if (screen->descriptor < 0 || tcgetattr(screen->descriptor, &screen->usual))
        return error_system("cannot use the terminal");
    screen->raw = screen->usual;
    screen->raw.c_lflag &= ~(tcflag_t)(ICANON | ECHO);
    screen->raw.c_iflag &= ~(tcflag_t)IXON;
    screen->raw.c_cc[VSUSP] = _POSIX_VDISABLE;
    screen->raw.c_cc[VMIN] = 1;
    struct guard_task task = {screen};
    if (ttyname_r(screen->descriptor, task.path, sizeof task.path))
        return NULL;
    return helper_process_start(&screen->guard, "lw-terminal", stand_guard, &task, -1);
}

void screen_deinit(struct screen *screen)
{
    if (!screen->is_open)
        return;
    screen_leave(screen);
    descriptor_close(&screen->guard.socket);
    helper_process_reap(&screen->guard);
    descriptor_close(&screen->descriptor);
    screen->is_open = false;
}

static void tell_guard(struct screen *screen, bool is_entered)
{
    screen->is_entered = is_entered;
    if (screen->guard.socket >= 0)
        send(screen->guard.socket, &is_entered, 1, MSG_NOSIGNAL);
}

void screen_enter(struct screen *screen)
{
    tell_guard(screen, true);
    tcsetattr(screen->descriptor, TCSANOW, &screen->raw);
    file_write_all(screen->descriptor, ENTER, strlen(ENTER));
}

void screen_leave(struct screen *screen)
{
    if (!screen->is_entered)
        return;
    restore(screen, screen->descriptor);
    tell_guard(screen, false);
}

struct screen_size screen_measure(const struct screen *screen)
{
    struct winsize window = {0};
    ioctl(screen->descriptor, TIOCGWINSZ, &window);
    return (struct screen_size){window.ws_col ? window.ws_col : USUAL_WIDTH,
                                window.ws_row ? window.ws_row : USUAL_HEIGHT};
}

// Each line is placed rather than followed by a newline, so that the screen never scrolls.
void screen_append_drawing(struct buffer *out, const char *lines)
{
    buffer_append_text(out, "\033[H");
    for (int row = 1; *lines; row++) {
        int length = (int)strcspn(lines, "\n");
        buffer_format(out, "\033[%dH%.*s\033[K", row, length, lines);
        lines += length + (lines[length] == '\n');
    }
    buffer_append_text(out, "\033[J");
}
