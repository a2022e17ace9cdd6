"""What a launch costs the thread that makes it, with and without tracing."""
import functools
import json
import shutil

from gpu_checks import (IS_BRIEF, PROGRAMS, SCRATCH, Recording, find_cupti, last_line, main,
                        require_equal, run, scene, total)

COUNT = 200 if IS_BRIEF else 20_000
TRIES = 5  # As in kernels.cuh.
ALLOWED_NS = 3000  # Beyond CUPTI's own cost, for callbacks and a stack.


def under_lanewise(name, *options):
    recording = Recording(name, scene("cost", COUNT), *options).require_whole()
    require_equal(total(recording.rows("kernels"), "count"), TRIES * COUNT)
    return recording.truth["launch_ns"]


def under_nsight():
    result = run(["nsys", "profile", "-t", "cuda", "-s", "none", "-o", SCRATCH / "cost",
                  *scene("cost", COUNT)], status=None)
    lines = [line for line in result.stdout.splitlines() if line.startswith('{"launch_ns"')]
    return json.loads(lines[0])["launch_ns"] if lines else None


@functools.lru_cache(maxsize=None)
def measure_costs():
    probe = [PROGRAMS / "cupti_probe", find_cupti(), "cost", COUNT]
    costs = {"bare": last_line(run(scene("cost", COUNT)))["launch_ns"],
             "with CUPTI's records": last_line(run(probe))["launch_ns"],
             "with lanewise's stacks": under_lanewise("stacks", "--sampler", "off"),
             "with sampling too": under_lanewise("sampled")}
    if shutil.which("nsys") and not IS_BRIEF:
        costs["under Nsight Systems"] = under_nsight()
    (SCRATCH / "launch_ns.json").write_text(json.dumps(costs))
    return costs


def check_every_launch_of_the_measurement_is_recorded():
    """All that a simulated driver can show, since its times say nothing of a real one's."""
    costs = measure_costs()
    assert all(cost > 0 for cost in costs.values() if cost is not None), costs


def check_a_launch_costs_little_more_than_cupti_itself():
    costs = measure_costs()
    figures = ", ".join(f"{cost} ns {name}" for name, cost in costs.items() if cost)
    extra_ns = costs["with lanewise's stacks"] - costs["with CUPTI's records"]
    assert extra_ns < ALLOWED_NS, figures
    return figures


main(globals())
