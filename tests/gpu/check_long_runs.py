"""What shows only after minutes, or after millions of records."""
from gpu_checks import (IS_BRIEF, Recording, calls_named, main, of_category, require_equal, scene,
                        total)

ALLOWED_SKEW_US = 50


def check_the_clocks_stay_together():
    recording = Recording("heartbeat", scene("heartbeat", 300 if IS_BRIEF else 150_000))
    events = recording.require_whole().events()
    calls = {event["args"].get("correlation"): event
             for event in reversed(of_category(events, "cuda_runtime", "cuda_driver"))}
    waits = calls_named(events, "cudaDeviceSynchronize")
    kernels = of_category(events, "kernel")
    require_equal(len(kernels), len(waits))
    delay_us = min(kernel["ts"] - calls[kernel["args"]["correlation"]]["ts"] for kernel in kernels)
    slack_us = min(wait["ts"] + wait["dur"] - kernel["ts"] - kernel["dur"]
                   for kernel, wait in zip(kernels, waits))
    figures = (f"at least {delay_us:.1f} us from a launch to its kernel, and {slack_us:.1f} us "
               f"from its end to the end of the wait, over {len(kernels)} kernels")
    assert min(delay_us, slack_us) > -ALLOWED_SKEW_US, figures
    return figures


def check_a_long_graph_replay_leaks_nothing_and_keeps_its_times():
    """With a pool of 8 buffers, tracing kernels alone has gone wrong after 0.9 million records."""
    recording = Recording("long_graph", scene("long_graph", 200 if IS_BRIEF else 30_000))
    found = recording.require_whole().rows("kernels")
    spins = [row for row in found if row["name"] == "spin(long)"]
    require_equal(total(spins, "count"), recording.truth["kernels"])
    assert spins[0]["min_ns"] >= 500 and spins[0]["max_ns"] < 100e6, spins
    assert recording.truth["lost_bytes"] < 8 << 20, recording.truth
    size = recording.path.stat().st_size / total(found, "count")
    return f"{total(found, 'count')} operations, {size:.1f} bytes each"


main(globals())
