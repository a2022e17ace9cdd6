"""Made-up PyTorch traces of a data-parallel job, whose every figure is known."""
import json

from harness import scratch

COLLECTIVE_US = 50


def _event(category, name, start, length, lane, **arguments):
    return {"ph": "X", "cat": category, "name": name, "pid": lane[0], "tid": lane[1],
            "ts": start, "dur": length, "args": arguments}


def training_trace(rank=None, load_us=100, slowest_load_us=None, gemm_us=400, steps=5, pid=300,
                   line=10):
    """Each step loads a batch, multiplies, and waits in an all-reduce for the slowest loader."""
    host, device, events, now = (pid, pid), (0, 7), [], 1000
    events.append({"ph": "M", "name": "thread_name", "pid": pid, "tid": pid,
                   "args": {"name": f"thread {pid} (python)"}})
    for step in range(steps):
        launch, first = now + load_us, 3 * step + 1
        reduce = launch + 10 + gemm_us
        end = reduce + (slowest_load_us or load_us) - load_us + COLLECTIVE_US
        events += [
            _event("python_function", f"train.py({line}): step", now, end + 5 - now, host),
            _event("python_function", f"train.py({line + 10}): load_batch", now, load_us, host),
            _event("cuda_runtime", "cudaLaunchKernel", launch, 5, host, correlation=first),
            _event("cuda_runtime", "cudaLaunchKernel", launch + 5, 5, host, correlation=first + 1),
            _event("cuda_runtime", "cudaStreamSynchronize", launch + 10, end - launch - 5, host,
                   correlation=first + 2),
            _event("kernel", "gemm", launch + 10, gemm_us, device, device=0, stream=7,
                   correlation=first),
            _event("kernel", "ncclKernel_AllReduce", reduce, end - reduce, device, device=0,
                   stream=7, correlation=first + 1, Seq=step, **{"Process Group Name": "0"}),
        ]
        now = end + 5
    header = {} if rank is None else {"distributedInfo": {"rank": rank}}
    return {"schemaVersion": 1, **header, "traceEvents": events}


def save(trace, path=None):
    path = path or scratch(".json")
    path.write_text(json.dumps(trace))
    return path


def save_job(loads_us, **options):
    """A folder with one file for each rank, given how long each takes to load a batch."""
    (folder := scratch()).mkdir()
    for rank, load_us in enumerate(loads_us):
        save(training_trace(rank, load_us, max(loads_us), **options), folder / f"rank-{rank}.json")
    return folder
