"""Recordings made by earlier releases, which every later one must read whole. Never remake them.

format-1/device.lw is OpenCL on PoCL, then NVTX; cuda.lw a graph on the simulated driver; locks.lw a
queue at a mutex, by the fallback sampler; probes.lw Python with probes; trials.lw a campaign.
"""
import pytest

from harness import FIXTURES, lanewise, quality, rows, scratch, total, under, where

FIRST = FIXTURES / "format-1"


@pytest.mark.parametrize("name, samples", [
    ("device", 98), ("cuda", 6), ("locks", 278), ("probes", 7), ("trials", 40)])
def test_version_1_opens_undamaged_and_exports(name, samples):
    path = FIRST / f"{name}.lw"
    facts = quality(path)
    assert (facts["complete"], facts["skipped_events"], facts["samples"]) == (True, 0, samples)
    assert lanewise("report", path, "--strict").stdout
    lanewise("export", path, "-f", "chrome", "-o", scratch(".json"))


def test_version_1_keeps_opencl_work_and_ranges():
    path = FIRST / "device.lw"
    (device,) = rows(path, "devices")
    assert (device["ops"], device["unlinked_ops"], device["compute_ns"]) == (48, 0, 12_014_560)
    assert total(under(rows(path, "launches"), "main", "backward"), "count") == 12
    assert where(rows(path, "spans"), name="step", count=5, total_ns=40_980_196)


def test_version_1_keeps_the_stacks_that_captured_a_graph():
    launches = rows(FIRST / "cuda.lw", "launches")
    assert total(launches, "count") == 20
    assert total(under(launches, "backward"), "total_ns") == 4_000_000


def test_version_1_keeps_sleeps_and_lock_holders():
    waits = under(rows(FIRST / "locks.lw", "locks"), "enter")
    assert total(waits) == pytest.approx(1_868_710_508, rel=0.1)
    assert total(under(waits, "linger", column="holder_stack")) > total(waits) / 2


def test_version_1_keeps_probes_their_rules_and_python_frames():
    path = FIRST / "probes.lw"
    spans = {row["name"]: (row["count"], row["unclosed"]) for row in rows(path, "spans")}
    assert spans == {"python:gc": (16, 0), "pause": (16, 1)}
    assert under(rows(path, "stacks"), "<module>", "collect")


def test_version_1_keeps_steps_and_trials():
    path = FIRST / "trials.lw"
    assert len(where(rows(path, "steps"), function="sum")) == 40
    outcomes = {row["outcome"]: row["count"] for row in rows(path, "faults") if row["count"]}
    assert outcomes == {"sdc": 8, "crash": 2}
