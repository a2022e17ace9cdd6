"""TensorFlow's binary StepStats and RunMetadata, with DeepRec's launch records."""
import pytest

import wire
from chrome_events import exported_events, functions, saved
from harness import CORPUS, needs_corpus, rows, table, total

HOST = "/job:localhost/replica:0/task:0/device:GPU:0"
STREAM = "/gpu:0 (Tesla T4)/context#1/stream#14:Kernel"


def node(name, start, length, label="", thread=0, id=0, parent=0, output_bytes=0, more=()):
    allocation = wire.message((4, wire.message((1, output_bytes), (3, "gpu_bfc"))))
    return wire.message((1, name), (2, 1000 + start), (5, length), (8, label), (10, thread),
                        (18, id), (20, parent), (7, wire.message((3, allocation))), *more)


def launch(name, start, id, parent):
    return node(f"{name}##{STREAM}", 0, 0, thread=5, id=id, parent=parent,
                more=[(3, 1000 + start), (4, 2)])


def step_stats(devices):
    return wire.message(*[(1, wire.message((1, name), *[(2, each) for each in nodes]))
                          for name, nodes in devices.items()])


def first_version():
    kernel = node("conv", 20, 9, "conv:Conv2D regs:17 shm:64 grid:2,1,1 block:32,4,1")
    copy = node("MEMCPYHtoD", 10, 2, "conv:Conv2D num_bytes: 112 async: false")
    alone = node("pool:MaxPool", 40, 4)
    return step_stats({
        "/job:localhost/replica:0/task:0/cpu:0": [
            node("feed", 0, 5, "feed = Const()", output_bytes=100)],
        HOST: [node("conv", 8, 10, "conv = Conv2D(feed/_3)", output_bytes=50)],
        "/gpu:0/stream:all": [kernel, alone], "/gpu:0/memcpy": [copy],
        "/gpu:0/stream:12": [kernel], "/gpu:0/stream:7": [copy]})


@pytest.mark.parametrize("content", [first_version(), wire.message((1, first_version()), (2, "x"))],
                         ids=["StepStats", "RunMetadata"])
def test_work_that_is_listed_under_several_streams_counts_once(content):
    found = {row["name"]: (row["kind"], row["count"], row["total_ns"], row["bytes"])
             for row in rows(saved(content), "kernels")}
    assert found == {"Conv2D": ("kernel", 1, 9000, None), "MaxPool": ("kernel", 1, 4000, None),
                     "Memcpy HtoD": ("copy", 1, 2000, 112)}


def test_tensors_give_arrows_between_nodes_and_each_allocators_memory():
    events = exported_events(saved(first_version()))
    arrow = [(event["ph"], event["ts"]) for event in events if event.get("cat") == "DataFlow"]
    assert arrow == [("s", 1005), ("f", 1008)]
    memory = [(event["ts"], event["args"]["bytes"]) for event in events if event["ph"] == "C"]
    assert memory == [(1000, 100), (1008, 150), (1018, 0)]


def test_deeprec_launches_give_latency_and_context_despite_cycles_and_missing_parents():
    work = {"dense:MatMul@@ns::gemm<half>": (1, 11), "a:Add@@add": (2, 12), "b:Mul@@mul": (3, 99)}
    kernels = [node(name, 100 * id + 30, 5, id=id) for name, (id, _) in work.items()]
    path = saved(step_stats({
        HOST: [node("tower", 0, 900, "tower = While()", 5, 10),
               node("dense", 90, 20, "dense = MatMul()", 5, 11, 10),
               node("ping", 0, 1, "", 6, 12, 13), node("pong", 2, 1, "", 6, 13, 12)],
        "/device:GPU:0/stream:all": kernels, STREAM: kernels,
        "/host:CPU Launch:all": [launch("lost:Neg@@neg", 400, 4, 10)] + [
            launch(name, 100 * id, id, parent) for name, (id, parent) in work.items()]}))
    found = table(path, "launches")
    assert {row["name"]: functions(row)[:-1] for row in found["rows"]} == {
        "ns::gemm<half>": ["tower", "dense"], "add": ["<unknown>", "pong", "ping"],
        "mul": ["<unknown>"]}
    assert {row["latency_p50_ns"] for row in found["rows"]} == {30_000}
    assert len(found["warnings"]) == 3
    assert rows(path, "devices")[0]["name"] == "Tesla T4"


def test_a_cut_file_gives_the_nodes_before_the_cut_and_one_warning():
    found = table(saved(wire.message((1, first_version()))[:-10]), "kernels")
    assert total(found["rows"], "count") == 3
    assert len([warning for warning in found["warnings"] if "cut or broken" in warning]) == 1


@needs_corpus
def test_real_run_metadata_counts_each_operation_once():
    found = rows(CORPUS / "tf-stepstats/gpu_run_meta.pb", "kernels")
    assert (total(found, "count"), total(found, "total_ns")) == (23, 410_000)
