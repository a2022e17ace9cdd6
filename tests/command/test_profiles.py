"""Stack profiles: folded stacks, the text of perf script, and pprof."""
import gzip
import json

import pytest

import wire
from chrome_events import functions, saved
from harness import CORPUS, lanewise, needs_corpus, rows, table, total


def weights(path, column="samples"):
    return {";".join(functions(row)): row[column] for row in rows(path, "stacks")}


def warnings(path):
    return " ".join(table(path, "stacks")["warnings"])


FOLDED = "# a note\nmain;bake;heat oven 5\nmain;step 2 3\n\nmain;bake;heat oven\t1\n"


@pytest.mark.parametrize("content", [
    FOLDED.encode(), FOLDED.replace("\n", "\r\n").encode(), FOLDED.replace("\n", "\r").encode(),
    FOLDED.encode("utf-16"), FOLDED.encode("utf-8-sig"), FOLDED.rstrip().encode(),
    gzip.compress(FOLDED.replace("\n", "  \n").encode())], ids=range(7))
def test_only_the_last_field_of_a_folded_line_is_its_count_however_it_is_saved(content):
    assert weights(path := saved(content)) == {"main;bake;heat oven": 6, "main;step 2": 3}
    assert not warnings(path)


def test_folded_lines_without_a_usable_count_are_counted_and_skipped():
    path = saved(f"a;b 2\nno count\na 1\nc {10 ** 30}\n")
    assert weights(path) == {"a;b": 2, "a": 1}
    assert "do not end in a count" in warnings(path) and "absurd" in warnings(path)
    lanewise("report", path, "--strict", status=1)


def test_a_folded_line_may_be_longer_than_the_head_that_tells_the_format():
    (row,) = rows(saved(";".join(["recurse"] * 20000) + " 7\n"), "stacks")
    assert (len(row["stack"]), row["samples"]) == (20000, 7)


def test_an_endless_line_is_refused_by_its_limit():
    path = saved(gzip.compress(b"a;b 1\nc 2\n" + b"x" * (17 << 20), 1))
    assert "16 MiB" in lanewise("report", path, status=1).stderr


PERF = """# captured on: Monday
pool 2 worker  41/43 [001]  100.002000:    1000000 cpu-clock:ppp:
\t    1607 helper+0xb7 (inlined)
\t    1607 _ZN4oven4heatEi+0x11 (/opt/my shop/bake (deleted))
  oven.cpp:35
\t    7f00 [unknown] (/usr/lib/libc.so.6)

pool 2 worker  41/43 [001]  100.002500: PERF_RECORD_LOST lost 12
pool 2 worker  41/43 [001]  100.009000:    1000000 cpu-clock:ppp:
\t    2000 knead(int, char) (/opt/my shop/bake)

pool 2 worker  41/43 [001]  100.009500:          1 page-faults:
\t    3000 touch (/opt/my shop/bake)
"""


def test_perf_script_is_read_from_its_fixed_fields_so_names_may_hold_spaces():
    path = saved(PERF)
    assert weights(path, "time_ns") == {"[libc.so.6];oven::heat;helper": 1_000_000,
                                        "knead(int, char)": 1_000_000}
    deep = max(rows(path, "stacks"), key=lambda row: len(row["stack"]))
    assert (deep["thread"], deep["pid"], deep["tid"]) == ("pool 2 worker", 41, 43)
    heat, helper = deep["stack"][1:]
    assert (heat["file"], heat["line"], helper["inlined"]) == ("oven.cpp", 35, True)
    assert heat["module"] == "/opt/my shop/bake (deleted)"


def test_a_python_script_is_not_taken_for_perf_script():
    script = saved("class Images:\n    size = 640\n    def load(self):\n        return 640\n"
                   "limit = 5\n    def run(self): pass\n")
    assert "not a recording" in lanewise("report", script, status=1).stderr


def test_perf_script_says_what_it_lost_and_what_it_left_out():
    facts = {row["name"]: row["value"] for row in rows(saved(PERF), "quality")}
    assert facts["lost_events"] == 12
    assert "other than cpu-clock" in warnings(saved(PERF))


@pytest.mark.parametrize("sample, count, time_ns", [
    ("     bake 7 5.00{}000: 250000 cpu-clock:  401000 knead+0x4 (/bin/bake)\n", 3, 750_000),
    ("bake     7 250000 cpu-clock:\n\t40100{} knead (/bin/bake)\n\n", 3, 750_000),
    ("bake 7 5.00{}000: 31337 cycles:u:\n\t401000 knead (/bin/bake)\n\n", 3, 3_000_000),
    ("bake     7 1000 cycles:u:\n\t40100{} knead (/bin/bake)\n\n", 3000, None),
    ("bake 7 5.00{}000: 1000 cache-misses:\n\t401000 knead (/bin/bake)\n\n", 3000, None),
    ("bake 7/7 5.00{}000:\n\t401000 knead\n\n", 3, None),
    ("bake 7\n\t40100{} knead (/bin/bake)\n\n", 3, None)])
def test_perf_samples_have_a_time_only_where_their_event_measures_it(sample, count, time_ns):
    (row,) = rows(saved("".join(sample.format(turn) for turn in (1, 2, 3))), "stacks")
    assert (functions(row), row["samples"], row["time_ns"]) == (["knead"], count, time_ns)


@pytest.mark.parametrize("sample", [
    "#worker 2  4107     5.00{}000:     250000 cpu-clock: \n\t          401000 add (/bin/b)\n\n",
    "#worker 2  4107 \n\t          40100{} add\n\n",
    "       #worker 2  4107            40100{} add (/bin/b)\n",
    "       #worker 2  4107     5.00{}000:            401000 add\n",
    "       #worker 2  4107     5.00{}000:     250000            401000 add (/bin/b)\n",
    "       #worker 2  4107     5.00{}000: cycles:     7ffd1000           401000 add (/bin/b)\n",
    "       #worker 2  4107     5.00{}000: cycles:            401000 add+0x4 (/bin/b) insn: 90\n",
    "#worker 2  4107 [001]  5.00{}000: timer:start: 1 ffff888100000000 \n\t 401000 add (b)\n\n"],
    ids=["chain", "few-fields", "no-time", "no-module", "period", "addr", "insn", "tracepoint"])
def test_perfs_other_fields_are_not_taken_for_the_thread_or_the_function(sample):
    path = saved("".join(sample.format(turn) for turn in (1, 2, 3)))
    (row,) = rows(path, "stacks")
    assert (row["thread"], row["tid"], functions(row), row["samples"]) == (
        "#worker 2", 4107, ["add"], 3)


def perf_samples(*samples):
    return saved("".join(f"bake 7 {5 + ms / 1000:.6f}: {period} {event}:\n\t1000 {name} (b)\n\n"
                         for ms, period, event, name in samples))


def test_of_several_events_perfs_best_measure_of_time_is_read_once():
    path = perf_samples(
        (0, 1, "page-faults", "touch"), (1, 900, "ref-cycles", "knead"),
        (1, 1000, "cpu_core/cycles/P", "knead"), (2, 1000, "cpu_atom/cycles/P", "stir"))
    assert weights(path, "time_ns") == {"knead": 1_000_000, "stir": 1_000_000}


def test_cycles_weigh_by_their_period_and_not_by_the_waits_between_them():
    starting = [(turn / 100, 1, "cycles", "exec") for turn in range(5)]
    crowded = [(ms, 2_000_000, "cycles", "knead") for ms in (9, 10, 17, 25, 26, 33, 41)]
    assert weights(perf_samples(*starting, *crowded), "time_ns") == {"exec": 5, "knead": 7_000_000}


def test_counted_events_weigh_by_their_period_and_their_noise_by_their_samples():
    def misses(count):
        return perf_samples(*[(ms, 10, "cache-misses", "warm") for ms in range(9)],
                            *[(9 + ms, 100_000, "cache-misses", "walk") for ms in range(count)])

    assert weights(misses(3), "samples") == {"warm": 90, "walk": 300_000}
    assert "counts of cache-misses" in lanewise("report", misses(3)).stderr
    said = lanewise("diff", misses(3), misses(4), "--view", "functions", "-f", "json").stdout
    assert [row["significant"] for row in json.loads(said)["rows"]] == [False, False]


def test_without_periods_perfs_first_burst_is_not_taken_for_the_rate():
    burst = [(ms, "", "cycles", "exec") for ms in (0, 0.005, 0.01, 0.016, 0.05, 0.3)]
    steady = [(ms + 0.3, "", "cycles", "knead") for ms in range(1, 11)]
    assert weights(perf_samples(*burst, *steady), "time_ns") == {
        "exec": 305_000, "knead": 10_000_000}


def test_perfs_own_file_is_refused_with_the_cure():
    said = lanewise("report", saved(b"PERFILE2" + bytes(96)), status=1).stderr
    assert "perf script -i FILE | lanewise report -" in said


STRINGS = ["", "samples", "count", "cpu", "microseconds", "main", "_Z4stirv", "bake.c",
           "/bin/bake", "thread", "baker", "inuse_space", "bytes"]


def pprof_profile(types=((1, 2), (3, 4)), samples=(([2, 1], [3, 30]), ([3, 1], [1, 10]))):
    """main calls stir, which is inlined into it, and an address with no symbol."""
    label = wire.message((1, 9), (2, 10))
    return wire.message(
        *[(1, wire.message((1, name), (2, unit))) for name, unit in types],
        *[(2, wire.message(*[(1, id) for id in stack], (2, b"".join(map(wire.varint, values))),
                           (3, label))) for stack, values in samples],
        *[(6, text) for text in STRINGS],
        (3, wire.message((1, 1), (2, 0x1000), (5, 8))),
        (5, wire.message((1, 1), (2, 5), (4, 7))), (5, wire.message((1, 2), (3, 6))),
        (4, wire.message((1, 1), (4, wire.message((1, 1), (2, 9))))),
        (4, wire.message((1, 2), (2, 1), (4, wire.message((1, 2))), (4, wire.message((1, 1))))),
        (4, wire.message((1, 3), (2, 1), (3, 0x1040))))


def test_pprof_gives_counts_times_inlined_frames_and_threads():
    path = saved(gzip.compress(pprof_profile()))
    assert weights(path, "time_ns") == {"main;main;stir": 30_000, "main;bake+0x40": 10_000}
    first = rows(path, "stacks")[0]
    assert (first["samples"], first["thread"], first["state"]) == (3, "baker", "running")
    assert [frame["inlined"] for frame in first["stack"]] == [False, False, True]
    assert (first["stack"][0]["file"], first["stack"][0]["line"]) == ("bake.c", 9)


def test_a_pprof_heap_profile_is_not_passed_off_as_time():
    path = saved(pprof_profile(types=[(1, 2), (11, 12)]))
    assert weights(path, "time_ns") == {"main;main;stir": None, "main;bake+0x40": None}
    assert "inuse_space" in warnings(path)


def test_a_pprof_profile_with_two_kinds_of_time_says_which_was_read():
    assert "'cpu', and not its 'main'" in warnings(saved(pprof_profile(types=[(5, 4), (3, 4)])))


def test_a_damaged_pprof_profile_keeps_what_is_intact_and_warns():
    cut = saved(pprof_profile()[:-3])
    assert weights(cut) == {"main;main;stir": 3, "main": 1} and "cut" in warnings(cut)
    negative = saved(pprof_profile(samples=[([1], [2, 20]), ([1], [-1, -10]), ([1], [1])]))
    assert weights(negative) == {"main": 2} and "negative" in warnings(negative)


@needs_corpus
@pytest.mark.parametrize("name", ["forks.txt", "one-sample.txt", "rust-mangled.txt"])
def test_real_perf_output_keeps_every_sample(name):
    path = CORPUS / "perf-script" / name
    headers = [line for line in path.read_text().splitlines() if line[:1].isalpha()]
    assert total(rows(path, "stacks"), "samples") == len(headers) and not warnings(path)
