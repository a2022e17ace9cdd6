"""What the agent assumes of CUPTI, asked of CUPTI itself by a client that is not the agent.

The captures are the callbacks, records and results in their order, and the raw buffers.
"""
import functools
import json

from gpu_checks import PROGRAMS, SCRATCH, find_cupti, main, require_equal, run


@functools.cache
def watch():
    output = run([PROGRAMS / "cupti_probe", find_cupti(), "watch", SCRATCH / "buffers.bin"]).stdout
    (SCRATCH / "cupti.jsonl").write_text(output)
    return [json.loads(line) for line in output.splitlines()]


def seen(kind):
    return [line[1:] for line in watch() if line[0] == kind]


def plain_launch():
    """The callbacks from the start of the first launch to its end, and its kernel's correlation."""
    callbacks = [line for line in watch() if line[0] in ("enter", "exit")]
    end = callbacks.index(["exit", *callbacks[0][1:]])
    correlation, = [correlation for _, correlation, node in seen("kernel") if not node]
    return [line[1:] for line in callbacks[:end] if line[0] == "enter"], correlation


def check_cupti_accepts_every_call():
    assert seen("result")
    require_equal([call for call, result in seen("result") if result], [])


def check_a_triple_chevron_launch_calls_back_with_its_kernels_correlation():
    callbacks, correlation = plain_launch()
    assert correlation in [own for _, _, own in callbacks], (callbacks, correlation)
    return ", ".join(f"{name} ({number})" for name, number, _ in callbacks)


def check_a_launch_leaves_a_record_of_its_call():
    callbacks, correlation = plain_launch()
    correlations = {own for _, _, own in callbacks}
    domains = [domain for domain, _, own, _ in seen("call") if own in correlations]
    assert domains, f"no call has the correlation {correlation}"
    return (f"{len(callbacks)} nested callbacks have {len(correlations)} correlations, and records "
            f"from: {', '.join(sorted(domains))}")


def check_thread_ids_are_the_kernels():
    _, correlation = plain_launch()
    require_equal({tid for _, _, own, tid in seen("call") if own == correlation}, {*seen("tid")[0]})


def check_a_replayed_node_leads_back_to_the_one_that_was_captured():
    captured, _ = seen("node")[0]
    originals = {node: original for node, original in seen("node") if original}
    chain = [node for _, _, node in seen("kernel") if node]
    require_equal(len(chain), 1)
    while chain[-1] in originals and len(chain) < 10:
        chain.append(originals[chain[-1]])
    require_equal(chain[-1], captured)
    return " <- ".join(map(hex, chain))


def check_visible_devices_are_numbered_from_zero():
    numbers = sorted({number for _, number, is_visible in seen("device") if is_visible})
    assert numbers and numbers == list(range(len(numbers))), seen("device")


main(globals())
