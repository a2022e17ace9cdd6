"""Phases, spans and idle gaps that are no longer than a sampling period get their own time."""
import os
import pathlib

import pytest

from harness import AS_USER, FIXTURES, PYTHON, build, record, rows, run, total, under

each_sampler = pytest.mark.parametrize("sampler", ["auto", "timer", "ptrace"])
needs_pocl = pytest.mark.skipif(not pathlib.Path("/etc/OpenCL/vendors/pocl.icd").exists(),
                                reason="needs PoCL (pocl-opencl-icd)")
ONE_WORKER = {**os.environ, "POCL_MAX_PTHREAD_COUNT": "1"}


@each_sampler
def test_within_a_brief_span_is_only_the_code_that_ran_in_it(sampler):
    path, said = record([build("brief_spans.c")], "--sampler", sampler, "--probe", "brief:*")
    found = rows(path, "stacks", "--within", "brief:query")
    assert total(under(found, "inside") + under(found, "rebuild")) > 0.65 * total(found)
    # It has half of the whole run, and a tenth of the span on a crowded machine.
    assert total(under(found, "outside")) < 0.25 * total(found)
    slowest = rows(path, "stacks", "--within", "brief:query", "--slowest", 10)
    assert total(under(slowest, "rebuild")) > 0.8 * total(under(found, "rebuild"))
    assert total(under(found, "rebuild")) == pytest.approx(said["rebuild"], rel=0.5)


@pytest.mark.parametrize("sampler, period_us", [("auto", 10_000), ("ptrace", 5000)])
def test_a_loop_on_an_exact_timer_is_not_sampled_in_step(sampler, period_us):
    path, said = record([build("metronome.c"), period_us], "--sampler", sampler)
    found = rows(path, "stacks")
    for name, time_ns in said.items():
        assert total(under(found, name)) > (0.6 if name == "rest" else 0.4) * time_ns


def test_the_fallback_samples_a_thread_whose_probe_hit_came_before_it_was_found():
    path, said = record([build("metronome.c")], "--sampler", "ptrace", "--probe", "metronome:*")
    assert total(under(rows(path, "stacks"), "beat")) > 0.7 * sum(said.values())


@each_sampler
@needs_pocl
def test_work_that_is_hidden_behind_a_brief_kernel_is_not_blamed_for_idleness(sampler):
    path, said = record([build("agents/overlap.c", "-lOpenCL"), 500], "--sampler", sampler,
                        user=AS_USER, env=ONE_WORKER)
    idle = rows(path, "idle")
    assert total(under(idle, "hidden")) < 0.3 * said["hidden"]
    for name in ("load", "prepare"):
        assert total(under(idle, name)) == pytest.approx(said[name], rel=0.3)


@needs_pocl
def test_python_frames_that_are_read_after_their_sample_count_for_their_own_moment():
    if run([PYTHON, "-c", "import pyopencl"], status=None).returncode:
        pytest.skip("needs python3-pyopencl")
    path, said = record([PYTHON, FIXTURES / "python/overlap.py"], env=ONE_WORKER)
    assert total(under(rows(path, "idle"), "tokenize")) > 0.7 * said["tokenize"]
