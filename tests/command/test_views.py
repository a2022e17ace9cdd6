"""The core views' figures, and their text, JSON and CSV. Times in the traces are microseconds."""
import csv
import io
import os
import unicodedata

import pytest

from chrome_events import call, complete, functions, kernel, naming, point, saved, trace_file
from harness import lanewise, rows, scratch, table, total, under, where

VIEWS = ["summary", "stacks", "tree", "functions", "devices", "kernels", "launches", "idle",
         "spans", "quality"]


@pytest.fixture(scope="module")
def training():
    return trace_file([
        naming("thread_name", 9, 9, name="trainer"),
        complete("user_annotation", "forward", 0, 30),
        call("cudaLaunchKernel", 0, 5, 1), kernel("gemm", 10, 40, 1),
        call("cudaLaunchKernel", 20, 5, 2), kernel("ncclAllReduce", 30, 30, 2, stream=8),
        complete("user_annotation", "load", 40, 50),
        complete("user_annotation", "backward", 95, 40),
        call("cudaLaunchKernel", 100, 5, 3), kernel("gemm", 120, 20, 3),
        call("cudaMemcpyAsync", 110, 5, 4),
        kernel("Memcpy HtoD (Pinned -> Device)", 140, 10, 4, category="gpu_memcpy", bytes=5000),
        kernel("stray", 157, 3, 99)])


def test_device_times_are_unions_over_streams(training):
    (device,) = rows(training, "devices")
    assert {name: value for name, value in device.items() if name.endswith(("_ns", "ops"))} == {
        "ops": 5, "unlinked_ops": 1, "span_ns": 150_000, "busy_ns": 83_000, "idle_ns": 67_000,
        "compute_ns": 63_000, "comm_ns": 30_000, "comm_overlapped_ns": 20_000, "unseen_ns": 0}


def test_a_gap_is_the_hosts_until_the_launch_begins(training):
    causes = {(row["cause"], *functions(row)): row["time_ns"] for row in rows(training, "idle")}
    assert causes == {("host", "load"): 30_000, ("host",): 5_000, ("host", "backward"): 5_000,
                      ("launch", "backward", "cudaLaunchKernel"): 20_000, ("unknown",): 7_000}


def test_of_operations_that_start_together_the_first_launched_ends_the_gap():
    path = trace_file([
        call("cudaLaunchKernel", 0, 1, 1), kernel("first", 5, 5, 1),
        call("cudaLaunchKernel", 30, 1, 2), kernel("late", 50, 9, 2),
        call("cudaLaunchKernel", 20, 1, 3), kernel("early", 50, 5, 3, stream=8)])
    assert total(where(rows(path, "idle"), cause="host")) == 10_000


def test_kernels_and_launches_split_the_same_time(training):
    kernels, launches = rows(training, "kernels"), rows(training, "launches")
    assert total(kernels, "total_ns") == total(launches, "total_ns") == 103_000
    assert where(kernels, name="gemm", count=2, min_ns=20_000, max_ns=40_000, bytes=None)
    assert where(kernels, kind="copy", bytes=5000, bytes_per_second=500_000_000)
    assert where(under(launches, "backward"), name="gemm", total_ns=20_000, latency_p50_ns=20_000)
    assert where(launches, name="stray", stack=[], latency_p50_ns=None)


def test_a_threads_stacks_add_up_to_its_life(training):
    stacks = rows(training, "stacks")
    assert total(stacks) == 135_000 and total(where(stacks, stack=[])) == 15_000
    assert {(row["thread"], row["state"], row["samples"]) for row in stacks} == {
        ("trainer", None, None)}


def test_a_tree_lists_parents_first_and_functions_count_recursion_once():
    path = saved("main;walk;walk;leaf 4\nmain;walk 1\nmain;parse;leaf 7\nmain 2\n")
    assert [(row["depth"], row["function"], row["samples"], row["self_samples"], row["total_ns"])
            for row in rows(path, "tree")] == [
        (0, "main", 14, 2, None), (1, "parse", 7, 0, None), (2, "leaf", 7, 7, None),
        (1, "walk", 5, 1, None), (2, "walk", 4, 0, None), (3, "leaf", 4, 4, None)]
    assert [(row["function"], row["self_samples"], row["samples"])
            for row in rows(path, "functions")] == [
        ("leaf", 11, 11), ("main", 2, 14), ("walk", 1, 5), ("parse", 0, 7)]


def test_python_functions_of_one_name_in_two_files_are_two_rows():
    path = trace_file([complete("python_function", "encoder.py(3): forward", 0, 10),
                       complete("python_function", "decoder.py(8): forward", 10, 5)])
    assert [(row["module"], row["self_ns"]) for row in rows(path, "functions")] == [
        ("encoder.py", 10_000), ("decoder.py", 5000)]


def test_span_percentiles_are_lengths_that_occurred_and_leave_out_the_unclosed():
    steps = [complete("app", f"Step#{n}", 200 * n, n) for n in range(1, 101)]
    (row,) = rows(trace_file([*steps, point("B", "Step#101", 21_000)]), "spans")
    assert (row["name"], row["count"], row["unclosed"]) == ("Step", 101, 1)
    assert (row["total_ns"], row["p50_ns"], row["p99_ns"], row["max_ns"]) == (
        5_050_000, 50_000, 99_000, 100_000)


def test_spans_split_by_an_argument():
    path = trace_file([complete("db", "query", 10 * n, 1 + n % 2, sql=f"select {n % 2}")
                       for n in range(6)] + [complete("db", "query", 90, 1)])
    assert [(row["value"], row["count"]) for row in rows(path, "spans", "--by", "sql")] == [
        ("select 1", 3), ("select 0", 3), (None, 1)]
    assert "they have sql" in lanewise("report", path, "--view", "spans", "--by", "text",
                                       status=1).stderr


def test_a_view_that_the_file_cannot_give_fails_but_an_empty_one_does_not():
    assert "timeline" in lanewise("report", saved("a;b 1\n"), "--view", "idle", status=1).stderr
    assert rows(trace_file([complete("app", "work", 0, 5)]), "devices") == []


@pytest.mark.parametrize("view", VIEWS)
def test_csv_has_the_rows_and_columns_of_json(training, view):
    found = table(training, view)
    lines = list(csv.DictReader(io.StringIO(
        lanewise("report", training, "--view", view, "-f", "csv").stdout)))
    assert (found["schema"], found["view"], found["warnings"]) == (1, view, [])
    assert [list(line) for line in lines] == [list(row) for row in found["rows"]]


AWKWARD_NAMES = ["=1+1", "@SUM(A1)", " -2", "+3", 'say "a, b"\nc', "\x1b[2J\x9b", "行列の積" * 30,
                 "void ns::kernel<" + "ns::Wrapper<float, " * 30 + ">" * 31 + "(int)"]


@pytest.fixture(scope="module")
def awkward():
    return trace_file([event for n, name in enumerate(AWKWARD_NAMES) for event in (
        complete("user_annotation", name, 100 * n, 90),
        call("cudaLaunchKernel", 100 * n + 80, 5, n + 1), kernel(name, 100 * n + 90, 5, n + 1))])


def test_names_are_whole_in_json_and_inert_in_csv(awkward):
    assert {row["name"] for row in rows(awkward, "kernels")} == set(AWKWARD_NAMES)
    text = lanewise("report", awkward, "--view", "launches", "-f", "csv").stdout
    cells = [cell for line in csv.reader(io.StringIO(text)) for cell in line]
    assert not [cell for cell in cells if cell.lstrip()[:1] in list("=+-@")]
    assert {"'=1+1", 'say "a, b"\nc'} <= set(cells) and "\x1b" not in text


@pytest.mark.parametrize("columns", [72, 100])
@pytest.mark.parametrize("view", VIEWS)
def test_text_fits_the_terminal_and_cannot_act_in_it(awkward, view, columns):
    text = lanewise("report", awkward, "--view", view,
                    env={**os.environ, "COLUMNS": str(columns)}).stdout
    assert "\x1b" not in text and "\x9b" not in text
    for line in text.splitlines():
        assert sum(1 + (unicodedata.east_asian_width(c) == "W") for c in line) <= columns, line


def test_text_says_how_many_rows_it_left_out():
    path = trace_file([complete("app", f"task {n}", 10 * n, 5) for n in range(50)])
    assert "10 more rows" in lanewise("report", path, "--view", "spans").stdout
    assert len(lanewise("report", path, "--view", "spans", "--limit", 0).stdout.splitlines()) == 51


@pytest.mark.parametrize("view", ["summary", "stacks", "tree", "functions"])
def test_very_deep_nesting_is_no_trouble(view):
    depth = 20_000
    path = trace_file([complete("cpu_op", f"op{n % 7}", n, 2 * (depth - n)) for n in range(depth)])
    assert "op0" in lanewise("report", path, "--view", view, timeout=30).stdout


def test_the_default_recording_is_read_and_a_view_is_not_taken_for_a_file():
    (folder := scratch()).mkdir()
    assert "no lanewise.lw" in lanewise("report", cwd=folder, status=2).stderr
    (folder / "lanewise.lw").write_text("main;work 3\n")
    assert "work" in lanewise("report", cwd=folder).stdout
    assert "--view tree" in lanewise("report", "tree", cwd=folder, status=2).stderr


def test_columns_that_do_not_fit_are_left_out_and_named():
    path = trace_file([kernel("gemm", 0, 50, 1), kernel("ncclAllReduce", 20, 90, 2, stream=8)])
    *lines, last = lanewise("report", path, "--view", "devices",
                            env={**os.environ, "COLUMNS": "60"}).stdout.splitlines()
    assert max(map(len, lines)) <= 60 and "idle" in lines[0] and "comm overlapped" in last


@pytest.mark.parametrize("limit", [1, 2, 3, 7, 40])
def test_a_tree_has_no_more_rows_than_its_limit_and_keeps_those_where_the_time_is(limit):
    chain = ";".join(f"call{depth}" for depth in range(50))
    path = saved(f"{chain};hot 900\n" + "".join(f"{chain};tied{n} 5\n" for n in range(20)))
    text = lanewise("report", path, "--view", "tree", "--limit", limit).stdout
    assert len([line for line in text.splitlines() if "%" in line]) == limit
    assert "… call49" in text and ("hot" in text) == (limit > 1)
    assert f"{71 - limit} more rows" in text
