"""A real terminal to type into and read: a tmux server of the test's own."""
import re
import time

from harness import needs_program, run, scratch

needs_terminal = needs_program("tmux")


class Terminal:
    def __init__(self, *command):
        self.socket = scratch()
        self.tmux("-f", "/dev/null", "new-session", "-d", "-x", 100, "-y", 24, *command)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.tmux("kill-server")

    def tmux(self, *words):
        return run(["tmux", "-u", "-S", self.socket, *words]).stdout

    def press(self, *keys):
        self.tmux("send-keys", *keys)

    def wait_for(self, pattern):
        deadline = time.monotonic() + 30
        while not (found := re.search(pattern, text := self.tmux("capture-pane", "-p"))):
            assert time.monotonic() < deadline, text
            time.sleep(0.05)
        return found
