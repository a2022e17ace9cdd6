"""profiled_steps.py torch|jax FOLDER PLAN: a job that profiles some of its own steps.

Each letter of PLAN is a stretch of steps: `p` is profiled, and `-` is not. A step launches one
arctangent. Prints how many of those each profile holds, and how many are inside its host events.
"""
import gzip
import json
import pathlib
import sys
import time

STEPS, WIDTH = 20, 1 << 22


def run_steps(step):
    for _ in range(STEPS):
        step()


def prepare_torch():
    import torch
    tensor = torch.ones(WIDTH, device="cuda")

    def step():
        torch.atan(tensor)
        torch.cuda.synchronize()

    def profile(folder):
        with torch.profiler.profile() as profiler:
            run_steps(step)
        profiler.export_chrome_trace(str(folder / "trace.json"))
        events = json.loads((folder / "trace.json").read_text(errors="replace"))["traceEvents"]
        return events, [event for event in events if event.get("cat") == "kernel"]

    return step, profile


def prepare_jax():
    import jax
    tensor = jax.device_put(jax.numpy.ones(WIDTH), jax.devices("gpu")[0])
    compiled = jax.jit(jax.numpy.arctan).lower(tensor).compile()

    def step():
        compiled(tensor).block_until_ready()

    def profile(folder):
        with jax.profiler.trace(folder, create_perfetto_trace=True):
            run_steps(step)
        path, = folder.rglob("perfetto_trace.json.gz")
        events = json.loads(gzip.decompress(path.read_bytes()))["traceEvents"]
        return events, [event for event in events if "kernel_details" in event.get("args", {})]

    return step, profile


def describe(events, kernels):
    """A wrong clock puts kernels outside the host's events, and a wrong id gives another thread."""
    host = [event for event in events if event.get("ph") == "X" and
            event["pid"] not in {kernel["pid"] for kernel in kernels}]
    start, end = min(e["ts"] for e in host), max(e["ts"] + e["dur"] for e in host)
    calls = [event for event in host if event.get("cat") == "cuda_runtime"]
    operator_threads = {event["tid"] for event in host if event.get("cat") == "cpu_op"}
    return {"kernels": len(kernels),
            "timed_kernels": sum(start <= k["ts"] <= end and k["dur"] > 0 for k in kernels),
            "calls": sorted({call["name"] for call in calls}),
            "calls_on_known_threads": all(call["tid"] in operator_threads for call in calls)}


def main(framework, folder, plan):
    step, profile = {"torch": prepare_torch, "jax": prepare_jax}[framework]()
    profiles = []
    for number, letter in enumerate(plan):
        if letter == "-":
            run_steps(step)
            continue
        own_folder = pathlib.Path(folder, str(number))
        own_folder.mkdir(parents=True)
        profiles.append(describe(*profile(own_folder)))
        time.sleep(1)  # For lanewise to come back.
    print(json.dumps({"steps": STEPS, "profiles": profiles}))


main(*sys.argv[1:])
