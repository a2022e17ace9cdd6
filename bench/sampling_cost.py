"""What sampling costs: the program's speed, the recorder's time, and the file's size."""
import contextlib
import math
import pathlib
import signal
import statistics
import time
from typing import Callable, ContextManager, Iterator, Sequence

from results import Result, bytes_text, seconds_text
from workbench import (FIXTURES, PATIENCE_S, WORKLOADS, Command, Failure, Unavailable, Workbench,
                       in_turn, require)

SLEEPERS = 1000

# Two equal processes: their ids, and a function that times a burst of one's work.
Twins = tuple[Sequence[int], Callable[[int], float]]
StartTwins = Callable[[Workbench, Sequence[Command]], ContextManager[Twins]]  # Given two prefixes.
Describe = Callable[[Sequence[float]], str]  # From ratios of times to a figure.


def recording_by(bench: Workbench, sampler: str) -> Command:
    return bench.recording(bench.scratch(".lw"), "--sampler", sampler)


def perf_recording(bench: Workbench, path: pathlib.Path, *events: str) -> Command:
    """perf at lanewise's rate, with stacks that need no frame pointers."""
    require("perf")
    command = ["perf", "record", "--quiet", "--no-buildid-cache", "--no-bpf-event", "-o", path,
               "--call-graph=dwarf", "--event=cpu-clock/freq=191/",
               *(f"--event={event}" for event in events)]
    if not bench.works(["perf", "stat", "--event=cpu-clock", "true"]):
        raise Unavailable("is refused here")
    return command


def beside_perf(measure: Callable[[], str]) -> str:
    try:
        return f"perf: {measure()}"
    except Unavailable as reason:
        return f"perf not measured: it {reason}"


@contextlib.contextmanager
def attached(bench: Workbench, profiler: Command, pid: int) -> Iterator[None]:
    with bench.started([*profiler, "-p", pid]) as process:
        time.sleep(bench.size(1000, 200) / 1000)
        yield
        if process.poll() is not None:
            raise Failure(f"{profiler[0]} ended early: {process.communicate()[1].strip()}")
        process.send_signal(signal.SIGINT)
        process.communicate(timeout=PATIENCE_S)


def time_pairs(time_burst: Callable[[int], float], profiled: int, pairs: int) -> list[float]:
    """The profiled twin's time over the other's. They take turns at going first."""
    ratios = []
    for pair in range(pairs):
        spent = {twin: time_burst(twin) for twin in sorted((0, 1), reverse=pair % 2 == 1)}
        ratios.append(spent[profiled] / spent[1 - profiled])
    return ratios


def attached_slowdowns(bench: Workbench, start: StartTwins, profiler: Command) -> list[float]:
    """The profiler is attached to one twin, and then to the other."""
    ratios = []
    with start(bench, ([], [])) as (pids, time_burst):
        for profiled, pid in enumerate(pids):
            with attached(bench, profiler, pid):
                ratios += time_pairs(time_burst, profiled, bench.size(80, 1))
    return ratios


def launched_slowdowns(bench: Workbench, start: StartTwins, profiler: Command) -> list[float]:
    """The twins are new in each round, since one process may be a little faster than another."""
    ratios = []
    for _ in range(bench.size(8, 1)):
        with start(bench, ([*profiler, "--"], [])) as (_, time_burst):
            time_pairs(time_burst, 0, bench.size(2, 0))
            ratios += time_pairs(time_burst, 0, bench.size(20, 1))
    return ratios


def median_text(values: Sequence[float], decimals: int) -> str:
    """The median, and the ranks between which the true one lies 95 times in 100."""
    ordered = sorted(values)
    outside = max(0, math.floor(len(ordered) / 2 - 0.98 * math.sqrt(len(ordered))) - 1)
    return (f"{statistics.median(ordered):.{decimals}%} "
            f"({ordered[outside]:.{decimals}%} to {ordered[-1 - outside]:.{decimals}%})")


def throughput_text(ratios: Sequence[float]) -> str:
    return median_text([1 / ratio for ratio in ratios], 1)


def slowdown_text(ratios: Sequence[float]) -> str:
    return median_text([ratio - 1 for ratio in ratios], 2)


def compare_with_perf(bench: Workbench, start: StartTwins, describe: Describe) -> Result:
    profiler = bench.recording(path := bench.scratch(".lw"))
    figure = describe(attached_slowdowns(bench, start, profiler))
    if not bench.total(path, "stacks", "time_ns"):
        raise Failure("nothing was recorded")
    return Result(figure, beside_perf(lambda: describe(
        attached_slowdowns(bench, start, perf_recording(bench, bench.scratch())))))


def compare_with_ptrace(bench: Workbench, start: StartTwins, describe: Describe) -> Result:
    timer = describe(launched_slowdowns(bench, start, recording_by(bench, "timer")))
    ptrace = describe(attached_slowdowns(bench, start, recording_by(bench, "ptrace")))
    return Result(timer, f"`--sampler ptrace`: {ptrace}")


@contextlib.contextmanager
def twin_servers(bench: Workbench, prefixes: Sequence[Command]) -> Iterator[Twins]:
    require("redis-server", "redis-benchmark")
    sockets = [bench.scratch(".sock") for _ in prefixes]

    def time_burst(twin: int) -> float:
        return bench.run(["redis-benchmark", "-s", sockets[twin], "-t", "set", "-c", 20, "-q",
                          "-n", bench.size(15_000, 2000)]).wall_s

    command = ["redis-server", "--port", 0, "--save", "", "--unixsocket"]
    with (bench.started([*prefixes[0], *command, sockets[0]]) as one,
          bench.started([*prefixes[1], *command, sockets[1]]) as two):
        deadline_s = time.monotonic() + 10
        while not all(socket.exists() for socket in sockets) and time.monotonic() < deadline_s:
            time.sleep(0.01)
        yield (one.pid, two.pid), time_burst


def server(bench: Workbench) -> Result:
    return compare_with_perf(bench, twin_servers, throughput_text)


def server_without_perf(bench: Workbench) -> Result:
    return compare_with_ptrace(bench, twin_servers, throughput_text)


@contextlib.contextmanager
def computing_twins(bench: Workbench, prefixes: Sequence[Command]) -> Iterator[Twins]:
    command = [bench.compile(WORKLOADS / "compute.c"), 30_000_000]
    with (bench.started([*prefixes[0], *command]) as first,
          bench.started([*prefixes[1], *command]) as second):
        def time_burst(twin: int) -> float:
            process = (first, second)[twin]
            assert process.stdin and process.stdout
            print(file=process.stdin, flush=True)
            return float(process.stdout.readline())

        yield (first.pid, second.pid), time_burst


def compute(bench: Workbench) -> Result:
    return compare_with_perf(bench, computing_twins, slowdown_text)


def compute_without_perf(bench: Workbench) -> Result:
    return compare_with_ptrace(bench, computing_twins, slowdown_text)


def share_of_core(bench: Workbench, profiler: Command, sleepers: int = SLEEPERS) -> str:
    command = [*profiler, "--", bench.compile(WORKLOADS / "crowd.c"),
               bench.size(sleepers, sleepers // 50), bench.size(3000, 100)]
    share, = in_turn(bench.size(3, 1), lambda: bench.run(command).said("share"))
    return f"{share:.2%} of a core"


def crowd(bench: Workbench) -> Result:
    profiler = recording_by(bench, "perf")
    if not bench.works([*profiler, "--", "true"]):
        raise Unavailable("needs perf events")
    return Result(share_of_core(bench, profiler),
                  beside_perf(lambda: share_of_core(bench, perf_recording(bench, bench.scratch()))
                              + ", seeing no sleeper"))


def crowd_without_perf(bench: Workbench) -> Result:
    return Result(share_of_core(bench, recording_by(bench, "timer")),
                  f"`--sampler ptrace`: {share_of_core(bench, recording_by(bench, 'ptrace'))}")


def file_size(bench: Workbench) -> Result:
    program = [bench.compile(FIXTURES / "record/turns.c"), bench.size(4000, 100)]
    path = bench.scratch()

    def measure(profiler: Command) -> str:
        bench.run([*profiler, "--", *program])
        return bytes_text(path.stat().st_size)

    return Result(measure(bench.recording(path)), beside_perf(
        lambda: measure(perf_recording(bench, path, "context-switches/period=1/"))))


def start_up(bench: Workbench) -> Result:
    def measure(profiler: Command) -> str:
        wall_s, = in_turn(bench.size(11, 1), lambda: bench.run([*profiler, "--", "true"]).wall_s)
        return seconds_text(wall_s)

    return Result(measure(bench.recording(bench.scratch(".lw"))),
                  beside_perf(lambda: measure(perf_recording(bench, bench.scratch()))))
