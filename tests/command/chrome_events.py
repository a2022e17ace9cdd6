"""Small Chrome traces, made in the test that needs them."""
import json

from harness import lanewise, scratch


def complete(category, name, start, duration, pid=9, tid=9, args=None, **more):
    return {"ph": "X", "cat": category, "name": name, "pid": pid, "tid": tid, "ts": start,
            "dur": duration, "args": {**(args or {}), **more}}


def point(phase, name, time, pid=9, tid=9, **more):
    return {"ph": phase, "name": name, "pid": pid, "tid": tid, "ts": time, **more}


def naming(kind, pid, tid=0, /, **args):
    return {"ph": "M", "name": kind, "pid": pid, "tid": tid, "args": args}


def call(name, start, duration, correlation, **args):
    return complete("cuda_runtime", name, start, duration, correlation=correlation, **args)


def kernel(name, start, duration, correlation, stream=7, category="kernel", **args):
    return complete(category, name, start, duration, 0, stream, device=0, stream=stream,
                    correlation=correlation, **args)


def saved(content):
    path = scratch(".json")
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path


def trace_file(events, **top_level):
    return saved(json.dumps({"traceEvents": events, **top_level}))


def exported(path):
    """The path of the file's Chrome export."""
    out = scratch(".json")
    lanewise("export", path, "-f", "chrome", "-o", out)
    return out


def exported_events(path, **wanted):
    return [event for event in json.loads(exported(path).read_text())["traceEvents"]
            if all(event.get(key) == value for key, value in wanted.items())]


def functions(row):
    return [frame["function"] for frame in row["stack"]]
