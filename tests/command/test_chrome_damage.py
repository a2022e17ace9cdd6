"""Chrome traces as producers really write them: every intact event, and a warning for each kind."""
import gzip
import json
import os
import re

import pytest

from chrome_events import call, complete, kernel, saved
from harness import (CORPUS, LANEWISE, lanewise, needs_corpus, quality, rows, run, scratch, table,
                     where)

# Three kernels of 40 us, with gaps of 60 us between them.
EVENTS = [event for step in (1, 2, 3) for event in (
    complete("python_function", f"fit.py({step}): NAME", step * 100, 30),
    call("cudaLaunchKernel", step * 100 + 10, 5, step),
    kernel("saxpy", step * 100 + 20, 40, step, rate=0.5))]
LINES = ",\n".join(map(json.dumps, EVENTS))
CLEAN = '{"schemaVersion": 1, "traceEvents": [\n' + LINES + '\n], "distributedInfo": {"rank": 5}}'


def assert_has_the_three_kernels(found):
    (device,) = found["rows"]
    assert (device["ops"], device["busy_ns"], device["idle_ns"]) == (3, 120_000, 120_000)
    assert device["unlinked_ops"] == 0


VALID = {
    "bare list": f"[{LINES}]",
    "open list": f"[{LINES},\n",
    "one event on each line": LINES.replace(",\n", "\n"),
    "closing empty object": f"[{LINES}, {{}}]",
    "indented and sorted": json.dumps({"traceEvents": EVENTS}, indent=4, sort_keys=True),
    "byte-order mark and CRLF": "\ufeff" + CLEAN.replace("\n", "\r\n"),
    "UTF-16": CLEAN.encode("utf-16"),
    "UTF-16 with no mark": CLEAN.encode("utf-16-be"),
    "gzip in two members": gzip.compress(CLEAN[:99].encode()) + gzip.compress(CLEAN[99:].encode()),
    "quoted numbers": re.sub(r'(ts|dur|pid|tid|correlation)": (\d+)', r'\1": "\2"', CLEAN),
    "exponents": re.sub(r'"ts": (\d)(\d+)', r'"ts": \1.\2e+2', CLEAN),
    "times since 1970": re.sub(r'"ts": (\d+)', r'"ts": 1733000000000\1.001', CLEAN),
    "display unit": CLEAN.replace("{", '{"displayTimeUnit": "ns", ', 1),
    "wide and text ids": CLEAN.replace('"pid": 9, "tid": 9', f'"pid": "a", "tid": {2**64 - 2}'),
}


@pytest.mark.parametrize("name", VALID)
def test_valid_variants_give_the_same_figures_and_no_warning(name):
    found = table(saved(VALID[name]), "devices", "--strict")
    assert_has_the_three_kernels(found)
    assert not found["warnings"]


# The text to replace, its replacement, a word of the warning, and its count.
DAMAGED = {
    "raw backslashes": ("fit.py", r"C:\src\temp\fit.py", "backslashes", 3),
    "raw quotes": ("NAME", 'eval {"a": "b", "c": 1}', "quotes", 3),
    "control characters": ("NAME", "a\x02\nb", "control", 3),
    "invalid UTF-8": ("NAME", "\udcc3(", "UTF-8", 3),
    "key with no opening quote": ('"tid"', 'tid"', "without quotes", 9),
    "missing comma": (', "rate"', ' "rate"', "commas", 3),
    "bare words": ("0.5", "-nan", "missing", 3),
    "empty metadata": ('"schemaVersion": 1', '"user": ', "missing", 1),
    "quoted log text": ('"schemaVersion": 1', '"INFO": ["got "x" now"]', "quotes", 1),
    "unclosed metadata": ('"schemaVersion": 1', '"user": {"a": 1', "metadata", 1),
    "metadata in Python's spelling": ('"schemaVersion": 1', "\"user\": {'a': 1}", "metadata", 1),
    "half an event": ("[\n", '[\n{"ph": "X", "name": "to\n', "not JSON", 1),
    "log line": ("[\n", "[\nWARNING: buffer full\n", "no event", 1),
    "run of zeros": ("[\n", "[\n" + "\0" * 3_000_000, "no event", 1),
    "event with no time": ("[\n", '[{"ph": "X", "name": "a", "dur": 1},', "time", 1),
    "time beyond 64 bits": ("[\n", '[{"ph": "X", "name": "a", "ts": 1e30, "dur": 1},', "time", 1),
    "event with no phase": ("[\n", '[{"name": "a", "ts": 1},', "phase", 1),
    "negative duration": ("[\n", f'[{json.dumps(kernel("k", 150, -150, 8))},', "negative", 1),
    "absurd duration": ("[\n", f'[{json.dumps(kernel("k", 150, 8e15, 8))},', "absurd", 1),
}


@pytest.mark.parametrize("name", DAMAGED)
def test_damage_costs_no_intact_event_and_gives_one_counted_warning(name):
    old, new, word, count = DAMAGED[name]
    path = saved(CLEAN.replace(old, new).encode(errors="surrogateescape"))
    found = table(path, "devices")
    assert_has_the_three_kernels(found)
    assert found["rows"][0]["rank"] == 5
    (warning,) = found["warnings"]
    assert word in warning and re.search(rf"\({count}\b", warning)
    assert word in lanewise("report", path, "--view", "devices", "--strict", status=1).stderr


@pytest.mark.parametrize("name", [r"C:\src\temp\a.py(1): f", 'eval {"a": "b", "c": 1}', "a\nb"])
def test_a_mended_name_is_what_its_writer_meant(name):
    assert where(rows(saved(CLEAN.replace("fit.py(2): NAME", name)), "spans"), name=name)


def test_a_warning_gives_the_offset_of_the_first_damage():
    text = CLEAN.replace("0.5", "inf")
    (warning,) = table(saved(text), "devices")["warnings"]
    assert f"byte {text.index('inf')}" in warning


@pytest.mark.parametrize("pack", [bytes, lambda text: gzip.compress(text + b" " * 99, 0)[:-107]])
def test_a_cut_file_gives_its_whole_events_and_is_not_complete(pack):
    path = saved(pack(CLEAN[:CLEAN.rindex("saxpy")].encode()))
    assert rows(path, "devices")[0]["ops"] == 2
    assert quality(path)["complete"] is False and quality(path)["skipped_events"] == 1


def test_standard_input_is_read():
    with open(saved(gzip.compress(CLEAN.encode())), "rb") as file:
        result = lanewise("report", "-", "--view", "devices", "-f", "json", stdin=file)
    assert_has_the_three_kernels(json.loads(result.stdout))


def test_a_long_value_within_the_limit_is_read():
    text = CLEAN.replace("1,", '"' + "log " * 2_000_000 + '",', 1).replace("NAME", "n" * 700_000)
    assert_has_the_three_kernels(table(saved(text), "devices", "--strict"))


@pytest.mark.parametrize("content, reason", [
    ('{"name": "settings", "size": 3}', "not a trace"),
    ('[{"id": 1}, {"id": 2}]', "not a trace"),
    ("[" * 100_000, "256 levels"),
    ('[{"ph": "X", "args": ' + '{"a": ' * 300, "256 levels"),
    (gzip.compress(b'{"log": "') + gzip.compress(b"x" * (1 << 20)) * 4000, "128 MiB"),
], ids=["object", "list", "deep list", "deep arguments", "huge value"])
def test_what_is_no_trace_or_passes_a_limit_is_refused_by_name(content, reason):
    path = saved(content)
    message = lanewise("report", path, "--view", "spans", status=1).stderr
    assert path.name in message and reason in message


def test_one_core_gives_the_same_bytes_as_all():
    events = [event for step in range(1, 6000) for event in (
        call("cudaLaunchKernel", step * 10, 2, step),
        kernel(f"k{step % 97}", step * 10 + 3, 4, step))]
    path, one, every = saved(json.dumps(events)), scratch(".json"), scratch(".json")
    lanewise("export", path, "-f", "chrome", "-o", every)
    run(["taskset", "-c", min(os.sched_getaffinity(0)), LANEWISE, "export", path, "-f", "chrome",
         "-o", one])
    assert one.read_bytes() == every.read_bytes()


@needs_corpus
def test_damaged_files_from_bug_reports_give_their_known_figures():
    for name, wanted in json.loads((CORPUS / "damaged/expected.json").read_text()).items():
        found = table(CORPUS / "damaged" / name, "devices")
        assert bool(found["warnings"]) >= wanted.pop("must_warn"), name
        assert {column: found["rows"][0][column] for column in wanted} == wanted, name
