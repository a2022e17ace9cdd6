"""CUDA programs whose answers are known."""
from gpu_checks import (Recording, Skip, calls_named, functions, main, of_category, require_equal,
                        require_near, scene, total, under)

KERNEL_NS = 400_000
BYTES = 1 << 20


def require_site(launches, site, count, duration_ns):
    found = under(launches, site)
    require_equal(total(found, "count"), count)
    require_near(total(found, "total_ns") / count, duration_ns, 0.05, 10_000)
    return found


def check_every_launch_has_its_stack_and_time():
    recording = Recording("train", scene("train", 20)).require_whole()
    launches = recording.rows("launches")
    require_equal({row["name"] for row in launches}, {"spin(long)"})
    for multiple, site in enumerate(["forward", "backward", "reduce"], 1):
        for row in require_site(launches, site, 20, multiple * KERNEL_NS):
            assert {"step", "main"} <= set(functions(row)), functions(row)
            assert site in functions(row)[-3:] and "spin" not in functions(row), functions(row)
    assert len(launches) == 3, [(row["count"], functions(row)) for row in launches]
    idle, preparing_ns = recording.rows("idle"), recording.truth["preparing_ns"]
    assert total(idle, "time_ns") >= preparing_ns, "the device was idle for all of that time"
    require_near(total(under(idle, "prepare_batch"), "time_ns"), preparing_ns, 0.2)  # Sampled.
    device, = recording.rows("devices")
    assert device["name"], "the device has no name"
    events = recording.events()
    first = of_category(events, "kernel")[0]["args"]
    require_equal([*first["grid"], *first["block"], first["shared memory"]],
                  [2, 3, 4, 8, 4, 2, 512])
    assert first["registers per thread"] > 0
    waits = calls_named(events, "cudaStreamSynchronize")
    last_kernels = of_category(events, "kernel")[2::3]
    require_equal([len(waits), len(last_kernels)], [20, 20])
    for wait, kernel in zip(waits, last_kernels):
        require_equal(wait["args"].get("waits for"), [kernel["args"]["correlation"]])
    return device["name"]


def check_copies_and_sets_have_their_bytes_and_memory():
    recording = Recording("copies", scene("copies")).require_whole()
    found = recording.rows("kernels")
    require_equal({row["name"]: row["bytes"] for row in found},
                  {"Memcpy HtoD (Pageable -> Device)": BYTES,
                   "Memcpy HtoD (Pinned -> Device)": BYTES // 2,
                   "Memcpy DtoD (Device -> Device)": BYTES // 4,
                   "Memcpy DtoH (Device -> Pageable)": BYTES // 8,
                   "Memset (Device)": BYTES // 16})
    for row in found:
        require_near(row["bytes_per_second"], row["bytes"] * 1e9 / row["total_ns"], 1e-4)
        assert 1e7 < row["bytes_per_second"] < 1e13, row
    require_equal(total(under(recording.rows("launches"), "copies"), "count"), 5)


def check_each_wait_for_a_reused_event_finds_its_own_kernel():
    recording = Recording("events", scene("events")).require_whole()
    path = recording.rows("critical-path")
    producing = [row for row in path if row["name"] == "void shapes::crowd<32>(long, float*)"]
    require_near(total(producing, "time_ns"), 120e6, 0.1)


def check_a_wait_for_another_devices_event_is_a_dependency():
    recording = Recording("events", scene("events")).require_whole()
    if recording.truth["devices"] < 2:
        raise Skip("there is only one GPU")
    waiting = [row for row in recording.rows("idle") if row["cause"] == "dependency"]
    require_near(total(waiting, "time_ns"), 120e6, 0.25)


def check_a_graphs_work_keeps_the_stacks_that_captured_it():
    recording = Recording("graph", scene("graph", 25)).require_whole()
    launches = recording.rows("launches")
    require_site(launches, "forward", 25, KERNEL_NS)
    require_site(launches, "backward", 25, 2 * KERNEL_NS)
    require_equal(total(under(launches, "clear"), "count"), 50)
    events = recording.events()
    replays = {event["args"]["correlation"] for event in calls_named(events, "cudaGraphLaunch")}
    owners = [event["args"]["correlation"]
              for event in of_category(events, "kernel", "gpu_memcpy", "gpu_memset")]
    require_equal([owners.count(owner) for owner in replays], [4] * 25)


def check_occupancy_agrees_with_nvidias_calculator():
    recording = Recording("occupancy", scene("occupancy"), "--sampler", "off").require_whole()
    kernels, cases = of_category(recording.events(), "kernel"), recording.truth[:-1]
    require_equal(len(kernels), len(cases))
    for kernel, case in zip(kernels, cases):
        device, multiprocessors, max_threads, blocks, threads, registers, shared, resident = case
        found = kernel["args"]
        require_equal([found["device"], found["registers per thread"], found["shared memory"]],
                      [device, registers, shared])
        require_near(found["warps per SM"], blocks * threads / 32 / multiprocessors, 1e-4)
        percent = found.get("est. achieved occupancy %")
        if resident > 0:  # Else the calculator does not know this device.
            wanted = 100 * min(resident, blocks / multiprocessors) * threads / max_threads
            assert abs(percent - wanted) <= 0.51, f"{percent}% for {case}, not {wanted}%"
    compared = sum(case[-1] > 0 for case in cases)
    if not compared:
        raise Skip("NVIDIA's calculator does not know this device")
    return f"{compared} launches"


def check_each_thread_has_its_own_calls_and_device():
    recording = Recording("threads", scene("threads", 4)).require_whole()
    tids, devices = recording.truth["tids"], recording.truth["devices"]
    events = recording.events()
    selections = [event["tid"] for event in calls_named(events, "cudaSetDevice")]
    require_equal(sorted(selections), sorted(tids))
    threads = {event["args"].get("correlation"): event["tid"]
               for event in of_category(events, "cuda_runtime", "cuda_driver")}
    require_equal(sorted((threads[kernel["args"]["correlation"]], kernel["args"]["device"])
                         for kernel in of_category(events, "kernel")),
                  sorted(10 * [(tid, index % devices) for index, tid in enumerate(tids)]))


def check_a_wait_for_a_threads_own_stream_finds_that_threads_kernel():
    events = Recording("own_streams", scene("own_streams")).require_whole().events()
    kernels = sorted((kernel["args"] for kernel in of_category(events, "kernel")),
                     key=lambda kernel: kernel["correlation"])
    require_equal(len({kernel["stream"] for kernel in kernels}), 3)
    require_equal([wait["args"].get("waits for")
                   for wait in calls_named(events, "cudaStreamSynchronize")],
                  [[kernels[2]["correlation"]], [kernels[1]["correlation"]]])


def check_a_copy_between_devices_is_recorded():
    recording = Recording("peers", scene("peers")).require_whole()
    if recording.truth["devices"] < 2:
        raise Skip("there is only one GPU")
    # Without peer access, the driver goes through the host's memory, and so copies twice.
    assert total(recording.rows("kernels"), "bytes") in (BYTES, 2 * BYTES)


def check_a_device_keeps_its_name_when_others_are_hidden():
    last = Recording("peers", scene("peers")).truth["devices"] - 1
    recording = Recording("hidden", scene("steps", 2), CUDA_VISIBLE_DEVICES=str(last))
    device, = recording.require_whole().rows("devices")
    assert device["name"] and device["device"] == 0, device


main(globals())
