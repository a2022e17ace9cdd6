"""Other people's readers for our exports. Those that are not installed make a test skip."""
import base64
import os
import pathlib
import shutil

import pytest

import wire
from harness import run, scratch

PERFETTO_DIST = os.environ.get("PERFETTO_DIST")
SPEEDSCOPE_SCHEMA = os.environ.get("SPEEDSCOPE_SCHEMA")
PPROF = ["pprof"] if shutil.which("pprof") else ["go", "tool", "pprof"]

needs_perfetto = pytest.mark.skipif(
    not PERFETTO_DIST or not shutil.which("node"),
    reason="needs node, and PERFETTO_DIST: the folder of a Perfetto UI build")
needs_speedscope = pytest.mark.skipif(
    not SPEEDSCOPE_SCHEMA, reason="needs SPEEDSCOPE_SCHEMA: speedscope's file-format-schema.json")
needs_pprof = pytest.mark.skipif(not shutil.which(PPROF[0]), reason="needs pprof or go")


def ask_perfetto(path, *queries):
    """Load a file in Perfetto's engine, and give the value of each query as text."""
    append, finalize, query = 1, 2, 3
    calls = [[(2, append), (101, path.read_bytes())], [(2, finalize)]]
    calls += [[(2, query), (103, wire.message((1, f"select '' || ({sql})")))] for sql in queries]
    requests = [wire.message((1, wire.message((1, number), *call)))
                for number, call in enumerate(calls)]
    (listed := scratch()).write_bytes(b"\n".join(map(base64.b64encode, requests)))
    with listed.open() as stdin:
        engine = pathlib.Path(__file__).with_name("perfetto_engine.js")
        replies = run(["node", engine, PERFETTO_DIST], stdin=stdin).stdout.splitlines()
    answers = []
    for reply in replies[-len(queries):]:
        result = wire.parse(wire.parse(wire.parse(base64.b64decode(reply))[1][0])[203][0])
        assert not any(result[2]), result[2]
        answers.append(b"".join(wire.parse(result[3][0])[5]).rstrip(b"\0").decode())
    return answers
