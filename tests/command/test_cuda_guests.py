"""Programs that run a CUPTI profiler of their own, on the simulation."""
import json
import sqlite3

import pytest

from harness import PYTHON, ROOT, lanewise, quality, rows, run, scratch, table, total, where
from simulated_cuda import (FOLDER, REAL_CUPTI, SOURCES, compile_against_headers, environment,
                            needs_toolkit)

pytestmark = needs_toolkit

OLD_KINETO, NEW_KINETO, XLA = "subscribes+clock", "clock", "subscribes+calls+finalises"
PROFILE = "start work stop"
FAULTS = ["errors", "foreign_buffers", "unasked_records", "mistimed_records", "unknown_threads"]


def play(habits, actions, *options, library="linked", status=0):
    """Records the job, and requires that its own profiles are those that it gets alone."""
    variables, path = environment(), scratch(".lw")
    command = [PYTHON, "-B", SOURCES / "profiled.py", FOLDER / f"libprofiler-{library}.so", habits,
               *actions.split()]
    alone = json.loads(run(command, env=variables, status=None).stdout)
    said = json.loads(lanewise("record", "-o", path, *options, "--", *command, env=variables,
                               status=status).stdout)
    assert said == alone
    assert total(said["profiles"], "kernels") == actions.count("work") * said["steps"]
    assert not any(profile[fault] for profile in said["profiles"] for fault in FAULTS)
    return path, said


def count_kernels(path):
    return {row["name"]: row["count"] for row in rows(path, "kernels")}


def device_of(path, *options, number=0):
    device, = where(rows(path, "devices", *options), device=number)
    assert device["span_ns"] == device["busy_ns"] + device["idle_ns"] + device["unseen_ns"]
    return device


@pytest.mark.parametrize("habits", [OLD_KINETO, NEW_KINETO, "subscribes", "subscribes+calls"])
@pytest.mark.parametrize("library, beginning", [("linked", "load init train"),
                                                ("linked", "init train load"),
                                                ("looks_up", "init train load")])
def test_each_profile_is_as_it_is_alone_and_recording_resumes(habits, library, beginning):
    path, said = play(habits, f"{beginning} {PROFILE} resumed train {PROFILE} resumed train",
                      library=library)
    assert count_kernels(path) == {"ours": 3 * said["steps"]}
    assert device_of(path)["unseen_ns"] >= total(said["profiles"], "kernel_ns")
    facts = quality(path)
    assert not any(facts.get(name) for name in ("lost_events", "unlinked_ops", "unfinished_ops"))
    assert all(row["latency_p50_ns"] < 10**9 and row["stack"] for row in rows(path, "launches"))
    assert "clock" not in str(table(path, "quality")["warnings"])


@pytest.mark.parametrize("habits, library", [(XLA, "looks_up"),
                                             (OLD_KINETO + "+finalises", "linked")])
def test_after_a_profiler_finalises_cupti_the_rest_is_unseen(habits, library):
    path, said = play(habits, f"init train load {PROFILE} detached train {PROFILE} train",
                      library=library)
    assert count_kernels(path) == {"ours": said["steps"]}
    assert device_of(path)["unseen_ns"] >= 4 * said["steps"] * said["kernel_ns"]


@pytest.mark.parametrize("habits", [OLD_KINETO, NEW_KINETO])
def test_a_profile_of_the_whole_run_leaves_a_device_that_is_unseen_and_never_idle(habits):
    path, _ = play(habits, "load init start work toggle work stop")
    device = device_of(path)
    assert device["name"] and device["unseen_ns"] == device["span_ns"] > 0
    assert where(rows(path, "summary"), kind="device_unseen")


def test_a_kernel_that_is_running_as_the_profile_starts_is_counted_and_unseen():
    path, said = play(NEW_KINETO, f"load init hog train {PROFILE} resumed train")
    assert quality(path)["unfinished_ops"] == 1
    hogged = device_of(path, number=1)
    assert hogged["unseen_ns"] == hogged["span_ns"] >= 2 * said["steps"] * said["kernel_ns"]


def test_a_job_that_is_killed_within_its_profile_is_unseen_to_the_end():
    path, said = play(NEW_KINETO, "load init train start train die", status=128 + 9)
    assert device_of(path)["unseen_ns"] >= said["steps"] * said["kernel_ns"]


@pytest.mark.parametrize("habits", [OLD_KINETO, NEW_KINETO, XLA])
def test_after_the_duration_nothing_is_left_on_and_a_profiler_still_works(habits):
    play(habits, f"load init train detached {PROFILE}", "--duration", 2)


@pytest.mark.parametrize("binding", ["-Wl,-z,lazy", "-Wl,-z,relro,-z,now"])
def test_calls_to_nvidias_own_library_can_be_redirected(binding):
    program = scratch()
    compile_against_headers(f"-I{ROOT / 'agent'}", SOURCES / "redirected.c",
                            ROOT / "agent/core/redirect.c", REAL_CUPTI, binding,
                            f"-Wl,-rpath,{REAL_CUPTI.parent}", "-o", program)
    assert run([program, REAL_CUPTI], status=None).returncode == 0


@pytest.fixture(scope="module")
def interrupted():
    return play(NEW_KINETO, f"load init train {PROFILE} resumed train")[0]


def names_in(row):
    return {frame["function"] for frame in row["stack"] or []}


def test_nobody_is_blamed_for_unseen_time(interrupted):
    device = device_of(interrupted)
    idle, path = rows(interrupted, "idle"), rows(interrupted, "critical-path")
    assert total(idle, "time_ns") == device["idle_ns"]
    assert any("load_batch" in names_in(row) for row in idle)
    assert not any(names_in(row) & {"work", "resumed"} for row in idle)
    assert total(where(path, kind="unseen"), "time_ns") == device["unseen_ns"]
    finding, = where(rows(interrupted, "summary"), kind="device_unseen")
    assert finding["share"] == pytest.approx(device["unseen_ns"] / device["span_ns"], abs=1e-4)
    assert "own profiler" in lanewise("report", interrupted).stdout


def test_selections_share_out_the_unseen_time(interrupted):
    database = scratch(".sqlite")
    lanewise("export", interrupted, "-f", "sqlite", "-o", database)
    (start_ns, end_ns), = sqlite3.connect(database).execute(
        "SELECT start_ns, end_ns FROM device_spans WHERE kind = 'unseen'")
    middle = f"{(start_ns + end_ns) // 2}ns"
    halves = [("--to", middle), ("--from", middle)]
    times = [device_of(interrupted, *half)["unseen_ns"] for half in halves]
    assert all(times) and sum(times) == device_of(interrupted)["unseen_ns"] == end_ns - start_ns
    assert times == [total(where(rows(interrupted, "critical-path", *half), kind="unseen"),
                           "time_ns") for half in halves]


@pytest.mark.parametrize("form", ["chrome", "perfetto"])
def test_an_export_keeps_the_unseen_time(interrupted, form):
    exported = scratch()
    lanewise("export", interrupted, "-f", form, "-o", exported)
    assert b"own profiler had CUPTI" in exported.read_bytes()
    if form == "chrome":
        assert device_of(exported) == device_of(interrupted)
