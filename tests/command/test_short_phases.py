"""Real samples, spans and device work share one clock, to well within a sampling period.

If they did not, code beside a brief span or idle gap would get as much of it as code inside.
tests/unit/test_placement.c checks the shares themselves.
"""
import os
import pathlib

import pytest

from harness import (AS_USER, FIXTURES, PYTHON, build, quality, record, rows, run, total, under,
                     where)

each_sampler = pytest.mark.parametrize("sampler", ["auto", "timer", "ptrace"])
needs_pocl = pytest.mark.skipif(not pathlib.Path("/etc/OpenCL/vendors/pocl.icd").exists(),
                                reason="needs PoCL (pocl-opencl-icd)")
ONE_WORKER = {**os.environ, "POCL_MAX_PTHREAD_COUNT": "1"}


@each_sampler
def test_within_a_brief_span_is_only_the_code_that_ran_in_it(sampler):
    path, _ = record([build("brief_spans.c")], "--sampler", sampler, "--probe", "brief:*")
    found = rows(path, "stacks", "--within", "brief:query")
    assert total(under(found, "inside")) > total(under(found, "outside"))
    assert under(rows(path, "stacks", "--within", "brief:query", "--slowest", 10), "rebuild")


@pytest.mark.parametrize("sampler, period_us", [("auto", 10_000), ("ptrace", 5000)])
def test_a_loop_on_an_exact_timer_is_not_sampled_in_step(sampler, period_us):
    path, said = record([build("metronome.c"), period_us], "--sampler", sampler)
    found = rows(path, "stacks")
    for name in said:
        assert under(found, name)


def test_the_fallback_samples_a_thread_whose_probe_hit_came_before_it_was_found():
    path, _ = record([build("metronome.c")], "--sampler", "ptrace", "--probe", "metronome:*")
    assert where(under(rows(path, "stacks"), "beat"), state="running")


@each_sampler
@needs_pocl
def test_work_that_is_hidden_behind_a_brief_kernel_is_not_blamed_for_idleness(sampler):
    path, _ = record([build("agents/overlap.c", "-lOpenCL"), 500], "--sampler", sampler,
                     user=AS_USER, env=ONE_WORKER)
    idle = rows(path, "idle")
    assert under(idle, "load") and under(idle, "prepare")
    # `hidden` may truly wait for a processor while the device idles. Only perf events tell such a
    # wait from running at that scale; the other samplers' shares are held to the simulator.
    running = where(idle, state="running")
    if quality(path)["sampler"] == "perf":
        assert total(under(running, "prepare")) > total(under(running, "hidden"))


@needs_pocl
def test_python_frames_that_are_read_after_their_sample_count_for_their_own_moment():
    if run([PYTHON, "-c", "import pyopencl"], status=None).returncode:
        pytest.skip("needs python3-pyopencl")
    path, _ = record([PYTHON, FIXTURES / "python/overlap.py"], env=ONE_WORKER)
    running = where(rows(path, "idle"), state="running")
    assert total(under(running, "tokenize")) > total(under(running, "hidden"))
