"""The Chrome and Perfetto exports."""
import collections
import decimal
import functools
import gzip
import itertools
import json
import random

import pytest

import wire
from chrome_events import (call, complete, exported, exported_events, kernel, naming, point,
                           trace_file)
from harness import (CORPUS, ROOT, build, lanewise, needs_corpus, needs_program, record, rows, run,
                     scratch)
from other_readers import ask_perfetto, needs_perfetto
from training import save_job

VIEWS = ["devices", "kernels", "launches", "idle", "spans"]


@functools.cache
def tangled():
    """Spans that cross, kernels that overlap, a graph launch, and ids that viewers refuse."""
    return trace_file([
        naming("process_name", 9, name="trainer"), naming("thread_name", 9, 9, name="main"),
        complete("python_function", "train.py(3): enter", 0, 10),
        complete("user_annotation", "ProfilerStep#7", 5, 100),
        complete("cpu_op", "aten::mm", 20, 30, args={"Input Dims": [[2, 3]]}),
        call("cudaGraphLaunch", 21.001, 4, 1), call("cudaMemcpyAsync", 60, 4, 2),
        kernel("first", 30.003, 20, 1, grid=[4, 1, 1], block=[32, 1, 1]),
        kernel("early", 45, 20, 1), kernel("inside", 46, 2, 1),
        kernel("Memcpy DtoH", 90, 5, 2, category="gpu_memcpy", bytes=1000),
        complete("other", 'a "quoted"\x1b name', 1, 2, pid="helper", tid=1 << 60),
        point("C", "memory", 3, args={"used": 1.5}), point("i", "checkpoint", 4)],
        baseTimeNanoseconds=1_700_000_000_000_000_123)


def crowded():
    chance = random.Random(1)
    return trace_file([
        kernel("k", chance.randrange(500), chance.randrange(90), 0) if turn % 2 else
        complete("cpu_op", f"op{turn}", chance.randrange(500), chance.randrange(90))
        for turn in range(600)])


def figures(path, view):
    return sorted(json.dumps(row, sort_keys=True) for row in rows(path, view))


def slices_by_lane(events):
    lanes = collections.defaultdict(list)
    for event in events:
        if event["ph"] == "X":
            start = round(event["ts"] * 1000)
            lanes[event["pid"], event["tid"]].append((start, start + round(event["dur"] * 1000)))
    return lanes


@pytest.mark.parametrize("source", [tangled, crowded])
def test_slices_on_one_lane_nest_or_lie_apart_and_read_back_to_the_same_figures(source):
    out = exported(path := source())
    events = json.loads(out.read_text(), parse_constant=pytest.fail)["traceEvents"]
    for (pid, tid), slices in slices_by_lane(events).items():
        assert 0 <= pid < 1 << 31 and 0 <= tid < 1 << 31
        for outer, inner in itertools.permutations(slices, 2):
            assert not outer[0] < inner[0] < outer[1] < inner[1]
    for view in VIEWS:
        assert figures(out, view) == figures(path, view), view


def test_kernels_that_overlap_get_lanes_of_their_own_and_keep_their_stream():
    kernels = exported_events(tangled(), cat="kernel")
    assert len({event["tid"] for event in kernels}) == 3
    assert {event["args"]["stream"] for event in kernels} == {7}


def test_times_are_exact_to_the_nanosecond_and_small():
    trace = json.loads(exported(tangled()).read_text(), parse_float=str)
    (first,) = [event for event in trace["traceEvents"] if event["name"] == "first"]
    since_base_ns = int(first["ts"].replace(".", ""))
    assert trace["baseTimeNanoseconds"] + since_base_ns == 1_700_000_000_000_030_126
    assert since_base_ns < 1 << 47


def test_a_launch_has_its_latency_target_and_context_and_an_arrow_to_each_operation():
    events = exported_events(tangled())
    (launch,) = [event["args"] for event in events if event["name"] == "cudaGraphLaunch"]
    assert (launch["latency"], launch["target_device"]) == (9.002, 0)
    assert launch["calling context"].split("\n") == ["cudaGraphLaunch", "aten::mm", "ProfilerStep"]
    starts, ends = ({event["id"] for event in events if event["ph"] == phase} for phase in "sf")
    assert starts == ends and len(starts) == 4


def recorded(name):
    return ROOT / "tests/fixtures/format-1" / name


def test_no_annotation_is_added_to_the_device_of_a_file_that_had_none():
    assert not exported_events(tangled(), cat="gpu_user_annotation")


def test_no_two_calls_and_no_made_up_arrow_share_a_correlation():
    calls = [event["args"]["correlation"] for event in exported_events(recorded("cuda.lw"), ph="X")
             if event["cat"] in ("cuda_runtime", "cuda_driver") and "correlation" in event["args"]]
    assert calls and len(set(calls)) == len(calls)
    path = trace_file([call("cudaGraphLaunch", 0, 4, 1), call("cudaStreamSynchronize", 5, 40, 2),
                       kernel("first", 10, 5, 1), kernel("second", 20, 5, 1)])
    assert sorted(event["id"] for event in exported_events(path, ph="s")) == [1, 3]


def test_metadata_are_only_of_the_kinds_that_other_readers_know():
    for path in tangled(), save_job([100, 300]), recorded("cuda.lw"):
        assert {event["name"] for event in exported_events(path, ph="M")} <= {
            "process_name", "process_labels", "process_sort_index", "thread_name",
            "thread_sort_index"}


def test_the_first_releases_kinds_of_metadata_still_read_back():
    job = save_job([100, 300])
    events = exported_events(job)
    for event in [event for event in events if event["name"] == "process_sort_index"]:
        events.append({**event, "name": "rank_of"})
        event["args"] = {"sort_index": 0}
    assert rows(trace_file(events, schemaVersion=1), "devices") == rows(job, "devices")


def measured_events(path):
    """What a tool that analyses the file sees: its events, and the arrows that have both ends."""
    content = path.read_bytes()
    trace = json.loads(gzip.decompress(content) if path.suffix == ".gz" else content,
                       parse_float=decimal.Decimal)
    found, arrows = collections.Counter(), collections.defaultdict(set)
    for event in trace["traceEvents"]:
        if event["ph"] == "M":
            continue
        place = (event["ph"], event.get("cat", ""), event["name"], event["pid"], event["tid"],
                 event["ts"] * 1000 + trace.get("baseTimeNanoseconds", 0), event.get("dur"))
        arguments = {name: value for name, value in event.get("args", {}).items() if name not in (
            "latency", "target_device", "target_stream", "calling context")}
        if event["ph"] in "sf":
            arrows[event["cat"], event["id"]].add(place)
        else:
            as_reals = json.loads(json.dumps(arguments, default=float), parse_int=float)
            found[place, json.dumps(as_reals, sort_keys=True)] += 1
    found.update((category == "ac2g" and number, frozenset(ends))
                 for (category, number), ends in arrows.items()
                 if {end[0] for end in ends} == {"s", "f"})
    return found


def test_a_kineto_file_equals_its_export_event_by_event():
    def arrow(phase, time, pid, tid, number):
        return point(phase, "ac2g", time, pid, tid, cat="ac2g", id=number)

    path = trace_file([
        complete("Trace", "PyTorch Profiler (0)", 0, 200, "Spans", "PyTorch Profiler"),
        complete("python_function", "train.py(3): enter", 0, 10),
        complete("python_function", "threading.py(9): wait", 0, 99, 0, 0),
        complete("user_annotation", "ProfilerStep#7", 5, 100),
        complete("cpu_op", "aten::mm", 20, 30, tid=1 << 40, args={"Input Dims": [[2, 3]]}),
        call("cudaGraphLaunch", 21.001, 4, 1), arrow("s", 21.001, 9, 9, 1),
        kernel("first", 30.003, 20, 1), arrow("f", 30.003, 0, 7, 1),
        kernel("early", 45, 20, 1), arrow("f", 45, 0, 7, 1),
        call("hipMemcpyAsync", 60, 4, 2, size=1000), arrow("s", 60, 9, 9, 2),
        kernel("Memcpy DtoH", 90, 5, 2, category="gpu_memcpy"), arrow("f", 90, 0, 7, 2),
        call("cudaDeviceSynchronize", 70, 30, 3), arrow("s", 70, 9, 9, 3), arrow("f", 71, 0, -1, 3),
        complete("cuda_sync", "Context Sync", 71, 25, 0, -1, stream=2**32 - 1, correlation=3),
        point("i", "Record Window End", 200, "", "", s="g")], schemaVersion=1)
    once = exported(path)
    assert measured_events(path) == measured_events(once) == measured_events(exported(once))
    for view in VIEWS:
        assert figures(once, view) == figures(path, view), view


@needs_corpus
@pytest.mark.parametrize("name", [
    "kineto/h100_bert_pystack.json.gz", "kineto/a100_alexnet_sync.json.gz",
    "kineto-rocm/mi250_minitoy.json.gz", "kineto-dlrm8/rank-0.json.gz"])
def test_real_kineto_files_equal_their_exports_event_by_event(name):
    assert measured_events(exported(CORPUS / name)) == measured_events(CORPUS / name)


def test_ranks_that_share_ids_stay_apart_and_one_rank_keeps_its_number():
    job = save_job([100, 300])
    names = {event["args"]["name"] for event in exported_events(job, name="process_name")}
    assert {"rank 0: GPU 0", "rank 1: GPU 0"} <= names
    for view in "devices", "ranks":
        assert rows(exported(job), view) == rows(job, view)
    lanewise("export", job, "--rank", 1, "-o", out := scratch(".json"))
    assert json.loads(out.read_text())["distributedInfo"]["rank"] == 1
    assert rows(out, "devices") == rows(job, "devices", "--rank", 1)


def test_the_rank_is_spelled_as_holistic_trace_analysis_searches_for_it():
    path = trace_file([kernel("k", 1, 1, 0)], distributedInfo={"world_size": 8, "rank": 3})
    text = exported(path).read_text()
    assert '"rank": 3' in text and json.loads(text)["distributedInfo"]["world_size"] == 8


@functools.cache
def recording():
    return record([build("record/turns.c"), 300])[0]


def test_a_recording_shows_each_threads_states_and_stacks_for_as_long_as_they_lasted():
    events, stacks = exported_events(recording(), ph="X"), rows(recording(), "stacks")

    def shown_ns(name):
        return sum(round(event["dur"] * 1000) for event in events if event["name"] == name)

    assert shown_ns("running") == sum(row["time_ns"] for row in stacks if row["state"] == "running")
    assert 0 < shown_ns("rest") == sum(row["time_ns"] for row in stacks for frame in row["stack"]
                                       if frame["function"] == "rest")


def test_a_recordings_stacks_and_states_read_back():
    def times(path):
        found = collections.Counter()
        for row in rows(path, "stacks"):
            key = [row[column] for column in ("tid", "thread", "state", "syscall", "stack")]
            found[json.dumps(key)] += row["time_ns"]
        return found

    assert times(exported(recording())) == times(recording())
    assert rows(exported(recording()), "spans") == []


def test_stepped_instructions_are_shown_in_sequence():
    lanewise("step", "-o", path := scratch(".lw"), "--function", "rest", "--max-steps", 30, "--",
             build("record/turns.c"), 20)
    shown = [(round(event["ts"] * 1000), event["name"], event["args"]["address"])
             for event in exported_events(path, cat="instruction")]
    assert len(shown) == 30
    assert shown == [(row["sequence"], row["instruction"], row["address"])
                     for row in rows(path, "steps")]


def as_perfetto(path):
    lanewise("export", path, "-o", out := scratch(".pftrace"))
    return out


def test_perfetto_names_are_written_once_and_every_slice_ends():
    content = as_perfetto(save_job([100])).read_bytes()
    packets = [wire.parse(packet) for packet in wire.parse(content)[1]]
    types = collections.Counter(wire.parse(packet[11][0])[9][0] for packet in packets if packet[11])
    assert types == {1: 35, 2: 35} and content.count(b"ncclKernel_AllReduce") == 1


@needs_program("protoc")
def test_protoc_reads_the_perfetto_export():
    (schema := scratch(".proto")).write_text(
        'syntax = "proto2"; import "perfetto.proto";'
        "message Trace { repeated perfetto.TracePacket packet = 1; }")
    with as_perfetto(tangled()).open() as stdin:
        read = run(["protoc", f"-I{ROOT}/proto", f"-I{schema.parent}", "--decode=Trace", schema],
                   stdin=stdin)
    assert not read.stderr and 'thread_name: "main"' in read.stdout
    assert "double_counter_value: 1.5" in read.stdout and read.stdout.count("flow_ids") == 8


TROUBLE = "select sum(value) from stats where severity != 'info'"


@needs_perfetto
@pytest.mark.parametrize("convert", [exported, as_perfetto])
def test_perfettos_engine_drops_no_slice_arrow_or_counter(convert):
    assert ask_perfetto(
        convert(tangled()), TROUBLE, "select count(*) from slice", "select count(*) from flow",
        "select sum(value) from counter", "select dur from slice where name = 'first'",
        "select count(*) from args where key like '%calling%'") == [
            "0", "12" if convert is as_perfetto else "11", "4", "1.5", "20000", "2"]


@needs_perfetto
def test_perfettos_engine_has_a_recordings_samples_with_their_stacks():
    running = sum(row["samples"] for row in rows(recording(), "stacks")
                  if row["state"] == "running" and row["stack"])
    assert ask_perfetto(
        as_perfetto(recording()), TROUBLE, "select count(callsite_id) from perf_sample",
        "select count(*) > 0 from stack_profile_frame where name = 'work'") == [
            "0", str(running), "1"]


@needs_corpus
@pytest.mark.parametrize("name", [
    "kineto/h100_bert_pystack.json.gz", "kineto/a100_event_sync_multistream.json.gz",
    "kineto-rocm/mi300_sglang_hipgraph.json.gz", "kineto-2021/hta_inference_2021.json.gz"])
def test_real_traces_read_back_to_the_same_figures(name):
    out = exported(CORPUS / name)
    for view in *VIEWS, "critical-path":
        assert figures(out, view) == figures(CORPUS / name, view), view
