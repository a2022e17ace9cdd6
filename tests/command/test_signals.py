"""lanewise as a wrapper, under schedulers, shells and container runtimes."""
import os
import pathlib
import select
import signal

import pytest

from harness import (LANEWISE, PYTHON, lanewise, needs_root, quality, rows, run, scratch, started,
                     under)
from terminal import Terminal, needs_terminal

# It outlasts the time for which lanewise holds a signal back, so a second copy would show.
JOB = """
import os, signal, sys, time
heard = {int(sys.argv[1])}
signal.pthread_sigmask(signal.SIG_BLOCK, heard)
if sys.argv[2:]:
    os.setsid()
    time.sleep(0.5)
print(os.getpid(), flush=True)
def save_checkpoint():
    while arrival := signal.sigtimedwait(heard, 0.6):
        print(arrival.si_signo)
print(signal.sigwait(heard))
save_checkpoint()
sys.exit(7)
"""


def family_of(pid):
    children = pathlib.Path(f"/proc/{pid}/task/{pid}/children").read_text().split()
    return [pid, *map(int, children)]


def to_each(order):
    def send(pid, number):
        for member in order(family_of(pid)):
            os.kill(member, number)
    return send


SENDERS = {"lanewise": os.kill, "group": os.killpg, "each": to_each(list),
           "each-backwards": to_each(reversed)}


def heard_by_job(send, number, *job_words, options=()):
    command = [LANEWISE, "record", "-q", "-o", path := scratch(".lw"), *options, "--",
               PYTHON, "-c", JOB, int(number), *job_words]
    with started(command) as recorder:
        recorder.stdout.readline()
        send(recorder.pid, number)
        heard = recorder.communicate(timeout=30)[0].split()
    assert recorder.returncode == 7 and quality(path)["complete"]
    return list(map(int, heard)), path


@pytest.mark.parametrize("sender, number", [
    *(("lanewise", number) for number in (signal.SIGHUP, signal.SIGINT, signal.SIGUSR1,
                                          signal.SIGUSR2, signal.SIGTERM)),
    ("group", signal.SIGTERM), ("each", signal.SIGUSR1), ("each-backwards", signal.SIGRTMIN),
    ("group", signal.SIGRTMIN), ("each", signal.SIGRTMIN)])
def test_a_signal_reaches_the_job_once_and_recording_goes_on(sender, number):
    heard, path = heard_by_job(SENDERS[sender], number)
    assert heard == [number] and under(rows(path, "stacks"), "save_checkpoint")


@pytest.mark.parametrize("sender", ["group", "each"])
def test_a_job_that_has_left_the_group_gets_it_once_too(sender):
    assert heard_by_job(SENDERS[sender], signal.SIGTERM, "apart")[0] == [signal.SIGTERM]


def test_signals_are_passed_on_after_the_duration_too():
    assert heard_by_job(os.kill, signal.SIGTERM, options=["-d", 0.001])[0] == [signal.SIGTERM]


@pytest.mark.parametrize("number, status", [(signal.SIGINT, -signal.SIGINT), (signal.SIGTERM, 143),
                                            (signal.SIGQUIT, 131)])
def test_lanewise_dies_of_an_interrupt_only(number, status):
    said = lanewise("record", "-o", scratch(), "--", "sh", "-c", f"kill -{number:d} $$",
                    user=["env", "--default-signal"], status=status)
    assert "Recorded" in said.stderr


def test_ctrl_c_ends_a_shells_loop():
    job = f"{PYTHON} -uc 'print(); import time; time.sleep(30)'"
    loop = f"for n in 1 2; do {LANEWISE} record -qo {scratch()} {job}; done"
    with started(["env", "--default-signal", "bash", "-c", loop]) as shell:
        shell.stdout.readline()
        os.killpg(shell.pid, signal.SIGINT)
        assert shell.communicate(timeout=20)[0] == "" and shell.returncode == -signal.SIGINT


@needs_root
def test_as_process_1_it_reaps_orphans_and_passes_on_the_status():
    container = ["unshare", "--pid", "--fork", "--mount-proc"]
    if run([*container, "true"], status=None).returncode:
        pytest.skip("needs process namespaces")
    script = ("orphan=$(sh -c 'sleep 0.05 >&- & echo $!');"
              "while [ -e /proc/$orphan ]; do sleep 0.01; done; kill -TERM 1; sleep 30")
    lanewise("record", "-o", scratch(), "--", "sh", "-c", script, user=container, status=143,
             timeout=20)


def test_a_signal_from_the_job_to_its_parent_goes_to_ours():
    script = 'trap "echo ready" USR1; "$0" record -qo "$1" sh -c \'kill -USR1 $PPID; sleep 1\''
    assert run(["sh", "-c", f"{script}; echo $?", LANEWISE, scratch()]).stdout == "ready\n0\n"


def test_a_pipe_that_the_job_closes_is_closed():
    command = [LANEWISE, "record", "-o", scratch(), "--", "sh", "-c", "exec >&-; read go"]
    with started(command, stdin=-1) as recorder:
        assert select.select([recorder.stdout], [], [], 30)[0] and not recorder.stdout.read()


@needs_terminal
def test_a_job_with_a_group_of_its_own_can_read_the_terminal_and_be_suspended():
    with Terminal("bash", "--norc") as terminal:
        job = "timeout 60 sh -c 'echo up$?; sed s/in/out/'"
        terminal.press(f"{LANEWISE} record -qo {scratch()} {job}", "Enter")
        terminal.wait_for("up0")
        terminal.press("in1", "Enter")
        terminal.wait_for("out1")
        terminal.press("C-z")
        terminal.wait_for("Stopped")
        terminal.press("fg; echo status $?", "Enter")
        terminal.wait_for(r"fg; echo.*\n.*record")
        terminal.press("in2", "Enter")
        terminal.wait_for("out2")
        terminal.press("C-d")
        terminal.wait_for("status 0")
