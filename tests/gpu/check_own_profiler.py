"""Programs that start a profiler of their own. LANEWISE_GPU_PYTHON has PyTorch or JAX."""
import pathlib
import tempfile

from gpu_checks import (PYTHON, SCRATCH, Recording, Skip, last_line, main, require_equal, run,
                        total)

PROBES = {"torch": "import torch; torch.ones(1).cuda()", "jax": "import jax; jax.devices('gpu')"}


def job(framework, plan):
    return [PYTHON, pathlib.Path(__file__).with_name("profiled_steps.py"), framework,
            tempfile.mkdtemp(dir=SCRATCH), plan]


def compare(name, framework, plan, *options, **variables):
    """Requires that the job's profiles are those that it gets alone."""
    if run([PYTHON, "-c", PROBES[framework]], status=None).returncode:
        raise Skip(f"{PYTHON} has no {framework} for CUDA; name another in LANEWISE_GPU_PYTHON")
    alone = last_line(run(job(framework, plan), **variables))
    assert all(profile["timed_kernels"] >= alone["steps"] for profile in alone["profiles"]), alone
    recording = Recording(name, job(framework, plan), *options, **variables)
    require_equal(recording.truth, alone)
    return recording


def require_seen(recording, stretches):
    marks = [row for row in recording.rows("launches") if "atan" in row["name"]]
    require_equal(total(marks, "count"), stretches * recording.truth["steps"])
    assert all(0 <= row["latency_p50_ns"] < 10**6 for row in marks), marks
    device, = recording.rows("devices")
    assert device["unseen_ns"], device
    return f"{device['unseen_ns'] / 1e6:.0f} ms unseen"


def check_torch_profiles_are_whole_and_lanewise_comes_back_after_each():
    return require_seen(compare("torch", "torch", "-p-p-"), 3)


def check_a_torch_profile_may_come_first():
    return require_seen(compare("first", "torch", "p-"), 1)


def check_torch_may_tear_cupti_down():
    return require_seen(compare("teardown", "torch", "-p-p", TEARDOWN_CUPTI="1"), 1)


def check_torch_profiles_are_whole_after_the_duration():
    compare("duration", "torch", "p" * 20, "--duration", 12)


def check_jax_profiles_are_whole():
    recording = compare("jax", "jax", "-p-p")
    assert total(recording.rows("devices"), "unseen_ns"), recording.rows("devices")


main(globals())
