"""The critical path and the holders of locks."""
import random

import pytest

from harness import CORPUS, build, lanewise, needs_corpus, record, rows, total, under, where
from training import save, training_trace


def test_a_synchronise_is_charged_to_the_kernels_and_their_launcher():
    found = rows(save(training_trace()), "critical-path")
    assert {(row["kind"], row["name"]): row["time_ns"] for row in found} == {
        ("device", "gemm"): 2_000_000, ("host", "load_batch"): 500_000,
        ("device", "ncclKernel_AllReduce"): 250_000, ("latency", "launch latency"): 50_000,
        ("host", "step"): 25_000}
    assert found[0]["launched_by"] == "step"


def test_the_order_of_events_in_the_file_changes_nothing():
    trace = training_trace()
    expected = rows(save(trace), "critical-path")
    random.Random(1).shuffle(trace["traceEvents"])
    assert rows(save(trace), "critical-path") == expected


def test_a_selected_path_is_as_long_as_the_selection():
    path = save(training_trace())
    assert total(rows(path, "critical-path", "--from", 0.0003, "--to", 0.0013)) == 1_000_000


def test_a_trace_that_knows_nothing_of_locks_says_so():
    said = lanewise("report", save(training_trace()), "--view", "locks", status=1)
    assert "lanewise record" in said.stderr


@pytest.fixture(scope="module")
def relay():
    return record([build("relay.c")])


def test_a_lock_wait_names_what_the_holder_was_doing(relay):
    path, said = relay
    waits = under(rows(path, "locks"), "read_index")
    assert total(waits) == pytest.approx(said["read_index"], rel=0.25)
    assert total(under(waits, "rebuild_index", column="holder_stack")) > 0.7 * total(waits)


def test_a_recorded_path_passes_through_the_holder_and_the_joined_thread(relay):
    path, said = relay
    found = rows(path, "critical-path")
    assert total(where(found, name="rebuild_index")) > 0.7 * said["read_index"]
    assert total(where(found, name="write_out")) > 0.7 * said["join"]


@needs_corpus
@pytest.mark.parametrize("name", ["kineto/h100_qwen_pystack.json.gz",
                                  "kineto-2021/k2021_02_resnet50_w4.json.gz",
                                  "kineto-rocm/mi300_vllm_piecewise_graph.json.gz"])
def test_a_real_path_covers_the_devices_span(name):
    found, (device,) = rows(CORPUS / name, "critical-path"), rows(CORPUS / name, "devices")
    assert total(found) >= 0.99 * device["span_ns"]
    assert 0.5 * device["busy_ns"] < total(where(found, kind="device")) <= device["busy_ns"]
